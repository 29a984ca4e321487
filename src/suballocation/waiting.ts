// Waiting for a shared block's lock. Waiters poll, so that an unlock wakes nobody and costs one atomic. Each attempt
// takes over from a holder that has ended.
import { ABANDONED, ARENA_LOCK, STALLED, Status } from '../../assembly/suballocation/protocol.js';
import type { Arena } from './arena.js';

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

/**
 * Runs a change, and if that throws, leaves to other threads the locks that it held: the arena's, and the one at this
 * index of its words. With the stack full no call may be possible, so the handler makes none.
 */
export function guarded(arena: Arena, lock: number, change: () => number): number {
  try {
    return change();
  } catch (error) {
    const { words, token } = arena;
    if (words[ARENA_LOCK / 4] === token) words[ARENA_LOCK / 4] = ABANDONED;
    if (words[lock] === token) words[lock] = ABANDONED;
    throw error;
  }
}

/** Repeats `attempt` while it returns Busy, for up to `timeout` ms. */
export function retry({ words }: Arena, attempt: () => number, timeout: number): number {
  const start = performance.now();
  for (let ms = FIRST_NAP_MS; ; ms = Math.min(ms * 2, LONGEST_NAP_MS)) {
    // The clock is read first, so that a waiter that was itself suspended tries once more.
    const waited = performance.now() - start;
    const result = attempt();
    if (result !== Status.Busy || waited >= timeout || (!nap(ms) && waited >= SPIN_MS)) return result;
    if (ms === LONGEST_NAP_MS) Atomics.notify(words, STALLED / 4);
  }
}

export async function retryAsync(attempt: () => number, timeout: number): Promise<number> {
  for (const start = performance.now(); ; await new Promise((resolve) => setTimeout(resolve))) {
    const waited = performance.now() - start;
    const result = attempt();
    if (result !== Status.Busy || waited >= timeout) return result;
  }
}
