// Copies between a box of a grid and the user's own array.
//
// Wasm cannot reach that array, and a call for each short row of each tile would be slow. So a *strip* of neighbouring
// tiles goes through scratch memory, which has the array's long rows on one side and Wasm's copies on the other.
import { invalidArgument } from '../base/memory-error.js';
import { type TypedArray, makeView } from '../base/typed-arrays.js';
import { KiB } from '../base/units.js';
import { type Box, offsetOf, product, stridesOf } from './box.js';
import { type Place, copyPlace } from './copier.js';
import type { Task } from './task.js';
import { type Scratch, type Tiling, createScratch, roomOf, takeScratch, visit } from './tiling.js';

/** Rows of this length repay their calls. */
const LONG_ROW_BYTES = 8 * KiB;
const MIN_BOX_BYTES = 64 * KiB;
const MAX_SHARE = 1 / 16;

/** The axis that strips run along, and their largest shape, if they would help. */
function planStrips({ device, array, tile }: Tiling, box: Box): { axis: number; shape: number[] } | undefined {
  const size = array.type.BYTES_PER_ELEMENT;
  const axis = tile.findLastIndex((extent, axis) => (box.origin[axis] % extent) + box.shape[axis] > extent);
  if (axis <= 0 || product(box.shape) * size < MIN_BOX_BYTES) return undefined;
  const cut = tile.map((extent, axis) => Math.min(extent, box.shape[axis]));
  const wanted = Math.ceil(LONG_ROW_BYTES / size / product(cut.slice(axis)));
  const tiles = Math.min(wanted, Math.floor((roomOf(device).free * MAX_SHARE) / size / product(cut)));
  return tiles > 1 ? { axis, shape: cut.with(axis, Math.min(tiles * tile[axis], box.shape[axis])) } : undefined;
}

/** `cells` has the box in C order. */
export function* transferOutside(tiling: Tiling, box: Box, cells: TypedArray, access: 'read' | 'overwrite'): Task {
  const { device, array, tile } = tiling;
  const [{ length }, strides, tileStrides] = [cells, stridesOf(box.shape), stridesOf(tile)];
  const move = (inner: Place, outer: Place, counts: readonly number[]): void => {
    if (cells.length < length) throw invalidArgument('The array was detached or resized while the call waited.');
    if (access === 'read') copyPlace(device, outer, inner, counts);
    else copyPlace(device, inner, outer, counts);
  };
  const placeOf = ({ origin }: Box): Place => ({ cells, begin: offsetOf(origin, box.origin, strides), strides });
  const plan = cells.buffer === device.memory.buffer ? undefined : planStrips(tiling, box);
  const bytes = plan ? product(plan.shape) * array.type.BYTES_PER_ELEMENT : 0;
  let scratch: Scratch | undefined;
  try {
    if (plan) scratch = yield* takeScratch(createScratch(device, bytes, 'copies of tiles'));
  } catch {
    // It is only quicker. Making room for it may need the disk, on a thread that cannot wait.
  }
  if (!plan || !scratch) {
    return yield* visit(tiling, box, access, (cut, own) =>
      move({ cells: own, begin: cut.begin, strides: tileStrides }, placeOf(cut), cut.shape),
    );
  }
  const { axis } = plan;
  const staged = makeView(array.type, device.memory.buffer, scratch.pointer, bytes);
  const endOf = ({ origin, shape }: Box): number => origin[axis] + shape[axis];
  let strip: (Box & Place) | undefined;
  try {
    yield* visit(tiling, box, access, (cut, own) => {
      if (!strip) {
        const [start, furthest] = [cut.origin[axis], cut.origin[axis] + plan.shape[axis]];
        const end = furthest >= endOf(box) ? endOf(box) : furthest - (furthest % tile[axis]);
        const shape = cut.shape.with(axis, end - start);
        strip = { origin: cut.origin, shape, cells: staged, begin: 0, strides: stridesOf(shape) };
        if (access !== 'read') move(strip, placeOf(strip), shape);
      }
      const part = { ...strip, begin: offsetOf(cut.origin, strip.origin, strip.strides) };
      move({ cells: own, begin: cut.begin, strides: tileStrides }, part, cut.shape);
      if (endOf(cut) < endOf(strip)) return;
      if (access === 'read') move(strip, placeOf(strip), strip.shape);
      strip = undefined;
    });
  } finally {
    scratch.release();
  }
}
