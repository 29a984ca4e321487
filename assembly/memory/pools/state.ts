// A pool is a list of heaps, oldest first. Each of them has an allocator, and each used range is one placed resource.
// All of it needs the lock.
//
//   pool.data -> PoolState        heap.data -> | HeapState | Allocator ... |        resource.poolRange -> a range
import { Allocator, allocatorBytes } from '../../base/allocator';
import { allocateBlock, freeBlock } from '../../tables/arena';
import { Record } from '../../tables/record';

const FIRST_CAPACITY: u32 = 16;

@unmanaged
export class PoolState {
  /** First, so that the pool can stand in for the heap before its first. */
  next: Record | null;
  /** Derived, as are the next two: the heap before; of a pool, its last. */
  previous: Record | null;
  /** Of a pool: the root of its tree, and the heap that it last kept when that was empty. */
  root: Record | null;
  spare: Record | null;
}

@unmanaged
export class HeapState extends PoolState {
  /** These five are search.ts's. No allocation larger than `room` fits, by its alignment. */
  room: v128;
  mostRoom: v128;
  older: Record | null;
  newer: Record | null;
  serial: u32;
  pool: Record;
  /** No allocation has ever reached past here, so the bytes beyond are zeros. */
  usedBefore: u64;
  /** Ranges whose resource has been destroyed under a lease. */
  lingeringCount: u32;
  /** It serves one allocation, and goes with it. */
  isDedicated: u32;

  @inline get space(): Allocator {
    return changetype<Allocator>(changetype<usize>(this) + offsetof<HeapState>());
  }
}

@inline
export function stateOfHeap(heap: Record): HeapState {
  return changetype<HeapState>(heap.data);
}

/** A pool's first heap, or the one after a heap. */
@inline
export function nextHeap(poolOrHeap: Record): Record | null {
  return changetype<PoolState>(poolOrHeap.data).next;
}

@inline
export function setNextHeap(poolOrHeap: Record, next: Record | null): void {
  changetype<PoolState>(poolOrHeap.data).next = next;
}

@inline
export function stateOfPool(pool: Record): PoolState {
  return changetype<PoolState>(pool.data);
}

/** A used range's tag is its resource, or this if that has been destroyed under a lease. */
export const LINGERING: u32 = u32.MAX_VALUE;

/** Null for a range that is free or lingers. */
export function resourceIn(space: Allocator, range: u32): Record | null {
  return space.isFree(range) || space.tagOf(range) == LINGERING ? null : changetype<Record>(space.tagOf(range));
}

/** Makes sure that the heap's bookkeeping exists and can take one more range. Returns false if the arena is full. */
export function reserveRange(heap: Record): bool {
  const old = heap.data;
  const capacity = old ? stateOfHeap(heap).space.maxAllocations : 0;
  if (old && stateOfHeap(heap).space.allocationCount < capacity) return true;
  const larger = max(capacity * 2, FIRST_CAPACITY);
  const block = allocateBlock(offsetof<HeapState>() + allocatorBytes(larger));
  if (!block) return false;
  const space = changetype<HeapState>(block).space;
  if (old) memory.copy(block, old, offsetof<HeapState>() + allocatorBytes(capacity));
  else space.init(heap.size, larger);
  space.maxAllocations = larger;
  heap.data = block;
  freeBlock(old);
  return true;
}

/** Whether a pool's heap is sound: its ranges are its resources, and its pool lives. */
export function isHeapSound(heap: Record): bool {
  const state = stateOfHeap(heap);
  const space = state.space;
  if (
    !space.validate() ||
    space.allocationCount != heap.childCount + state.lingeringCount ||
    space.usedEnd > state.usedBefore
  ) {
    return false;
  }
  for (let range = space.first(); range; range = space.next(range)) {
    const resource = resourceIn(space, range);
    if (!resource) continue;
    if (resource.parent != heap || resource.poolRange != range || resource.offset != space.offsetOf(range))
      return false;
  }
  return state.pool.isLive;
}
