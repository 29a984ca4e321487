// The end of a pool, of one of its heaps or of an allocation. Needs the lock.
import { Kind, Role } from '../../base/abi';
import { shared } from '../../tables/header';
import { advanceTag } from '../../tables/gate';
import { Flag, Record } from '../../tables/record';
import { doom, doomOwner, releaseObject } from '../../pager/lifetime';
import { CellType, Hold, Member, cellAt } from '../../tables/request';
import { HeapState, LINGERING, linkBefore, nextHeap, resourceIn, setNextHeap, stateOfHeap } from './state';

/**
 * Whether a lease, a transfer or a queue may still use the bytes at `offset`, whose resource is dead. Once the tag has
 * changed no new pin can land for it, and the member of every pin that has landed is there to be seen.
 */
function isStillHeld(heap: Record, offset: u64): bool {
  if (!advanceTag(heap.leases)) return false;
  for (let index: u32 = 0; index < shared().cellHighWater; index++) {
    const member = changetype<Member>(cellAt(index));
    if (member.type != <u8>CellType.Member || member.memory != heap) continue;
    // A queue in the middle of a copy pins the heap as a whole.
    if (member.resource == heap ? member.hold == <u8>Hold.Pin : member.start == offset && !member.isAlive) return true;
  }
  return false;
}

/** The tag goes first, or a recovery could take the free range for one that lingers. */
@inline
function freeRange(state: HeapState, range: u32): void {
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

/** Ends a heap, and the allocations in it. */
export function releaseHeap(heap: Record): void {
  const state = stateOfHeap(heap);
  const space = state.space;
  doom(heap);
  setNextHeap(linkBefore(state.pool, heap), state.next);
  for (let range = space.first(); range; range = space.next(range)) {
    const resource = resourceIn(space, range);
    if (resource) releaseObject(resource);
  }
  releaseObject(heap);
  heap.clear(Flag.Pooled);
}

/** One empty heap is kept, so that a program that hovers at a heap's edge does not create and destroy it in turns. */
function isSpare(heap: Record): bool {
  if (stateOfHeap(heap).isDedicated) return false;
  for (let other = nextHeap(stateOfHeap(heap).pool); other; other = nextHeap(other!)) {
    if (other != heap && !other.childCount) return false;
  }
  return true;
}

function releaseAllocation(resource: Record): void {
  const heap = resource.memory;
  const state = stateOfHeap(heap);
  const range = resource.poolRange;
  // It lingers until it is known that no lease holds it.
  state.space.setTag(range, LINGERING);
  state.lingeringCount++;
  releaseObject(resource);
  if (!isStillHeld(heap, state.space.offsetOf(range))) freeRange(state, range);
  releaseIfUnused(heap);
}

@inline
export function releaseIfUnused(heap: Record): void {
  if (!heap.childCount && !isSpare(heap)) releaseHeap(heap);
}

/** As `releaseObject`, for anything with `Flag.Pooled`. */
export function releasePooled(object: Record): void {
  if (object.role == <u8>Role.Placed) {
    releaseAllocation(object);
  } else if (object.kind == <u8>Kind.Heap) {
    releaseHeap(object);
  } else {
    doomOwner(object);
    for (let heap = nextHeap(object); heap; heap = nextHeap(object)) releaseHeap(heap);
    releaseObject(object);
  }
}
