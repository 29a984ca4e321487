// Runs a stencil. Passes go back and forth between the user's fields and twins of them, and never change the side that
// they read. So one side always holds a whole step, which is copied to the fields if it is not there at the end.
import type { Device, PagedArray } from 'resheap';
import { onAbort } from '../../base/abort.js';
import { invalidArgument } from '../../base/memory-error.js';
import { checkBoundaries } from '../boundary.js';
import { checkReach, product, showShape, wholeBox } from '../box.js';
import { Checkpoint } from '../checkpoint/checkpoint.js';
import { wrapGrid } from '../create.js';
import { type Grid, GridState, type Grids } from '../grid.js';
import { kernelFactoryOf } from '../kernel-factory.js';
import { type Costs, type KernelSource, costsOf, kernelSourceOf, readsNeighboursOf } from '../kernel-source.js';
import { copyGrid } from '../staging.js';
import { runTaskAsync } from '../task.js';
import { type Tiling, copyTiles, createScratch, roomOf, tileBytesOf } from '../tiling.js';
import { WorkerCrew, usableCores } from '../workers/crew.js';
import { Board } from './board.js';
import { type Crew, callingThread } from './crew.js';
import { type Failure, KernelFailure, StencilError, failureOf } from './error.js';
import { type StencilHooks, type StencilOptions, type StencilResult, checkStencilOptions } from './options.js';
import { type Demand, type Stored, planRun } from './plan.js';
import type { Plan, Problem } from './problem.js';
import { type Job, signatureOf } from './sweeper.js';
import { tryKernel } from './trial.js';

type Named = [name: string, grid: Grid][];

/** The side that only the first pass reads: `from`, or a checkpoint. */
const START = 2;
const PROGRESS_MS = 100;
/** A run that one thread would finish sooner gains nothing from starting workers. */
const ALONE_MS = 150;

const settle = (grids: Named): Promise<unknown> => Promise.all(grids.map(([, grid]) => grid.settle()));
const tilingsOf = (grids: Named): [string, Tiling][] => grids.map(([name, { tiling }]) => [name, tiling]);

/** @internal */
export function radiusOf(given: StencilOptions['radius'], source: KernelSource, rank: number): readonly number[] {
  if (given === undefined && source.kind !== 'formula')
    throw invalidArgument('radius must say how many cells away the kernel reads: 0 if it reads no neighbour.');
  const radius = given === undefined ? undefined : checkReach('radius', given, rank);
  if (source.kind !== 'formula') return radius!;
  if (!radius?.some((reach, axis) => reach < source.radius[axis])) return source.radius;
  throw invalidArgument(
    `The formula reads ${showShape(source.radius)} cells away, which is past its radius. Give none.`,
  );
}

/** Errors of the user's own callbacks pass through as they are. */
interface Thrown {
  readonly thrown: unknown;
}

class Run {
  readonly #began = performance.now();
  readonly #device: Device;
  readonly #checkpoint: Checkpoint | undefined;
  #firstStep: number;
  /** The fields, their twins, and `START`. `#side` holds `#step` whole. */
  readonly #sides: [Named, Named, Named];
  readonly #scratch: PagedArray[] = [];
  #side = 0;
  #step: number;
  #crew: Crew | undefined;
  #board: Board | undefined;
  #plan: Plan | undefined;
  /** Set while the run is on the calling thread only because it looked short. */
  #hireMore: ((cellCost: number) => Promise<void>) | undefined;
  #sweptMs = 0;
  #fraction = 0;
  #trouble: Failure | Thrown | undefined;

  constructor(
    private readonly options: StencilOptions,
    private readonly hooks: StencilHooks,
    private readonly fields: Named,
    private readonly constants: Named,
    private readonly from: Named,
  ) {
    this.#device = fields[0][1].device;
    this.#step = this.#firstStep = hooks.firstStep ?? 0;
    this.#sides = [fields, [], from];
    if (from.length) this.#side = START;
    if (options.checkpoint !== undefined) this.#checkpoint = new Checkpoint(options.checkpoint, options.signal);
  }

  async run(): Promise<StencilResult> {
    const { signal, onProgress } = this.options;
    const abort = (): void => this.#fail({ code: 'E_ABORT', message: 'The run was aborted.', cause: signal!.reason });
    let timer: ReturnType<typeof setInterval> | undefined;
    this.#setState(GridState.Advancing);
    const unwatch = onAbort(signal, abort);
    try {
      if (signal?.aborted) abort();
      await settle([...this.fields, ...this.constants, ...this.#sides[START]]);
      await this.#prepare().catch((error: unknown) => {
        // A call that is refused leaves the fields as they were.
        if (!this.#trouble && !(error instanceof KernelFailure)) this.#side = 0;
        throw error;
      });
      if (onProgress) timer = setInterval(() => this.#report(), PROGRESS_MS);
      await this.#advance();
    } catch (error) {
      this.#fail(error instanceof KernelFailure ? failureOf(error) : { thrown: error });
    }
    clearInterval(timer);
    unwatch();
    await this.#crew?.end();
    for (const array of this.#scratch) array.destroy();
    const isWhole = await this.#makeWhole();
    for (const [, twin] of this.#sides[1]) twin.destroy();
    this.#checkpoint?.release();
    this.#setState(isWhole ? GridState.Whole : GridState.Mixed);
    if (!this.#trouble) this.#report();
    if (this.#trouble && 'thrown' in this.#trouble) throw this.#trouble.thrown;
    if (this.#trouble) {
      const { code, message, cause } = this.#trouble;
      throw new StencilError(code, message, isWhole ? this.#step : undefined, cause);
    }
    const { threads = 1, depth = 0, piece = this.fields[0][1].shape, scratchBytes = 0 } = this.#plan ?? {};
    const choices = { threads, stepsPerPass: depth, piece, scratchBytes: threads * scratchBytes };
    return { step: this.#step, resumedAt: this.#firstStep, seconds: this.#seconds, ...choices };
  }

  get #seconds(): number {
    return (performance.now() - this.#began) / 1000;
  }

  get #cells(): number {
    return product(this.fields[0][1].shape);
  }

  /** With the part of a pass that is done. */
  get #stepsDone(): number {
    return this.#step - this.#firstStep + (this.#board?.work ?? 0) / (this.#cells || 1);
  }

  #fail(trouble: Failure | Thrown | undefined): void {
    if (!trouble) return;
    this.#trouble ??= trouble;
    this.#crew?.stop();
  }

  #setState(state: GridState): void {
    for (const [, { readers }] of [...this.constants, ...this.from]) {
      if (state !== GridState.Advancing) readers.delete(this);
      else readers.set(this, 'runStencil is reading it. Await the run, or change it in every.run');
    }
    for (const [, field] of this.fields) {
      try {
        field.setState(state);
      } catch {
        // It or its device is gone, which whatever uses it next reports.
      }
    }
  }

  /** Loads and tries the kernel, plans, and makes the twins and the crew, unless there is nothing to compute. */
  async #prepare(): Promise<void> {
    const { kernel, boundary = 'nearest', params = {}, steps, worker, trial = true } = this.options;
    const [device, { shape }] = [this.#device, this.fields[0][1]];
    const grids = { sides: [tilingsOf(this.fields)], constants: tilingsOf(this.constants) };
    const source = await kernelSourceOf(kernel, signatureOf(grids), params);
    const types = [...this.fields, ...this.constants].map(([, { type }]) => type);
    const problem: Problem = {
      shape: [...shape],
      radius: radiusOf(this.options.radius, source, shape.length),
      boundaries: checkBoundaries(boundary, shape.length, types),
      hasNeighbours: [...this.fields, ...this.constants].map(([name]) => readsNeighboursOf(source, name)),
      frame: this.hooks.frame ?? wholeBox([...shape]),
    };
    if (worker && source.kind !== 'function')
      throw invalidArgument('worker goes with a kernel that is a function or a module, not a formula or a URL.');
    const { factory, hasSetup } = await kernelFactoryOf(source);
    const [{ fields, constants }, from] = [this, this.#sides[START]];
    const saved = await this.#checkpoint?.resume({ fields, constants, from, problem, kernel, source, params }, steps);
    if (saved) {
      this.#step = this.#firstStep = saved;
      this.#sides[(this.#side = START)] = this.#checkpoint!.resumed;
    }
    if (!product(shape) && !this.#trouble) this.#step = Math.max(steps, this.#step);
    if (this.#step >= steps || this.#trouble) return;

    const { threads } = this.options;
    const cores = source.kind === 'function' && !worker ? 0 : usableCores();
    const costs = costsOf(source, hasSetup, this.fields.length, problem.radius);
    const demand = this.#demandOf(problem, costs);
    let plan = planRun(demand, cores ? (threads ?? 1) : 1);
    const mayHire = threads === undefined && cores > 1;
    if (mayHire && plan.seconds * 1000 > ALONE_MS) plan = planRun(demand, cores);
    if (trial && source.kind !== 'formula') {
      const room =
        demand.free -
        Math.max(demand.firstTileBytes!, ...[...demand.fields, ...demand.constants].map((one) => one.tileBytes));
      const start = this.#sides[this.#side];
      const tried = fields.map((field, at) => (start[at][1].type.name === field[1].type.name ? start[at] : field));
      await tryKernel({ ...grids, sides: [tilingsOf(tried)], problem, params }, factory, this.#step, room);
    }
    await this.#checkpoint?.claim();
    for (const [name, field] of this.fields) this.#sides[1].push([name, twinOf(field, `${name}, between steps`)]);

    const hire = async (plan: Plan): Promise<void> => {
      const first = this.#scratch.length;
      for (let i = 0; i < plan.threads; i++)
        this.#scratch.push(createScratch(device, plan.scratchBytes, 'stencil scratch'));
      const scratch = this.#scratch.slice(first).map(({ handle }) => handle);
      const job: Job = {
        problem,
        plan,
        params,
        scratch,
        sides: this.#sides.map(tilingsOf),
        constants: grids.constants,
      };
      const board = (this.#board = Board.create(plan.threads, plan.threads > 1));
      this.#plan = plan;
      this.#crew =
        plan.threads > 1
          ? new WorkerCrew(device, job, source, worker, board)
          : callingThread(device, job, factory, board);
      if (!this.#trouble) this.#fail(await this.#crew.begin());
    };
    if (mayHire && plan.threads === 1)
      this.#hireMore = (cellCost) => hire(planRun(this.#demandOf(problem, { ...costs, cellCost }), cores));
    await hire(plan);
  }

  #demandOf(problem: Problem, costs: Costs): Demand {
    const storedOf = ([, { tiling, tile, type }]: Named[number]): Stored => {
      return { cellBytes: type.BYTES_PER_ELEMENT, tile: [...tile], tileBytes: tileBytesOf(tiling) };
    };
    const steps = this.options.steps - this.#step;
    const span = Math.min(steps, this.options.every?.steps ?? steps, this.#checkpoint?.everySteps ?? steps);
    const firstTileBytes = Math.max(0, ...this.#sides[START].map(([, { tiling }]) => tileBytesOf(tiling)));
    const grids = { fields: this.fields.map(storedOf), constants: this.constants.map(storedOf) };
    return { ...problem, ...costs, ...grids, ...roomOf(this.#device), firstTileBytes, steps, span };
  }

  async #advance(): Promise<void> {
    const { steps: last, every } = this.options;
    const nextMultiple = (period = Infinity): number => this.#step + period - (this.#step % period);
    while (this.#step < last && !this.#trouble) {
      const left = Math.min(last, nextMultiple(every?.steps)) - this.#step;
      const fewest = Math.ceil(left / this.#plan!.depth);
      // One more pass is cheaper than copying the twins back.
      const passes = this.#side === START ? fewest : Math.min(left, fewest + ((fewest + this.#side) % 2));
      const end = nextMultiple(this.#checkpoint?.everySteps);
      const steps = Math.min(Math.ceil(left / passes), end - this.#step);
      if (!(await this.#pass(steps, this.#side === START ? 1 - (passes % 2) : 1 - this.#side))) continue;
      const isTurn = every && this.#step % every.steps === 0;
      while (isTurn && this.#side) if (!(await this.#pass(0, 0)) && this.#trouble) return;
      const isLast = (isTurn && (await this.#lend(() => every.run(this.#step))) === false) || this.#step === last;
      // After `every.run`, which may write to the fields, and which a resumed run does not call again for this step.
      if (this.#checkpoint && (isLast || this.#checkpoint.isDue(this.#step))) {
        const save = (): Promise<void> => this.#checkpoint!.save(this.#step, this.#sides[this.#side], Boolean(every));
        await this.#lend(save).catch((error: unknown) => this.#fail(failureOf(error)));
      }
      if (isLast) return;
    }
  }

  /** Returns whether the pass was finished. A run that was taken for short, and is not, moves to workers instead. */
  async #pass(steps: number, target: number): Promise<boolean> {
    const [crew, hireMore, began] = [this.#crew!, this.#hireMore, performance.now()];
    let cellCost: number | undefined;
    const review = (): void => {
      this.#hireMore = undefined;
      if (this.#stepsDone > (this.options.steps - this.#firstStep) / 3) return;
      cellCost = ((this.#sweptMs + performance.now() - began) * 1e6) / Math.max(1, this.#stepsDone * this.#cells);
      crew.stop();
    };
    const timer = hireMore && setTimeout(review, Math.max(0, ALONE_MS - this.#sweptMs));
    const isAtHand = this.#plan!.isRoomy && this.#step > this.#firstStep;
    const failure = await crew.sweep({ side: this.#side, target, step: this.#step, steps, isAtHand });
    clearTimeout(timer);
    this.#sweptMs += performance.now() - began;
    if (cellCost === undefined || failure?.code !== 'E_ABORT') this.#fail(failure);
    if (this.#trouble) return false;
    if (cellCost !== undefined) {
      await crew.end();
      await hireMore!(cellCost);
      return false;
    }
    this.#board!.beginPass();
    this.#side = target;
    this.#sides[START] = [];
    this.#step += steps;
    return true;
  }

  /** Lets a callback use the side that is whole. */
  async #lend(use: () => unknown): Promise<unknown> {
    if (!this.#side) this.#setState(GridState.Whole);
    try {
      return await use();
    } finally {
      await settle(this.fields);
      this.#setState(GridState.Advancing);
    }
  }

  /** Brings the last whole step to the user's fields, and returns whether it could. */
  async #makeWhole(): Promise<boolean> {
    try {
      const copy = this.#side === START ? copyGrid : copyTiles;
      for (const [index, [, whole]] of this.#side ? this.#sides[this.#side].entries() : [])
        await runTaskAsync(this.#device, copy(this.fields[index][1].tiling, whole.tiling));
      this.#side = 0;
      return true;
    } catch (error) {
      this.#fail(failureOf(error));
      return false;
    }
  }

  #report(): void {
    const { steps, onProgress } = this.options;
    const done = steps > this.#firstStep ? Math.min(1, this.#stepsDone / (steps - this.#firstStep)) : 1;
    const fraction = (this.#fraction = Math.max(this.#fraction, done));
    if (!fraction || this.#trouble) return;
    const seconds = this.#seconds;
    try {
      onProgress?.({ step: this.#step, steps, fraction, seconds, secondsLeft: (seconds * (1 - fraction)) / fraction });
    } catch (thrown) {
      this.#fail({ thrown });
    }
  }
}

/** Zeros in the device's store, with exactly the field's tiles. */
function twinOf({ device, array, shape, tile }: Grid, name: string): Grid {
  const twin = device.createPagedArray(array.type, array.length, { name, chunkLength: array.chunkLength });
  return wrapGrid(device, twin, shape, tile);
}

/** @internal `runStencil`, for the layers over it. */
export async function runStencilWith(options: StencilOptions, hooks: StencilHooks): Promise<StencilResult> {
  const [fields, constants, from] = checkStencilOptions(options);
  return new Run(options, hooks, fields, constants, from).run();
}

/**
 * Advances grids by a kernel that computes each cell from its neighbours. The result is that of the plain loop, bit for
 * bit, whatever the budget, the tiles and the threads.
 */
export function runStencil<
  Fields extends Grids,
  Constants extends Grids,
  Params extends object = Record<string, number>,
>(options: StencilOptions<Fields, Constants, Params>): Promise<StencilResult> {
  return runStencilWith(options as unknown as StencilOptions, {});
}
