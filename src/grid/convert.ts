// Copies cells to a grid or an array whose type or tiles may differ.
import type { TypedArray } from '../base/typed-arrays.js';
import { offsetOf, stridesOf, wholeBox } from './box.js';
import { type Place, copyPlace } from './copier.js';
import type { Task } from './task.js';
import { Cuts, type Tiling, visit } from './tiling.js';

const tagOf = (cells: TypedArray): string => cells[Symbol.toStringTag];

/** `to` is of a floating-point type, to which each cell is rounded. */
export function convertPlace(to: Place, from: Place, counts: readonly number[]): void {
  const [target, run, isBig] = [to.cells as Float64Array, counts.at(-1)!, tagOf(from.cells).startsWith('Big')];
  const walk = (axis: number, at: number, of: number): void => {
    if (axis < counts.length - 1) {
      for (let i = 0; i < counts[axis]; i++) walk(axis + 1, at + i * to.strides[axis], of + i * from.strides[axis]);
    } else if (isBig) for (let i = 0; i < run; i++) target[at + i] = Number(from.cells[of + i]);
    else target.set(from.cells.subarray(of, of + run) as Float64Array, at);
  };
  walk(0, to.begin, from.begin);
}

/** Sets every cell of `target` from a grid of its shape. */
export function* copyGrid(target: Tiling, source: Tiling): Task {
  const [strides, sourceStrides] = [stridesOf(target.tile), stridesOf(source.tile)];
  const tiles = new Cuts(target, wholeBox(target.shape));
  for (let index = 0; index < tiles.length; index++) {
    const [tile, chunk] = [tiles.at(index), tiles.chunkAt(index)];
    const lease = yield { overwrite: [chunk] };
    try {
      const cells = lease.view(chunk, target.array.type);
      yield* visit(source, tile, 'read', (cut, given) => {
        const to = { cells, begin: offsetOf(cut.origin, tile.origin, strides), strides };
        const from = { cells: given, begin: cut.begin, strides: sourceStrides };
        if (tagOf(cells) === tagOf(given)) copyPlace(target.device, to, from, cut.shape);
        else convertPlace(to, from, cut.shape);
      });
    } finally {
      lease.release();
    }
  }
}
