// Figures about a device, and checks of it.
import {
  Broken,
  Counter,
  MAX_BATCH,
  MAX_COUNT,
  MAX_THREADS,
  PAGE_BYTES,
  Removal,
  Word,
} from '../../assembly/base/abi.js';
import type { Connection } from '../runtime/connection.js';
import type { FileLocator } from '../runtime/platform/platform.js';
import { MemoryError } from '../base/memory-error.js';
import { deviceRemoved, removalReason } from '../memory/failures.js';

export interface DeviceLimits {
  /** As asked for, or less if Wasm's 4 GiB have no room for it beside the tables. */
  maxMemory: number;
  maxObjects: number;
  /** Threads attached at once, the library's own included. */
  maxThreads: number;
  /** Objects in one call. */
  maxBatchLength: number;
  /** The most that a map count or a residency count can reach. */
  maxCount: number;
}

/** Totals over all threads since the device was created, and its present state. */
export interface DeviceStats {
  /** Bytes read from the store, and from paged arrays' files and sources. */
  bytesPagedIn: number;
  /** Bytes written to them. */
  bytesPagedOut: number;
  /** The calls that moved those bytes. */
  reads: number;
  writes: number;
  /** Times that an object left memory. */
  pageOuts: number;
  /** Objects brought in ahead of need. */
  prefetches: number;
  /** Bytes moved within memory to undo fragmentation. */
  bytesMoved: number;
  storeFailures: number;
  /** Threads that ended without closing the device. */
  threadsLost: number;
  /** Live objects, including destroyed ones that a lease still holds. */
  objectCount: number;
  /** Bytes of objects in the device's memory, whether in use or merely kept. */
  bytesInMemory: number;
  peakBytesInMemory: number;
  /** The pages that the store holds. */
  bytesInStore: number;
  /**
   * The ordinary memory that a browser's default store has taken beyond the budget, where it has no synchronous file:
   * in a page without isolation, up to 512 MiB. It is used again, but given back only by `close`.
   */
  bytesBeyondBudget: number;
}

const STATS: Record<Exclude<keyof DeviceStats, 'bytesBeyondBudget'>, Counter> = {
  bytesPagedIn: Counter.BytesPagedIn,
  bytesPagedOut: Counter.BytesPagedOut,
  reads: Counter.Reads,
  writes: Counter.Writes,
  pageOuts: Counter.PageOuts,
  prefetches: Counter.Prefetches,
  bytesMoved: Counter.BytesMoved,
  storeFailures: Counter.StoreFailures,
  threadsLost: Counter.ThreadsLost,
  objectCount: Counter.Objects,
  bytesInMemory: Counter.FramedBytes,
  peakBytesInMemory: Counter.PeakFramedBytes,
  bytesInStore: Counter.StoreBytes,
};

const PARTS: Record<Exclude<Broken, Broken.Nothing>, string> = {
  [Broken.Allocator]: 'an allocator',
  [Broken.Policy]: 'the policy',
  [Broken.ObjectTable]: 'the object table',
  [Broken.Frames]: 'the frames',
  [Broken.PageTable]: 'the page table',
  [Broken.Gates]: 'the gates',
  [Broken.Charges]: 'the budget',
  [Broken.Jobs]: 'the jobs',
  [Broken.Requests]: 'the requests',
  [Broken.Lists]: 'a list',
};

const LOST_POLL_MS = 250;

export function limitsOf({ settings }: Connection): DeviceLimits {
  const { maxMemory, maxObjects } = settings;
  return { maxMemory, maxObjects, maxThreads: MAX_THREADS - 1, maxBatchLength: MAX_BATCH, maxCount: MAX_COUNT };
}

export function stats(connection: Connection): DeviceStats {
  connection.checkThreadsOnce();
  connection.core.describeDevice();
  const counts = Object.entries(STATS).map(([name, counter]) => [name, connection.results[counter]]);
  const { heapPages } = connection.settings.store as FileLocator;
  return { ...Object.fromEntries(counts), bytesBeyondBudget: (heapPages?.[0] ?? 0) * PAGE_BYTES } as DeviceStats;
}

export function validate(connection: Connection): void {
  connection.checkThreads();
  const broken: Broken = connection.core.validate();
  if (broken < 0) throw deviceRemoved(connection);
  if (broken !== Broken.Nothing) {
    throw new MemoryError(
      'E_FAIL',
      `An invariant of ${PARTS[broken]} is broken. Was memory outside a view written through view.buffer?`,
    );
  }
}

export async function whenLost(connection: Connection): Promise<MemoryError> {
  while (connection.removal === Removal.None) {
    // The owner's death is announced by nobody, so the others look for it.
    if (
      (await connection.changeOf(Word.Removal, Removal.None, connection.supervisor ? Infinity : LOST_POLL_MS)) ||
      !connection.isOpen
    ) {
      continue;
    }
    connection.checkThreads();
    connection.core.catchUp();
  }
  return removalReason(connection);
}
