// Waiting for a shared block's lock. Waiters poll, so that an unlock wakes nobody and costs one atomic. A holder that
// was terminated cannot be told from a slow one, so a waiter only ever gives up: it takes nothing and marks nothing.
import { Status } from '../../assembly/suballocation/protocol.js';

/** How long a thread that must not sleep keeps trying: long enough for a holder that lost its core to get it back. */
const SPIN_MS = 50;
const FIRST_NAP_MS = 0.02;
const LONGEST_NAP_MS = 1;

let pillow: Int32Array | undefined;

/** Sleeps and returns true, unless this thread must not, as a browser's main thread and worklets must not. */
export function nap(ms: number): boolean {
  if ('document' in globalThis) return false;
  try {
    Atomics.wait((pillow ??= new Int32Array(new SharedArrayBuffer(4))), 0, 0, ms);
    return true;
  } catch {
    return false;
  }
}

/** Repeats `attempt` while it returns Busy, for up to `timeout` ms. */
export function retry(attempt: () => number, timeout: number): number {
  const start = performance.now();
  for (let ms = FIRST_NAP_MS; ; ms = Math.min(ms * 2, LONGEST_NAP_MS)) {
    // The clock is read first, so that a waiter that was itself suspended tries once more.
    const waited = performance.now() - start;
    const result = attempt();
    if (result !== Status.Busy || waited >= timeout || (!nap(ms) && waited >= SPIN_MS)) return result;
  }
}

export async function retryAsync(attempt: () => number, timeout: number): Promise<number> {
  for (const start = performance.now(); ; await new Promise((resolve) => setTimeout(resolve))) {
    const waited = performance.now() - start;
    const result = attempt();
    if (result !== Status.Busy || waited >= timeout) return result;
  }
}
