// Chooses the heaps that allocations move between: each heap, fullest first, is compacted and then filled from the
// emptiest. Bytes only ever go down or to a fuller heap, so passes come to an end.
import { Result, Status } from '../../../assembly/base/abi.js';
import { checkInteger, checkOptions } from '../../base/checks.js';
import type { DeviceObject } from '../../memory/device-object.js';
import { type Lease, type LeaseSet, acquire, acquireAsync } from '../../memory/lease.js';
import { type Steps, runAsync, runBlocking } from '../../memory/steps.js';
import type { Heap } from '../resources/heap.js';
import type { WaitOptions } from '../../runtime/waiting.js';
import { MiB } from '../../base/units.js';
import { listHeaps } from './heaps.js';

export interface PoolDefragmentOptions {
  /** The most bytes that the pass moves, except that its first move may be larger. By default 16 MiB. */
  maxBytes?: number;
  /** The most allocations that it moves. By default there is no limit. */
  maxMoves?: number;
}

export interface PoolDefragmentResult {
  moves: number;
  bytesMoved: number;
  heapsFreed: number;
  bytesFreed: number;
  /** False if a limit ended the pass while there was more to move. */
  done: boolean;
}

function* pass(
  pool: DeviceObject,
  options: PoolDefragmentOptions,
  call: string,
  take: (set: LeaseSet) => Lease | Promise<Lease>,
): Steps<PoolDefragmentResult, Lease> {
  const { core, results } = pool.connection;
  const { maxBytes = 16 * MiB, maxMoves = Infinity } = checkOptions('options', options, ['maxBytes', 'maxMoves']);
  if (maxBytes !== Infinity) checkInteger('maxBytes', maxBytes, 1);
  if (maxMoves !== Infinity) checkInteger('maxMoves', maxMoves, 1);
  pool.connection.observer?.onCheckAll(call);
  const heaps = listHeaps(pool, call)
    .filter(({ isDedicated }) => !isDedicated)
    .sort((a, b) => b.allocatedBytes - a.allocatedBytes)
    .map(({ heap }) => heap);
  const result = { moves: 0, bytesMoved: 0, heapsFreed: 0, bytesFreed: 0, done: true };
  const isGone = (heap: Heap): boolean => !core.isAlive(heap.record, heap.generation);
  const hasMore = (source: Heap, target: Heap, moves: number): boolean => {
    const status: Status = core.moveAllocations(
      source.record,
      source.generation,
      target.record,
      target.generation,
      maxBytes - result.bytesMoved,
      moves,
      !result.moves,
    );
    pool.check(status, call);
    result.moves += results[Result.Moves];
    result.bytesMoved += results[Result.BytesMoved];
    return status === Status.Again;
  };
  const move = (source: Heap, target: Heap): boolean => {
    const after = pool.connection.observer?.onUntrackedWrite();
    try {
      return hasMore(source, target, maxMoves - result.moves);
    } finally {
      after?.([source, target]);
    }
  };

  for (let index = 0; index < heaps.length && result.done; index++) {
    const target = heaps[index];
    for (const source of [target, ...heaps.slice(index + 1).reverse()]) {
      // Asking first spares paging in heaps that have nothing for each other.
      if (!result.done || !hasMore(source, target, 0)) continue;
      result.done = result.moves < maxMoves;
      if (!result.done) continue;
      let lease: Lease | undefined;
      try {
        lease = yield take({ read: [...new Set([source, target])] });
        result.done = !move(source, target);
      } catch (error) {
        // Another thread may have emptied one of them meanwhile.
        if (!isGone(source) && !isGone(target)) throw error;
      } finally {
        lease?.release();
      }
    }
  }
  for (const heap of heaps.filter(isGone)) {
    result.heapsFreed++;
    result.bytesFreed += heap.size;
  }
  return result;
}

/** @internal */
export function defragment(pool: DeviceObject, options: PoolDefragmentOptions): PoolDefragmentResult {
  const call = 'defragment';
  return runBlocking(pass(pool, options, call, (set) => acquire(pool.connection, set, undefined, call)));
}

/** @internal */
export function defragmentAsync(
  pool: DeviceObject,
  options: PoolDefragmentOptions,
  wait: WaitOptions,
): Promise<PoolDefragmentResult> {
  const call = 'defragmentAsync';
  return runAsync(pass(pool, options, call, (set) => acquireAsync(pool.connection, set, wait, call)));
}
