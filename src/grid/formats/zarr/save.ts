// Saves a grid as a Zarr array, all or nothing.
import type { Lease, Pageable } from 'resheap';
import { MemoryError, invalidArgument } from '../../../base/memory-error.js';
import { type Box, isSameShape, product, stridesOf, unravel } from '../../box.js';
import type { Grid } from '../../grid.js';
import { type Task, runTaskAsync } from '../../task.js';
import { roomOf, tileBytesOf, tileCountsOf } from '../../tiling.js';
import { blockAt, bytesOf, copyCells } from '../cells.js';
import { chunkTile } from '../fitting.js';
import { inParallel } from '../in-parallel.js';
import { storeAt } from '../keys/open.js';
import type { KeyStore, Place } from '../keys/store.js';
import { describe } from '../parts.js';
import { openTiles } from '../pool.js';
import { publishArray } from './arrays.js';
import { type Json, parseArray } from './metadata.js';
import { type ZarrNode, findNode } from './nodes.js';

export interface Saving {
  readonly threads?: number;
  readonly signal?: AbortSignal;
}

/** Tells what a first save left unfinished from a folder of the user's. */
const UNFINISHED = '.resheap-unfinished';
const CHUNK_KEY = /^(c|\d+)([./]\d+)*$/;

/** The bytes of a whole tile that begins with this box of the grid. */
export async function readTile(
  grid: Grid,
  box: Box,
  tile: readonly number[],
  signal?: AbortSignal,
): Promise<Uint8Array> {
  const packed = bytesOf(await grid.readAsync(box, undefined, { signal }));
  if (isSameShape(box.shape, tile)) return packed;
  const cellBytes = grid.type.BYTES_PER_ELEMENT;
  const to = { bytes: new Uint8Array(product(tile) * cellBytes), begin: 0, strides: stridesOf(tile) };
  copyCells(to, { bytes: packed, begin: 0, strides: stridesOf(box.shape) }, box.shape, cellBytes);
  return to.bytes;
}

/** Writes the chunks, and not the metadata, to a place that has none of them. */
export async function writeChunks(
  grid: Grid,
  place: Place,
  document: Json,
  { threads, signal }: Saving,
): Promise<void> {
  const { device, shape, type } = grid;
  const array = parseArray(document);
  const cellBytes = type.BYTES_PER_ELEMENT;
  const isLent = grid.tile.every((size, axis) => size % array.chunks[axis] === 0 || size >= shape[axis]);
  const tile = chunkTile(
    device,
    { shape, chunks: array.chunks, cellBytes, sharing: 1 },
    isLent ? grid.tile : undefined,
  );
  const layout = { format: 'zarr', array, isWritable: true, isEmpty: true } as const;
  const description = await describe(device, { place, tile, layout }, threads);
  const file = await openTiles(description);
  const counts = tileCountsOf(shape, tile);
  const changed: string[][] = [];

  async function lend(index: number): Promise<void> {
    const chunk = grid.array.chunk(index);
    const lease = await runTaskAsync(device, leaseOf(chunk), { signal });
    try {
      changed.push(await file.write(index, bytesOf(lease.view(chunk)), signal));
    } finally {
      lease.release();
    }
  }

  async function gather(index: number): Promise<void> {
    const bytes = await readTile(grid, blockAt(unravel(index, counts), tile, shape), tile, signal);
    changed.push(await file.write(index, bytes, signal));
  }

  // All the tiles in flight are leased at once.
  const width = Math.max(
    1,
    Math.min(description.width, Math.floor(roomOf(device).free / 2 / tileBytesOf(grid.tiling))),
  );
  try {
    await inParallel(product(counts), width, isLent ? lend : gather);
  } finally {
    file.close();
  }
  await storeAt(place).sync(changed.flat());
}

function* leaseOf(chunk: Pageable): Task<Lease> {
  return yield { read: [chunk] };
}

/** Returns the array that is there, if any. */
export async function checkReplaceable(store: KeyStore, signal?: AbortSignal): Promise<ZarrNode | undefined> {
  if (store.stage && (await store.get('', { range: [0, 1] })))
    throw invalidArgument('it is a file, not a Zarr array, so it is not replaced');
  const names = await store.list(true);
  // A browser makes an empty file before it writes one.
  const isUnfinished = names.includes(UNFINISHED);
  const node = names.length
    ? await findNode(store, signal).catch((error: unknown) => {
        if (!isUnfinished || !(error instanceof MemoryError)) throw error;
      })
    : undefined;
  if (node ? node.isArray : isUnfinished || !names.length) return node ?? undefined;
  throw invalidArgument(`it is ${node ? 'a Zarr group' : 'a folder'} and not a Zarr array, so it is not replaced`);
}

const separatorOf = ({ chunk_key_encoding: encoding }: Json): unknown => {
  const { name = encoding, configuration } = Object(encoding) as { name?: unknown; configuration?: Json };
  return name === 'default' ? (configuration?.separator ?? '/') : undefined;
};
const isChunkOf = (document: Json, key: string): boolean =>
  CHUNK_KEY.test(key) && key.startsWith(`c${separatorOf(document)}`);
const deleteWhere = async (store: KeyStore, isGone: (key: string) => boolean): Promise<void> =>
  store.delete((await store.list()).filter(isGone));

/**
 * Where nothing can be renamed, the new chunks go beside the old ones under the other of the two forms of key, `c/0/0`
 * and `c.0.0`. The one put of the metadata then changes from the old array to the new. Returns that metadata.
 */
export async function beginBeside(
  store: KeyStore,
  document: Json,
  old: ZarrNode | undefined,
  signal?: AbortSignal,
): Promise<Json> {
  const separator = old && separatorOf(old.document) === '/' ? '.' : '/';
  const renamed = { ...document, chunk_key_encoding: { name: 'default', configuration: { separator } } };
  if (!old) await store.put(UNFINISHED, new Uint8Array(1), signal);
  await deleteWhere(store, (key) => isChunkOf(renamed, key));
  return renamed;
}

export async function commitBeside(store: KeyStore, document: Json): Promise<void> {
  await publishArray(store.place, document);
  // The save has happened, and the next one would remove these too.
  const isOld = (key: string): boolean =>
    CHUNK_KEY.test(key) ? !isChunkOf(document, key) : [UNFINISHED, '.zarray', '.zattrs'].includes(key);
  await deleteWhere(store, isOld).catch(() => {});
}

async function saveBeside(
  grid: Grid,
  store: KeyStore,
  document: Json,
  old: ZarrNode | undefined,
  saving: Saving,
): Promise<void> {
  const renamed = await beginBeside(store, document, old, saving.signal);
  try {
    await writeChunks(grid, store.place, renamed, saving);
  } catch (error) {
    await deleteWhere(store, (key) => isChunkOf(renamed, key))
      .then(() => store.delete([UNFINISHED]))
      .catch(() => {});
    throw error;
  }
  await commitBeside(store, renamed);
}

export async function saveZarr(grid: Grid, store: KeyStore, document: Json, saving: Saving): Promise<void> {
  const old = await checkReplaceable(store, saving.signal);
  if (!store.stage) return saveBeside(grid, store, document, old, saving);
  const staging = await store.stage();
  try {
    await writeChunks(grid, staging.place, document, saving);
    await publishArray(staging.place, document);
    // The save may have taken long.
    await checkReplaceable(store, saving.signal);
    await staging.commit();
  } catch (error) {
    await staging.abort().catch(() => {});
    throw error;
  }
}
