// The grid over a file whose tiles engine.ts decodes, and its claim if it may write.
import type { Device, TypedArrayClass } from 'resheap';
import { files } from '#files';
import type { Grid } from '../grid.js';
import type { Claim } from './claims/claims.js';
import { claimsAt } from './claims/open.js';
import { gridOver } from './fitting.js';
import { type ByteRange, isRemote } from './keys/store.js';
import type { Opening } from './opened.js';
import { describe } from './parts.js';
import type { TiledFile } from './pool.js';

/** Has `release` called when this thread ends the grid, or itself ends. `close` waits for it. */
function releaseWith(grid: Grid, release: () => Promise<void>): void {
  // This comes after the device's own action, which flushes.
  const cancel = files.onExit?.(release);
  const ended = (): Promise<void> => (cancel?.(), release());
  const { close, destroy } = grid;
  const destroyBoth = { value: (): void => (destroy.call(grid), void ended()) };
  Object.defineProperties(grid, {
    close: { value: (): Promise<void> => close.call(grid).then(ended) },
    destroy: destroyBoth,
    [Symbol.dispose]: destroyBoth,
  });
}

/** A writer claims `range` of the file, by default all of it. */
export async function openDecoded(
  device: Device,
  Type: TypedArrayClass,
  shape: readonly number[],
  file: TiledFile,
  { isWritable, name, threads, signal }: Opening,
  range?: ByteRange,
): Promise<Grid> {
  const { place, tile } = file;
  const description = await describe(device, file, threads);
  const { engine: url } = description;
  function gridWith(claim?: Claim): Grid {
    const source = { url, options: { ...description, claim }, wholeChunks: true };
    const access = isWritable ? 'read-write' : 'read';
    return gridOver(device, Type, shape, tile, { name, access, source, isDistant: isRemote(place) });
  }
  if (!isWritable) return gridWith();

  const claims = claimsAt(place);
  const claim = await claims.take(range, signal);
  const release = async (): Promise<void> => claims.release(claim);
  try {
    // A source is opened only for its first read. This one holds the claim from now until the device is closed.
    const source = { url, options: { place, claim } };
    const holder = device.createPagedArray(Uint8Array, 1, { name: `${name}, its claim`, source });
    try {
      await holder.readAsync(0, new Uint8Array(1), { signal });
      const grid = gridWith(claim);
      // A claim that cannot be removed runs out.
      releaseWith(grid, async () => void (await Promise.allSettled([release(), holder.close()])));
      return grid;
    } catch (error) {
      await holder.close();
      throw error;
    }
  } catch (error) {
    await release().catch(() => {});
    throw error;
  }
}
