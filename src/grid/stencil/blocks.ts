// Takes one slab of a piece through a pass's steps, block by block. Since a block leans back by at least the radius at
// each step, all that it reads is done, and nothing that it overwrites is still needed. problem.ts has the terms.
import { type Box, roundUp } from '../box.js';
import type { Pass, Plan, Problem } from './problem.js';
import type { Window } from './window.js';

/** Blocks lean along rows by whole vectors, so that their stores stay aligned. */
const ROW_LEAN = 8;
/** A turn is how long a thread computes between two chances to pause or stop. */
const TURN_MS = 4;
const CELLS_BETWEEN_CLOCKS = 2 ** 15;

/** Its coordinates are in Float64Arrays, whose kind never changes, so that the engine compiles the loop once. */
export class Blocks {
  readonly #radius: Float64Array;
  readonly #size: Float64Array;
  readonly #lean: Float64Array;
  /** What no halo passes. */
  readonly #floor: Float64Array;
  readonly #ceiling: Float64Array;
  /** The piece's own cells. */
  readonly #start: Float64Array;
  readonly #end: Float64Array;
  /** Where blocks lie before their first step: the first's corner, the current one's, and the end of them all. */
  readonly #first: Float64Array;
  readonly #corner: Float64Array;
  readonly #last: Float64Array;
  /** The steps that the current block has done. */
  #level = 0;
  #steps = 0;
  #firstStep = 0;
  isDone = true;

  constructor(
    { shape, radius }: Problem,
    private readonly plan: Plan,
    private readonly window: Window,
  ) {
    const axes = (of: (axis: number) => number = () => 0): Float64Array => Float64Array.from(shape.keys(), of);
    this.#radius = axes((axis) => radius[axis]);
    this.#size = axes((axis) => plan.block[axis]);
    this.#lean = axes((axis) => {
      if (axis && plan.block[axis] === Infinity) return 0;
      return axis && axis === shape.length - 1 ? roundUp(radius[axis], ROW_LEAN) : radius[axis];
    });
    this.#floor = axes((axis) => (plan.wrapsByHalo[axis] ? -Infinity : 0));
    this.#ceiling = axes((axis) => (plan.wrapsByHalo[axis] ? Infinity : shape[axis]));
    [this.#start, this.#end, this.#first, this.#corner, this.#last] = [axes(), axes(), axes(), axes(), axes()];
  }

  /** The cells that a piece depends on, so many steps before its last. */
  grown({ origin, shape }: Box, steps: number): Box {
    const low = origin.map((start, axis) => this.#lowOf(start, axis, steps));
    return { origin: low, shape: low.map((at, axis) => this.#highOf(origin[axis] + shape[axis], axis, steps) - at) };
  }

  beginPiece({ origin, shape }: Box, { step, steps }: Pass): void {
    [this.#firstStep, this.#steps] = [step, steps];
    for (let axis = 0; axis < origin.length; axis++) {
      this.#start[axis] = origin[axis];
      this.#end[axis] = origin[axis] + shape[axis];
      // The window starts with what the first step reads, which may be past an edge.
      this.#first[axis] = this.#lowOf(origin[axis], axis, steps - 1) - this.#radius[axis];
      this.#last[axis] = this.#highOf(this.#end[axis], axis, steps) + steps * this.#lean[axis];
    }
    this.window.base.set(this.#first);
  }

  beginSlab(front: number): void {
    this.#first[0] = front;
    this.#last[0] = front + this.plan.slab;
    this.#corner.set(this.#first);
    this.#level = 0;
    this.isDone = false;
  }

  /** Goes on for a turn, and returns the updates of the piece's own cells that it made. */
  advance(): number {
    const { low, high } = this.window;
    const until = performance.now() + TURN_MS;
    let [work, unclocked] = [0, 0];
    while (!this.isDone) {
      const left = this.#steps - 1 - this.#level;
      let cells = 1;
      let own = 1;
      for (let axis = 0; axis < low.length && cells; axis++) {
        const shift = (this.#level + 1) * this.#lean[axis];
        const end = Math.min(this.#last[axis], this.#corner[axis] + this.#size[axis]);
        low[axis] = Math.max(this.#corner[axis] - shift, this.#lowOf(this.#start[axis], axis, left));
        high[axis] = Math.min(end - shift, this.#highOf(this.#end[axis], axis, left));
        cells *= Math.max(0, high[axis] - low[axis]);
        own *= Math.max(0, Math.min(high[axis], this.#end[axis]) - Math.max(low[axis], this.#start[axis]));
      }
      if (cells) {
        this.window.compute(this.#level, this.#firstStep + this.#level);
        work += own;
      }
      if (++this.#level === this.#steps) this.#nextBlock();
      if ((unclocked += cells) < CELLS_BETWEEN_CLOCKS) continue;
      if (performance.now() > until) break;
      unclocked = 0;
    }
    return work;
  }

  /** Axis 0 goes first, so that the faces that a block leans on were computed lately. */
  #nextBlock(): void {
    const corner = this.#corner;
    let axis = 0;
    for (; axis < corner.length && (corner[axis] += this.#size[axis]) >= this.#last[axis]; axis++)
      corner[axis] = this.#first[axis];
    this.#level = 0;
    this.isDone = axis === corner.length;
  }

  #lowOf(start: number, axis: number, steps: number): number {
    return Math.max(this.#floor[axis], start - steps * this.#radius[axis]);
  }

  #highOf(end: number, axis: number, steps: number): number {
    return Math.min(this.#ceiling[axis], end + steps * this.#radius[axis]);
  }
}
