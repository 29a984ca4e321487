// Gets an array's changes into its file.
import { platform } from '#platform';
import { Goal, Removal, Result, Status, endsTables } from '../../../assembly/base/abi.js';
import { SyncField } from '../../../assembly/memory/abi.js';
import { MemoryError } from '../../base/memory-error.js';
import { needStack } from '../../base/stack.js';
import type { DeviceObject } from '../device-object.js';
import { deviceRemoved, storeFailure } from '../failures.js';
import type { UserStore } from '../../runtime/platform/platform.js';
import { type Subject, perform, performAsync } from '../requests.js';
import { type Steps, runAsync, runBlocking } from '../steps.js';
import { Trait } from '../heap-types.js';
import { detailOfArray } from '../../runtime/driver.js';
import { LONG_PATIENCE_MS, type WaitOptions, checkWaitOptions, gaveUp } from '../../runtime/waiting.js';
import { salvage } from './salvage.js';

/** What a flush needs of a paged array. */
export interface Flushable extends DeviceObject {
  readonly traits: number;
}

/** Chunks written by one request of a flush. */
const FLUSH_BATCH = 256;

function isUsable({ connection, record, generation }: Flushable): boolean {
  return !endsTables(connection.removal) && connection.core.isAlive(record, generation) === 1;
}

/** Whoever ended the array, or closed its device, has flushed it. */
function hasEnded(array: Flushable): boolean {
  return !isUsable(array) && array.connection.removal !== Removal.Corrupt;
}

/** The chunks that may hold writes to the array: its own, and those of the arrays that overlap it. */
function* unflushed(array: Flushable): Generator<Subject[]> {
  const { connection } = array;
  const { core, results } = connection;
  let batch: Subject[] = [];
  for (let { record, generation } = array, rival = 0; record; generation = results[Result.Generation]) {
    for (let index = 0; (index = core.nextUnflushedChunk(record, generation, index) + 1);) {
      batch.push({
        connection,
        record: results[Result.Record],
        generation: results[Result.Generation],
        goneError: (call) => array.goneError(call),
      });
      if (batch.length < FLUSH_BATCH) continue;
      yield batch;
      batch = [];
    }
    record = rival = core.nextWritableRival(array.record, array.generation, rival);
  }
  if (batch.length) yield batch;
}

/** Waits for the syncs of other threads that may have taken the report of a failure. See assembly/memory/flush.ts. */
function* outwaitSyncs({ connection, record, generation }: Flushable, call: string, asyncOptions?: WaitOptions): Steps {
  let id = 1;
  function poll(): Status {
    id = connection.core.nextSyncingThread(record, generation, id);
    return id ? Status.Poll : Status.Done;
  }
  if (poll() === Status.Done) return;
  const { waiter } = connection;
  const limits = { ...asyncOptions, timeout: asyncOptions?.timeout ?? LONG_PATIENCE_MS };
  const status = yield asyncOptions
    ? waiter.defer({ poll }, limits, (last) => last, Status.Poll)
    : waiter.block({ poll }, limits.timeout);
  if (status === Status.Poll) throw gaveUp(connection, call, "the outcome of another thread's flush", limits);
  if (!connection.isOpen) throw deviceRemoved(connection);
}

/**
 * An async call has `asyncOptions`. A removed device still flushes, as long as its tables are whole.
 *
 * If no flush can succeed any more, the first caller to hear of it keeps the array, to save what it can. After that the
 * last flush returns the error rather than throw it, and its caller ends the array. It also lets a file go that has
 * lost its name but had every write.
 */
function* flushSteps(array: Flushable, isLast: boolean, asyncOptions?: WaitOptions): Steps<MemoryError | undefined> {
  const { connection, record, generation } = array;
  const { core, results } = connection;
  const isAsync = !!asyncOptions;
  const call = isAsync ? 'flushAsync' : 'flush';
  const failed = `${call} of ${array} failed`;
  for (;;) {
    if (!isUsable(array)) throw array.goneError(call);
    if (!(array.traits & Trait.WritesToFile)) return;
    // An overflow further on would pass for a failed sync.
    needStack();
    let file: UserStore;
    try {
      file = connection.driver.backingOf(record, generation).store as UserStore;
    } catch (error) {
      throw storeFailure(failed, error);
    }
    if (file.mayMissFailure(isAsync)) yield* outwaitSyncs(array, call, asyncOptions);
    const mark = core.beginFlush(record, generation, file.mayMissFailure(isAsync));
    for (const batch of unflushed(array))
      yield (isAsync ? performAsync : perform)(connection, Goal.Flush, batch, call, asyncOptions);
    const epoch = core.beginSync(record, generation);
    if (!epoch) continue;
    const fileState = results[Result.File];
    let failure: { cause: unknown } | undefined;
    try {
      yield isAsync ? file.syncAsync() : file.sync();
    } catch (cause) {
      failure = { cause };
    }
    if (!connection.isOpen) throw deviceRemoved(connection);
    const lossOfName = isUsable(array) ? file.lossOfName() : undefined;
    const status: Status = core.endSync(record, generation, fileState, epoch, mark, !!failure, !!lossOfName);
    if (status !== Status.Done) continue;
    const { [SyncField.LostBegin]: lostBegin, [SyncField.LostEnd]: lostEnd } = results;
    const loss = lostEnd
      ? `the disk failed a sync, and may have dropped writes to bytes ${lostBegin} to ${lostEnd} of the file, which had left memory`
      : (!isLast || results[SyncField.HasNewWrites]) && lossOfName;
    if (!loss && failure) throw storeFailure(failed, failure.cause);
    if (!loss) return;
    if (isLast && results[SyncField.WasDoomed]) return new MemoryError('E_FAIL', `${failed}: ${loss}.`, failure);
    const advice = 'Copy what you need from the array; closing it again gives its writes up.';
    throw new MemoryError('E_FAIL', `${failed}: ${loss}. ${advice}`, failure);
  }
}

export function flush(array: Flushable): void {
  runBlocking(flushSteps(array, false));
}

export async function flushAsync(array: Flushable, options: WaitOptions = {}): Promise<void> {
  checkWaitOptions(options);
  await runAsync(flushSteps(array, false, options));
}

function* lastFlushSteps(array: Flushable, asyncOptions?: WaitOptions): Steps<MemoryError | undefined> {
  try {
    if (isUsable(array)) return yield* flushSteps(array, true, asyncOptions);
  } catch (error) {
    if (isUsable(array)) throw error;
  }
  return hasEnded(array) ? undefined : salvage(array);
}

/** The flush of an array that is being closed. Returns the error that its caller must end the array in spite of. */
export function flushUnlessEnded(array: Flushable): MemoryError | undefined {
  return runBlocking(lastFlushSteps(array));
}

export function flushUnlessEndedAsync(array: Flushable): Promise<MemoryError | undefined> {
  return runAsync(lastFlushSteps(array, {}));
}

/**
 * Flushes arrays that are about to end, and calls `end`. Unless it throws, no call can write to them again. Returns as
 * `flushUnlessEnded`.
 */
export function flushLast(arrays: Flushable[], end?: () => void): MemoryError | undefined {
  const written = arrays.filter((array) => array.traits & Trait.WritesToFile);
  const seal = (isSealed: boolean): void => {
    for (const { connection, record, generation } of written) {
      const poll = (): Status => connection.core.sealPagedArray(record, generation, isSealed);
      if (poll() === Status.Poll) connection.waiter.block({ poll });
    }
  };
  // The handler must have room to lift the seals.
  if (written.length) needStack();
  try {
    seal(true);
    const loss = written.map(flushUnlessEnded).find(Boolean);
    end?.();
    return loss;
  } catch (error) {
    seal(false);
    throw error;
  }
}

/** Returns a function that lets other devices write to the array's bytes, and works after the array has ended. */
export function releaserOf({ connection, record, generation, traits }: Flushable): () => void {
  const backing = traits & Trait.WritesToFile ? detailOfArray(connection, record, generation)?.backing : undefined;
  return () => backing?.type === 'file' && platform.releaseUserFile!(backing);
}

export function destroyArray(array: Flushable): void {
  const { connection } = array;
  connection.observer?.onDestroy(array);
  if (!connection.isOpen) return;
  const release = releaserOf(array);
  let loss: MemoryError | undefined;
  let status = Status.Again as Status;
  const end = (): void => {
    status = connection.core.destroyPagedArray(array.record, array.generation);
    if (status !== Status.Aliased) return;
    throw new MemoryError(
      'DXGI_ERROR_INVALID_CALL',
      `${array} cannot end while a lease of another array on its file uses its memory. Release that first.`,
    );
  };
  while (status === Status.Again) loss = flushLast([array], end);
  if (status === Status.Done) release();
  connection.driver.closeDeadBackings();
  if (loss) throw loss;
}
