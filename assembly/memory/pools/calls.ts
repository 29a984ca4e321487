// Creating pools, allocating from them and looking into them.
import { Kind, PoolField, Result, Role, Status } from '../../base/abi';
import { fillBytes } from '../../base/copy';
import { enter, enterFor, enterIfAlive, enterUnlessRemoved, leave } from '../../pager/enter';
import { initPartGates, partGatesBytes } from '../../tables/map-counts';
import { leaveCreated } from '../objects';
import { AJAR, gateHas } from '../../tables/gate';
import { Flag, Record, asRecord } from '../../tables/record';
import { adopt, doomOwner, makeObject } from '../../pager/lifetime';
import { isLoaded, markDirty } from '../../tables/page-table';
import { EXPECTED_HEAP, self, setResult } from '../../tables/thread';
import { freeLingering } from './lingering';
import { appendHeap, findRoom, foundRange } from './search';
import { PoolState, nextHeap, reserveRange, stateOfHeap, stateOfPool } from './state';

/** More than this is not zeroed under the lock. */
const MAX_ZEROED_BYTES: u64 = 256 << 10;

/** A pool's size and traits are those of its heaps. */
export function createPool(heapSize: f64, traits: u32, nameLength: u32, detailLength: u32): usize {
  if (!enterUnlessRemoved()) return <usize>Status.Removed;
  const pool = makeObject(Role.Plain, Kind.Pool, <u64>heapSize, false, nameLength, detailLength, offsetof<PoolState>());
  if (pool) {
    pool.traits = <u16>traits;
    pool.set(Flag.Pooled);
  }
  return leaveCreated(pool);
}

/**
 * Zeroes what earlier allocations have left in a new one, if that is quick. Returns how many bytes at its start are
 * still stale.
 */
function clearStale(heap: Record, begin: u64, end: u64): u64 {
  const state = stateOfHeap(heap);
  const staleEnd = min(end, state.usedBefore);
  state.usedBefore = max(end, state.usedBefore);
  if (staleEnd <= begin) return 0;
  if (staleEnd - begin > MAX_ZEROED_BYTES || Extension.hidesBytes(heap)) return staleEnd - begin;
  if (!gateHas(heap.leases, AJAR) || !isLoaded(heap, begin, staleEnd)) return staleEnd - begin;
  markDirty(heap, begin, staleEnd);
  fillBytes(heap.pointer + <usize>begin, 0, <usize>(staleEnd - begin));
  return 0;
}

/**
 * The next heap that this thread creates goes if the thread dies or is interrupted before a pool has it. It takes the
 * lock so that an earlier interruption is cleared up first.
 */
export function expectHeap(): void {
  if (!enter()) return;
  self().newHeap = EXPECTED_HEAP;
  leave(0);
}

/**
 * Creates a resource in `newHeap`, which joins the pool and must have room, or if that is 0 in one of the pool's heaps.
 * Returns as a creation does, or `Status.Again` if a new heap is needed. `Result.StaleBytes` is how many bytes the
 * caller must zero.
 */
export function allocateFromPool(
  poolRecord: usize,
  poolGeneration: u32,
  newHeap: usize,
  isDedicated: bool,
  kind: Kind,
  size: f64,
  alignment: u32,
  partCount: u32,
  nameLength: u32,
  detailLength: u32,
): usize {
  const entered = enterFor(poolRecord, poolGeneration);
  if (entered != Status.Done) return <usize>entered;
  const pool = asRecord(poolRecord);
  let heap = changetype<Record | null>(newHeap);
  let range: u32 = 0;
  if (heap) {
    doomOwner(heap);
    if (!reserveRange(heap)) return leave(<usize>Status.OutOfArena);
    stateOfHeap(heap).pool = pool;
    stateOfHeap(heap).isDedicated = <u32>isDedicated;
    heap.set(Flag.Pooled);
    appendHeap(heap);
    range = stateOfHeap(heap).space.allocate(<u64>size, alignment);
  } else {
    heap = findRoom(stateOfPool(pool).root, <u32>size, alignment);
    range = foundRange;
  }
  if (!heap) return leave(<usize>Status.Again);
  if (!range) return leave(<usize>Status.OutOfArena);
  const space = stateOfHeap(heap).space;
  const resource = makeObject(Role.Placed, kind, <u64>size, false, nameLength, detailLength, partGatesBytes(partCount));
  if (resource) {
    resource.traits = heap.traits;
    resource.poolRange = range;
    resource.set(Flag.Pooled);
    adopt(heap, resource, space.offsetOf(range));
    resource.poolAlignment = alignment;
    space.setTag(range, changetype<u32>(resource));
    if (partCount) initPartGates(resource, partCount);
    setResult(Result.StaleBytes, <f64>clearStale(heap, resource.offset, resource.offset + resource.size));
  } else {
    space.free(range);
  }
  return leaveCreated(resource);
}

/**
 * Fills in the `PoolField` results for the heap after the one given (the pool itself, to begin), and returns `Again`.
 * Returns `Done` after the last, and `Destroyed` if the one given is gone.
 */
export function describeNextHeap(record: usize, generation: u32): Status {
  const entered = enterIfAlive(record, generation);
  if (entered != Status.Done) return entered;
  const heap = nextHeap(asRecord(record));
  if (!heap) return leave(Status.Done);
  freeLingering(heap);
  setResult(PoolField.Record, <f64>changetype<usize>(heap));
  setResult(PoolField.Generation, heap.generation);
  setResult(PoolField.Size, <f64>heap.size);
  setResult(PoolField.Traits, heap.traits);
  setResult(PoolField.AllocationCount, heap.childCount);
  setResult(PoolField.AllocatedBytes, <f64>stateOfHeap(heap).space.usedSize);
  setResult(PoolField.IsDedicated, stateOfHeap(heap).isDedicated);
  return leave(Status.Again);
}
