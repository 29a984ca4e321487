// What a run computes and how it is cut up, as plain data for the planner and the workers.
//
// A *pass* advances the whole grid by up to `depth` steps, from one copy of the fields to another. It is cut into
// *pieces*, which threads take in turn. A piece is read with a halo of depth x radius cells, so it needs no other.
// It streams along axis 0 through a *window* in scratch memory, a *slab* at a time. Within a slab, *blocks* that fit
// the processor's cache each go through all the steps, leaning back by the radius at every step.
import type { Boundary } from '../boundary.js';
import type { Box } from '../box.js';

export interface Problem {
  readonly shape: readonly number[];
  readonly radius: readonly number[];
  readonly boundaries: readonly Boundary[];
  /** For each field and then each constant, whether the kernel may read any cell of it but the one it computes. */
  readonly hasNeighbours: readonly boolean[];
  /** Where the grid lies in a larger one, and that one's shape, for `position`. It wraps around. */
  readonly frame: Box;
}

export interface Plan {
  readonly threads: number;
  readonly depth: number;
  /** The largest piece, and what pieces are whole multiples of. */
  readonly piece: readonly number[];
  readonly grain: readonly number[];
  readonly slab: number;
  /** Infinity for an axis that blocks do not cut. */
  readonly block: readonly number[];
  /** For each axis, whether a halo continues around it. If not, what is past its edges is filled in at every step. */
  readonly wrapsByHalo: readonly boolean[];
  /** The layers along axis 0 that the window holds, as a ring. The radius more lie before and after it. */
  readonly ring: number;
  readonly strides: readonly number[];
  /** Cells in each of the window's arrays. */
  readonly length: number;
  /** For each thread. */
  readonly scratchBytes: number;
  readonly prefetchBytes: number;
  /** Whether all the grids fit the budget, with room to spare. */
  readonly isRoomy: boolean;
  /** The planner's estimate for the run. */
  readonly seconds: number;
}

export interface Pass {
  /** The side that it reads, and the one that it writes. */
  readonly side: number;
  readonly target: number;
  readonly step: number;
  /** With none, it only copies. */
  readonly steps: number;
  /** Whether the passes before have left all the tiles in memory. */
  readonly isAtHand: boolean;
}

/** Arrays of a window start at different places in a page of the cache, and a kernel's vector may pass their end. */
export const bytesOfArray = (length: number, cellBytes: number): number =>
  Math.ceil((length * cellBytes) / 4096) * 4096 + 832;
