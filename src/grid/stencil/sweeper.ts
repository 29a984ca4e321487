// One thread's part in the passes of a run. problem.ts has the terms.
import type { Device, Handle, Pageable, PagedArray } from 'resheap';
import { type Box, product, roundUp, unravel } from '../box.js';
import type { KernelFactory, KernelSignature } from '../kernel.js';
import { type Task, runTaskAsync } from '../task.js';
import { Cuts, type Scratch, type Tiling, takeScratch, tileBytesOf, tileCountsOf } from '../tiling.js';
import type { Board } from './board.js';
import { KernelFailure } from './error.js';
import type { Plan, Problem } from './problem.js';
import { Window } from './window.js';

/** `G` is how a grid is given: as itself, or as a handle. */
export interface Job<G = Tiling> {
  readonly problem: Problem;
  readonly plan: Plan;
  /** The user's fields, their twins, and any grids that the first pass reads in their place. */
  readonly sides: readonly (readonly (readonly [name: string, grid: G])[])[];
  readonly constants: readonly (readonly [name: string, grid: G])[];
  readonly params: Readonly<Record<string, unknown>>;
  /** For each thread. The calling thread makes them, so that it can end that of a worker that dies. */
  readonly scratch: readonly Handle<PagedArray>[];
}

export interface Pass {
  /** The side that it reads, and the one that it writes. */
  readonly side: number;
  readonly target: number;
  readonly step: number;
  readonly steps: number;
}

/** Blocks lean along rows by whole vectors, so that their stores stay aligned. */
const ROW_LEAN = 8;
/** Updates of cells between two chances to pause or stop. */
const CELLS_IN_TURN = 2 ** 15;

export function signatureOf({ sides, constants }: Pick<Job, 'sides' | 'constants'>): KernelSignature {
  const typesOf = (grids: Job['constants']): KernelSignature['fields'] =>
    new Map(grids.map(([name, { array }]) => [name, array.type]));
  return { rank: sides[0][0][1].shape.length, fields: typesOf(sides[0]), constants: typesOf(constants) };
}

export class Sweeper {
  readonly #parts: number[];
  readonly #lean: number[];
  #cellsInTurn = 0;

  private constructor(
    private readonly device: Device,
    private readonly job: Job,
    private readonly board: Board,
    private readonly thread: number,
    private readonly scratch: Scratch,
    private readonly window: Window,
  ) {
    const { shape, radius } = job.problem;
    this.#parts = tileCountsOf(shape, job.plan.piece);
    this.#lean = radius.map((reach, axis) => {
      if (axis && job.plan.block[axis] === Infinity) return 0;
      return axis && axis === shape.length - 1 ? roundUp(reach, ROW_LEAN) : reach;
    });
  }

  static async create(
    device: Device,
    job: Job,
    factory: KernelFactory,
    board: Board,
    thread: number,
  ): Promise<Sweeper> {
    const { problem, plan, params } = job;
    const signature = signatureOf(job);
    const context = { ...signature, memory: device.memory, strides: plan.strides, length: plan.length, params };
    const kernel = await KernelFailure.prepare(factory, context);
    const scratch = await runTaskAsync(device, takeScratch(device.open(job.scratch[thread])));
    const window = new Window(device, problem, plan, signature, scratch.pointer, kernel);
    return new Sweeper(device, job, board, thread, scratch, window);
  }

  release(): void {
    this.scratch.release();
  }

  /** Takes pieces until there are none left, or the run is stopped. */
  *sweep(pass: Pass): Task {
    const { slab } = this.job.plan;
    const { window, board } = this;
    const sources = [...this.job.sides[pass.side], ...this.job.constants].map(([, tiling]) => tiling);
    const targets = this.job.sides[pass.target].map(([, tiling]) => tiling);
    const inputs = [...window.fields[0], ...window.constants];
    const lag = pass.steps * this.job.problem.radius[0];
    for (let piece = this.#takePiece(), following; piece; piece = following) {
      const halo = this.#grown(piece, pass.steps);
      this.#place(piece, pass.steps);
      const [end, haloEnd] = [piece, halo].map(({ origin, shape }) => origin[0] + shape[0]);
      following = undefined;
      for (let front = firstFront(halo, slab), stored = piece.origin[0]; stored < end; front += slab) {
        const fresh = layers(halo, front, front + slab);
        for (const [index, source] of sources.entries()) yield* window.transfer(source, fresh, inputs[index], 'read');
        const isLong = front > halo.origin[0] || product(this.#parts) > 2 * this.job.plan.threads;
        if (front + slab < haloEnd) this.#prefetch(sources, layers(halo, front + slab, haloEnd));
        else if (front < haloEnd && isLong) {
          // With a few pieces of one slab, taking one early could leave another thread with none.
          following = this.#takePiece();
          if (following) this.#prefetch(sources, this.#grown(following, pass.steps));
        }
        yield* this.#advance(piece, front, pass);
        if (board.isStopped) return;
        // Only whole slabs are stored, which are whole tiles if the plan could arrange it.
        const ready = front + slab - lag;
        const done = layers(piece, stored, ready >= end ? end : Math.floor(ready / slab) * slab);
        for (const [index, target] of targets.entries())
          yield* window.transfer(target, done, window.fields[pass.steps & 1][index], 'overwrite');
        stored += done.shape[0];
      }
      following ??= this.#takePiece();
    }
  }

  #takePiece(): Box | undefined {
    const [{ shape }, { piece }] = [this.job.problem, this.job.plan];
    const index = this.board.takePiece();
    if (index >= product(this.#parts)) return undefined;
    const origin = unravel(index, this.#parts).map((part, axis) => part * piece[axis]);
    return { origin, shape: origin.map((start, axis) => Math.min(piece[axis], shape[axis] - start)) };
  }

  /** The cells that a piece depends on, so many steps before its last. */
  #grown(piece: Box, steps: number): Box {
    const origin = piece.origin.map((_, axis) => this.#lowOf(piece, axis, steps));
    return { origin, shape: origin.map((start, axis) => this.#highOf(piece, axis, steps) - start) };
  }

  #lowOf({ origin }: Box, axis: number, steps: number): number {
    const low = origin[axis] - steps * this.job.problem.radius[axis];
    return this.job.plan.wrapsByHalo[axis] ? low : Math.max(0, low);
  }

  #highOf({ origin, shape }: Box, axis: number, steps: number): number {
    const high = origin[axis] + shape[axis] + steps * this.job.problem.radius[axis];
    return this.job.plan.wrapsByHalo[axis] ? high : Math.min(this.job.problem.shape[axis], high);
  }

  /** The window starts with what the first step reads, which may be past an edge. */
  #place(piece: Box, steps: number): void {
    this.job.problem.radius.forEach((reach, axis) => {
      this.window.base[axis] = this.#lowOf(piece, axis, steps - 1) - reach;
    });
  }

  /** Asks for the first slab of a box, as far as the plan has room. */
  #prefetch(sources: readonly Tiling[], box: Box): void {
    const { slab, prefetchBytes } = this.job.plan;
    const first = layers(box, box.origin[0], firstFront(box, slab) + slab);
    const chunks: Pageable[] = [];
    let room = prefetchBytes;
    for (const source of sources) {
      const [cuts, bytes] = [new Cuts(source, first), tileBytesOf(source)];
      for (let at = 0; at < cuts.length && (room -= bytes) >= 0; at++) chunks.push(cuts.chunkAt(at));
    }
    this.device.prefetch(chunks.slice(0, this.device.limits.maxBatchLength));
  }

  /**
   * Takes the slab that starts at `front` through the pass's steps, block by block. Since a block leans back by at
   * least the radius at each step, all that it reads is done, and nothing that it overwrites is still needed.
   */
  *#advance(piece: Box, front: number, pass: Pass): Task {
    const { block, slab } = this.job.plan;
    const first = this.window.base.with(0, front);
    const ends = first.map((_, axis) =>
      axis ? this.#highOf(piece, axis, pass.steps) + pass.steps * this.#lean[axis] : front + slab,
    );
    const corner = [...first];
    for (let axis = 0; axis < corner.length;) {
      for (let level = 0; level < pass.steps;) {
        level = this.#advanceBlock(piece, corner, ends[0], level, pass);
        if (this.#cellsInTurn < CELLS_IN_TURN) continue;
        this.#cellsInTurn = 0;
        yield;
        if (this.board.isStopped) return;
      }
      // Axis 0 goes first, so that the faces that a block leans on were computed lately.
      for (axis = 0; axis < corner.length && (corner[axis] += block[axis]) >= ends[axis]; axis++)
        corner[axis] = first[axis];
    }
  }

  /** Goes on from `level` until a turn's worth of cells is done, and returns the level that it reached. */
  #advanceBlock(piece: Box, corner: readonly number[], slabEnd: number, level: number, pass: Pass): number {
    const { block } = this.job.plan;
    const { low, high } = this.window;
    for (; level < pass.steps && this.#cellsInTurn < CELLS_IN_TURN; level++) {
      let cells = 1;
      let own = 1;
      for (let axis = 0; axis < corner.length && cells; axis++) {
        const shift = (level + 1) * this.#lean[axis];
        const end = axis ? corner[axis] + block[axis] : Math.min(slabEnd, corner[0] + block[0]);
        low[axis] = Math.max(corner[axis] - shift, this.#lowOf(piece, axis, pass.steps - 1 - level));
        high[axis] = Math.min(end - shift, this.#highOf(piece, axis, pass.steps - 1 - level));
        cells *= Math.max(0, high[axis] - low[axis]);
        const start = piece.origin[axis];
        own *= Math.max(0, Math.min(high[axis], start + piece.shape[axis]) - Math.max(low[axis], start));
      }
      if (!cells) continue;
      this.window.compute(level, pass.step + level);
      this.board.addWork(this.thread, own);
      this.#cellsInTurn += cells;
    }
    return level;
  }
}

/** Slabs start at multiples of their thickness, as tiles do. */
const firstFront = ({ origin }: Box, slab: number): number => Math.floor(origin[0] / slab) * slab;

/** The part of a box from `from` to `to` along axis 0. */
function layers({ origin, shape }: Box, from: number, to: number): Box {
  const start = Math.max(from, origin[0]);
  const count = Math.max(0, Math.min(to, origin[0] + shape[0]) - start);
  return { origin: origin.with(0, start), shape: shape.with(0, count) };
}
