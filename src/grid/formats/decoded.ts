// The grid over a file whose tiles engine.ts decodes, and its claim if it may write.
import type { Device, PagedArray, TypedArrayClass } from 'resheap';
import { files } from '#files';
import type { Grid } from '../grid.js';
import type { Claim } from './claims/claims.js';
import { claimsAt } from './claims/open.js';
import { gridOver } from './fitting.js';
import { type ByteRange, type Place, isRemote } from './keys/store.js';
import type { Opening } from './opened.js';
import { describe } from './parts.js';
import type { TiledFile } from './pool.js';

/** Returns what releases the claim sooner. It holds no grid, so that a device that was closed can be collected. */
function releaseAtExit(place: Place, claim: Claim): () => Promise<void> {
  const release = async (): Promise<void> => claimsAt(place).release(claim);
  // No request could be finished then.
  const cancel = place.kind === 'folder' ? files.onExit!(release) : undefined;
  return () => (cancel?.(), release());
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
  let holder: PagedArray | undefined;
  try {
    // A source is opened only for its first read. This one keeps the claim from now until the device is closed.
    const source = { url, options: { place, claim } };
    holder = device.createPagedArray(Uint8Array, 1, { name: `${name}, its claim`, source });
    await holder.readAsync(0, new Uint8Array(1), { signal });
    const grid = gridWith(claim);
    // At an exit, this comes after the flush that the grid has just asked for.
    const release = releaseAtExit(place, claim);
    // A claim that cannot be removed runs out.
    grid.onEnd = () => Promise.allSettled([release(), holder!.close()]);
    return grid;
  } catch (error) {
    await Promise.allSettled([holder?.close(), claims.release(claim)]);
    throw error;
  }
}
