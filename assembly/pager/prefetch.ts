// The queue of objects to page in when there is time and room. It holds placed resources too. Needs the lock.
import { Counter, Role, Status } from '../base/abi';
import { MAX_DEPTH } from './abi';
import {
  MAX_PREFETCHES,
  PREFETCH_QUEUE,
  SEGMENT_COUNT,
  addToCounter,
  pageAt,
  pagesFor,
  shared,
} from '../tables/header';
import { Charge, Flag, Record } from '../tables/record';
import { Request } from '../tables/request';
import { segmentAt, segmentOf } from '../tables/segment';
import { deriveState } from './derive';
import { wakeService } from '../tables/signals';
import { frame } from './compaction';
import { makeRoom, prefetchStamp } from './eviction';
import { Task, canStartIo, forsake, jobOf, priorityOf } from './job';
import { loadPages } from './load-store';

/** A prefetch of higher priority passes at most so many others. */
const MAX_PASSED: u32 = 256;

@inline
function prefetchSlot(position: u32): usize {
  return PREFETCH_QUEUE + <usize>(position & (MAX_PREFETCHES - 1)) * sizeof<usize>();
}

export function queuePrefetch(object: Record): void {
  const state = shared();
  const memory = object.memory;
  if (memory.job) jobOf(memory).isForsaken = false;
  const isThere = memory.isFramed && !memory.missingPages;
  const isFull = state.prefetchTail - state.prefetchHead == MAX_PREFETCHES;
  if (isThere || isFull || object.has(Flag.PrefetchQueued | Flag.Retired | Flag.Aliased)) return;
  object.set(Flag.PrefetchQueued);
  store<Record>(prefetchSlot(state.prefetchTail++), object);
  wakeService();
}

export function takeBack(memory: Record): void {
  memory.clear(Flag.PrefetchQueued);
  if (!memory.has(Flag.Prefetched)) return;
  forsake(memory);
  segmentOf(memory).removePrefetched(memory);
  deriveState(memory);
}

/** Reads the pages of the object at the head of the queue, and of the neighbours in its heap that come next there. */
function loadAhead(object: Record, request: Request): Status {
  const memory = object.memory;
  const first = pageAt(object.start);
  let end = first;
  for (let at = shared().prefetchHead; at != shared().prefetchTail; at++) {
    const next = load<Record>(prefetchSlot(at));
    if (!next.has(Flag.PrefetchQueued) || next.memory != memory || pageAt(next.start) - first > end - first) break;
    end = max(end, pagesFor(next.start + next.size));
    next.clear(Flag.PrefetchQueued);
  }
  return loadPages(Task.Load, memory, first, end, 0, 0, request);
}

/** Gives an object frames if there is room. Returns `Run` or `Wait` while that is being made. */
function frameAhead(object: Record, request: Request): Status {
  const segment = segmentOf(object);
  const pages = object.pageCount;
  // A request that has claimed it will bring it in itself.
  if (object.frameRange || object.charge != <u8>Charge.Cached || segment.wantedPages + pages > segment.budgetPages)
    return Status.Done;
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
  return Status.Done;
}

/** Brings the next prefetch to the head of the queue, and keeps the order of the others. */
function promoteFirstInPriority(): Record {
  const head = shared().prefetchHead;
  let best = load<Record>(prefetchSlot(head));
  if (!best.has(Flag.PrefetchQueued)) return best;
  let bestAt: u32 = 0;
  let bestPriority = priorityOf(best.memory);
  for (let ahead: u32 = 1, count = min(shared().prefetchTail - head, MAX_PASSED); ahead < count; ahead++) {
    const object = load<Record>(prefetchSlot(head + ahead));
    if (!object.has(Flag.PrefetchQueued) || priorityOf(object.memory) <= bestPriority) continue;
    best = object;
    bestAt = ahead;
    bestPriority = priorityOf(object.memory);
  }
  for (; bestAt; bestAt--) store<usize>(prefetchSlot(head + bestAt), load<usize>(prefetchSlot(head + bestAt - 1)));
  store<Record>(prefetchSlot(head), best);
  return best;
}

export function runPrefetches(request: Request): Status {
  const state = shared();
  for (; state.prefetchHead != state.prefetchTail; state.prefetchHead++) {
    const object = promoteFirstInPriority();
    // Freeing a record clears its flags, so a queued prefetch does not outlive its object.
    if (!object.has(Flag.PrefetchQueued)) continue;
    if (!object.has(Flag.Retired) && !state.isFailing) {
      const memory = object.memory;
      const status = frameAhead(memory, request);
      if (status == Status.Run || status == Status.Wait) return status;
      if (memory.isFramed) {
        // A heap has one job at a time, which may be for other pages.
        if (memory.job ? memory != object : !canStartIo(request, memory)) return Status.Wait;
        if (loadAhead(object, request) == Status.Run) return Status.Run;
      }
    }
    object.clear(Flag.PrefetchQueued);
  }
  return Status.Wait;
}

/**
 * Pages out for the next few prefetches at once. Writes to one file queue up behind each other, while reads do not:
 * with the service thread writing ahead, a thread that would otherwise wait for it can do the reading.
 */
export function makeRoomForPrefetches(request: Request): Status {
  const state = shared();
  const count = min(state.prefetchTail - state.prefetchHead, <u32>MAX_DEPTH);
  for (let index: u32 = 0; count && index < SEGMENT_COUNT; index++) {
    const segment = segmentAt(index);
    let pages: u32 = 0;
    for (let ahead: u32 = 0; ahead < count; ahead++) {
      const object = load<Record>(prefetchSlot(state.prefetchHead + ahead));
      const lacksFrames = object.has(Flag.PrefetchQueued) && object.role == <u8>Role.Pageable && !object.frameRange;
      if (
        lacksFrames &&
        <u32>object.segment == index &&
        segment.wantedPages + pages + object.pageCount <= segment.budgetPages
      )
        pages += object.pageCount;
    }
    if (pages && makeRoom(segment, pages, request) == Status.Run) return Status.Run;
  }
  return Status.Wait;
}
