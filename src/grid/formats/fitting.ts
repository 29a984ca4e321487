// Chooses the tiles of an opened file, and makes its grid.
import type { Device, PagedArrayOptions, TypedArrayClass } from 'resheap';
import { invalidArgument, outOfMemory } from '../../base/memory-error.js';
import { GiB, KiB, MiB, PAGE_SIZE, formatBytes } from '../../base/units.js';
import { checkAxes, product, roundUp, showShape } from '../box.js';
import { wrapGrid } from '../create.js';
import type { Grid } from '../grid.js';
import { roomOf, tileCountsOf } from '../tiling.js';
import { growBlock } from './cells.js';
import { type DenseLayout, inFileOrder } from './dense.js';
import { unsupported } from './errors.js';

const MAX_RANK = 8;
const MAX_BYTES = 2 ** 40;
const TILES_IN_BUDGET = 32;
/** Chunks are gathered into tiles of about this, unless they are a good part of it already. */
const GATHERED_BYTES = 512 * KiB;
/** Each has a file or a request, and a tile must be read within the store's timeout. */
const MAX_GATHERED_CHUNKS = 256;
const MAX_CHUNKS_IN_TILE = 2 ** 16;
/** A chunk may reach past its array, and so be larger than its tile. */
const SMALL_CHUNK_BYTES = 16 * MiB;
/** Long enough to read quickly, and short enough that a tile of a file in Fortran order is not a column. */
const FORTRAN_RUN_BYTES = 16 * KiB;

export function checkSize(shape: readonly number[], cellBytes: number): void {
  if (shape.length > MAX_RANK) throw unsupported(`it has ${shape.length} axes, and a grid has at most ${MAX_RANK}`);
  if (product(shape.map((size) => size || 1)) * cellBytes > MAX_BYTES)
    throw invalidArgument(`its shape of ${showShape(shape)} is past a grid's limit of 1 TiB`);
}

export const clipTile = (tile: readonly number[], shape: readonly number[]): number[] =>
  tile.map((size, axis) => Math.min(size, shape[axis] || 1));

/** A run needs as many again, and other grids need theirs. */
const mostTiles = (device: Device): number => device.limits.maxObjects / 8;

const affordable = (device: Device, bytes: number): number =>
  Math.max(PAGE_SIZE, Math.min(bytes, roomOf(device).budget / TILES_IN_BUDGET));

/** Whether tiles of this shape, each with the full strides, lie in a C-order file as they do in a paged array. */
export function isInPlace(tile: readonly number[], shape: readonly number[]): boolean {
  const axis = tile.findLastIndex((size, axis) => size < shape[axis]);
  if (axis < 0) return true;
  const isOnly = product(shape.slice(0, axis)) === 1;
  return product(tile.slice(0, axis)) === 1 && (isOnly || shape[axis] % tile[axis] === 0);
}

/** Cells that lie together in the file, and if it can be arranged, in place. */
export function denseTile(device: Device, layout: DenseLayout, cellBytes: number, isLocal: boolean): readonly number[] {
  const shape = inFileOrder(layout, layout.shape);
  const fewest = (2 * product(shape)) / mostTiles(device);
  const cells = Math.floor(Math.max(affordable(device, isLocal ? MiB : 4 * MiB) / cellBytes, fewest));
  const ones = shape.map(() => 1);
  if (layout.isFortran) {
    const most = isLocal ? Math.min(FORTRAN_RUN_BYTES / cellBytes, Math.floor(cells / 64)) : Infinity;
    const run = growBlock(ones, shape, Math.min(cells, most));
    // The other axes share the rest, so that rows of the grid are not cut to single cells.
    return doubled(run, shape, (tile) => 2 * product(tile) <= cells).toReversed();
  }
  const tile = growBlock(ones, shape, cells);
  const axis = tile.findLastIndex((size, axis) => size < shape[axis]);
  for (let size = tile[axis]; size >= tile[axis] / 4; size--)
    if (isInPlace(tile.with(axis, size), shape)) return tile.with(axis, size);
  return tile;
}

/** Doubles the shortest axis for as long as the tile `isSmall`. */
function doubled(start: readonly number[], shape: readonly number[], isSmall: (tile: number[]) => boolean): number[] {
  for (let tile = clipTile(start, shape); ;) {
    const open = [...tile.keys()].filter((axis) => tile[axis] < shape[axis]);
    if (!open.length || !isSmall(tile)) return tile;
    const axis = open.reduce((best, other) => (tile[other] <= tile[best] ? other : best));
    tile = tile.with(axis, Math.min(shape[axis], 2 * tile[axis]));
  }
}

export interface ChunkFit {
  readonly shape: readonly number[];
  readonly chunks: readonly number[];
  readonly cellBytes: number;
  /** The chunks in one file. With 0, chunks are gathered only if the device has too few objects for them. */
  readonly sharing: number;
}

/** A block of whole chunks. */
export function chunkTile(device: Device, fit: ChunkFit, given?: readonly number[]): number[] {
  const { shape, chunks, cellBytes, sharing } = fit;
  const chunkBytes = product(chunks) * cellBytes;
  const { budget } = roomOf(device);
  if (chunkBytes > Math.min(GiB, Math.max(budget, SMALL_CHUNK_BYTES)))
    throw tooLarge(`its chunks of ${showShape(chunks)}`, chunkBytes, budget);
  const chunksIn = (tile: readonly number[]): number => product(tileCountsOf(tile, chunks));
  const isSmall = (tile: number[]): boolean =>
    product(tileCountsOf(shape, tile)) > mostTiles(device) ||
    (2 * product(tile) * cellBytes <= affordable(device, GATHERED_BYTES) &&
      2 * chunksIn(tile) <= Math.min(MAX_GATHERED_CHUNKS * sharing, MAX_CHUNKS_IN_TILE / 16));
  const tile = given ? clipTile(checkAxes('tile', given, shape.length, 1), shape) : doubled(chunks, shape, isSmall);
  if (tile.some((size, axis) => size % chunks[axis] && size < shape[axis]))
    throw invalidArgument(`a tile must be a whole number of its chunks, which are ${showShape(chunks)}`);
  if (chunksIn(tile) <= MAX_CHUNKS_IN_TILE) return tile;
  throw invalidArgument(`chunks of ${showShape(chunks)} are too small for a shape of ${showShape(shape)}`);
}

function tooLarge(what: string, bytes: number, budget: number): Error {
  const limit =
    bytes > GiB ? 'the limit is 1 GiB. Store' : `the budget is ${formatBytes(budget)}. Raise that, or store`;
  return outOfMemory(`${what} take ${formatBytes(bytes)} each, and ${limit} the array in smaller chunks`);
}

/** `length` is less than that of all the tiles where a file ends with its last cell. */
export function gridOver(
  device: Device,
  Type: TypedArrayClass,
  shape: readonly number[],
  tile: readonly number[],
  { isDistant, ...options }: PagedArrayOptions & { isDistant?: boolean },
  length = product(tileCountsOf(shape, tile)) * product(tile),
): Grid {
  const [bytes, { budget }] = [product(tile) * Type.BYTES_PER_ELEMENT, roomOf(device)];
  if (roundUp(bytes, PAGE_SIZE) > Math.max(budget, PAGE_SIZE))
    throw tooLarge(`its tiles of ${showShape(tile)}`, bytes, budget);
  const array = device.createPagedArray(Type, length, { ...options, chunkLength: product(tile) });
  return wrapGrid(device, array, shape, tile, isDistant);
}
