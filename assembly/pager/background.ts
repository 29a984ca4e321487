// Paging that nobody waits for: prefetching, trimming to the budget, and writing ahead of need. Needs the lock.
import { Counter, MAX_DEPTH, Mode, Role, Room, Status } from '../base/abi';
import {
  MAX_PREFETCHES,
  SEGMENT_COUNT,
  PREFETCH_QUEUE,
  addToCounter,
  isRemoved,
  layout,
  shared,
} from '../tables/header';
import { Charge, Flag, Record, recordAt } from '../tables/record';
import { Request } from '../tables/request';
import { Segment, segmentAt, segmentOf } from '../tables/segment';
import { deriveState } from './derive';
import { wakeService, wakeWaiters } from '../tables/signals';
import { self } from '../tables/thread';
import { frame } from './compaction';
import { depthAhead } from './depth';
import { makeRoom, prefetchStamp } from './eviction';
import { Job, Task, awaitAnyJob, backgroundRequest, forsake, isWanted, jobOf, priorityOf, unqueue } from './job';
import { cancelJob, isDirty, loadPages, writeBack } from './load-store';

/** A thread's misses must repeat an earlier order this many times running before the next ones are fetched unasked. */
const FORESEEN_MISSES_NEEDED: u32 = 3;
/** Guesses run further ahead of a slow store each time that so many more have been right. */
const FORESEEN_MISSES_PER_STEP: u32 = 16;
/** A prefetch of higher priority passes at most so many others. */
const MAX_PASSED: u32 = 256;
/** Below this, handing I/O to another thread costs more than doing it. */
const MIN_BACKGROUND_PAGES: u32 = 4;

@inline
function prefetchSlot(position: u32): usize {
  return PREFETCH_QUEUE + <usize>(position & (MAX_PREFETCHES - 1)) * sizeof<usize>();
}

/** Asks for an object to be paged in when there is time and room. */
export function queuePrefetch(memory: Record): void {
  const state = shared();
  if (memory.job) jobOf(memory).isForsaken = false;
  const isThere = memory.isFramed && !memory.missingPages;
  if (
    isThere ||
    memory.has(Flag.PrefetchQueued | Flag.Retired | Flag.Aliased) ||
    state.prefetchTail - state.prefetchHead == MAX_PREFETCHES
  )
    return;
  memory.set(Flag.PrefetchQueued);
  store<Record>(prefetchSlot(state.prefetchTail++), memory);
  wakeService();
}

export function takeBack(memory: Record): void {
  memory.clear(Flag.PrefetchQueued);
  if (!memory.has(Flag.Prefetched)) return;
  forsake(memory);
  segmentOf(memory).removePrefetched(memory);
  deriveState(memory);
}

/** Prefetches the objects that followed this one last time or, when that has proved wrong, takes that back. */
function guessAfter(object: Record, isWrong: bool): void {
  // A guess may be wrong, so it gets less of the budget than a sweep would.
  const least = depthAhead(object, 0, MAX_DEPTH);
  const most = max(least * object.pageCount, segmentOf(object).budgetPages >> 3);
  const depth = depthAhead(object, self().foreseenMisses / FORESEEN_MISSES_PER_STEP, MAX_DEPTH);
  let allowance = <i32>min(depth * object.pageCount, most);
  for (let guess = object.nextMiss; guess && guess.role == <u8>Role.Pageable;) {
    allowance -= max<u32>(1, guess.pageCount);
    if (allowance < 0) break;
    const next = guess.nextMiss;
    if (isWrong) takeBack(guess);
    else queuePrefetch(guess);
    guess = next;
  }
}

/** Learns the order in which this thread needs objects paged in, and runs ahead of it once it repeats. */
export function noteMiss(object: Record, isOverwritten: bool): void {
  if (layout().isLru || (object.pageCount < MIN_BACKGROUND_PAGES && !object.has(Flag.Remote))) return;
  // Guessing an overwrite would read what is about to be discarded.
  if (isOverwritten) return cleanAhead(object);
  const thread = self();
  const last = changetype<Record | null>(thread.lastMiss);
  thread.lastMiss = changetype<usize>(object);
  if (!last || last == object) return;
  const isForeseen = last.nextMiss == object;
  if (!isForeseen && thread.foreseenMisses >= FORESEEN_MISSES_NEEDED) guessAfter(last, true);
  thread.foreseenMisses = isForeseen ? thread.foreseenMisses + 1 : 0;
  last.nextMiss = object;
  if (thread.foreseenMisses >= FORESEEN_MISSES_NEEDED) guessAfter(object, false);
  else cleanAhead(object);
}

/** With no idea of what comes next, the room for it can still be got ready. */
function cleanAhead(object: Record): void {
  if (segmentOf(object).excessPages <= 0) return;
  shared().mayCleanAhead = true;
  wakeService();
}

/** Returns `Run` or `Wait` if the prefetch needs more time, and anything else if it is dealt with. */
function runPrefetch(object: Record, request: Request): Status {
  const segment = segmentOf(object);
  if (!object.frameRange) {
    const pages = object.pageCount;
    // A request that has claimed it will bring it in itself.
    if (object.charge != <u8>Charge.Cached || segment.wantedPages + pages > segment.budgetPages) return Status.Done;
    let status = makeRoom(segment, pages, request);
    if (status != Status.Done) return status;
    if (segment.excessPages + <i32>(segment.leavingPages + pages) > 0)
      return segment.leavingPages ? Status.Wait : Status.Done;
    status = frame(object, request);
    if (status != Status.Done) return status;
    segment.addPrefetched(object);
    object.lastUse = prefetchStamp();
    addToCounter(Counter.Prefetches, 1);
    deriveState(object);
  }
  return object.isFramed ? loadPages(Task.Load, object, 0, object.pageCount, 0, 0, request) : Status.Done;
}

/** Brings the next prefetch to the head of the queue, and keeps the order of the others. */
function promoteFirstInPriority(): Record {
  const head = shared().prefetchHead;
  let best = load<Record>(prefetchSlot(head));
  if (!best.has(Flag.PrefetchQueued)) return best;
  let bestAt: u32 = 0;
  let bestPriority = priorityOf(best);
  for (let ahead: u32 = 1, count = min(shared().prefetchTail - head, MAX_PASSED); ahead < count; ahead++) {
    const object = load<Record>(prefetchSlot(head + ahead));
    if (!object.has(Flag.PrefetchQueued) || priorityOf(object) <= bestPriority) continue;
    best = object;
    bestAt = ahead;
    bestPriority = priorityOf(object);
  }
  for (; bestAt; bestAt--) store<usize>(prefetchSlot(head + bestAt), load<usize>(prefetchSlot(head + bestAt - 1)));
  store<Record>(prefetchSlot(head), best);
  return best;
}

function runPrefetches(request: Request): Status {
  const state = shared();
  for (; state.prefetchHead != state.prefetchTail; state.prefetchHead++) {
    const object = promoteFirstInPriority();
    // Freeing a record clears its flags, so a queued prefetch does not outlive its object.
    if (!object.has(Flag.PrefetchQueued)) continue;
    if (!object.has(Flag.Retired) && !state.isFailing) {
      const status = runPrefetch(object, request);
      if (status == Status.Run || (status == Status.Wait && !object.job)) return status;
    }
    object.clear(Flag.PrefetchQueued);
  }
  return Status.Wait;
}

/**
 * Pages out for the next few prefetches at once. Writes to one file queue up behind each other, while reads do not:
 * with the service thread writing ahead, a thread that would otherwise wait for it can do the reading.
 */
function makeRoomForPrefetches(request: Request): Status {
  const state = shared();
  const count = min(state.prefetchTail - state.prefetchHead, <u32>MAX_DEPTH);
  for (let index: u32 = 0; count && index < SEGMENT_COUNT; index++) {
    const segment = segmentAt(index);
    let pages: u32 = 0;
    for (let ahead: u32 = 0; ahead < count; ahead++) {
      const object = load<Record>(prefetchSlot(state.prefetchHead + ahead));
      const lacksFrames = object.has(Flag.PrefetchQueued) && !object.frameRange && <u32>object.segment == index;
      if (lacksFrames && segment.wantedPages + pages + object.pageCount <= segment.budgetPages)
        pages += object.pageCount;
    }
    if (pages && makeRoom(segment, pages, request) == Status.Run) return Status.Run;
  }
  return Status.Wait;
}

function cleanNextVictim(segment: Segment, request: Request): Status {
  const index = segment.policy.victim();
  const victim = recordAt(index);
  const isNext = index != 0 && segment.policy.isLeaving(index) && segment.excessPages + <i32>victim.pageCount > 0;
  const isWorthIt = isNext && !victim.job && isDirty(victim);
  return isWorthIt ? writeBack(victim, false, request) : Status.Wait;
}

/** For a thread that would otherwise sleep until some I/O is done: returns `Run` if it can help, and else `Wait`. */
export function helpInBackground(mode: Mode): Status {
  const request = backgroundRequest(mode);
  return awaitAnyJob(request) == Status.Run || runPrefetches(request) == Status.Run ? Status.Run : Status.Wait;
}

function dropUnwantedJobs(): void {
  for (let job = changetype<Job | null>(shared().firstQueuedJob); job;) {
    const next = job.next;
    if (!isWanted(job)) {
      unqueue(job);
      cancelJob(job);
      wakeWaiters();
    }
    job = next;
  }
}

/** For the service thread: returns `Run` if there is anything to do, and else `Wait`. */
export function findBackgroundJob(room: Room): Status {
  const state = shared();
  const request = backgroundRequest(Mode.Service);
  dropUnwantedJobs();
  if (room != Room.None && awaitAnyJob(request, room == Room.Urgent) == Status.Run) return Status.Run;
  if (room != Room.Any || isRemoved()) return Status.Wait;
  if (makeRoomForPrefetches(request) == Status.Run || runPrefetches(request) == Status.Run) return Status.Run;
  if (state.isFailing) return Status.Wait;
  if (state.pagesAhead && makeRoom(segmentAt(state.segmentAhead), state.pagesAhead, request) == Status.Run)
    return Status.Run;
  state.pagesAhead = 0;
  const cleans = state.mayCleanAhead;
  state.mayCleanAhead = false;
  for (let index: u32 = 0; index < SEGMENT_COUNT; index++) {
    const segment = segmentAt(index);
    if (segment.framedPages > segment.budgetPages && makeRoom(segment, 0, request) == Status.Run) return Status.Run;
    if (cleans && cleanNextVictim(segment, request) == Status.Run) return Status.Run;
  }
  return Status.Wait;
}
