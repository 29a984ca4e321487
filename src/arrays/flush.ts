// Gets an array's changes into its file.
import { Goal, Removal, Status } from '../../assembly/abi.js';
import type { DeviceObject } from '../objects/device-object.js';
import { deviceRemoved, storeFailure } from '../objects/failures.js';
import type { PageStore } from '../platform/platform.js';
import { perform, performAsync } from '../residency/requests.js';
import { Trait } from '../resources/heap-types.js';
import { type WaitOptions, checkWaitOptions } from '../threads/waiting.js';

/** What a flush needs of a paged array. */
export interface Flushable extends DeviceObject {
  readonly traits: number;
  chunk(index: number): DeviceObject;
}

/** Chunks written by one request of a flush. */
const FLUSH_BATCH = 256;

function isUsable({ connection, record, generation }: Flushable): boolean {
  return connection.removal < Removal.Corrupt && connection.core.isAlive(record, generation) === 1;
}

/** Whoever ended the array, or closed its device, has flushed it. */
function hasEnded(array: Flushable): boolean {
  return !isUsable(array) && array.connection.removal !== Removal.Corrupt;
}

function fileOf({ connection, record, generation, traits }: Flushable): PageStore | undefined {
  return traits & Trait.WritesToFile ? (connection.driver.backingOf(record, generation).store as PageStore) : undefined;
}

/** A removed device still flushes, as long as its tables are whole. */
function* unflushed(array: Flushable, call: string): Generator<DeviceObject[]> {
  const { connection } = array;
  if (!isUsable(array)) throw array.goneError(call);
  let batch: DeviceObject[] = [];
  for (let index = 0; array.traits & Trait.WritesToFile; index++) {
    index = connection.core.nextUnflushedChunk(array.record, array.generation, index);
    if (index < 0) break;
    if (batch.push(array.chunk(index)) < FLUSH_BATCH) continue;
    yield batch;
    batch = [];
  }
  if (batch.length) yield batch;
  if (connection.removal >= Removal.Corrupt) throw deviceRemoved(connection);
}

export function flush(array: Flushable): void {
  for (const batch of unflushed(array, 'flush')) perform(array.connection, Goal.Flush, batch, 'flush');
  try {
    fileOf(array)?.sync?.();
  } catch (error) {
    throw storeFailure(`flush of ${array} failed`, error);
  }
}

export async function flushAsync(array: Flushable, options?: WaitOptions): Promise<void> {
  checkWaitOptions(options);
  for (const batch of unflushed(array, 'flushAsync')) await performAsync(array.connection, Goal.Flush, batch, 'flushAsync', options);
  try {
    await fileOf(array)?.syncAsync?.();
  } catch (error) {
    throw storeFailure(`flushAsync of ${array} failed`, error);
  }
}

export async function flushUnlessEnded(array: Flushable): Promise<void> {
  try {
    if (isUsable(array)) await flushAsync(array);
  } catch (error) {
    if (!hasEnded(array)) throw error;
  }
}

/** Flushes arrays that are about to end. Unless it fails, no call can write to them again. */
export function flushLast(arrays: Flushable[]): void {
  const written = arrays.filter((array) => array.traits & Trait.WritesToFile && isUsable(array));
  const seal = (isSealed: boolean): void => {
    for (const { connection: { core, waiter }, record, generation } of written) {
      const poll = (): Status => core.sealPagedArray(record, generation, isSealed);
      if (poll() === Status.Poll) waiter.block({ poll });
    }
  };
  seal(true);
  for (const array of written) {
    try {
      flush(array);
    } catch (error) {
      if (hasEnded(array)) continue;
      seal(false);
      throw error;
    }
  }
}

export function destroyArray(array: Flushable): void {
  const { connection } = array;
  connection.observer?.onDestroy(array);
  if (!connection.isOpen) return;
  flushLast([array]);
  connection.core.destroyPagedArray(array.record, array.generation);
  connection.driver.closeDeadBackings();
}
