// Calls a user's store without trusting it: its counts are checked, and it may be late.
import type { OpenSource, SourceInfo, Store } from './store.js';

export type Verb = 'read' | 'write';

/** A limit meant for reads and writes may be too short for fetching and compiling a module. */
export const MIN_LOAD_TIMEOUT_MS = 30_000;

class Timeout extends Error {
  override readonly name = 'TimeoutError';
}

export function isPending<T>(value: T | PromiseLike<T>): value is PromiseLike<T> {
  return typeof (value as PromiseLike<T> | undefined)?.then === 'function';
}

/** Goes on at once if it can, so that the same code serves a blocking call. */
export function after<T, U>(value: T | Promise<T>, next: (value: T) => U | Promise<U>): U | Promise<U> {
  return isPending(value) ? Promise.resolve(value).then(next) : next(value as T);
}

/** Gives `work` up when `cancel` is aborted, which it is at the timeout. With `isPatient`, it only aborts. */
export function within<T>(
  timeoutMs: number,
  what: string,
  work: T | Promise<T>,
  cancel = new AbortController(),
  isPatient?: boolean,
): T | Promise<T> {
  if (!isPending(work)) return work;
  const { signal } = cancel;
  return new Promise<T>((resolve, reject) => {
    const abort = (): void => cancel.abort(new Timeout(`${what} did not finish in ${timeoutMs} ms`));
    const timer = timeoutMs < Infinity ? setTimeout(abort, timeoutMs) : undefined;
    const giveUp = (): void => {
      clearTimeout(timer);
      if (!isPatient) reject(signal.reason);
    };
    signal.addEventListener('abort', giveUp);
    void Promise.resolve(work as Promise<T>)
      .finally(() => {
        clearTimeout(timer);
        signal.removeEventListener('abort', giveUp);
      })
      .then(resolve, reject);
    if (signal.aborted) giveUp();
  });
}

export async function importOpener(url: string): Promise<unknown> {
  return ((await import(/* @vite-ignore */ /* webpackIgnore: true */ url)) as { default?: unknown }).default;
}

/** A device's store has no `info`. */
export async function openWith(open: unknown, options: unknown, info?: SourceInfo): Promise<Store> {
  const needsWrite = info?.access !== 'read';
  const store = typeof open === 'function' ? await (open as OpenSource<unknown>)(options, info!) : undefined;
  if (typeof store?.read === 'function' && (!needsWrite || typeof store.write === 'function')) return store;
  throw new Error(
    `the module's default export must be a function that returns an object with read${needsWrite ? ' and write' : ''}`,
  );
}

/**
 * One call. Unless `isPatient`, the store may keep `bytes`, and use them after the call has been given up. `onLate` is
 * given such a write, which may still land.
 */
export function callStore(
  store: Store,
  verb: Verb,
  offset: number,
  bytes: Uint8Array,
  timeoutMs: number,
  cancel = new AbortController(),
  isPatient?: boolean,
  onLate?: (write: Promise<unknown>) => void,
): void | Promise<void> {
  const { length } = bytes;
  const { signal } = cancel;
  signal.throwIfAborted();
  const what = `the store's ${verb} of ${length} bytes at offset ${offset}`;
  const work = store[verb]!(offset, bytes, { signal });
  const done = after(within(timeoutMs, what, work, cancel, isPatient), (count) => {
    if (count !== length) throw new Error(`${what} returned ${String(count)}, not ${length}`);
    if (verb === 'read' && bytes.length !== length) throw new Error(`${what} gave its target away`);
  });
  return done?.catch((error: unknown) => {
    if (verb === 'write' && signal.aborted) onLate?.(Promise.resolve(work).catch(() => {}));
    throw error;
  });
}
