// `gather` and `scatter`: the indices are sorted by tile, so that each tile is visited once.
import { show } from '../base/checks.js';
import { invalidArgument } from '../base/memory-error.js';
import type { TypedArray } from '../base/typed-arrays.js';
import { product } from './box.js';
import { asWords } from './copier.js';
import type { Task } from './task.js';
import { Lookahead, type Tiling, setOf, tileBytesOf, tileCountsOf } from './tiling.js';

/** Flat C-order indices of cells. */
export type GridIndices = ArrayLike<number> | ArrayLike<bigint>;

/** The cells by tile, and within a tile in the order given. */
export interface Route {
  /** Each tile that is needed, and where its cells end in the two lists. */
  readonly stops: [tile: number, end: number][];
  /** Where each cell is in `indices`, and in its tile. */
  readonly positions: Uint32Array;
  readonly offsets: Uint32Array;
}

export function routeOf({ shape, tile, array }: Tiling, indices: GridIndices, call: string, grid: object): Route {
  if (!Array.isArray(indices) && !(ArrayBuffer.isView(indices) && 'length' in indices))
    throw invalidArgument(`${call} takes an array or a typed array of indices, not ${show(indices)}.`);
  const [cells, counts] = [product(shape), tileCountsOf(shape, tile)];
  const [tiles, unsorted, positions, offsets] = Array.from({ length: 4 }, () => new Uint32Array(indices.length));
  // A table is quicker than a map, unless there are far more tiles than indices.
  const places: number[] = array.chunkCount <= 16 * indices.length ? Array<number>(array.chunkCount) : [];
  const used: number[] = [];
  for (let position = 0; position < indices.length; position++) {
    const given: unknown = indices[position];
    let rest = (typeof given === 'bigint' ? Number(given) : given) as number;
    if (!Number.isInteger(rest) || rest < 0 || rest >= cells)
      throw invalidArgument(
        `${call} was given the index ${show(given)}, at ${position}, but ${grid} has ${cells} cells.`,
      );
    let index = 0;
    let offset = 0;
    for (let axis = shape.length - 1, tileStride = 1, cellStride = 1; axis >= 0; axis--) {
      const above = Math.floor(rest / shape[axis]);
      const cell = rest - above * shape[axis];
      const along = Math.floor(cell / tile[axis]);
      index += along * tileStride;
      offset += (cell - along * tile[axis]) * cellStride;
      tileStride *= counts[axis];
      cellStride *= tile[axis];
      rest = above;
    }
    if (places[index] === undefined) used.push(index);
    places[index] = (places[index] ?? 0) + 1;
    tiles[position] = index;
    unsorted[position] = offset;
  }
  // A counting sort: each tile's count becomes its next free place.
  let end = 0;
  const stops = used
    .sort((a, b) => a - b)
    .map((index): Route['stops'][number] => {
      const count = places[index];
      places[index] = end;
      return [index, (end += count)];
    });
  for (let position = 0; position < tiles.length; position++) {
    const place = places[tiles[position]]++;
    positions[place] = position;
    offsets[place] = unsorted[position];
  }
  return { stops, positions, offsets };
}

export function* followRoute(tiling: Tiling, route: Route, values: TypedArray, access: 'read' | 'write'): Task {
  const { device, array } = tiling;
  const { stops, positions, offsets } = route;
  const ahead = new Lookahead(device, tileBytesOf(tiling), stops.length, (turn) => [array.chunk(stops[turn][0])]);
  const [outside, scale] = [asWords(values), values.BYTES_PER_ELEMENT === 8 ? 2 : 1];
  for (const [turn, [index, end]] of stops.entries()) {
    const chunk = array.chunk(index);
    ahead.after(turn);
    const lease = yield setOf(chunk, access);
    try {
      if (values.length < positions.length)
        throw invalidArgument('The array was detached or resized while the call waited.');
      const inside = asWords(lease.view(chunk, array.type));
      for (let cell = stops[turn - 1]?.[1] ?? 0; cell < end; cell++) {
        for (let word = 0; word < scale; word++) {
          if (access === 'read') outside[positions[cell] * scale + word] = inside[offsets[cell] * scale + word];
          else inside[offsets[cell] * scale + word] = outside[positions[cell] * scale + word];
        }
      }
    } finally {
      lease.release();
    }
  }
}
