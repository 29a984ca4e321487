// Small summaries of a terrain of any size.
import { MAX_DROP } from '../../assembly/demo/constants.js';
import type { Terrain } from './band.js';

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
  const columns = terrain.width;
  const rows = terrain.heights.length / columns;
  const scale = Math.ceil(Math.max(columns, rows) / maxSide);
  const [width, height] = [Math.ceil(columns / scale), Math.ceil(rows / scale)];
  const heights = new Float32Array(width * height);
  const [sums, counts] = [new Float64Array(width), new Float64Array(width)];
  let row = 0;
  for (const { data } of terrain.heights.chunks({ access: 'read' })) {
    for (let at = 0; at < data.length; at += columns, row++) {
      addRow(data, at, at + columns, scale, sums, counts);
      if ((row + 1) % scale && row + 1 < rows) continue;
      heights.set(
        sums.map((sum, x) => sum / counts[x]),
        Math.floor(row / scale) * width,
      );
      sums.fill(0);
      counts.fill(0);
    }
  }
  return { heights, width, height, scale };
}

function addRow(
  cells: ArrayLike<number>,
  at: number,
  end: number,
  scale: number,
  sums: Float64Array,
  counts: Float64Array,
): void {
  for (let x = 0; at < end; x++) {
    let sum = 0;
    let count = 0;
    for (const stop = Math.min(end, at + scale); at < stop; at++) {
      if (!(Math.abs(cells[at]) < MAX_DROP)) continue;
      sum += cells[at];
      count++;
    }
    sums[x] += sum;
    counts[x] += count;
  }
}

/** A talus for heights in unknown units: the drop that a quarter of the slopes exceed, in a sample of the cells. */
export function guessTalus({ heights, width }: Terrain): number {
  const rows = heights.length / width;
  const drops: number[] = [];
  const [cells, stride] = [new Float32Array(Math.min(2, rows) * width), Math.ceil(width / 1024)];
  for (let row = 0; row * width + cells.length <= heights.length; row += Math.ceil(rows / SAMPLED_ROWS)) {
    heights.read(row * width, cells);
    for (let x = 0; x < width; x += stride) {
      drops.push(Math.abs(cells[x + width] - cells[x]), x + 1 < width ? Math.abs(cells[x + 1] - cells[x]) : NaN);
    }
  }
  const slopes = Float32Array.from(drops.filter((drop) => drop > 0 && drop < MAX_DROP)).sort();
  return slopes.length ? Number(slopes[Math.floor(slopes.length * 0.75)].toPrecision(3)) : 1;
}
