// Decides whether a request may have its room now, should wait for it, or can never get it. Needs the lock.
import { Goal, Mode, Result, Status, isFailure, isQueued } from '../base/abi';
import { SlowPath, SEGMENT_COUNT, bytesOf, layout, setSlowPath, shared } from '../tables/header';
import { Charge, Flag, Record } from '../tables/record';
import { signal, wakeWaiters } from '../tables/signals';
import { lastThreadId, self, selfId, setResult, threadAt } from '../tables/thread';
import { isIdle } from './idle';
import { Request, Stage, memberAt } from '../tables/request';
import { segmentAt, segmentOf, totalWantedPages } from '../tables/segment';

/**
 * Sets each segment's `neededPages` (what the request adds to what is wanted), `setPages` (to what is anchored) and
 * `needsRoom`. An object that others have claimed adds nothing, but needs room for as long as it has no frames.
 */
function measure(request: Request): void {
  for (let index: u32 = 0; index < SEGMENT_COUNT; index++) {
    segmentAt(index).neededPages = segmentAt(index).setPages = 0;
    segmentAt(index).needsRoom = false;
  }
  for (let member = request.first; member; member = member!.following) {
    if (!member.isAlive) continue;
    const memory = member.resource.memory;
    if (memory.has(Flag.Counted) || memory.charge == <u8>Charge.Anchored) continue;
    memory.set(Flag.Counted);
    segmentOf(memory).setPages += memory.pageCount;
    if (memory.charge != <u8>Charge.Held || !memory.isFramed) segmentOf(memory).needsRoom = true;
    segmentOf(memory).neededPages +=
      memory.pageCount - (memory.charge == <u8>Charge.Held ? <u32>memory.chargedPages : 0);
  }
  for (let member = request.first; member; member = member!.following) {
    if (member.isAlive) member.resource.memory.clear(Flag.Counted);
  }
}

/** After `measure`. The highest budget is the one that was in force before any was lowered. */
function fits(inHighestBudget: bool): bool {
  for (let index: u32 = 0; index < SEGMENT_COUNT; index++) {
    const segment = segmentAt(index);
    const limit = inHighestBudget ? segment.highestBudgetPages : segment.budgetPages;
    if (segment.needsRoom && segment.wantedPages + segment.neededPages > limit) return false;
  }
  return fitsWall();
}

function fitsWall(): bool {
  return totalWantedPages() + segmentAt(0).neededPages + segmentAt(1).neededPages <= layout().wallPages;
}

export function linkWaiter(request: Request): void {
  const state = shared();
  const last = changetype<Request | null>(state.lastWaiter);
  request.previousWaiter = last;
  request.nextWaiter = null;
  if (last) last.nextWaiter = request;
  else state.firstWaiter = changetype<usize>(request);
  state.lastWaiter = changetype<usize>(request);
  threadAt(request.thread).queuedCount++;
}

function enqueue(request: Request): void {
  linkWaiter(request);
  request.stage = Stage.Queued;
  if (request.mode != Mode.Async) {
    self().blockedRequest = changetype<usize>(request);
    // Those who counted on this thread to go on must think again.
    if (self().leaseCount) wakeWaiters();
  }
  setSlowPath(SlowPath.Waiters, true);
}

export function dequeue(request: Request): void {
  const state = shared();
  const previous = request.previousWaiter;
  const next = request.nextWaiter;
  if (previous) previous.nextWaiter = next;
  else state.firstWaiter = changetype<usize>(next);
  if (next) next.previousWaiter = previous;
  else state.lastWaiter = changetype<usize>(previous);
  request.stage = Stage.New;
  threadAt(request.thread).queuedCount--;
  if (request.mode != Mode.Async) threadAt(request.thread).blockedRequest = 0;
  setSlowPath(SlowPath.Waiters, state.firstWaiter != 0);
  if (next && !previous) signal(threadAt(next.thread).turnWord);
  wakeWaiters();
}

/** Marks the threads that will not release their leases while this one waits. */
function findStuckThreads(request: Request, isHolder: bool): bool {
  let isAnyStuck = false;
  for (let id: u32 = 1; id <= lastThreadId(); id++) {
    const thread = threadAt(id);
    if (id == selfId) {
      thread.isStuck = isHolder && request.mode != Mode.Async;
    } else if (thread.parkedOn || !thread.blockedRequest || !isHolder) {
      // A holder that waits for budget will get it or fail. Only another holder could be what it waits for.
      thread.isStuck = thread.parkedOn != 0;
    } else {
      measure(changetype<Request>(thread.blockedRequest));
      thread.isStuck = !fits(false);
    }
    if ((thread.isStuck || isIdle(thread)) && thread.leaseCount) isAnyStuck = true;
  }
  return isAnyStuck;
}

/** Whether another thread holds leases and is not itself waiting. */
export function hasRunningHolder(): bool {
  for (let id: u32 = 1; id <= lastThreadId(); id++) {
    const thread = threadAt(id);
    if (id != selfId && thread.leaseCount && !thread.blockedRequest && !thread.parkedOn && !isIdle(thread)) return true;
  }
  return false;
}

function pinnedByStuckThread(index: u32): Record | null {
  const member = memberAt(index);
  const thread = threadAt(member.thread);
  const isStuck = thread.isStuck || (isIdle(thread) && member.idleMs >= thread.patienceMs);
  return isStuck && member.isPin ? member.memory : null;
}

/** Adds what stuck threads lease, and the request does not want itself, to each segment's `setPages`. */
function addStuckPages(request: Request): void {
  const cellCount = shared().cellHighWater;
  for (let member = request.first; member; member = member!.following) member.resource.memory.set(Flag.Counted);
  for (let index: u32 = 0; index < cellCount; index++) {
    const memory = pinnedByStuckThread(index);
    if (!memory || memory.has(Flag.Counted) || memory.charge == <u8>Charge.Anchored) continue;
    memory.set(Flag.Counted);
    segmentOf(memory).setPages += memory.chargedPages;
  }
  for (let index: u32 = 0; index < cellCount; index++) {
    const memory = pinnedByStuckThread(index);
    if (memory) memory.clear(Flag.Counted);
  }
  for (let member = request.first; member; member = member!.following) member.resource.memory.clear(Flag.Counted);
}

function refuse(status: Status, needed: u32, kept: u32, limit: u32): Status {
  setResult(Result.Record, 0);
  setResult(Result.NeededBytes, <f64>bytesOf(needed));
  setResult(Result.KeptBytes, <f64>bytesOf(kept));
  setResult(Result.LimitBytes, <f64>bytesOf(limit));
  return status;
}

/** Straight after `admit`: refuses a request that it let pass a budget. */
export function refuseOverBudget(): Status {
  for (let index: u32 = 0; index < SEGMENT_COUNT; index++) {
    const segment = segmentAt(index);
    if (!segment.neededPages || segment.wantedPages + segment.neededPages <= segment.budgetPages) continue;
    return refuse(Status.OverBudget, segment.neededPages, segment.wantedPages, segment.budgetPages);
  }
  return Status.Done;
}

/** A lease that does not fit now: `Queued` if leases of threads that are not stuck stand in its way. */
function judge(request: Request, isHolder: bool): Status {
  const isAnyStuck = findStuckThreads(request, isHolder);
  measure(request);
  const localPages = segmentAt(0).setPages;
  const otherPages = segmentAt(1).setPages;
  if (isAnyStuck) addStuckPages(request);

  let leastTotal: u32 = 0;
  let isOverBudget = false;
  let isAlone = true;
  for (let index: u32 = 0; index < SEGMENT_COUNT; index++) {
    const segment = segmentAt(index);
    const ownPages = index ? otherPages : localPages;
    // What would be wanted once every thread that can go on has let go.
    const least = segment.anchoredPages + segment.setPages;
    leastTotal += least;
    if (!segment.needsRoom) continue;
    if (least > segment.highestBudgetPages)
      return refuse(Status.OverBudget, ownPages, least - ownPages, segment.budgetPages);
    if (least > segment.budgetPages) isOverBudget = true;
    if (least < segment.wantedPages + segment.neededPages) isAlone = false;
  }
  const ownTotal = localPages + otherPages;
  if (leastTotal > layout().wallPages)
    return refuse(Status.OverWall, ownTotal, leastTotal - ownTotal, layout().wallPages);
  // It fitted before the budget was lowered, and has the device to itself.
  return isOverBudget && isAlone && fits(true) ? Status.Done : Status.Queued;
}

/**
 * Whether a newcomer fits beside the first waiter, which then lacks only a processor. If it queued all the same, the
 * queue would never drain, and every lease would cost a sleep. A thread's own requests keep their order.
 */
function mayPass(request: Request, first: Request): bool {
  if (request.hasWaited || self().queuedCount) return false;
  measure(first);
  const localPages = segmentAt(0).neededPages;
  const otherPages = segmentAt(1).neededPages;
  if (!fits(false)) return false;
  measure(request);
  segmentAt(0).neededPages += localPages;
  segmentAt(1).neededPages += otherPages;
  return fits(false);
}

function admitLease(request: Request): Status {
  const isHolder = self().leaseCount != 0;
  const first = changetype<Request | null>(shared().firstWaiter);
  const isTurn = isHolder || !first || first == request || mayPass(request, first!);
  const waiting = isHolder && request.mode == Mode.Async ? Status.QueuedBehindSelf : Status.Queued;
  if (!isTurn && request.hasWaited) return waiting;

  measure(request);
  const takesNoRoom = !(segmentAt(0).setPages | segmentAt(1).setPages);
  request.isBound = fits(false);
  if (request.isBound && (isTurn || takesNoRoom)) return Status.Done;
  const verdict = request.isBound ? Status.Queued : judge(request, isHolder);
  if (isFailure(verdict) || (verdict == Status.Done && isTurn)) return verdict;
  request.hasWaited = true;
  return waiting;
}

/**
 * Returns `Done` if the request may claim its members. Otherwise a lease is left in the queue, unless it has failed.
 */
export function admit(request: Request): Status {
  if (request.goal != Goal.Lease) {
    measure(request);
    request.isBound = false;
    if (fitsWall()) return Status.Done;
    return refuse(
      Status.OverWall,
      segmentAt(0).neededPages + segmentAt(1).neededPages,
      totalWantedPages(),
      layout().wallPages,
    );
  }
  const status = admitLease(request);
  const waits = isQueued(status);
  if (waits && request.stage != Stage.Queued) {
    enqueue(request);
    // Releases wake waiters only once they have seen the flag, so look once more now that it is set.
    return Status.Again;
  }
  if (!waits && request.stage == Stage.Queued) dequeue(request);
  return status;
}
