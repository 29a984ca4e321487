// A thread's scratch memory: two arrays for each field and one for each constant, all with the same strides.
// Step t of a pass reads the fields' arrays t % 2, and writes the others. Axis 0 is a ring.
//
// Coordinates here are the grid's, and go on past an edge where a halo wraps around it.
import type { Device } from 'resheap';
import type { TypedArrayClass } from '../../base/typed-arrays.js';
import { Edges, fold } from '../boundary.js';
import { type Box, modulo, stridesOf } from '../box.js';
import { type Copier, conversionOf, copierOf } from '../copier.js';
import type { KernelBox, KernelSignature, PreparedKernel } from '../kernel.js';
import type { Task } from '../task.js';
import { type Tiling, visit } from '../tiling.js';
import { type Plan, type Problem, bytesOfArray } from './problem.js';

export class Window {
  /** The coordinates of the window's first cell, which each piece sets. */
  readonly base: Float64Array;
  readonly fields: readonly [even: number[], odd: number[]];
  readonly constants: number[];
  /** The box that `compute` is to do, from `low` up to `high`. */
  readonly low: Float64Array;
  readonly high: Float64Array;
  readonly #copier: Copier;
  /** For the fields, and then the constants. */
  readonly #edges: Edges[];
  readonly #cellBytes: number[];
  /** Of each array, by its pointer. */
  readonly #types = new Map<number, TypedArrayClass>();
  readonly #box: KernelBox;
  /** Where the box that is computed or copied starts, and the cells that it reads along each axis. */
  readonly #start: Float64Array;
  readonly #reach: number[];

  constructor(
    device: Device,
    private readonly problem: Problem,
    private readonly plan: Plan,
    signature: KernelSignature,
    pointer: number,
    private readonly kernel: PreparedKernel,
  ) {
    const [fields, constants] = [[...signature.fields.values()], [...signature.constants.values()]];
    const take = (Type: TypedArrayClass): number => {
      const start = pointer;
      this.#types.set(start, Type);
      pointer += bytesOfArray(plan.length, Type.BYTES_PER_ELEMENT);
      return start;
    };
    this.fields = [fields.map(take), fields.map(take)];
    this.constants = constants.map(take);
    this.#copier = copierOf(device);
    const types = [...fields, ...constants];
    this.#edges = types.map((Type) => new Edges(this.#copier, Type, problem.shape, problem.boundaries, plan.strides));
    this.#cellBytes = types.map((Type) => Type.BYTES_PER_ELEMENT);
    const zeros = (): number[] => problem.shape.map(() => 0);
    [this.base, this.low, this.high, this.#start] = Array.from({ length: 4 }, () => Float64Array.from(zeros()));
    this.#reach = zeros();
    const [now, next] = this.fields;
    this.#box = { now, next, constants: this.constants, begin: 0, counts: zeros(), position: zeros(), step: 0 };
  }

  /** Copies a box between a grid and the array at `pointer`. A grid of another type is converted as it is read. */
  transfer(tiling: Tiling, box: Box, pointer: number, access: 'read' | 'overwrite'): Task {
    const { strides, ring } = this.plan;
    const [tileStrides, Type, { type }] = [stridesOf(tiling.tile), this.#types.get(pointer)!, tiling.array];
    const [size, Source] = [Type.BYTES_PER_ELEMENT, conversionOf(Type, type)];
    const start = this.#start;
    return visit(tiling, box, access, ({ origin, shape, begin }, cells) => {
      const counts = shape.slice();
      start.set(origin);
      for (let done = 0; done < shape[0]; done += counts[0], start[0] += counts[0]) {
        counts[0] = Math.min(shape[0] - done, ring - this.#slotOf(start[0]));
        const here = pointer + this.#indexOf(start) * size;
        const there = cells.byteOffset + (begin + done * tileStrides[0]) * type.BYTES_PER_ELEMENT;
        if (access === 'read') this.#copier.copy(here, strides, there, tileStrides, counts, size, Source);
        else this.#copier.copy(there, tileStrides, here, strides, counts, size);
      }
    });
  }

  /** Computes the box from `low` to `high`, in the pass's step `level`, which is the run's `step`. */
  compute(level: number, step: number): void {
    const box = this.#box;
    box.now = this.fields[level & 1];
    box.next = this.fields[~level & 1];
    box.step = step;
    this.#split(0);
  }

  #slotOf(layer: number): number {
    return modulo(layer - this.base[0], this.plan.ring);
  }

  #indexOf(cell: Float64Array): number {
    const { strides } = this.plan;
    let index = (this.#slotOf(cell[0]) + this.problem.radius[0]) * strides[0];
    for (let axis = 1; axis < cell.length; axis++) index += (cell[axis] - this.base[axis]) * strides[axis];
    return index;
  }

  /** Cuts the box wherever `position` or the ring starts again. */
  #split(axis: number): void {
    const { shape, frame } = this.problem;
    const box = this.#box;
    if (axis === shape.length) {
      box.begin = this.#indexOf(this.#start);
      this.#fillAround();
      return this.kernel(box);
    }
    for (let at = this.low[axis], count; at < this.high[axis]; at += count) {
      const cell = modulo(at, shape[axis]);
      const position = modulo(frame.origin[axis] + cell, frame.shape[axis]);
      count = Math.min(this.high[axis] - at, shape[axis] - cell, frame.shape[axis] - position);
      if (!axis) count = Math.min(count, this.plan.ring - this.#slotOf(at));
      this.#start[axis] = at;
      box.position[axis] = position;
      box.counts[axis] = count;
      this.#split(axis + 1);
    }
  }

  /**
   * Fills in what the box will read past the grid's edges and the ring's ends. Each such cell stands for one that is
   * also within the radius of the box, and so is at the right step.
   */
  #fillAround(): void {
    const { shape, radius } = this.problem;
    const { strides, wrapsByHalo, ring } = this.plan;
    const { now, constants, counts } = this.#box;
    const start = this.#start;
    let corner = this.#box.begin;
    for (let axis = 0; axis < shape.length; axis++) {
      corner -= radius[axis] * strides[axis];
      this.#reach[axis] = counts[axis] + 2 * radius[axis];
    }
    const slot = this.#slotOf(start[0]);
    for (let axis = 0; axis < shape.length; axis++) {
      const first = start[axis] - radius[axis];
      const passesEdge = !wrapsByHalo[axis] && (first < 0 || first + this.#reach[axis] > shape[axis]);
      if (!passesEdge && (axis || (slot >= radius[0] && slot + counts[0] + radius[0] <= ring))) continue;
      for (let grid = 0; grid < this.#edges.length; grid++) {
        if (!this.problem.hasNeighbours[grid]) continue;
        const pointer = (grid < now.length ? now[grid] : constants[grid - now.length]) + corner * this.#cellBytes[grid];
        if (axis) this.#edges[grid].fill(pointer, first, this.#reach, axis);
        else this.#fillLayers(grid, pointer, first, slot - radius[0]);
      }
    }
  }

  /** The layers before and after the box, which start at `pointer`, with layer `first` in `slot`. */
  #fillLayers(grid: number, pointer: number, first: number, slot: number): void {
    const { shape, radius, boundaries } = this.problem;
    const pitch = this.plan.strides[0] * this.#cellBytes[grid];
    const wraps = this.plan.wrapsByHalo[0];
    for (let side = 0; side < 2 * radius[0]; side++) {
      const offset = side < radius[0] ? side : side + this.#box.counts[0];
      const source = wraps ? first + offset : fold(first + offset, shape[0], boundaries[0]);
      const to = pointer + offset * pitch;
      const from = !wraps && source < 0 ? 0 : pointer + (this.#slotOf(source) - slot) * pitch;
      if (to !== from) this.#edges[grid].setLayer(to, from, this.#reach, 0);
    }
  }
}
