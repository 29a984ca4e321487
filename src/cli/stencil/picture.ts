// Draws a plane of a grid of any size.
import { PNG } from 'pngjs';
import type { Grid } from 'resheap/grid';
import type { Slice } from './settings.js';

export interface Picture {
  png: Buffer;
  /** The values of the darkest colour and of the lightest. */
  range: [low: number, high: number];
}

const MAX_SIDE = 1400;
/** A line is drawn as a band this high. */
const BAND_HEIGHT = 32;
/** Five points of the viridis colour map. */
const COLOURS = [
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
];

/** Each pixel's mean of the finite cells in a square, or NaN. */
async function meansOf(grid: Grid, slice: Slice): Promise<{ means: Float64Array; width: number }> {
  const [across, down] = [...slice.keys()].filter((axis) => slice[axis] === null).reverse();
  const [columns, rows] = [grid.shape[across], grid.shape[down] ?? 1];
  const scale = Math.ceil(Math.max(columns, rows) / MAX_SIDE);
  const width = Math.ceil(columns / scale);
  const sums = new Float64Array(width * Math.ceil(rows / scale));
  const counts = new Float64Array(sums.length);
  const box = {
    origin: slice.map((index) => index ?? 0),
    shape: slice.map((index, axis) => (index === null ? grid.shape[axis] : 1)),
  };
  function addRow(cells: ArrayLike<number>, at: number, stride: number, x: number, end: number, row: number): void {
    for (let pixel = row * width + Math.floor(x / scale); x < end; pixel++) {
      for (const stop = Math.min(end, x + scale - (x % scale)); x < stop; x++, at += stride) {
        if (!Number.isFinite(cells[at])) continue;
        sums[pixel] += cells[at];
        counts[pixel]++;
      }
    }
  }
  for await (const { origin, shape, strides, begin, data } of grid.tilesAsync({ ...box, access: 'read' })) {
    const [x, stride] = [origin[across], strides[across]];
    for (let y = 0; y < (shape[down] ?? 1); y++) {
      const [at, row] = [begin + y * (strides[down] ?? 0), Math.floor(((origin[down] ?? 0) + y) / scale)];
      addRow(data as ArrayLike<number>, at, stride, x, x + shape[across], row);
    }
  }
  return { means: sums.map((sum, pixel) => sum / counts[pixel]), width };
}

/** Pixels without a finite cell are transparent. By default it draws the middle plane of the last two axes. */
export async function draw(grid: Grid, given?: Slice): Promise<Picture> {
  const slice = given ?? grid.shape.map((size, axis) => (axis < grid.shape.length - 2 ? Math.floor(size / 2) : null));
  const { means, width } = await meansOf(grid, slice);
  const finite = means.filter(Number.isFinite);
  const low = finite.reduce((least, value) => Math.min(least, value), finite[0] ?? NaN);
  const high = finite.reduce((most, value) => Math.max(most, value), low);
  const pixels = Buffer.alloc(4 * means.length);
  means.forEach((value, pixel) => {
    if (!Number.isFinite(value)) return;
    const place = ((value - low) / (high - low) || 0) * (COLOURS.length - 1);
    const below = Math.min(COLOURS.length - 2, Math.floor(place));
    COLOURS[below].forEach((from, channel) => {
      pixels[4 * pixel + channel] = Math.round(from + (COLOURS[below + 1][channel] - from) * (place - below));
    });
    pixels[4 * pixel + 3] = 255;
  });
  const repeats = slice.indexOf(null) === slice.lastIndexOf(null) ? BAND_HEIGHT : 1;
  const image = { width, height: (repeats * means.length) / width, data: Buffer.concat(Array(repeats).fill(pixels)) };
  return { png: PNG.sync.write(image as PNG, { filterType: 4 }), range: [low, high] };
}
