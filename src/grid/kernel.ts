// What the stencil runner knows of a kernel, whether it is JavaScript, the user's Wasm or a formula.
// kernel-source.ts reads the option on the calling thread, and kernel-factory.ts loads it on each thread that computes.
import type { TypedArrayClass } from '../base/typed-arrays.js';

/** The grids of a run by name, in the order of a box's pointers. */
export interface KernelSignature {
  readonly rank: number;
  readonly fields: ReadonlyMap<string, TypedArrayClass>;
  readonly constants: ReadonlyMap<string, TypedArrayClass>;
}

/** What stays the same for all the boxes that one prepared kernel is given. */
export interface KernelContext extends KernelSignature {
  readonly memory: WebAssembly.Memory;
  /** In cells, for every array whatever its type. The last is 1. */
  readonly strides: readonly number[];
  /** The length of every array, in cells. */
  readonly length: number;
  readonly params: Readonly<Record<string, unknown>>;
}

/**
 * A box of cells to compute. The runner reuses the object and its arrays. Every cell within the radius of the box may
 * be read. Only the box's own cells of `next` may be written, and they overlap nothing that is read.
 */
export interface KernelBox {
  /**
   * Unsigned pointers to cell 0 of each array. `now` and `next` are each one of two lists, which swap between steps.
   */
  now: readonly number[];
  next: readonly number[];
  constants: readonly number[];
  /** The index of the box's first cell, in every array. */
  begin: number;
  /** Cells along each axis, at least 1. */
  readonly counts: number[];
  /** The grid coordinate of the first cell. A box never leaves the grid, or crosses the seam of a `'wrap'`. */
  readonly position: number[];
  step: number;
}

/** Computes one box, on the thread that prepared it. */
export type PreparedKernel = (box: KernelBox) => void;

/** A kernel that is loaded on this thread. A run prepares it once for each layout of its scratch memory. */
export type KernelFactory = (context: KernelContext) => PreparedKernel | Promise<PreparedKernel>;
