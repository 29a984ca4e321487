// What other threads are given to run. Both parts are text, which no bundler can lose, and load when first needed.
import type { Device } from 'resheap';
import { files } from '#files';
import { product } from '../box.js';
import { roomOf } from '../tiling.js';
import { usableCores } from '../workers/crew.js';
import { isRemote } from './keys/store.js';
import type { Description, TiledFile } from './pool.js';
import { unitOf } from './zarr/chunks.js';

const DEFAULT_THREADS = 8;
const MAX_WIDTHS = { local: 16, remote: 64 };
/** A tile on its way is also held outside the budget, packed and unpacked. */
const BUDGET_SHARE = 1 / 8;

let url: string | undefined;

export async function engineUrl(): Promise<string> {
  const { default: text } = await import('#formats-engine');
  return (url ??= files.moduleUrl(text));
}

export async function describe(
  device: Device,
  file: TiledFile,
  wantedThreads = Math.min(DEFAULT_THREADS, usableCores()),
): Promise<Description> {
  const { place, tile, layout } = file;
  const threads = usableCores() && wantedThreads;
  const tileBytes = product(tile) * ('array' in layout ? layout.array : layout).dtype.size;
  const affordable = Math.floor((roomOf(device).budget * BUDGET_SHARE) / tileBytes);
  const width = Math.max(2, threads, Math.min(affordable, MAX_WIDTHS[isRemote(place) ? 'remote' : 'local']));
  const needsZstd = layout.format === 'zarr' && unitOf(layout).chunk.needsZstd;
  const zstd = needsZstd ? (await import('#zstd-binary')).default : undefined;
  return { ...file, engine: await engineUrl(), zstd, threads, width };
}
