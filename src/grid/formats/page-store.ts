// A device's pages as objects. Each write makes a new one, so a request that lands late can overwrite nothing, and an
// object is deleted once all its pages have been written elsewhere.
import type { Store } from 'resheap';
import { PAGE_SIZE } from '../../base/units.js';
import { naming } from './errors.js';
import { storeAt } from './keys/open.js';
import { type Place, nameOf, randomName, within } from './keys/store.js';

interface Batch {
  readonly key: string;
  /** Where its first page belongs. */
  readonly offset: number;
  livePages: number;
}

const DELETED_TOGETHER = 16;

export const ownFolder = (place: Place): Place => within(place, `resheap-pages-${randomName()}`);

export function pageStore(place: Place): Store {
  const store = storeAt(ownFolder(place));
  const batches = new Map<number, Batch>();
  const dead: string[] = [];
  const pending = new Set<Promise<unknown>>();
  let count = 0;

  function track<T>(work: Promise<T>): Promise<T> {
    const settled: Promise<unknown> = work.catch(() => {}).then(() => pending.delete(settled));
    pending.add(settled);
    return work;
  }

  return {
    async read(offset, target, { signal }) {
      const reads = [];
      for (let begin = 0, end = 0; begin < target.length; begin = end) {
        const batch = batches.get(offset + begin);
        if (!batch) throw new Error(`${nameOf(store.place)} has no page at offset ${offset + begin}`);
        while (end < target.length && batches.get(offset + end) === batch) end += PAGE_SIZE;
        const part = target.subarray(begin, end);
        const range = [offset + begin - batch.offset, part.length] as const;
        const reading = store.get(batch.key, { range, signal }).then((found) => {
          if (found?.bytes.length !== part.length) throw new Error('it has been deleted or changed');
          part.set(found.bytes);
        });
        reads.push(reading.catch(naming(`${nameOf(store.place, batch.key)} cannot be read`)));
      }
      await Promise.all(reads);
      return target.length;
    },
    async write(offset, source, { signal }) {
      const batch = { key: String(count++), offset, livePages: 0 };
      await track(store.put(batch.key, source, signal)).catch(naming(`${nameOf(store.place)} cannot be written`));
      for (let page = offset; page < offset + source.length; page += PAGE_SIZE, batch.livePages++) {
        const old = batches.get(page);
        if (old && !--old.livePages) dead.push(old.key);
        batches.set(page, batch);
      }
      // What cannot be deleted now goes at the close.
      if (dead.length >= DELETED_TOGETHER) void track(store.delete(dead.splice(0))).catch(() => {});
      return source.length;
    },
    async close() {
      await Promise.all(pending);
      if (count) await store.clear();
    },
  };
}
