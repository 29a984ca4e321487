import { checkChoice, checkInteger, checkOptions, show } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { KiB, MiB } from '../../base/units.js';
import { product, unravel } from '../box.js';
import { Grid } from '../grid.js';
import { roomOf, tileCountsOf } from '../tiling.js';
import { blockAt, bytesOf, growBlock } from './cells.js';
import { claimsAt } from './claims/open.js';
import { runsOf } from './dense.js';
import { dtypeOf } from './dtype.js';
import { reporting } from './errors.js';
import { inParallel } from './in-parallel.js';
import { storeAt } from './keys/open.js';
import { type GridLocation, LOCATION_OPTIONS, type LocationOptions, placeOf } from './keys/place.js';
import { type KeyStore, type Place, nameOf, within } from './keys/store.js';
import { npyHeader } from './npy.js';
import { type GridFileInfo, type OpenedGrid, changedInPlace } from './opened.js';
import { ZARR_OPTIONS, type ZarrOptions, newArray } from './zarr/arrays.js';
import type { Json } from './zarr/metadata.js';
import { checkReplaceable, saveZarr } from './zarr/save.js';

export interface SaveGridOptions extends LocationOptions, ZarrOptions {
  /** By default it follows from the name. A directory handle takes Zarr, and a file handle .npy. */
  format?: 'npy' | 'zarr';
  /** A path below the location. */
  array?: string;
  /** The most that compress at once. By default one for each core, up to 8. */
  threads?: number;
  signal?: AbortSignal;
  /** @internal Only throws what a save there would throw at its start, as before a long run. */
  dryRun?: boolean;
}

const MAX_BLOCK_BYTES = 16 * MiB;
const MIN_BLOCK_BYTES = 256 * KiB;

/** Elsewhere, a .npy is open for writing only through its own handle, which the browser locks. */
async function checkUnclaimed({ place }: KeyStore): Promise<void> {
  if (place.kind === 'folder') await claimsAt(place).checkFree();
}

async function saveNpy(grid: Grid, store: KeyStore, signal?: AbortSignal): Promise<void> {
  const { shape } = grid;
  const dtype = dtypeOf(grid.type);
  const header = npyHeader(dtype, shape);
  const layout = { dtype, shape, isFortran: false, offset: header.length };
  await checkUnclaimed(store);
  const upload = await store.upload('', header.length + product(shape) * dtype.size, signal);
  try {
    await upload.write(0, header);
    // Where the file can be written in any order, blocks are whole tiles, so that each is paged in once.
    const bytes = Math.max(MIN_BLOCK_BYTES, Math.min(MAX_BLOCK_BYTES, roomOf(grid.device).budget / 8));
    const block = growBlock(upload.isSequential ? shape.map(() => 1) : grid.tile, shape, bytes / dtype.size);
    const counts = tileCountsOf(shape, block);
    const room = new (grid.type as Float32ArrayConstructor)(product(block));
    await inParallel(product(counts), 1, async (index) => {
      const box = blockAt(unravel(index, counts), block, shape);
      const cells = bytesOf(await grid.readAsync(box, room.subarray(0, product(box.shape)), { signal }));
      const [offsets, length] = runsOf(layout, box);
      for (const [run, at] of offsets.entries())
        await upload.write(at, cells.subarray(run * length, (run + 1) * length));
    });
    await checkUnclaimed(store);
    signal?.throwIfAborted();
    await upload.commit();
  } catch (error) {
    await upload.abort().catch(() => {});
    throw error;
  }
}

async function trySave(store: KeyStore, isZarr: boolean): Promise<void> {
  await (isZarr ? checkReplaceable(store) : checkUnclaimed(store));
  if (store.stage) return (await (isZarr ? store.stage() : store.upload('', 0))).abort();
  // Only a put shows that a server takes one. It goes beside the target, which stays as it is.
  const { path } = store.place;
  const beside = storeAt({ ...store.place, path: path.slice(0, -1) });
  const key = `${path.at(-1) ?? ''}.resheap-probe`;
  await beside.put(key, new Uint8Array(1)).catch((error: unknown) => {
    // A key may be good for the array's own folder alone.
    if (!isZarr) throw error;
    return store.put('.resheap-probe', new Uint8Array(1)).then(() => store.delete(['.resheap-probe']));
  });
  await beside.delete([key]).catch(() => {});
}

function formatOf(place: Place): 'npy' | 'zarr' {
  const name = nameOf(place);
  if (/\.npy$/i.test(name)) return 'npy';
  if (place.kind === 'handle') return 'getDirectoryHandle' in place.root ? 'zarr' : 'npy';
  if (/\.zarr([/\\][^.]*)?$/i.test(name)) return 'zarr';
  throw invalidArgument("its name ends in neither .npy nor .zarr. Rename it, or give format: 'npy' or 'zarr'");
}

/** What the options leave out comes from the grid, and from the file that it was opened from. */
function documentFor(grid: Grid & Partial<GridFileInfo>, options: ZarrOptions): Json {
  const { chunks = grid.tile, attributes = grid.attributes, fillValue = grid.fillValue } = options;
  const { dimensionNames = grid.dimensionNames } = options;
  return newArray({ ...options, type: grid.type, shape: grid.shape, chunks, attributes, fillValue, dimensionNames });
}

/**
 * Writes a grid as a .npy file or a Zarr v3 array. It is all or nothing, and when it returns the disk or the server has
 * it. The grid must not be changed meanwhile. Saving a grid to the file that it has open for writing is a flush.
 */
export async function saveGrid(grid: Grid, location: GridLocation, options: SaveGridOptions = {}): Promise<void> {
  if (!(grid instanceof Grid)) throw invalidArgument(`saveGrid takes a grid first, not ${show(grid)}.`);
  checkOptions('options', options, [
    'format',
    'array',
    'threads',
    'signal',
    'dryRun',
    ...ZARR_OPTIONS,
    ...LOCATION_OPTIONS,
  ]);
  const { array = '', threads, signal, dryRun } = options;
  if (threads !== undefined) checkInteger('threads', threads, 1, 256);
  const place = within(placeOf(location, options), array);
  grid.checkUsable('saveGrid', false);
  const save = async (): Promise<void> => {
    if (place.kind === 'http') throw invalidArgument('a web server can only be read');
    const { format = formatOf(place) } = options;
    const isZarr = checkChoice('format', format, ['npy', 'zarr']) === 1;
    const given = ZARR_OPTIONS.find((option) => options[option] !== undefined);
    if (given && !isZarr) throw invalidArgument(`a .npy file has no ${given}. Save it as Zarr`);
    const store = storeAt(place);
    // A new file would leave the grid's later writes with none to go to.
    if ((grid as OpenedGrid).format === format && (await changedInPlace.get(grid)?.(store))) {
      if (given)
        throw invalidArgument(`the grid has it open for writing, so its ${given} must stay. Open it to read first`);
      return dryRun ? undefined : grid.flushAsync({ signal });
    }
    const document = isZarr && documentFor(grid, options);
    if (dryRun) return trySave(store, isZarr);
    return document ? saveZarr(grid, store, document, options) : saveNpy(grid, store, signal);
  };
  await grid.whileSaving(() => reporting(`saveGrid cannot write ${nameOf(place)}`, signal, save));
}
