// The end of a pool, of one of its heaps or of an allocation. Needs the lock.
import { Kind, Role } from '../../base/abi';
import { Flag, Record } from '../../tables/record';
import { doom, doomOwner, releaseObject } from '../../pager/lifetime';
import { freeRange, isStillHeld } from './lingering';
import { noteRoom, unlinkHeap } from './search';
import { LINGERING, nextHeap, resourceIn, stateOfHeap, stateOfPool } from './state';

/** Ends a heap, and the allocations in it. */
export function releaseHeap(heap: Record): void {
  const state = stateOfHeap(heap);
  const space = state.space;
  doom(heap);
  unlinkHeap(heap);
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
  const pool = stateOfPool(stateOfHeap(heap).pool);
  const spare = pool.spare;
  if (!spare || spare.childCount) pool.spare = heap;
  return pool.spare == heap;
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
  noteRoom(heap);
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
