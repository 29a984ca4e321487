// The source behind an opened grid, the keeper of its claim, and the S3 page store. The build makes this one piece of
// text, which the device's service thread imports, and which the pool's workers run.
import type { SourceInfo, Store } from 'resheap';
import { files } from '#files';
import type { Claim, Keeper } from './claims/claims.js';
import { claimsAt } from './claims/open.js';
import { limiter } from './in-parallel.js';
import { storeAt } from './keys/open.js';
import type { Place } from './keys/store.js';
import { pageStore } from './page-store.js';
import { type Description, openTiles, serveTiles } from './pool.js';

interface Claimed {
  readonly place: Place;
  readonly claim?: Claim;
}

/** A grid's source and its claim's share one. */
const keepers = new Map<string, Keeper>();

function keeperOf({ place, claim }: Claimed): Keeper | undefined {
  if (!claim?.length) return undefined;
  const [id] = claim;
  if (!keepers.has(id)) {
    const keeper = claimsAt(place).keep(claim);
    keepers.set(id, { ...keeper, release: () => (keepers.delete(id) ? keeper.release() : undefined) });
  }
  return keepers.get(id);
}

async function tileSource(description: Description & Claimed, { chunkBytes }: SourceInfo): Promise<Store> {
  const tiles = await openTiles(description);
  const keeper = keeperOf(description);
  const changed = new Set<string>();
  const [inTurn, alone] = [limiter(description.width), limiter(1)];
  return {
    borrows: true,
    async read(offset, target, { signal }) {
      await inTurn(() => tiles.read(offset / chunkBytes, target, signal));
      return target.length;
    },
    write: (offset, source, { signal }) =>
      inTurn(async () => {
        await keeper?.confirm();
        for (const key of await tiles.write(offset / chunkBytes, source, signal)) changed.add(key);
        return source.length;
      }),
    // A flush must not return while an earlier one still has its keys.
    flush: () =>
      alone(async () => {
        const keys = [...changed];
        changed.clear();
        if (keys.length) await storeAt(description.place).sync(keys);
      }),
    close() {
      tiles.close();
      return keeper?.release();
    },
  };
}

export default function open(
  options: Description | Claimed | { pages: Place },
  info: SourceInfo,
): Store | Promise<Store> {
  if ('pages' in options) return pageStore(options.pages);
  if ('tile' in options) return tileSource(options, info);
  return { read: (_, target) => target.length, close: keeperOf(options)?.release };
}

if (files.isWorker()) serveTiles();
