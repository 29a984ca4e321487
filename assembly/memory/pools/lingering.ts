// A range whose resource is destroyed under a lease lingers, and goes to no other until that ends. Needs the lock.
import { advanceTag } from '../../tables/gate';
import { shared } from '../../tables/header';
import { Record } from '../../tables/record';
import { CellType, Hold, memberAt } from '../../tables/request';
import { HeapState, LINGERING, stateOfHeap } from './state';

/** Each search goes on from the last, since a lease's members are often destroyed in order. */
let lastCell: u32 = 0;

/**
 * Whether a lease, a transfer or a queue may still use the bytes at `offset`, whose resource is dead. Once the tag has
 * changed no new pin can land for it, and the member of every pin that has landed is there to be seen.
 */
export function isStillHeld(heap: Record, offset: u64): bool {
  if (!advanceTag(heap.leases)) return false;
  for (let left = shared().cellHighWater; left; left--) {
    if (++lastCell >= shared().cellHighWater) lastCell = 0;
    const member = memberAt(lastCell);
    if (member.type != <u8>CellType.Member || member.memory != heap) continue;
    // A queue in the middle of a copy pins the heap as a whole.
    if (member.resource == heap ? member.hold == <u8>Hold.Pin : member.start == offset && !member.isAlive) return true;
  }
  return false;
}

/** The tag goes first, or a recovery could take the free range for one that lingers. */
@inline
export function freeRange(state: HeapState, range: u32): void {
  state.space.setTag(range, 0);
  state.space.free(range);
  state.lingeringCount--;
}

/** Frees the ranges whose last lease has ended since their resource was destroyed. */
export function freeLingering(heap: Record): void {
  const state = stateOfHeap(heap);
  const space = state.space;
  for (let before: u32 = 0, range = space.first(); range && state.lingeringCount; range = space.next(before)) {
    if (space.isFree(range)) {
      // Freeing the next range would merge this one away, so it cannot be the place to go on from.
      range = space.next(range);
      if (!range) break;
    }
    if (space.tagOf(range) != LINGERING || isStillHeld(heap, space.offsetOf(range))) {
      before = range;
    } else {
      freeRange(state, range);
    }
  }
}

/** Returns a range of the heap, or 0. */
export function takeRange(heap: Record, size: u64, alignment: u32): u32 {
  const state = stateOfHeap(heap);
  const range = state.space.allocate(size, alignment);
  if (range || !state.lingeringCount) return range;
  freeLingering(heap);
  return state.space.allocate(size, alignment);
}
