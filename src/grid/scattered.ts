// `gather` and `scatter`: the indices are sorted by tile, so that each tile is visited once.
import { show } from '../base/checks.js';
import { invalidArgument } from '../base/memory-error.js';
import type { TypedArray } from '../base/typed-arrays.js';
import { product } from './box.js';
import { asWords } from './copier.js';
import type { Task } from './task.js';
import { Lookahead, type Tiling, tileBytesOf, tileCountsOf } from './tiling.js';

/** Flat C-order indices of cells. */
export type GridIndices = ArrayLike<number> | ArrayLike<bigint>;

/** For each tile that is needed, a list of positions in `indices`, in their order, linked through `next`. */
export interface Route {
  readonly firsts: [tile: number, position: number][];
  readonly next: Int32Array;
  /** Where each cell is in its tile. */
  readonly offsets: Uint32Array;
}

export function routeOf({ shape, tile, array }: Tiling, indices: GridIndices, call: string, grid: object): Route {
  if (!Array.isArray(indices) && !(ArrayBuffer.isView(indices) && 'length' in indices))
    throw invalidArgument(`${call} takes an array or a typed array of indices, not ${show(indices)}.`);
  const [cells, counts] = [product(shape), tileCountsOf(shape, tile)];
  const [next, offsets] = [new Int32Array(indices.length), new Uint32Array(indices.length)];
  // A table is quicker than a map, unless there are far more tiles than indices.
  const firsts: number[] = array.chunkCount <= 16 * indices.length ? Array<number>(array.chunkCount) : [];
  const used: number[] = [];
  for (let position = indices.length - 1; position >= 0; position--) {
    const given: unknown = indices[position];
    let rest = (typeof given === 'bigint' ? Number(given) : given) as number;
    if (!Number.isInteger(rest) || rest < 0 || rest >= cells)
      throw invalidArgument(
        `${call} was given the index ${show(given)}, at ${position}, but ${grid} has ${cells} cells.`,
      );
    let [index, offset] = [0, 0];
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
    if (firsts[index] === undefined) used.push(index);
    next[position] = firsts[index] ?? -1;
    firsts[index] = position;
    offsets[position] = offset;
  }
  return { firsts: used.sort((a, b) => a - b).map((index) => [index, firsts[index]]), next, offsets };
}

export function* followRoute(tiling: Tiling, route: Route, values: TypedArray, access: 'read' | 'write'): Task {
  const { device, array } = tiling;
  const { firsts, next, offsets } = route;
  const ahead = new Lookahead(device, tileBytesOf(tiling), firsts.length, (turn) => [array.chunk(firsts[turn][0])]);
  const [outside, scale] = [asWords(values), values.BYTES_PER_ELEMENT === 8 ? 2 : 1];
  for (const [turn, [index, first]] of firsts.entries()) {
    const chunk = array.chunk(index);
    ahead.after(turn);
    const lease = yield { [access]: [chunk] };
    try {
      if (values.length < next.length)
        throw invalidArgument('The array was detached or resized while the call waited.');
      const inside = asWords(lease.view(chunk, array.type));
      for (let position = first; position >= 0; position = next[position]) {
        for (let word = 0; word < scale; word++) {
          if (access === 'read') outside[position * scale + word] = inside[offsets[position] * scale + word];
          else inside[offsets[position] * scale + word] = outside[position * scale + word];
        }
      }
    } finally {
      lease.release();
    }
  }
}
