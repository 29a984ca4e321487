// What a request holds: claims while it is on its way, and then pins.
import { Access, Goal, Role, Status } from '../base/abi';
import { SlowPath, journal, takesSlowPath } from '../tables/header';
import { afterUnpin } from './map';
import { AJAR, DIRTY, OPEN, noteWrite, pin, unpin } from '../tables/gate';
import { Flag } from '../tables/record';
import { noteMiss } from './guess';
import { orphanJobs } from './job';
import { spareKeptBytes } from './overwrite';
import { isLoaded, markDirty } from '../tables/page-table';
import { wakeWaiters } from '../tables/signals';
import { threadAt } from '../tables/thread';
import { dequeue } from './admission';
import { Hold, Member, Request, Stage } from '../tables/request';
import { noteAbsence, noteUse, deriveState } from './derive';
import { touchAsUse } from './touched';
import { traceUse } from '../tables/trace';

/** Pins a member's memory if its gate has the `required` bits. With `OPEN` it needs no lock. */
@inline
function pinMember(member: Member, goal: Goal, required: u64): bool {
  const memory = member.memory;
  const writes = member.access != Access.Read;
  const writesAnywhere = writes && goal == Goal.Lease && member.resource.role == <u8>Role.Pageable;
  if (
    !pin(
      memory.leases,
      member.resource,
      member.generation,
      required,
      writesAnywhere ? DIRTY : 0,
      required ? memory : null,
    )
  )
    return false;
  member.hold = <u8>Hold.Pin;
  if (writes) noteWrite(member.resource);
  return true;
}

/** Fails only if the count is at its limit. */
export function pinUnderLock(member: Member, goal: Goal): bool {
  return pinMember(member, goal, 0);
}

/** Marks what a pinned member may write, unless its gate already says that all of it is dirty. */
@inline
export function markWritten(member: Member, goal: Goal): void {
  const isPartial = goal != Goal.Lease || member.resource != member.memory;
  if (member.access != Access.Read && isPartial) markDirty(member.memory, member.begin, member.end);
}

/** Needs no lock. Returns `Done` or `DoneOverBudget`. */
@inline
export function unpinMembers(request: Request): Status {
  let status = Status.Done;
  for (let member = request.first; member; member = member!.following) {
    if (member.hold != <u8>Hold.Pin) continue;
    member.hold = <u8>Hold.Nothing;
    unpin(member.memory.leases);
    if (afterUnpin(member.memory) != Status.Done) status = Status.DoneOverBudget;
  }
  return status;
}

/** For a resource in a heap that is only partly loaded. It may return false with the pin taken. */
function pinIfLoaded(member: Member): bool {
  if (member.resource == member.memory || !pinMember(member, Goal.Transfer, AJAR)) return false;
  return isLoaded(member.memory, member.begin, member.end);
}

/** The hit path, which takes no lock: pins all the members if they are in memory and nobody is owed a turn first. */
@inline
export function tryPinAll(request: Request): bool {
  if (request.overwrites || takesSlowPath(SlowPath.Removed | SlowPath.Tracing | SlowPath.HoldsWriters)) return false;
  const isTight = takesSlowPath(SlowPath.Waiters | SlowPath.OverBudget);
  for (let member = request.first; member; member = member!.following) {
    const needsRoom = isTight && !member.memory.residencyCount;
    const isPinned = !needsRoom && (pinMember(member, request.goal, OPEN) || pinIfLoaded(member));
    if (!isPinned || member.start != member.resource.start) {
      unpinMembers(request);
      return false;
    }
    touchAsUse(member.memory);
    markWritten(member, request.goal);
  }
  // Asked last: a queue that hides bytes from now on sees the pins.
  if (!takesSlowPath(SlowPath.Stale)) return true;
  unpinMembers(request);
  return false;
}

/** Needs the lock. */
export function claimMembers(request: Request): void {
  if (request.overwrites && !request.isNoted) spareKeptBytes(request);
  for (let member = request.first; member; member = member!.following) {
    if (member.hold == <u8>Hold.Claim || !member.isAlive) continue;
    const memory = member.memory;
    const isMiss = !memory.isFramed || memory.has(Flag.Prefetched);
    member.hold = <u8>Hold.Claim;
    memory.claimCount++;
    member.resource.clear(Flag.PrefetchQueued);
    if (!request.isNoted) {
      noteUse(memory);
      traceUse(memory);
    }
    deriveState(memory);
    // A guess would fetch a whole heap for one of its resources.
    if (isMiss && !request.isNoted && member.resource == memory) noteMiss(memory, member.access == Access.Overwrite);
  }
  request.isNoted = true;
  request.cursor = request.first;
  request.stage = Stage.Admitted;
}

/** Needs the lock. Gives up the claim that the member had, whatever it holds now. */
export function endClaim(member: Member): void {
  const memory = member.memory;
  if (member.hold == <u8>Hold.Claim) member.hold = <u8>Hold.Nothing;
  if (--memory.claimCount == 0 && !memory.isFramed && !memory.has(Flag.Retired)) noteAbsence(memory);
  deriveState(memory);
}

/** Needs the lock. Takes a request back to where it began. */
export function withdraw(request: Request): void {
  journal().withdrawn = changetype<usize>(request);
  if (request.stage == Stage.Queued) dequeue(request);
  for (let member = request.first; member; member = member!.following) {
    if (member.hold == <u8>Hold.Claim) endClaim(member);
  }
  unpinMembers(request);
  orphanJobs(request);
  threadAt(request.thread).parkedOn = 0;
  request.stage = Stage.New;
  request.hasWaited = false;
  journal().withdrawn = 0;
  wakeWaiters();
}
