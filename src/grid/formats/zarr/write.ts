// Writes a grid's cells as the chunks of a Zarr array. Each is put once and whole, so doing it again never shows a
// reader anything else.
import type { Lease, Pageable } from 'resheap';
import { type Box, isSameShape, offsetOf, product, stridesOf, unravel, wholeBox } from '../../box.js';
import type { Grid } from '../../grid.js';
import { type Task, runTaskAsync } from '../../task.js';
import { roomOf, tileBytesOf, tileCountsOf } from '../../tiling.js';
import { blockAt, bytesOf, copyCells, packed } from '../cells.js';
import { chunkTile } from '../fitting.js';
import { inParallel } from '../in-parallel.js';
import { storeAt } from '../keys/open.js';
import type { Place } from '../keys/store.js';
import { describe } from '../parts.js';
import { openTiles } from '../pool.js';
import { Spares } from '../spares.js';
import { type Json, parseArray } from './metadata.js';

export interface Saving {
  readonly threads?: number;
  readonly signal?: AbortSignal;
}

/** For many processes that fill one array: a box of whole chunks, whose cells the grid has at `from`. */
export interface Part extends Box {
  readonly from: readonly number[];
}

function* leaseOf(chunk: Pageable): Task<Lease> {
  return yield { read: [chunk] };
}

/** The bytes of a whole tile that begins with this box of the grid, in `room` if the box fills it. */
async function readTile(
  grid: Grid,
  box: Box,
  tile: readonly number[],
  room: Float32Array,
  signal?: AbortSignal,
): Promise<Uint8Array> {
  const cells = bytesOf(await grid.readAsync(box, room.subarray(0, product(box.shape)), { signal }));
  if (isSameShape(box.shape, tile)) return cells;
  const bytes = new Uint8Array(room.byteLength);
  copyCells(packed(bytes, tile), packed(cells, box.shape), box.shape, room.BYTES_PER_ELEMENT);
  return bytes;
}

/** Writes no metadata. The place must hold no chunks of another array under the same keys. */
export async function writeChunks(
  grid: Grid,
  place: Place,
  document: Json,
  { threads, signal }: Saving,
  given?: Part,
): Promise<void> {
  const { device, type } = grid;
  const array = parseArray(document);
  const { shape, chunks } = array;
  const isLent = !given && grid.tile.every((size, axis) => size % chunks[axis] === 0 || size >= shape[axis]);
  const fit = { shape, chunks, cellBytes: type.BYTES_PER_ELEMENT, sharing: 1 };
  const tile = given ? chunks : chunkTile(device, fit, isLent ? grid.tile : undefined);
  const layout = { format: 'zarr', array, isWritable: true, isEmpty: true } as const;
  const description = await describe(device, { place, tile, layout }, threads);
  const file = await openTiles(description);
  const part = given ?? { ...wholeBox(shape), from: shape.map(() => 0) };
  const counts = tileCountsOf(part.shape, tile);
  const first = part.origin.map((cell, axis) => -cell / tile[axis]);
  const strides = stridesOf(tileCountsOf(shape, tile));
  const changed: string[][] = [];
  const spares = Spares.shared;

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
    const cell = unravel(index, counts);
    const box = blockAt(cell, tile, part.shape);
    const origin = box.origin.map((at, axis) => at + part.from[axis]);
    await spares.lend(product(tile) * type.BYTES_PER_ELEMENT, async ({ buffer }) => {
      const room = new (type as Float32ArrayConstructor)(buffer, 0, product(tile));
      const bytes = await readTile(grid, { origin, shape: box.shape }, tile, room, signal);
      changed.push(await file.write(offsetOf(cell, first, strides), bytes, signal));
    });
  }

  // All the tiles in flight are leased at once.
  const affordable = Math.floor(roomOf(device).free / 2 / tileBytesOf(grid.tiling));
  try {
    await inParallel(product(counts), Math.max(1, Math.min(description.width, affordable)), isLent ? lend : gather);
  } finally {
    file.close();
  }
  await storeAt(place).sync(changed.flat());
}
