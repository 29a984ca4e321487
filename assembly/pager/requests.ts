// The life of a request, as the binding sees it: open, add members, advance until it is done, close.
import { Access, Goal, Mode, Status, isDone } from '../base/abi';
import { owesRivals, updateRivals } from './coherence';
import { enter, leave } from './enter';
import { CELL_BYTES, shared } from '../tables/header';
import { asRecord } from '../tables/record';
import { Job, forsake } from './job';
import { endJob } from './load-store';
import { unlock } from '../tables/lock';
import { wakeService, wakeWaiters } from '../tables/signals';
import { self, selfId } from '../tables/thread';
import { advanceLocked } from './advance';
import { endReceiving } from './grant';
import { tryPinAll, unpinMembers, withdraw } from './holds';
import { setWaited } from './idle';
import {
  Cell,
  CellType,
  Hold,
  MAX_FREE_CELLS,
  Member,
  Request,
  Stage,
  memberAt,
  recycle,
  refillCells,
  returnCell,
  takeCell,
} from '../tables/request';
import { needsTrim } from '../tables/segment';
import { deriveTouched } from './touched';
import { innerRequest, setInnerRequest } from './interrupt';

if (offsetof<Cell>() > 16) ERROR('openRequest would zero part of Cell');

/** Steps taken under one hold of the lock. */
const MAX_STEPS = 16;

@inline
function hasCell(): bool {
  if (!self().freeCells && enter()) {
    refillCells();
    unlock();
  }
  return self().freeCells != 0;
}

/** Returns 0 if there is no cell for it. */
export function openRequest(goal: Goal, mode: Mode): usize {
  if (!hasCell()) return 0;
  const cell = takeCell();
  const request = changetype<Request>(cell);
  // All but the cell's own fields, which others may be reading. The first store overlaps the second.
  v128.store(cell + offsetof<Cell>(), i32x4.splat(0));
  for (let offset: usize = 16; offset < CELL_BYTES; offset += 16) v128.store(cell + offset, i32x4.splat(0));
  request.goal = goal;
  request.mode = mode;
  request.lastMember = cell;
  request.type = <u8>CellType.Request;
  return cell;
}

/** Adds a whole pageable or placed resource. Returns the member, or 0 if there is no cell for it. */
export function addMember(requestPointer: usize, record: usize, generation: u32, access: Access): usize {
  if (!hasCell()) return 0;
  const request = changetype<Request>(requestPointer);
  const member = changetype<Member>(takeCell());
  const resource = asRecord(record);
  // If the handle is stale these are another object's, but nothing uses them before checking the generation.
  member.hold = <u8>Hold.Nothing;
  member.resource = resource;
  member.generation = generation;
  member.memory = resource.memory;
  member.begin = member.start = resource.start;
  member.end = member.start + resource.size;
  member.access = access;
  member.isLeased = request.goal == Goal.Lease;
  member.idleMs = 0;
  member.discards = member.isWriteStarted = member.isRaised = false;
  member.type = <u8>CellType.Member;
  changetype<Cell>(request.lastMember).next = changetype<usize>(member);
  request.lastMember = changetype<usize>(member);
  if (access == Access.Overwrite) request.overwrites = true;
  return changetype<usize>(member);
}

/** Narrows a map or transfer to bytes [begin, end) of its resource. */
export function narrowRequest(requestPointer: usize, subresource: u32, begin: f64, end: f64): void {
  const request = changetype<Request>(requestPointer);
  const member = request.only;
  request.subresource = subresource;
  member.end = member.begin + <u64>end;
  member.begin += <u64>begin;
}

export function advanceRequest(requestPointer: usize): Status {
  const request = changetype<Request>(requestPointer);
  const goal = request.goal;
  let status = Status.Again;
  if (
    (goal == Goal.Lease || goal == Goal.Transfer) &&
    request.stage == Stage.New &&
    !request.isNoted &&
    tryPinAll(request)
  ) {
    status = Status.Done;
  } else {
    if (!enter()) return Status.Removed;
    for (let steps = 0; status == Status.Again && steps < MAX_STEPS; steps++) {
      deriveTouched();
      status = advanceLocked(request);
    }
    // So many steps with no I/O are no progress: the caller must look at its deadline before it asks again.
    if (status == Status.Again) status = Status.Poll;
    if (isDone(status) && needsTrim()) wakeService();
    unlock();
  }
  if (isDone(status)) {
    request.stage = Stage.Granted;
    request.isCounted = goal == Goal.Lease;
    self().leaseCount += <u32>request.isCounted;
  }
  return status;
}

/** As `advanceRequest`, for one that has waited so long. */
export function advanceWaitingRequest(requestPointer: usize, waitedMs: u32): Status {
  setWaited(waitedMs);
  const status = advanceRequest(requestPointer);
  setWaited(0);
  return status;
}

/**
 * This thread has spent `elapsedMs` more in such waits. `patienceMs` is the least that one of them has outlasted, or 0.
 */
export function noteIdle(elapsedMs: u32, patienceMs: u32): void {
  if (!self().leaseCount || !enter()) return;
  self().patienceMs = patienceMs;
  for (let index: u32 = 0; index < shared().cellHighWater; index++) {
    const member = memberAt(index);
    if (<u32>member.thread == selfId && member.isPin)
      member.idleMs = min<u32>(member.idleMs + elapsedMs, i32.MAX_VALUE);
  }
  unlock();
}

export function endIdle(): void {
  self().patienceMs = 0;
}

/**
 * For a request that the store has failed. If it only reads, and the fault is lasting, it may be advanced again and
 * will write nothing, so that what is in the device can be saved elsewhere. A lease does so only for a full store: it
 * passes the budget. A write that has begun does so after any fault, which is left for the next call to hear of.
 */
export function spareStore(requestPointer: usize, isFull: bool): bool {
  const request = changetype<Request>(requestPointer);
  let mayRetry = !request.sparesStore && (request.goal == Goal.Transfer || (request.goal == Goal.Lease && isFull));
  for (let member = request.first; member; member = member!.following)
    if (member.access != Access.Read) mayRetry = false;
  const mustFinish = request.hasBegun && !request.sparesStore;
  if (!(mustFinish || (mayRetry && shared().failedWrites > 1)) || !enter()) return false;
  if (mustFinish) shared().hasUnreportedWrite = true;
  withdraw(request);
  request.failed = null;
  request.sparesStore = true;
  return leave(true);
}

/** A whole transfer's request in one call, if the object is in memory. Returns the pointer of byte `begin`, or 0. */
export function beginTransferHit(record: usize, generation: u32, access: Access, begin: f64, end: f64): usize {
  if (self().freeCellCount < 2) return 0;
  const request = openRequest(Goal.Transfer, Mode.Hurried);
  setInnerRequest(request);
  const member = addMember(request, record, generation, access);
  narrowRequest(request, 0, begin, end);
  if (tryPinAll(changetype<Request>(request))) return pointerOfMember(member);
  recycle(changetype<Request>(request));
  setInnerRequest(0);
  return 0;
}

export function endTransferHit(): Status {
  const status = unpinMembers(changetype<Request>(innerRequest));
  recycle(changetype<Request>(innerRequest));
  setInnerRequest(0);
  return status;
}

/** Whether a request has passed the point from which it must be seen through. */
export function isCommitted(requestPointer: usize): bool {
  return changetype<Request>(requestPointer).isCommitted;
}

/** Where a pinned or mapped member's bytes start. */
export function pointerOfMember(memberPointer: usize): usize {
  const member = changetype<Member>(memberPointer);
  return member.memory.pointer + <usize>member.begin;
}

/** How many bytes a transfer was granted. */
export function lengthOfMember(memberPointer: usize): f64 {
  const member = changetype<Member>(memberPointer);
  return <f64>(member.end - member.begin);
}

/** Makes an unfinished request let go of all that it holds. Advancing it starts it again. */
export function suspendRequest(requestPointer: usize): void {
  const request = changetype<Request>(requestPointer);
  if (request.isCommitted || !enter()) return;
  withdraw(request);
  unlock();
}

/** Ends a request, and a lease or transfer with it. Returns `Done` or `DoneOverBudget`. */
export function closeRequest(requestPointer: usize): Status {
  const request = changetype<Request>(requestPointer);
  const thread = self();
  const isGranted = request.stage == Stage.Granted;
  let status = Status.Done;
  if (isGranted && !request.jobCount && !owesRivals(request)) {
    status = unpinMembers(request);
  } else if (enter()) {
    if (request.receiver) endReceiving(request);
    if (isGranted && owesRivals(request)) updateRivals(request.only);
    // A sync call that gives up is likely to be made again, and to want what it has started.
    for (let member = request.first; member && !isGranted && request.mode == Mode.Async; member = member!.following)
      if (member.hold != <u8>Hold.Nothing) forsake(member.memory);
    withdraw(request);
    deriveTouched();
    status = leave(needsTrim() ? Status.DoneOverBudget : Status.Done);
  }
  if (request.needsWindow) wakeWaiters();
  thread.leaseCount -= <u32>request.isCounted;
  recycle(request);
  if (thread.freeCellCount > MAX_FREE_CELLS && enter()) {
    while (thread.freeCellCount > MAX_FREE_CELLS / 2) returnCell(changetype<Cell>(takeCell()));
    unlock();
  }
  return status;
}

/** Closes a transfer whose bytes were not copied after all. */
export function abortRequest(requestPointer: usize): void {
  const request = changetype<Request>(requestPointer);
  if (request.receiver && enter()) {
    endJob(changetype<Job>(request.receiver));
    request.receiver = 0;
    unlock();
    wakeWaiters();
  }
  closeRequest(requestPointer);
}
