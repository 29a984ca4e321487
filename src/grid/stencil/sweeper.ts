// One thread's part in the passes of a run. problem.ts has the terms.
import type { Device, Handle, Pageable, PagedArray } from 'resheap';
import { type Box, product, unravel } from '../box.js';
import type { KernelFactory, KernelSignature } from '../kernel.js';
import { type Task, runTaskAsync } from '../task.js';
import { Cuts, type Scratch, type Tiling, copyTiles, takeScratch, tileBytesOf, tileCountsOf } from '../tiling.js';
import { Blocks } from './blocks.js';
import type { Board } from './board.js';
import { KernelFailure } from './error.js';
import type { Pass, Plan, Problem } from './problem.js';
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

export function signatureOf({ sides, constants }: Pick<Job, 'sides' | 'constants'>): KernelSignature {
  const typesOf = (grids: Job['constants']): KernelSignature['fields'] =>
    new Map(grids.map(([name, { array }]) => [name, array.type]));
  return { rank: sides[0][0][1].shape.length, fields: typesOf(sides[0]), constants: typesOf(constants) };
}

export class Sweeper {
  readonly #parts: number[];
  readonly #blocks: Blocks;

  private constructor(
    private readonly device: Device,
    private readonly job: Job,
    private readonly board: Board,
    private readonly thread: number,
    private readonly scratch: Scratch,
    private readonly window: Window,
  ) {
    this.#parts = tileCountsOf(job.problem.shape, job.plan.piece);
    this.#blocks = new Blocks(job.problem, job.plan, window);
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
    const { window, board, job } = this;
    const [blocks, { slab, threads }] = [this.#blocks, job.plan];
    const tilingsOf = (grids: Job['constants']): Tiling[] =>
      grids.map(([, tiling]) => ({ ...tiling, isAtHand: pass.isAtHand }));
    const [sources, targets] = [[...job.sides[pass.side], ...job.constants], job.sides[pass.target]].map(tilingsOf);
    if (!pass.steps) {
      for (const [index, target] of targets.entries()) yield* copyTiles(target, sources[index], [this.thread, threads]);
      return;
    }
    const inputs = [...window.fields[0], ...window.constants];
    const lag = pass.steps * job.problem.radius[0];
    for (let piece = this.#takePiece(), following; piece; piece = following) {
      const halo = blocks.grown(piece, pass.steps);
      blocks.beginPiece(piece, pass);
      const [end, haloEnd] = [piece, halo].map(({ origin, shape }) => origin[0] + shape[0]);
      following = undefined;
      for (let front = firstFront(halo, slab), stored = piece.origin[0]; stored < end; front += slab) {
        const fresh = layers(halo, front, front + slab);
        for (const [index, source] of sources.entries()) yield* window.transfer(source, fresh, inputs[index], 'read');
        if (!pass.isAtHand && front < haloEnd) {
          // With a few pieces of one slab, taking one early could leave another thread with none.
          const isLong = front > halo.origin[0] || product(this.#parts) > 2 * threads;
          if (front + slab < haloEnd) this.#prefetch(sources, layers(halo, front + slab, haloEnd));
          else if (isLong && (following = this.#takePiece()))
            this.#prefetch(sources, blocks.grown(following, pass.steps));
        }
        for (blocks.beginSlab(front); !blocks.isDone; yield) {
          board.addWork(this.thread, blocks.advance());
          if (board.isStopped) return;
        }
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

  /** Pieces differ by a grain at most. The longer come last on each axis, where the grid may cut one short. */
  #takePiece(): Box | undefined {
    const [{ shape }, { grain }] = [this.job.problem, this.job.plan];
    const index = this.board.takePiece();
    if (index >= product(this.#parts)) return undefined;
    const [grains, parts] = [tileCountsOf(shape, grain), unravel(index, this.#parts)];
    const startOf = (part: number, axis: number): number => {
      const [all, count] = [grains[axis], this.#parts[axis]];
      const longer = Math.max(0, part - (count - (all % count)));
      return Math.min(shape[axis], grain[axis] * (part * Math.floor(all / count) + longer));
    };
    const origin = parts.map(startOf);
    return { origin, shape: parts.map((part, axis) => startOf(part + 1, axis) - origin[axis]) };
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
}

/** Slabs start at multiples of their thickness, as tiles do. */
const firstFront = ({ origin }: Box, slab: number): number => Math.floor(origin[0] / slab) * slab;

/** The part of a box from `from` to `to` along axis 0. */
function layers({ origin, shape }: Box, from: number, to: number): Box {
  const start = Math.max(from, origin[0]);
  const count = Math.max(0, Math.min(to, origin[0] + shape[0]) - start);
  return { origin: origin.with(0, start), shape: shape.with(0, count) };
}
