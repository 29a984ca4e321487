// A memory segment: a budget, what counts against it, and the order of eviction. Needs the lock.
import { SEGMENTS, SEGMENT_BYTES, SlowPath, bytesOf, setSlowPath } from './header';
import { Charge, Flag, Record } from './record';
import { Policy } from '../base/policy';

/**
 * anchoredPages + heldPages + cachedPages = the sum of its objects' chargedPages
 * framedPages = the sum of its objects' frames
 * leavingPages = the frames of objects that are being written in order to go
 */
@unmanaged
export class Segment {
  /** `addCharge` indexes these three by `Charge`. */
  cachedPages: u32;
  heldPages: u32;
  anchoredPages: u32;
  framedPages: u32;
  leavingPages: u32;
  budgetPages: u32;
  highestBudgetPages: u32;
  policy: Policy;
  budget: f64;
  reservation: f64;
  /** Oldest first. They are kept from the policy, which would take a page-in for a use. */
  firstPrefetched: Record | null;
  lastPrefetched: Record | null;
  /** Working space of admission. */
  neededPages: u32;
  setPages: u32;
  needsRoom: bool;

  @inline get wantedPages(): u32 {
    return this.heldPages + this.anchoredPages;
  }

  /** By how much it passes the budget once what is wanted has come and what is leaving has gone. */
  @inline get excessPages(): i32 {
    return <i32>(this.wantedPages + this.cachedPages - this.leavingPages - this.budgetPages);
  }

  @inline get isShedding(): bool {
    return this.leavingPages != 0 || (this.excessPages > 0 && this.cachedPages != 0);
  }

  @inline addCharge(charge: Charge, pages: i32): void {
    const total = changetype<usize>(this) + ((<usize>charge) << 2);
    store<i32>(total, load<i32>(total) + pages);
  }

  /** Returns the policy, which has been told of the room that resident and mapped objects leave it. */
  currentPolicy(): Policy {
    this.policy.setCapacity(bytesOf(<u32>max<i32>(0, this.budgetPages - this.anchoredPages)));
    return this.policy;
  }

  addPrefetched(object: Record): void {
    const last = this.lastPrefetched;
    object.previous = last;
    object.next = null;
    if (last) last.next = object;
    else this.firstPrefetched = object;
    this.lastPrefetched = object;
    object.set(Flag.Prefetched);
  }

  removePrefetched(object: Record): void {
    const previous = object.previous;
    const next = object.next;
    if (previous) previous.next = next;
    else this.firstPrefetched = next;
    if (next) next.previous = previous;
    else this.lastPrefetched = previous;
    object.clear(Flag.Prefetched);
    object.lastUse = 0;
  }
}

if (
  offsetof<Segment>('cachedPages') != Charge.Cached << 2 ||
  offsetof<Segment>('heldPages') != Charge.Held << 2 ||
  offsetof<Segment>('anchoredPages') != Charge.Anchored << 2
)
  ERROR('Segment and Charge disagree');
if (offsetof<Segment>() > SEGMENT_BYTES) ERROR('Segment has outgrown SEGMENT_BYTES');

@inline
export function segmentAt(index: u32): Segment {
  return changetype<Segment>(SEGMENTS + <usize>index * SEGMENT_BYTES);
}

@inline
export function segmentOf(object: Record): Segment {
  return segmentAt(object.segment);
}

@inline
export function totalWantedPages(): u32 {
  return segmentAt(0).wantedPages + segmentAt(1).wantedPages;
}

@inline
export function totalFramedPages(): u32 {
  return segmentAt(0).framedPages + segmentAt(1).framedPages;
}

/** Whether some segment keeps evicted data beyond its budget. */
export function needsTrim(): bool {
  const local = segmentAt(0);
  const other = segmentAt(1);
  return (
    (local.framedPages > local.budgetPages && local.cachedPages > 0) ||
    (other.framedPages > other.budgetPages && other.cachedPages > 0)
  );
}

@inline
export function noteBudgetState(): void {
  const local = segmentAt(0);
  const other = segmentAt(1);
  setSlowPath(SlowPath.OverBudget, local.framedPages > local.budgetPages || other.framedPages > other.budgetPages);
}
