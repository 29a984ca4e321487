// Work that needs leases is written once, as a generator, and run either blocking or not.
import type { Device, Lease, LeaseSet, WaitOptions } from 'resheap';
import { MemoryError } from '../base/memory-error.js';

/** It yields a set to have it acquired, and releases the lease itself. It yields nothing where it could pause. */
export type Task<Result = void> = Generator<LeaseSet | undefined, Result, Lease>;

/** An async task gives the event loop a turn this often. */
const SLICE_MS = 12;

export const aborted = (signal: AbortSignal): MemoryError =>
  new MemoryError('E_ABORT', 'The call was aborted by its signal.', { cause: signal.reason });

/** The advice of `acquire` is no use to somebody who called a grid. */
function namingTwins(error: unknown): unknown {
  const [, awaited] = /would have to wait for (.*), which this thread/.exec(String(error)) ?? [];
  if (!awaited) return error;
  const advice = "Use the call's twin, such as readAsync, writeAsync or tilesAsync";
  const message = `A grid would have to wait for ${awaited}, which this thread may not do. ${advice}.`;
  return new MemoryError((error as MemoryError).code, message, { cause: error });
}

export function runTask<Result>(device: Device, task: Task<Result>, options?: WaitOptions): Result {
  for (let turn = task.next(); ;) {
    if (turn.done) return turn.value;
    let lease: Lease | undefined;
    try {
      lease = turn.value && device.acquire(turn.value, options);
    } catch (error) {
      turn = task.throw(namingTwins(error));
      continue;
    }
    turn = task.next(lease!);
  }
}

/** Timers are too coarse for this: a browser makes nested ones wait 4 ms. */
function nextTurn(): Promise<unknown> {
  if (typeof setImmediate === 'function') return new Promise((resolve) => setImmediate(resolve));
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(0);
  return new Promise((resolve) => (port1.onmessage = resolve)).finally(() => port1.close());
}

/** Shared, so that a chain of short tasks pauses too. */
let pauseAt = 0;

export async function runTaskAsync<Result>(device: Device, task: Task<Result>, options?: WaitOptions): Promise<Result> {
  for (let turn = task.next(); ;) {
    if (turn.done) return turn.value;
    let lease: Lease | undefined;
    try {
      if (performance.now() > pauseAt) {
        await nextTurn();
        pauseAt = performance.now() + SLICE_MS;
      }
      lease = turn.value && (await device.acquireAsync(turn.value, options));
    } catch (error) {
      turn = task.throw(error);
      continue;
    }
    turn = task.next(lease!);
  }
}
