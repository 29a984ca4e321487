// Waits for a condition in the core, on this thread or without blocking it.
import { onAbort } from '../base/abort.js';
import { Status, Word, isQueued, isWaiting } from '../../assembly/base/abi.js';
import type { Binding } from './binding.js';
import { checkOptions, show } from '../base/checks.js';
import { MemoryError, invalidArgument } from '../base/memory-error.js';
import { MAX_TIMER_MS, keepingAlive } from '../base/event-loop.js';

export interface WaitOptions {
  /** Milliseconds after which the call fails with `DXGI_ERROR_WAIT_TIMEOUT`. */
  timeout?: number;
  /** Fails the call with `E_ABORT`, and the signal's reason as the cause. A blocking call sees it only at its start. */
  signal?: AbortSignal;
}

/** Something to wait for. */
export interface Wait {
  /** The core's request, which is given up if an exception ends the wait. */
  readonly request?: number;
  /** Tries to make progress. Any status but `Wait`, `Poll`, `Queued` and `QueuedBehindSelf` ends the wait. */
  poll(waitedMs: number): Status;
  /** If only other threads or tasks can end it now: after how long this thread's leases count as stuck. Otherwise 0. */
  patience?(): number;
  /** Whether it is too far along to be given up. */
  isCommitted?(): boolean;
  /** Lets go of whatever it has gathered, so that this thread can block without others waiting on it. */
  suspend?(): void;
}

/** Dead threads are looked for this often. */
const SLICE_MS = 50;
const POLL_MS = 1;
/** A thread that may not block still spins this long, since another thread's step is often shorter than a throw. */
const SPIN_MS = 1;
/** Only so many requests in the budget's queue are tried at each wake, or a long queue would cost its square. */
const MAX_QUEUED_POLLS = 16;
/** See assembly/pager/idle.ts. The long one is for waits beside which other tasks may well be at work. */
export const SHORT_PATIENCE_MS = 1000;
export const LONG_PATIENCE_MS = 30_000;
/** A slice that took longer was spent on other tasks, not on waiting. */
const MAX_SLICE_MS = 250;

function aborted(signal: AbortSignal): MemoryError {
  return new MemoryError('E_ABORT', 'The call was aborted by its signal.', { cause: signal.reason });
}

export function checkWaitOptions(options: WaitOptions | undefined): void {
  if (options === undefined) return;
  const { timeout, signal } = checkOptions('options', options, ['timeout', 'signal']);
  if (timeout !== undefined && !(typeof timeout === 'number' && timeout >= 0)) {
    throw invalidArgument(`timeout must be a number of milliseconds, 0 or more, not ${show(timeout)}.`);
  }
  if (signal !== undefined && typeof signal?.addEventListener !== 'function') {
    throw invalidArgument(`signal must be an AbortSignal, not ${show(signal)}.`);
  }
  if (signal?.aborted) throw aborted(signal);
}

/** For a wait that `block` or `defer` gave up. */
export function gaveUp(binding: Binding, call: string, awaited: string, options: WaitOptions | undefined): MemoryError {
  if (options?.signal?.aborted) return aborted(options.signal);
  if (binding.canBlock || call.endsWith('Async')) {
    return new MemoryError(
      'DXGI_ERROR_WAIT_TIMEOUT',
      `${call} timed out after ${options?.timeout ?? LONG_PATIENCE_MS} ms, waiting for ${awaited}.`,
    );
  }
  const remedy = /^(create|allocate)/.test(call) ? '`resident: false`, and then makeResidentAsync' : `${call}Async`;
  return new MemoryError(
    'DXGI_ERROR_WAS_STILL_DRAWING',
    `${call} would have to wait for ${awaited}, which this thread may not do. Use ${remedy}.`,
  );
}

/** How long a wait has lasted, and for how much of that it has been idle without a break. */
interface Timed {
  readonly wait: Wait;
  waitedMs: number;
  idleMs: number;
}

interface Deferred extends Timed {
  readonly end: (status: Status) => void;
  status: Status;
}

export class Waiter {
  private readonly deferred = new Set<Deferred>();
  private isLooping = false;
  /** What the loop sleeps on, or is about to. */
  private word = Word.Changes;

  /** `onSlice` runs now and then during a long wait. */
  constructor(
    private readonly binding: Binding,
    private readonly onSlice: () => void,
  ) {}

  /** This thread's async calls cannot go on while it blocks, so they must not keep anything from the call that does. */
  suspendDeferred(): void {
    for (const entry of this.deferred) {
      entry.wait.suspend?.();
      entry.status = Status.Wait;
    }
    this.rouse();
  }

  /** Returns the status that ended the wait or, if it was given up, the last one. */
  block(wait: Wait, timeout = Infinity): Status {
    const { binding } = this;
    const { core, canBlock } = binding;
    const timed = { wait, waitedMs: 0, idleMs: 0 };
    let sliceStart = performance.now();
    const deadline = sliceStart + (canBlock ? timeout : Math.min(timeout, SPIN_MS));
    if (canBlock) this.suspendDeferred();
    core.beginWaiting();
    try {
      for (;;) {
        const seen = binding.load(Word.Changes);
        const status = wait.poll(timed.waitedMs);
        if (!isWaiting(status)) return status;
        const now = performance.now();
        if (now >= deadline && !wait.isCommitted?.()) return status;
        if (canBlock) {
          core.sleep(
            status === Status.Queued ? core.wordOfQueued(seen) : Word.Changes,
            seen,
            Math.max(0, Math.min(status === Status.Poll ? POLL_MS : SLICE_MS, deadline - now)),
          );
        }
        if (now - sliceStart < SLICE_MS) continue;
        this.endSlice([timed], now - sliceStart);
        sliceStart = now;
      }
    } catch (error) {
      core.abandon(0);
      throw error;
    } finally {
      core.endWaiting();
      if (timed.idleMs) core.endIdle();
    }
  }

  /**
   * As `block`. `finish` runs in the same turn as the poll that ended the wait. `status` is that of the caller's own
   * poll.
   */
  defer<T>(
    wait: Wait,
    options: WaitOptions | undefined,
    finish: (status: Status) => T,
    status = Status.Wait,
  ): Promise<T> {
    let isListed = false;
    const promise = new Promise<T>((resolve, reject) => {
      const { timeout, signal } = options ?? {};
      const giveUp = (): void => {
        if (!wait.isCommitted?.()) entry.end(entry.status);
      };
      const timer = timeout === undefined || timeout > MAX_TIMER_MS ? undefined : setTimeout(giveUp, timeout);
      const stopListening = onAbort(signal, giveUp);
      const entry: Deferred = {
        wait,
        waitedMs: 0,
        idleMs: 0,
        status,
        end: (status) => {
          if (!this.deferred.delete(entry)) return;
          clearTimeout(timer);
          stopListening();
          if (entry.idleMs) this.binding.core.endIdle();
          try {
            resolve(finish(status));
          } catch (error) {
            reject(error);
          }
        },
      };
      // The loop starts on an empty stack, where it cannot overflow.
      if (!this.isLooping) void Promise.resolve().then(() => keepingAlive(this.loop()));
      this.isLooping = true;
      this.rouse();
      this.deferred.add(entry);
      isListed = true;
      // A call that waits several times may have been aborted between two of them.
      if (signal?.aborted) giveUp();
    });
    if (!isListed) this.binding.core.abandon(wait.request ?? 0);
    return promise.catch((error: unknown) => {
      // Its stack is that of the loop. From here, V8 traces the functions that await the call.
      if (error instanceof MemoryError) Error.captureStackTrace?.(error);
      throw error;
    });
  }

  /** Ends every async call, because this thread is leaving the device. */
  cancelDeferred(): void {
    for (const entry of this.deferred) entry.end(Status.Removed);
    // The thread's own word is about to be out of its reach.
    this.rouse();
  }

  /** The loop may be asleep until its turn in the budget's queue, which is no longer all that it waits for. */
  private rouse(): void {
    if (this.word !== Word.Changes) this.binding.core.signal(this.word);
    this.word = Word.Changes;
  }

  private endSlice(waits: Iterable<Timed>, sliceMs: number): void {
    const elapsedMs = Math.min(sliceMs, MAX_SLICE_MS);
    let isIdle = false;
    let outlasted = Infinity;
    for (const timed of waits) {
      const patience = timed.wait.patience?.() ?? 0;
      timed.waitedMs += elapsedMs;
      timed.idleMs = patience && timed.idleMs + elapsedMs;
      isIdle ||= patience > 0;
      if (patience && timed.idleMs >= patience) outlasted = Math.min(outlasted, patience);
    }
    if (isIdle) this.binding.core.noteIdle(elapsedMs, outlasted < Infinity ? outlasted : 0);
    else this.binding.core.endIdle();
    this.onSlice();
  }

  /** Returns how long it may sleep. */
  private pollDeferred(isThorough: boolean, seen: number): number {
    let sleepMs = SLICE_MS;
    let queued = 0;
    let isAllQueued = true;
    for (const entry of this.deferred) {
      if (isQueued(entry.status) && ++queued > MAX_QUEUED_POLLS && !isThorough) break;
      entry.status = entry.wait.poll(entry.waitedMs);
      if (entry.status === Status.Poll) sleepMs = POLL_MS;
      isAllQueued &&= entry.status === Status.Queued;
      if (isWaiting(entry.status)) continue;
      entry.end(entry.status);
      queued = 0;
    }
    if (isAllQueued) this.word = this.binding.core.wordOfQueued(seen);
    return sleepMs;
  }

  private async loop(): Promise<void> {
    const { binding } = this;
    const { core } = binding;
    this.isLooping = this.deferred.size > 0;
    if (!this.isLooping) return;
    core.beginWaiting();
    let sliceStart = performance.now();
    while (this.deferred.size) {
      const sliceMs = performance.now() - sliceStart;
      const isNewSlice = sliceMs >= SLICE_MS;
      const seen = binding.load(Word.Changes);
      let sleepMs = SLICE_MS;
      try {
        if (isNewSlice) this.endSlice(this.deferred, sliceMs);
        sleepMs = this.pollDeferred(isNewSlice, seen);
      } catch {
        // Only a lock that another thread will not let go of throws here. The next round tries again.
        core.abandon(0);
      }
      if (isNewSlice) sliceStart = performance.now();
      if (!this.deferred.size) break;
      // Under a storm of changes this loop would otherwise never leave the microtask queue.
      if (isNewSlice && binding.load(Word.Changes) !== seen) await new Promise((resolve) => setTimeout(resolve));
      await binding.changeOf(this.word, seen, sleepMs);
      this.word = Word.Changes;
    }
    if (binding.core === core) core.endWaiting();
    this.word = Word.Changes;
    this.isLooping = false;
  }
}
