// Small summaries of a terrain of any size.
import type { Grid } from 'resheap/grid';
import { MAX_DROP } from './erosion.js';

/** Heights, by row and column. */
export type Terrain = Grid<Float32Array>;

/**
 * A terrain at the size of a picture: each value is the mean of a square of `scale` cells a side, or NaN if none has
 * data.
 */
export interface Overview {
  heights: Float32Array;
  width: number;
  height: number;
  scale: number;
}

const SAMPLED_ROWS = 64;

/** Reads the whole terrain once. Neither side of the result is longer than `maxSide`. */
export function overviewOf(terrain: Terrain, maxSide: number): Overview {
  const scale = Math.ceil(Math.max(...terrain.shape) / maxSide);
  const [height, width] = terrain.shape.map((side) => Math.ceil(side / scale));
  const [sums, counts] = [new Float64Array(width * height), new Uint32Array(width * height)];

  /** Adds `cells[at]` up to `end`, of which the first `room` belong to `pixel`. */
  function addRun(cells: ArrayLike<number>, at: number, end: number, pixel: number, room: number): void {
    for (; at < end; pixel++, room = scale) {
      let sum = 0;
      let count = 0;
      for (const stop = Math.min(end, at + room); at < stop; at++) {
        if (!(Math.abs(cells[at]) < MAX_DROP)) continue;
        sum += cells[at];
        count++;
      }
      sums[pixel] += sum;
      counts[pixel] += count;
    }
  }

  for (const { origin, shape, strides, data } of terrain.tiles({ access: 'read' })) {
    for (let row = 0, at = 0; row < shape[0]; row++, at += strides[0]) {
      const pixel = Math.floor((origin[0] + row) / scale) * width + Math.floor(origin[1] / scale);
      addRun(data, at, at + shape[1], pixel, scale - (origin[1] % scale));
    }
  }
  return { heights: new Float32Array(sums.length).map((_, at) => sums[at] / counts[at]), width, height, scale };
}

/** A talus for heights in unknown units: the drop that a quarter of the slopes exceed, in a sample of the cells. */
export function guessTalus(terrain: Terrain): number {
  const [rows, width] = terrain.shape;
  const drops: number[] = [];
  const [shape, stride] = [[Math.min(2, rows), width], Math.ceil(width / 1024)];
  for (let row = 0; row + shape[0] <= rows; row += Math.ceil(rows / SAMPLED_ROWS)) {
    const cells = terrain.read({ origin: [row, 0], shape });
    for (let x = 0; x < width; x += stride) {
      drops.push(Math.abs(cells[x + width] - cells[x]), x + 1 < width ? Math.abs(cells[x + 1] - cells[x]) : NaN);
    }
  }
  const slopes = Float32Array.from(drops.filter((drop) => drop > 0 && drop < MAX_DROP)).sort();
  return slopes.length ? Number(slopes[Math.floor(slopes.length * 0.75)].toPrecision(3)) : 1;
}
