// A user's module as a device's store.
import { platform } from '#platform';
import { ADDRESS_BITS, PAGE_BYTES } from '../../../assembly/base/abi.js';
import type { PageStore } from '../platform/platform.js';
import { pageChecker } from './checksums.js';
import { MIN_LOAD_TIMEOUT_MS, type Verb, callStore, importOpener, openWith, within } from './guard.js';

export interface ModuleLocator {
  readonly type: 'module';
  readonly url: string;
  readonly options: unknown;
}

export async function moduleStore({ url, options }: ModuleLocator, timeoutMs: number): Promise<PageStore> {
  const store = await within(
    Math.max(timeoutMs, MIN_LOAD_TIMEOUT_MS),
    'loading the store',
    importOpener(url).then((open) => openWith(open, options)),
  );
  const check = pageChecker();
  // A write that timed out may still land at any time, so its pages live at fresh offsets from then on.
  const moved = new Map<number, number>();
  let freshOffset = 2 ** ADDRESS_BITS;
  // Only a copy can be summed: a page that is being written may be changing.
  const checked = (verb: Verb) => async (offset: number, bytes: Uint8Array, cancel?: AbortController) => {
    const isWrite = verb === 'write';
    const placeOf = (at: number): number => moved.get(offset + at) ?? offset + at;
    for (let begin = 0, end = 0; begin < bytes.length; begin = end) {
      do end += PAGE_BYTES;
      while (end < bytes.length && placeOf(end) === placeOf(begin) + end - begin);
      const frames = bytes.subarray(begin, end);
      const own = new Uint8Array(frames.length);
      if (isWrite) {
        platform.copy(own, frames);
        check(true, offset + begin, own);
      }
      await callStore(store, verb, placeOf(begin), own, timeoutMs, cancel, false, () => {
        for (let at = begin; at < end; at += PAGE_BYTES, freshOffset += PAGE_BYTES) moved.set(offset + at, freshOffset);
      });
      if (isWrite) continue;
      check(false, offset + begin, own);
      platform.copy(frames, own);
    }
  };
  return {
    read: checked('read'),
    write: checked('write'),
    close: () => within(timeoutMs, 'closing the store', store.close?.()),
  };
}
