// The source behind an opened grid, and the S3 page store. The build makes this one piece of text, which the device's
// service thread imports, and which the pool's workers run.
import type { SourceInfo, Store } from 'resheap';
import { files } from '#files';
import { limiter } from './in-parallel.js';
import { storeAt } from './keys/open.js';
import type { Place } from './keys/store.js';
import { pageStore } from './page-store.js';
import { type Description, openTiles, serveTiles } from './pool.js';

export default async function open(options: Description | { pages: Place }, info: SourceInfo): Promise<Store> {
  if ('pages' in options) return pageStore(options.pages);
  const tiles = await openTiles(options);
  const changed = new Set<string>();
  const [inTurn, alone] = [limiter(options.width), limiter(1)];
  return {
    borrows: true,
    async read(offset, target, { signal }) {
      await inTurn(() => tiles.read(offset / info.chunkBytes, target, signal));
      return target.length;
    },
    async write(offset, source, { signal }) {
      for (const key of await inTurn(() => tiles.write(offset / info.chunkBytes, source, signal))) changed.add(key);
      return source.length;
    },
    // A flush must not return while an earlier one still has its keys.
    flush: () =>
      alone(async () => {
        const keys = [...changed];
        changed.clear();
        if (keys.length) await storeAt(options.place).sync(keys);
      }),
    close: tiles.close,
  };
}

if (files.isWorker()) serveTiles();
