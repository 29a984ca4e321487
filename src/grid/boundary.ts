// What lies past a grid's edges.
import { checkOptions, show } from '../base/checks.js';
import { invalidArgument } from '../base/memory-error.js';
import type { TypedArrayClass } from '../base/typed-arrays.js';
import { modulo } from './box.js';
import { type Copier, type Pattern, patternOf } from './copier.js';

/**
 * What the cells past an edge hold, as in `scipy.ndimage`. Before `a b c d` come `a a` with `'nearest'`, `b a` with
 * `'reflect'`, `c d` with `'wrap'`, and `k k` with `{ constant: k }`.
 */
export type Boundary = 'nearest' | 'wrap' | 'reflect' | { readonly constant: number | bigint };

function checkBoundary(boundary: Boundary, types: readonly TypedArrayClass[]): Boundary {
  if (boundary === 'nearest' || boundary === 'wrap' || boundary === 'reflect') return boundary;
  if (typeof boundary !== 'object' || !boundary)
    throw invalidArgument(`boundary must be 'nearest', 'wrap', 'reflect' or { constant }, not ${show(boundary)}.`);
  const { constant } = checkOptions('boundary', boundary, ['constant']);
  const needsInteger = types.some(({ name }) => name.startsWith('Big'));
  if (typeof constant === 'bigint' || (needsInteger ? Number.isInteger(constant) : typeof constant === 'number'))
    return { constant };
  throw invalidArgument(
    `A boundary's constant must be a ${needsInteger ? 'whole ' : ''}number, not ${show(constant)}.`,
  );
}

/** Takes one boundary for all the axes, or one for each. */
export function checkBoundaries(
  given: Boundary | readonly Boundary[],
  rank: number,
  types: readonly TypedArrayClass[],
): Boundary[] {
  const all = Array.isArray(given) ? (given as Boundary[]) : Array<Boundary>(rank).fill(given as Boundary);
  if (all.length !== rank)
    throw invalidArgument(`boundary must have ${rank} entries, one for each axis, not ${all.length}.`);
  return Array.from(all, (boundary) => checkBoundary(boundary, types));
}

/** The cell of an axis that `cell` stands for, or -1 if it holds the constant. It is never further from the grid. */
export function fold(cell: number, size: number, boundary: Boundary): number {
  if (cell >= 0 && cell < size) return cell;
  if (boundary === 'nearest') return cell < 0 ? 0 : size - 1;
  if (boundary === 'wrap') return modulo(cell, size);
  if (boundary !== 'reflect') return -1;
  const phase = modulo(cell, 2 * size);
  return phase < size ? phase : 2 * size - 1 - phase;
}

/** Fills the cells past the edges in copies of a grid, from the cells inside. Nothing here allocates. */
export class Edges {
  readonly #size: number;
  readonly #patterns: (Pattern | undefined)[];

  constructor(
    private readonly copier: Copier,
    Type: TypedArrayClass,
    private readonly shape: readonly number[],
    private readonly boundaries: readonly Boundary[],
    private readonly strides: readonly number[],
  ) {
    this.#size = Type.BYTES_PER_ELEMENT;
    this.#patterns = boundaries.map((one) => (typeof one === 'object' ? patternOf(Type, one.constant) : undefined));
  }

  /**
   * Fills what a box has past the edges of `axis`. The box starts at `pointer`, and at `start` on that axis. Taking the
   * axes in order gets the corners right.
   */
  fill(pointer: number, start: number, counts: number[], axis: number): void {
    const size = this.shape[axis];
    const end = start + counts[axis];
    const pitch = this.strides[axis] * this.#size;
    for (let cell = start < 0 ? start : size; cell < end; cell = cell === -1 ? size : cell + 1) {
      const source = fold(cell, size, this.boundaries[axis]);
      const from = source < 0 ? 0 : pointer + (source - start) * pitch;
      this.setLayer(pointer + (cell - start) * pitch, from, counts, axis);
    }
  }

  /** Sets one layer of a box, across `axis`, to another, or to that axis's constant if `from` is 0. */
  setLayer(to: number, from: number, counts: number[], axis: number): void {
    const count = counts[axis];
    counts[axis] = 1;
    if (from) this.copier.copy(to, this.strides, from, this.strides, counts, this.#size);
    else this.copier.fill(to, this.strides, counts, this.#size, this.#patterns[axis]!);
    counts[axis] = count;
  }
}
