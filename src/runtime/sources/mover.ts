// Turns the core's transfers for an array into calls that its source takes.
import { platform } from '#platform';
import type { PageStore } from '../platform/platform.js';
import { type Verb, after, callStore } from '../stores/guard.js';
import type { Store } from '../stores/store.js';
import type { Definition } from './definition.js';

/** `onLate` is as for `callStore`. */
export function moverFor(
  store: Store,
  [[, , , wholeChunks], { offset: base, byteLength, chunkBytes }, timeoutMs]: Definition,
  onLate?: (write: Promise<unknown>) => void,
): Pick<PageStore, Verb> {
  const { borrows } = store;
  const mover = (verb: Verb) => (offset: number, bytes: Uint8Array, cancel?: AbortController) => {
    // The core asks for part of a chunk only when there is no room for all of it.
    const skipped = wholeChunks ? (offset - base) % chunkBytes : 0;
    const start = offset - skipped;
    const length = wholeChunks ? Math.min(chunkBytes, base + byteLength - start) : bytes.length;
    const isPart = length > bytes.length;
    const own = borrows && !isPart ? bytes : new Uint8Array(length);
    const call = (verb: Verb): void | Promise<void> =>
      callStore(store, verb, start, own, timeoutMs, cancel, borrows, onLate);
    return after(verb === 'read' || isPart ? call('read') : undefined, () => {
      const part = own.subarray(skipped, skipped + bytes.length);
      if (own !== bytes && verb === 'read') platform.copy(bytes, part);
      else if (own !== bytes) platform.copy(part, bytes);
      return verb === 'write' ? call(verb) : undefined;
    });
  };
  return { read: mover('read'), write: mover('write') };
}
