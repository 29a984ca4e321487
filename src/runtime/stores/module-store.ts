// Runs a user's store without trusting it: its counts are checked, it never sees the frames, and it may be late.
import { platform } from '#platform';
import { ADDRESS_BITS, PAGE_BYTES } from '../../../assembly/base/abi.js';
import type { PageStore } from '../platform/platform.js';
import type { Store } from './store.js';

export interface ModuleLocator {
  readonly type: 'module';
  readonly url: string;
  readonly options: unknown;
}

/** A limit meant for reads and writes may be too short for fetching and compiling a module. */
const MIN_LOAD_TIMEOUT_MS = 30_000;

class Timeout extends Error {
  override readonly name = 'TimeoutError';
}

async function within<T>(timeoutMs: number, what: string, work: T | Promise<T>): Promise<T> {
  if (timeoutMs === Infinity) return work;
  let timer: ReturnType<typeof setTimeout> | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Timeout(`${what} did not finish in ${timeoutMs} ms`)), timeoutMs);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

async function load({ url, options }: ModuleLocator, needsWrite: boolean): Promise<Store> {
  type Module = { default?: (options: unknown) => Store | Promise<Store> };
  const module = (await import(/* @vite-ignore */ /* webpackIgnore: true */ url)) as Module;
  const store = typeof module.default === 'function' ? await module.default(options) : undefined;
  if (typeof store?.read === 'function' && (!needsWrite || typeof store.write === 'function')) return store;
  throw new Error(
    `the default export of ${url} must be a function that returns an object with read${needsWrite ? ' and write' : ''}`,
  );
}

export async function moduleStore(locator: ModuleLocator, needsWrite: boolean, timeoutMs: number): Promise<PageStore> {
  const store = await within(
    Math.max(timeoutMs, MIN_LOAD_TIMEOUT_MS),
    `loading ${locator.url}`,
    load(locator, needsWrite),
  );
  // A write that timed out may still land at any time, so its pages live at fresh offsets from then on.
  const moved = new Map<number, number>();
  let freshOffset = 2 ** ADDRESS_BITS;

  async function call(verb: 'read' | 'write', offset: number, bytes: Uint8Array): Promise<void> {
    const { length } = bytes;
    const own = new Uint8Array(length);
    if (verb === 'write') platform.copy(own, bytes);
    const what = `the store's ${verb} of ${length} bytes at offset ${offset}`;
    const count = await within(timeoutMs, what, store[verb]!(offset, own));
    if (count !== length) throw new Error(`${what} returned ${String(count)}, not ${length}`);
    if (verb === 'write') return;
    if (own.length !== length) throw new Error(`${what} gave its target away`);
    platform.copy(bytes, own);
  }

  async function transfer(verb: 'read' | 'write', offset: number, bytes: Uint8Array): Promise<void> {
    const placeOf = (at: number): number => moved.get(offset + at) ?? offset + at;
    for (let begin = 0, end; begin < bytes.length; begin = end) {
      for (end = begin + PAGE_BYTES; end < bytes.length && placeOf(end) === placeOf(begin) + end - begin;)
        end += PAGE_BYTES;
      try {
        await call(verb, placeOf(begin), bytes.subarray(begin, end));
      } catch (error) {
        for (
          let at = begin;
          verb === 'write' && error instanceof Timeout && at < end;
          at += PAGE_BYTES, freshOffset += PAGE_BYTES
        ) {
          moved.set(offset + at, freshOffset);
        }
        throw error;
      }
    }
  }

  return {
    read: (offset, bytes) => transfer('read', offset, bytes),
    write: (offset, bytes) => transfer('write', offset, bytes),
    close: () => within(timeoutMs, 'closing the store', store.close?.()),
  };
}
