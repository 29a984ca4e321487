// A fence's value is its record's `offset`. A thread's wait is a request with a member for each fence, so that it ends
// with the thread: the member's `begin` is the value awaited.
import { Access, Goal, Kind, Mode, Result, Role, Status, Word } from '../../base/abi';
import { enter, enterFor, enterUnlessRemoved, leave } from '../../pager/enter';
import { shared } from '../../tables/header';
import { leaveCreated } from '../../memory/objects';
import { Record, asRecord, blame } from '../../tables/record';
import { doom, makeObject, releaseObject } from '../../pager/lifetime';
import { addMember, openRequest } from '../../pager/requests';
import { CellType, Member, Request, Stage, cellAt } from '../../tables/request';
import { signal, wakeWaiters } from '../../tables/signals';
import { setResult } from '../../tables/thread';
import { Action } from './abi';
import { Command, queues } from './command';

/** Whether a queue may pass this wait. Destroying a fence frees the queues that wait for it. Needs the lock. */
export function isPassable(wait: Command): bool {
  return wait.source.offset != 0 || !wait.target.isAlive || wait.target.object.offset >= wait.target.offset;
}

@inline
export function isReached(member: Member): bool {
  return member.wasReached || (member.isAlive && member.resource.offset >= member.begin);
}

/** Waits compare values when they next look, so those that the present value satisfies are told before it goes. */
function latchWaits(fence: Record): void {
  for (let index: u32 = 0; index < shared().cellHighWater; index++) {
    const member = changetype<Member>(cellAt(index));
    const isWait = member.type == <u8>CellType.Member && member.resource == fence && member.isAlive;
    if (isWait && member.begin <= fence.offset) member.wasReached = true;
  }
  // A queue's wait is pending if nothing but time keeps the queue from reaching it.
  for (let queue = queues().firstBusy; queue; queue = queue!.next) {
    for (let submission = queue.first; submission; submission = submission!.next) {
      if (submission.at == submission.end) continue;
      const command = submission.command;
      const isOfFence = command.target.object == fence;
      if (command.action != <u8>Action.Wait) {
        if (isOfFence || queue.isManual) break;
      } else if (!isPassable(command)) {
        break;
      } else if (isOfFence) {
        command.source.offset = 1;
      }
    }
  }
}

/** Every signal, by a thread or by a queue, comes through here. Needs the lock. */
export function setFence(fence: Record, value: u64): void {
  if (value < fence.offset) latchWaits(fence);
  atomic.store<u64>(changetype<usize>(fence), value, offsetof<Record>('offset'));
  wakeWaiters();
  if (queues().isAnyBlocked) signal(Word.Work);
  queues().isAnyBlocked = false;
}

export function createFence(value: u64, nameLength: u32): usize {
  if (!enterUnlessRemoved()) return <usize>Status.Removed;
  const fence = makeObject(Role.Plain, Kind.Fence, 0, false, nameLength, 0, 0);
  if (fence) fence.offset = value;
  return leaveCreated(fence);
}

export function destroyFence(record: usize, generation: u32): void {
  if (!enter()) return;
  if (asRecord(record).isAt(generation)) {
    doom(asRecord(record));
    setFence(asRecord(record), 0);
    releaseObject(asRecord(record));
  }
  leave(0);
}

/** Needs no lock. It is this fence's only if the handle is alive afterwards. */
export function valueOfFence(record: usize): u64 {
  return atomic.load<u64>(record, offsetof<Record>('offset'));
}

export function signalFence(record: usize, generation: u32, value: u64): Status {
  const status = enterFor(record, generation);
  if (status) return status;
  setFence(asRecord(record), value);
  return leave(Status.Done);
}

/** Adds a fence to a wait. */
export function watchFence(request: usize, record: usize, generation: u32, value: u64): Status {
  const member = changetype<Member>(addMember(request, record, generation, Access.Read));
  if (!changetype<usize>(member)) return Status.OutOfCells;
  if (!enter()) return Status.Removed;
  member.begin = value;
  member.wasReached = member.isAlive && member.resource.offset >= value;
  return leave(Status.Done);
}

/**
 * Returns `Done`, with the position of the first fence that has reached its value in `Result.Position`; `Wait`; or a
 * failure.
 */
export function pollFences(request: usize, needsAll: bool): Status {
  if (!enterUnlessRemoved()) return Status.Removed;
  let status = Status.Done;
  let position = 0;
  for (let member = changetype<Request>(request).first; member; member = member!.following, position++) {
    if (isReached(member)) {
      if (needsAll) continue;
      setResult(Result.Position, position);
      return leave(Status.Done);
    }
    if (!member.isAlive) status = blame(Status.Destroyed, member.resource, member.generation);
    else if (status == Status.Done) status = Status.Wait;
  }
  if (status == Status.Done) setResult(Result.Position, 0);
  return leave(status);
}

/** Begins a wait, which `closeRequest` ends. Returns 0 if there is no cell for it. */
export function openWatch(): usize {
  const request = openRequest(Goal.Transfer, Mode.Blocking);
  // It holds nothing, so closing it takes no lock.
  if (request) changetype<Request>(request).stage = Stage.Granted;
  return request;
}
