// Copies between a box of a grid and an array in the device's memory, with strides and perhaps a type of its own.
import type { TypedArrayClass } from '../base/typed-arrays.js';
import { type Boundary, Edges } from './boundary.js';
import { type Box, offsetOf, stridesOf, wholeBox } from './box.js';
import { type Place, conversionOf, copierOf, copyPlace } from './copier.js';
import type { Task } from './task.js';
import { Cuts, type Tiling, visit } from './tiling.js';

/** `place.begin` is where the box's first cell goes to, or comes from. */
export function transferBox(tiling: Tiling, box: Box, place: Place, access: 'read' | 'overwrite'): Task {
  const strides = stridesOf(tiling.tile);
  const Source = conversionOf(place.cells.constructor as unknown as TypedArrayClass, tiling.array.type);
  return visit(tiling, box, access, (cut, cells) => {
    const inside = { cells, begin: cut.begin, strides };
    const outside = { ...place, begin: place.begin + offsetOf(cut.origin, box.origin, place.strides) };
    if (access === 'read') copyPlace(tiling.device, outside, inside, cut.shape, Source);
    else copyPlace(tiling.device, inside, outside, cut.shape);
  });
}

export const grow = ({ origin, shape }: Box, halo: readonly number[]): Box => ({
  origin: origin.map((start, axis) => start - halo[axis]),
  shape: shape.map((count, axis) => count + 2 * halo[axis]),
});

/** What a box has within the grid, or within its repetitions where it wraps. */
export function clip(box: Box, shape: readonly number[], boundaries: readonly Boundary[]): Box {
  const origin = box.origin.map((start, axis) => (boundaries[axis] === 'wrap' ? start : Math.max(0, start)));
  const endOf = (axis: number): number =>
    Math.min(box.origin[axis] + box.shape[axis], boundaries[axis] === 'wrap' ? Infinity : shape[axis]);
  return { origin, shape: origin.map((start, axis) => endOf(axis) - start) };
}

/** Reads a box that was grown by a halo, and may pass the edges, into a place in the device's memory. */
export function* readPastEdges(tiling: Tiling, box: Box, place: Place, boundaries: readonly Boundary[]): Task {
  const inside = clip(box, tiling.shape, boundaries);
  const begin = place.begin + offsetOf(inside.origin, box.origin, place.strides);
  yield* transferBox(tiling, inside, { ...place, begin }, 'read');
  const edges = new Edges(copierOf(tiling.device), tiling.array.type, tiling.shape, boundaries, place.strides);
  const pointer = place.cells.byteOffset + place.begin * place.cells.BYTES_PER_ELEMENT;
  boundaries.forEach((boundary, axis) => {
    if (boundary !== 'wrap') edges.fill(pointer, box.origin[axis], [...box.shape], axis);
  });
}

/** Sets every cell of `target` from a grid of its shape, whose type and tiles may differ. */
export function* copyGrid(target: Tiling, source: Tiling): Task {
  const [strides, tiles] = [stridesOf(target.tile), new Cuts(target, wholeBox(target.shape))];
  for (let index = 0; index < tiles.length; index++) {
    const chunk = tiles.chunkAt(index);
    const lease = yield { overwrite: [chunk] };
    try {
      const cells = lease.view(chunk, target.array.type);
      yield* transferBox(source, tiles.at(index), { cells, begin: 0, strides }, 'read');
    } finally {
      lease.release();
    }
  }
}
