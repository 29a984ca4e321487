// The pools' part in a recovery. The truth is each resource's heap, offset and range, and the tags of what lingers.
import { Kind, Role } from '../../base/abi';
import { shared } from '../../tables/header';
import { Flag, Record, asRecord, recordAt } from '../../tables/record';
import { EXPECTED_HEAP, Thread } from '../../tables/thread';
import { releaseObject } from '../../pager/lifetime';
import { releaseIfUnused } from './release';
import { appendHeap } from './search';
import { LINGERING, nextHeap, setNextHeap, stateOfHeap, stateOfPool } from './state';

function isPooled(object: Record, kind: Kind): bool {
  return object.isLive && object.has(Flag.Pooled) && object.kind == <u8>kind;
}

/** The pool of a pool's heap, the heap of its resource, or the array of a chunk. */
export function ownerOf(object: Record): Record | null {
  if (isPooled(object, Kind.Heap)) return stateOfHeap(object).pool;
  return object.role == <u8>Role.Pageable || object.has(Flag.Pooled) ? object.parent : null;
}

export function repairPools(): void {
  const count = shared().objectHighWater;
  for (let index: u32 = 1; index <= count; index++) {
    const object = recordAt(index);
    if (!object.isLive) object.clear(Flag.Pooled);
    if (isPooled(object, Kind.Heap)) stateOfHeap(object).space.beginRebuild();
    if (!isPooled(object, Kind.Pool)) continue;
    const pool = stateOfPool(object);
    pool.previous = pool.root = pool.spare = null;
    for (let before = object; nextHeap(before);) {
      const heap = changetype<Record>(nextHeap(before));
      if (heap.isLive) appendHeap((before = heap));
      else setNextHeap(before, nextHeap(heap));
    }
  }
  for (let index: u32 = 1; index <= count; index++) {
    const resource = recordAt(index);
    if (resource.role != <u8>Role.Placed || !resource.has(Flag.Pooled)) continue;
    const space = stateOfHeap(resource.memory).space;
    space.keepAt(resource.poolRange, resource.offset, resource.size);
    space.setTag(resource.poolRange, changetype<u32>(resource));
  }
  for (let index: u32 = 1; index <= count; index++) {
    if (!isPooled(recordAt(index), Kind.Heap)) continue;
    const state = stateOfHeap(recordAt(index));
    const space = state.space;
    state.lingeringCount = 0;
    for (let range: u32 = 0; range < space.rangeCount; range++) {
      if (space.tagOf(range) != LINGERING) continue;
      space.keep(range);
      state.lingeringCount++;
    }
    space.endRebuild();
  }
}

/** For a thread that has stopped, perhaps between making a heap and giving it to its pool. */
export function dropNewHeap(thread: Thread): void {
  const heap = asRecord(thread.newHeap);
  if (thread.newHeap > EXPECTED_HEAP && heap.isAt(thread.newHeapGeneration) && !heap.has(Flag.Pooled))
    releaseObject(heap);
  thread.newHeap = 0;
}

export function releaseUnusedHeaps(): void {
  for (let index: u32 = 1; index <= shared().objectHighWater; index++) {
    if (isPooled(recordAt(index), Kind.Heap)) releaseIfUnused(recordAt(index));
  }
}
