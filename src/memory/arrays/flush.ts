// Gets an array's changes into its file.
import { platform } from '#platform';
import { Goal, Removal, Result, Status, SyncField, endsTables } from '../../../assembly/base/abi.js';
import { MemoryError } from '../../base/memory-error.js';
import { needStack } from '../../base/stack.js';
import type { DeviceObject } from '../device-object.js';
import { deviceRemoved, storeFailure } from '../failures.js';
import type { UserStore } from '../../runtime/platform/platform.js';
import { type Subject, perform, performAsync } from '../requests.js';
import { Trait } from '../heap-types.js';
import type { ArrayDetail } from '../../runtime/stores/locator.js';
import { LONG_PATIENCE_MS, type Wait, type WaitOptions, checkWaitOptions, gaveUp } from '../../runtime/waiting.js';
import { salvage } from './salvage.js';

/** What a flush needs of a paged array. */
export interface Flushable extends DeviceObject {
  readonly traits: number;
}

/** Why no flush of an array can succeed. The first caller to hear of it keeps the array, to save what it can. */
interface Doom {
  readonly error: MemoryError;
  readonly wasKnown: boolean;
}

/**
 * A flush asks for a wait, for a batch of chunks to be written, or for a file to be synced. It is told what a sync
 * threw.
 */
type Steps = Generator<Wait | Subject[] | UserStore, Doom | undefined, { cause: unknown } | undefined>;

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

/** Waits for the syncs of other threads that may have taken the report of a failure. See assembly/memory/syncing.ts. */
function* othersSyncs({ connection, record, generation }: Flushable): Generator<Wait> {
  let id = 1;
  function poll(): Status {
    id = connection.core.nextSyncingThread(record, generation, id);
    return id ? Status.Poll : Status.Done;
  }
  if (poll() !== Status.Done) yield { poll };
}

function checkSettled({ connection }: Flushable, status: Status, call: string, options?: WaitOptions): void {
  if (status === Status.Poll) throw gaveUp(connection, call, "the outcome of another thread's flush", options);
  if (!connection.isOpen) throw deviceRemoved(connection);
}

/**
 * A removed device still flushes, as long as its tables are whole. The last flush lets a file go that had every write.
 */
function* stepsOf(array: Flushable, call: string, isAsync: boolean, isLast: boolean): Steps {
  const { connection, record, generation } = array;
  const { core, results } = connection;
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
    if (file.mayMissFailure(isAsync)) yield* othersSyncs(array);
    const mark = core.beginFlush(record, generation, file.mayMissFailure(isAsync));
    yield* unflushed(array);
    const epoch = core.beginSync(record, generation);
    if (!epoch) continue;
    const fileState = results[Result.File];
    const failure = yield file;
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
    const advice = 'Copy what you need from the array; closing it again gives its writes up.';
    const wasKnown = results[SyncField.WasDoomed] === 1;
    return {
      error: new MemoryError('E_FAIL', `${failed}: ${loss}.${isLast && wasKnown ? '' : ` ${advice}`}`, failure),
      wasKnown,
    };
  }
}

/** Returns the error of a last flush that its caller must end the array in spite of. */
function judge(doom: Doom | undefined, isLast: boolean): MemoryError | undefined {
  if (doom && !(isLast && doom.wasKnown)) throw doom.error;
  return doom?.error;
}

export function flush(array: Flushable, isLast = false): MemoryError | undefined {
  const steps = stepsOf(array, 'flush', false, isLast);
  for (let step = steps.next(); ;) {
    if (step.done) return judge(step.value, isLast);
    let failure;
    if (Array.isArray(step.value)) perform(array.connection, Goal.Flush, step.value, 'flush');
    else if ('poll' in step.value)
      checkSettled(array, array.connection.waiter.block(step.value, LONG_PATIENCE_MS), 'flush');
    else failure = attemptSync(step.value);
    step = steps.next(failure);
  }
}

function attemptSync(file: UserStore): { cause: unknown } | undefined {
  try {
    return void file.sync();
  } catch (cause) {
    return { cause };
  }
}

async function flushInTurns(
  array: Flushable,
  isLast: boolean,
  options?: WaitOptions,
): Promise<MemoryError | undefined> {
  const steps = stepsOf(array, 'flushAsync', true, isLast);
  for (let step = steps.next(); ;) {
    if (step.done) return judge(step.value, isLast);
    let failure;
    if (Array.isArray(step.value)) await performAsync(array.connection, Goal.Flush, step.value, 'flushAsync', options);
    else if ('poll' in step.value) {
      const limits = { ...options, timeout: options?.timeout ?? LONG_PATIENCE_MS };
      const finish = (status: Status): void => checkSettled(array, status, 'flushAsync', limits);
      await array.connection.waiter.defer(step.value, limits, finish, Status.Poll);
    } else
      failure = await step.value.syncAsync().then(
        () => undefined,
        (cause: unknown) => ({ cause }),
      );
    step = steps.next(failure);
  }
}

export async function flushAsync(array: Flushable, options?: WaitOptions): Promise<void> {
  checkWaitOptions(options);
  await flushInTurns(array, false, options);
}

/** The flush of an array that is being closed. Returns as `judge`. */
export async function flushUnlessEnded(array: Flushable): Promise<MemoryError | undefined> {
  try {
    if (isUsable(array)) return await flushInTurns(array, true);
  } catch (error) {
    if (isUsable(array)) throw error;
  }
  return hasEnded(array) ? undefined : salvage(array);
}

/** As `flushUnlessEnded`, blocking. */
export function flushUnlessEndedNow(array: Flushable): MemoryError | undefined {
  try {
    if (isUsable(array)) return flush(array, true);
  } catch (error) {
    if (isUsable(array)) throw error;
  }
  return hasEnded(array) ? undefined : salvage(array);
}

/**
 * Flushes arrays that are about to end, and calls `end`. Unless it throws, no call can write to them again. Returns as
 * `judge`.
 */
export function flushLast(arrays: Flushable[], end?: () => void): MemoryError | undefined {
  const written = arrays.filter((array) => array.traits & Trait.WritesToFile);
  const seal = (isSealed: boolean): void => {
    for (const {
      connection: { core, waiter },
      record,
      generation,
    } of written) {
      const poll = (): Status => core.sealPagedArray(record, generation, isSealed);
      if (poll() === Status.Poll) waiter.block({ poll });
    }
  };
  // The handler must have room to lift the seals.
  if (written.length) needStack();
  try {
    seal(true);
    const loss = written.map(flushUnlessEndedNow).find(Boolean);
    end?.();
    return loss;
  } catch (error) {
    seal(false);
    throw error;
  }
}

/** Returns a function that lets other devices write to the array's bytes, and works after the array has ended. */
export function releaserOf({ connection, record, generation, traits }: Flushable): () => void {
  const label = traits & Trait.WritesToFile ? connection.labelOf(record, generation) : undefined;
  const backing = label && (JSON.parse(label.detail) as ArrayDetail).backing;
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
