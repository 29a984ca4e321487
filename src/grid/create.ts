import type { Device, PagedArray, TypedArray, TypedArrayClass } from 'resheap';
import { checkArray, checkInteger, checkOptions, show } from '../base/checks.js';
import { INNER_PART } from '../base/debug-message.js';
import { invalidArgument } from '../base/memory-error.js';
import { checkTypedArrayClass } from '../base/typed-arrays.js';
import { formatBytes } from '../base/units.js';
import { checkAxes, product, showShape } from './box.js';
import { Grid, type GridHandle } from './grid.js';
import { type Tiling, defaultTile, tileCountsOf } from './tiling.js';

export interface GridOptions {
  name?: string;
  /** The shape of a tile, the unit of paging. By default nearly a cube, of 262,144 cells or fewer. */
  tile?: readonly number[];
}

const MAX_RANK = 8;
const MAX_BYTES = 2 ** 40;

function checkDevice(device: Device, call: string): void {
  if (typeof device?.createPagedArray !== 'function')
    throw invalidArgument(`${call} takes a device first, not ${show(device)}.`);
}

/** @internal */
export function checkShape(shape: readonly number[]): number[] {
  const rank = checkInteger('The number of axes', checkArray('shape', shape).length, 1, MAX_RANK);
  return checkAxes('shape', shape, rank, 0);
}

function tilingOf<T extends TypedArray>(
  device: Device,
  array: PagedArray<T>,
  shape: readonly number[],
  tile: readonly number[],
  isDistant?: boolean,
): Tiling<T> {
  return { device, array, isDistant, shape: [...shape], tile: [...tile] };
}

/**
 * @internal Makes a grid of an array whose chunks are its tiles, in C order. Tiles at the edges keep the full strides,
 * though the last chunk may stop after its last cell. The grid owns the array, even if this throws.
 */
export function wrapGrid<T extends TypedArray>(
  device: Device,
  array: PagedArray<T>,
  shape: readonly number[],
  tile: readonly number[],
  isDistant?: boolean,
): Grid<T> {
  try {
    const options = { name: array.name, [INNER_PART]: true };
    return new Grid(tilingOf(device, array, shape, tile, isDistant), device.createFence(options));
  } catch (error) {
    array.destroy();
    throw error;
  }
}

/** Creates a grid of zeros, of 1 to 8 axes and up to 1 TiB. It takes no memory or disk until it is written. */
export function createGrid<T extends TypedArray>(
  device: Device,
  Type: TypedArrayClass<T>,
  shape: readonly number[],
  options: GridOptions = {},
): Grid<T> {
  checkDevice(device, 'createGrid');
  checkTypedArrayClass(Type);
  const sizes = checkShape(shape);
  const { name, tile: given } = checkOptions('options', options, ['name', 'tile']);
  const checkBytes = (cells: number, how: string): number => {
    if (cells * Type.BYTES_PER_ELEMENT <= MAX_BYTES) return cells;
    const bytes = formatBytes(cells * Type.BYTES_PER_ELEMENT);
    throw invalidArgument(`A grid of ${showShape(sizes)} takes ${bytes}${how}, and the limit is 1 TiB.`);
  };
  checkBytes(product(sizes), '');
  const wanted = given === undefined ? defaultTile(device, Type, sizes) : checkAxes('tile', given, sizes.length, 1);
  const tile = wanted.map((size, axis) => Math.min(size, sizes[axis] || 1));
  const [count, { maxObjects }] = [product(tileCountsOf(sizes, tile)), device.limits];
  if (count >= maxObjects)
    throw invalidArgument(
      `Tiles of ${showShape(tile)} make ${count}, and the device's limit is ${maxObjects} objects.`,
    );
  const length = checkBytes(count * product(tile), ` in whole tiles of ${showShape(tile)}`);
  return wrapGrid(device, device.createPagedArray(Type, length, { name, chunkLength: product(tile) }), sizes, tile);
}

/** Borrows the grid that a handle names, on any thread: disposing of the result leaves the grid alone. */
export function attachGrid<T extends TypedArray>(device: Device, handle: GridHandle<T>): Grid<T> {
  checkDevice(device, 'attachGrid');
  if (typeof handle?.array !== 'number')
    throw invalidArgument(`attachGrid takes a grid's handle, not ${show(handle)}.`);
  const { array, state, shape, tile, isDistant } = handle;
  return new Grid(
    tilingOf(device, device.open(array), checkShape(shape), checkShape(tile), isDistant),
    device.open(state),
  );
}
