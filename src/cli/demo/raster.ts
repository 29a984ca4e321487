// Moves a raster of any type into a terrain, and out again as float32.
import type { Grid, OpenedGrid } from 'resheap/grid';
import { MAX_DROP, type Terrain } from '../../demo/index.js';
import { formatOf, writeWhole } from '../files.js';
import { saveOutput } from '../grids.js';
import { exitOnSignals, whileSaving } from '../terminal.js';

/** A NaN that stands for the `--nodata` value while the terrain is eroded. The kernel keeps the bits of every NaN. */
const NODATA_BITS = 0x7fc0da7a;
/** Heights below this never come to differ by `MAX_DROP`. */
const HUGE = MAX_DROP / 1024;
/** What GIS programs commonly put in a missing cell. */
const MARKS = [
  -999,
  -9999,
  -32767,
  -32768,
  -99999,
  -999999,
  -(2 ** 31),
  -1e20,
  9999,
  32767,
  65535,
  99999,
  2 ** 32,
  1e20,
];
const MAX_BLOCK_CELLS = 2 ** 21;

export const isMark = (value: number): boolean => MARKS.some((mark) => Math.fround(mark) === Math.fround(value));

function replaceBits({ buffer, byteOffset, length }: Float32Array, from: number, to: number): void {
  const bits = new Int32Array(buffer, byteOffset, length);
  for (let i = 0; i < length; i++) if (bits[i] === from) bits[i] = to;
}

const bitsOf = (value: number): number => new Int32Array(Float32Array.of(value).buffer)[0];

/** The two lowest heights, and the two highest. */
export class Extremes {
  hasHugeCells = false;
  readonly #ends = Float64Array.of(Infinity, Infinity, -Infinity, -Infinity);

  add(cells: Float32Array): void {
    let [lowest, low, high, highest] = this.#ends;
    for (let i = 0; i < cells.length; i++) {
      const value = cells[i];
      if (value >= low && value <= high) continue;
      if (Math.abs(value) >= HUGE) this.hasHugeCells = true;
      if (!(Math.abs(value) < MAX_DROP)) continue;
      if (value < low && value !== lowest) {
        low = Math.max(value, lowest);
        lowest = Math.min(value, lowest);
      }
      if (value > high && value !== highest) {
        high = Math.min(value, highest);
        highest = Math.max(value, highest);
      }
    }
    this.#ends.set([lowest, low, high, highest]);
  }

  /** A usual mark for missing cells that lies far from all the other heights, as a real depth of -9999 would not. */
  get strayMark(): number | undefined {
    const [lowest, low, high, highest] = this.#ends;
    const isStray = (end: number, gap: number): boolean =>
      isMark(end) && gap < Infinity && gap > Math.max(100, (high - low) / 20);
    const mark = isStray(lowest, low - lowest) ? lowest : isStray(highest, highest - high) ? highest : NaN;
    return MARKS.find((one) => Math.fround(one) === mark);
  }
}

/** It goes by blocks that span a tile of both grids, so that neither is paged again and again. */
export async function loadRaster(terrain: Terrain, input: Grid, nodata: number | undefined): Promise<Extremes> {
  const [height, width] = terrain.shape;
  const [tallest, columns] = terrain.tile.map((size, axis) => size * Math.ceil(input.tile[axis] / size));
  const rows = Math.min(tallest, Math.max(input.tile[0], Math.floor(MAX_BLOCK_CELLS / columns)));
  const [room, extremes] = [new Float32Array(rows * columns), new Extremes()];
  const given = input.type === Float32Array ? room : new (input.type as Float32ArrayConstructor)(room.length);
  for (let y = 0; y < height; y += rows) {
    for (let x = 0; x < width; x += columns) {
      const box = { origin: [y, x], shape: [Math.min(rows, height - y), Math.min(columns, width - x)] };
      const cells = room.subarray(0, box.shape[0] * box.shape[1]);
      const read = (await input.readAsync(box, given.subarray(0, cells.length))) as Float32Array;
      if (given !== room) cells.set(typeof read[0] === 'bigint' ? Float32Array.from(read, Number) : read);
      if (nodata !== undefined) replaceBits(cells, bitsOf(nodata), NODATA_BITS);
      extremes.add(cells);
      await terrain.writeAsync(box, cells);
    }
  }
  return extremes;
}

/** Each run of cells that is unbroken both in a tile and in the file, with its place in the file. */
function* runsOf(terrain: Terrain): Generator<[cells: Float32Array, byteOffset: number]> {
  const width = terrain.shape[1];
  for (const { origin, shape, strides, data } of terrain.tiles({ access: 'read' })) {
    const [runs, length] = shape[1] === width && strides[0] === width ? [1, shape[0] * width] : shape;
    for (let row = 0; row < runs; row++) {
      const cells = data.subarray(row * strides[0], row * strides[0] + length) as Float32Array;
      yield [cells, ((origin[0] + row) * width + origin[1]) * 4];
    }
  }
}

/** It puts the `--nodata` value back in the terrain. A name that is not of a .npy file or of Zarr is of a raw file. */
export async function saveRaster(
  terrain: Terrain,
  location: string,
  nodata: number | undefined,
  input: OpenedGrid | undefined,
): Promise<void> {
  if (nodata !== undefined) for (const { data } of terrain.tiles()) replaceBits(data, NODATA_BITS, bitsOf(nodata));
  const format = formatOf(location);
  if (format) {
    exitOnSignals();
    return whileSaving((signal) => saveOutput(terrain, location, format, input, { signal }));
  }
  writeWhole(location, (write) => {
    for (const [cells, at] of runsOf(terrain)) write(cells, at);
  });
}
