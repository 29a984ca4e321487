// Opens the grids that a command is given, and saves those that it makes.
import { statSync } from 'node:fs';
import { type Device, MemoryError, type TypedArrayClass } from 'resheap';
import {
  type Grid,
  type OpenGridOptions,
  type OpenedGrid,
  type SaveGridOptions,
  openGrid,
  saveGrid,
} from 'resheap/grid';
import { product, showShape } from '../grid/box.js';
import { pathOf, shown } from './files.js';
import { type RawOptions, parseCount } from './options.js';

export const RAW_TYPES = {
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
} as const;

export interface RawLayout {
  type: keyof typeof RAW_TYPES;
  byteOrder: 'little' | 'big';
  /** With one, a file is raw whatever it begins with. */
  offset: number | undefined;
  /** A first axis of -1 follows from the file's size. */
  shape: readonly number[];
}

/** A piece of a run is seldom longer than this, and would read a longer row again for each of its parts. */
const MAX_ROW_CELLS = 16384;
const CUT_ROW_CELLS = 4096;

export function parseRawLayout({ type = '', byteOrder = 'little', offset }: RawOptions, shape: number[]): RawLayout {
  if (!Object.hasOwn(RAW_TYPES, type))
    throw new Error(`--type must be one of ${Object.keys(RAW_TYPES).join(', ')}, not '${type}'.`);
  if (byteOrder !== 'little' && byteOrder !== 'big')
    throw new Error(`--byte-order must be little or big, not '${byteOrder}'.`);
  const start = offset === undefined ? undefined : parseCount(offset, '--offset', 0);
  return { type: type as RawLayout['type'], byteOrder, offset: start, shape };
}

/** A wrong type or shape would read garbage, so the cells must fill the file exactly. */
function fitToFile(location: string, { type, byteOrder, offset, shape }: RawLayout): OpenGridOptions {
  const [path, Type] = [pathOf(location), RAW_TYPES[type] as TypedArrayClass];
  const options = { type: Type, byteOrder, offset, shape };
  if (path === undefined && shape[0] > 0) return options;
  if (path === undefined) throw new Error(`${shown(location)} is on a server, so its whole shape must be given.`);
  const bytes = statSync(path).size - (offset ?? 0);
  const rowBytes = product(shape.slice(1)) * Type.BYTES_PER_ELEMENT;
  const rows = shape[0] < 0 ? Math.floor(bytes / rowBytes) : shape[0];
  if (rows > 0 && rows * rowBytes === bytes) return { ...options, shape: shape.with(0, rows) };
  const wanted =
    shape[0] < 0
      ? `one or more rows of ${shape.slice(1).join(' x ') || 1} ${type} cells (${rowBytes} bytes each)`
      : `the ${rows * rowBytes} of ${showShape(shape)} ${type} cells`;
  const after = offset ? ' after its header' : '';
  throw new Error(`${location} has ${bytes} bytes${after}, which is not ${wanted}. Check --type, and --offset.`);
}

/** A dense file's own tiles are whole rows or planes, of which a small budget takes only a part at a time. */
function blockyTileOf({ format, shape, tile, type, device }: OpenedGrid): number[] | undefined {
  const [last, { budget }] = [shape.length - 1, device.queryVideoMemoryInfo()];
  const fits = 4 * product(shape) * type.BYTES_PER_ELEMENT <= budget;
  const isThin = shape[last] > MAX_ROW_CELLS || (last > 1 && product(shape.slice(1)) > 4 * MAX_ROW_CELLS);
  // Tiles that cut a file in Fortran order are blocks already.
  const isRows = tile.every((size, axis) => size === 1 || axis === last || tile[axis + 1] === shape[axis + 1]);
  if (format === 'zarr' || !last || fits || !isThin || !isRows) return undefined;
  const block = shape.map((size, axis) => (axis < last ? 1 : Math.min(size, CUT_ROW_CELLS, product(tile))));
  for (let turn = 0; turn < 32 * last; turn++) {
    const axis = last - 1 - (turn % last);
    if (2 * product(block) <= product(tile)) block[axis] = Math.min(shape[axis], 2 * block[axis]);
  }
  return block;
}

/** The library's remedies are its own options, and a command's are others. */
function reworded(error: unknown, remedy = ''): never {
  if (!(error instanceof MemoryError)) throw error;
  const message = error.message
    .replace(/^\w+Grid cannot/, 'Cannot')
    .replace(', or give it as { array }', '')
    .replace('offset: 0', '--offset 0')
    .replace('its type and shape', remedy);
  throw new Error(message, { cause: error });
}

/** Opens a .npy file or a Zarr array, and anything else as `raw` describes. `remedy` names the options for that. */
export async function openInput(
  device: Device,
  location: string,
  raw: RawLayout | undefined,
  remedy: string,
): Promise<OpenedGrid> {
  let options: OpenGridOptions = {};
  const open = (): Promise<OpenedGrid> => openGrid(device, location, options);
  const grid = await open()
    .catch((error: Error) => {
      const mayBeRaw = /as a raw file|looks like JSON/.test(error.message) || raw?.offset !== undefined;
      if (!raw || !mayBeRaw) throw error;
      options = fitToFile(location, raw);
      return open();
    })
    .catch((error: unknown) => reworded(error, remedy));
  const tile = blockyTileOf(grid);
  if (!tile) return grid;
  await grid.close();
  options = { ...options, tile };
  return open().catch(reworded);
}

/** A Zarr array keeps what its `model` says of itself. */
export async function saveOutput(
  grid: Grid,
  location: string,
  format: 'npy' | 'zarr',
  model: OpenedGrid | undefined,
  options: SaveGridOptions,
): Promise<void> {
  const { attributes, dimensionNames, fillValue = 0 } = model ?? {};
  const labels = format === 'zarr' && { attributes, dimensionNames, fillValue: Number(fillValue) };
  await saveGrid(grid, location, { format, ...labels, ...options }).catch(reworded);
}
