// Chooses what leaves memory. Needs the lock.
import { Goal, Status } from '../base/abi';
import { WINDOW_COUNT, shared } from '../tables/header';
import { Charge, Record, recordAt } from '../tables/record';
import { Request } from '../tables/request';
import { Segment, segmentOf } from '../tables/segment';
import { deriveState } from './derive';
import { windowAt } from './frames';
import { isDirty, pageOut } from './load-store';

@inline
function mayLeave(object: Record, request: Request): bool {
  return !object.job && !(request.sparesStore && isDirty(object));
}

@inline
export function isEvictable(object: Record, request: Request): bool {
  return object.charge == <u8>Charge.Cached && mayLeave(object, request);
}

/** Kept in a prefetched object's `lastUse`. It is even, so it does not pass for a use. */
@inline
export function prefetchStamp(): u32 {
  return shared().placedPages << 1;
}

/** Hands the policy what was prefetched a whole budget's worth of paging ago, and so is not about to be used. */
function expirePrefetches(segment: Segment): void {
  for (let oldest = segment.firstPrefetched; oldest; oldest = segment.firstPrefetched) {
    if ((prefetchStamp() - oldest.lastUse) >> 1 <= segment.budgetPages) return;
    segment.removePrefetched(oldest);
    deriveState(oldest);
  }
}

/** Windows go first, then the policy's choice, then (not for a prefetch) what was prefetched last. */
export function chooseVictim(segment: Segment, request: Request, sparesPrefetched: bool): Record | null {
  for (let number: u32 = 1; number <= WINDOW_COUNT; number++) {
    const object = windowAt(number).object;
    if (object && isEvictable(object, request) && segmentOf(object) == segment) return object;
  }
  expirePrefetches(segment);
  const policy = segment.currentPolicy();
  for (let index = policy.victim(); index; index = policy.nextVictim(index)) {
    if (mayLeave(recordAt(index), request)) return recordAt(index);
  }
  if (sparesPrefetched || segment.leavingPages) return null;
  for (let object = segment.lastPrefetched; object; object = object!.previous) {
    if (mayLeave(object, request)) return object;
  }
  return null;
}

/**
 * Pages out until the segment's budget has room for all that is wanted and `extraPages` more, counting what is already
 * on its way out. Returns `Done` also when nothing is left to page out.
 */
export function makeRoom(segment: Segment, extraPages: u32, request: Request): Status {
  while (segment.excessPages + <i32>extraPages > 0) {
    const victim = chooseVictim(segment, request, request.goal == Goal.Background && extraPages != 0);
    if (!victim) break;
    const leavingBefore = segment.leavingPages;
    const status = pageOut(victim, request);
    // A write left to the service thread is as good as done, for now.
    if (status != Status.Again && !(status == Status.Wait && segment.leavingPages > leavingBefore)) return status;
  }
  return Status.Done;
}
