// Moves a raw float32 raster into a terrain and out again, a tile at a time.
import { closeSync, openSync, readSync } from 'node:fs';
import { MAX_DROP, type Terrain } from '../../demo/index.js';
import { moveAll } from '../../runtime/platform/move-all.js';
import { writeWhole } from '../files.js';

/** A NaN that stands for the `--nodata` value while the terrain is eroded. The kernel keeps the bits of every NaN. */
const NODATA_BITS = 0x7fc0da7a;
/** Heights below this never come to differ by `MAX_DROP`. */
const HUGE = MAX_DROP / 1024;

function replaceBits({ buffer, byteOffset, length }: Float32Array, from: number, to: number): void {
  const bits = new Int32Array(buffer, byteOffset, length);
  for (let i = 0; i < length; i++) if (bits[i] === from) bits[i] = to;
}

function hasHuge(cells: Float32Array): boolean {
  for (let i = 0; i < cells.length; i++) if (Math.abs(cells[i]) >= HUGE) return true;
  return false;
}

const bitsOf = (value: number): number => new Int32Array(Float32Array.of(value).buffer)[0];

/** Each run of cells that is unbroken both in a tile and in the file, with its place in the file. */
function* runsOf(terrain: Terrain, access: 'read' | 'overwrite'): Generator<[cells: Float32Array, byteOffset: number]> {
  const width = terrain.shape[1];
  for (const { origin, shape, strides, data } of terrain.tiles({ access })) {
    const [runs, length] = shape[1] === width && strides[0] === width ? [1, shape[0] * width] : shape;
    for (let row = 0; row < runs; row++) {
      const cells = data.subarray(row * strides[0], row * strides[0] + length) as Float32Array;
      yield [cells, ((origin[0] + row) * width + origin[1]) * 4];
    }
  }
}

/** Returns whether any height is huge or infinite. */
export function loadRaster(terrain: Terrain, path: string, nodata: number | undefined): boolean {
  const file = openSync(path, 'r');
  let hasHugeCells = false;
  try {
    for (const [cells, at] of runsOf(terrain, 'overwrite')) {
      const { byteLength } = cells;
      moveAll('read', at, byteLength, (done) => readSync(file, cells, done, byteLength - done, at + done));
      if (nodata !== undefined) replaceBits(cells, bitsOf(nodata), NODATA_BITS);
      hasHugeCells ||= hasHuge(cells);
    }
  } finally {
    closeSync(file);
  }
  return hasHugeCells;
}

export function saveRaster(terrain: Terrain, path: string, nodata: number | undefined): void {
  const buffer = new Float32Array(terrain.tile[0] * terrain.tile[1]);
  writeWhole(path, (write) => {
    for (const [run, at] of runsOf(terrain, 'read')) {
      const cells = buffer.subarray(0, run.length);
      cells.set(run);
      if (nodata !== undefined) replaceBits(cells, NODATA_BITS, bitsOf(nodata));
      write(cells, at);
    }
  });
}
