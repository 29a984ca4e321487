import { checkBoolean, checkInteger, checkObject, checkOptions, show } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import type { Boundary } from '../boundary.js';
import type { Box } from '../box.js';
import type { CheckpointOptions } from '../checkpoint/checkpoint.js';
import { type CellsOf, type Grid, type Grids, checkGrids } from '../grid.js';
import type { Kernel, KernelModule } from '../row-kernel.js';

export interface StencilOptions<
  Fields extends Grids = Grids,
  Constants extends Grids = Grids,
  Params extends object = Record<string, unknown>,
> {
  /** The grids that advance, by name. They hold the result afterwards. */
  fields: Fields;
  /**
   * For each field, a grid to start from in its place, such as an opened file. It is only read, by the first pass,
   * which saves copying it. A floating-point field can start from any type.
   */
  from?: NoInfer<{ readonly [Name in keyof Fields]: Grid }>;
  /** Grids of the same shape that are only read. */
  constants?: Constants;
  /**
   * A formula, or one for each field; the URL of a module whose default export is the kernel; or a function or a
   * module itself, which runs on the calling thread unless there is a `worker`.
   */
  kernel:
    | string
    | Readonly<Record<string, string>>
    | URL
    | NoInfer<Kernel<CellsOf<Fields>, CellsOf<Constants>, Params>>
    | NoInfer<KernelModule<Kernel<CellsOf<Fields>, CellsOf<Constants>, Params>>>;
  /** Starts a worker of your own, which gives the same kernel to `serveKernel`. It is for bundled apps. */
  worker?: () => object;
  /** How far the kernel reads, for all the axes or for each. A formula needs none. */
  radius?: number | readonly number[];
  /** What lies past the edges, for all the axes or for each. By default `'nearest'`. */
  boundary?: Boundary | readonly Boundary[];
  steps: number;
  /** Given to the kernel. Workers get a structured clone. */
  params?: Params;
  /** 1 is the calling thread, and more are workers. By default one for each core, unless the run is short. */
  threads?: number;
  /** Ends the run with `E_ABORT`. The fields then hold a whole step, which the error's `step` names. */
  signal?: AbortSignal;
  /** Called about ten times a second, and at the end. */
  onProgress?: (progress: StencilProgress) => void;
  /** `run` is awaited after every so many steps. It may read and write the fields, or return false to stop. */
  every?: { steps: number; run(step: number): unknown };
  /** Saves the fields now and then, and at the end. The same call then goes on from the last save. */
  checkpoint?: CheckpointOptions;
  /** With false, a kernel that is not a formula is not tried for mistakes before the run. */
  trial?: boolean;
}

export interface StencilProgress {
  /** The last step that all the cells have reached. */
  step: number;
  steps: number;
  /** Of the work, from 0 to 1. It also moves between steps. */
  fraction: number;
  seconds: number;
  /** An estimate, from the speed so far. */
  secondsLeft: number;
}

export interface StencilResult {
  /** The step that the fields hold: `steps`, unless `every.run` stopped the run. */
  step: number;
  /** The step that the run began at. */
  resumedAt: number;
  seconds: number;
  /** What the runner chose. */
  threads: number;
  stepsPerPass: number;
  piece: readonly number[];
  /** For all the threads together. It was part of the budget. */
  scratchBytes: number;
}

/** @internal What a layer over the runner may add. */
export interface StencilHooks {
  /** The step that the fields hold at the start. The run ends at `steps`. */
  firstStep?: number;
  /**
   * Where the fields lie in a larger grid, and its shape, for `position`. Sides that are not that grid's edges spoil
   * `radius` more cells at each step, so the fields must include a halo there.
   */
  frame?: Box;
}

const MAX_THREADS = 256;

function checkFunction(what: string, value: unknown): void {
  if (typeof value !== 'function') throw invalidArgument(`${what} must be a function, not ${show(value)}.`);
}

/** Returns them in the order of the fields. */
function checkFrom(from: Grids, fields: [string, Grid][]): [string, Grid][] {
  const given = new Map(checkGrids('from', from, fields[0][1]));
  if (given.size !== fields.length || fields.some(([name]) => !given.has(name)))
    throw invalidArgument(
      `from must have a grid for each field and no other: ${fields.map(([name]) => name).join(', ')}.`,
    );
  return fields.map(([name, { type }]) => {
    const grid = given.get(name)!;
    grid.checkUsable('runStencil', false);
    if (fields.some(([, { array }]) => array.handle === grid.array.handle))
      throw invalidArgument(`from.${name} is one of the fields, which are written.`);
    if (grid.type.name === type.name || type.name.startsWith('Float')) return [name, grid];
    throw invalidArgument(`from.${name} is ${grid.type.name}, and its field, ${type.name}, could not hold its values.`);
  });
}

/** @internal Checks all that does not depend on the kernel, and returns the fields, the constants and `from`. */
export function checkStencilOptions(options: StencilOptions): [name: string, grid: Grid][][] {
  const {
    steps,
    threads,
    signal,
    onProgress,
    every,
    worker,
    params = {},
    trial = true,
  } = checkOptions('options', options, [
    'fields',
    'from',
    'constants',
    'kernel',
    'worker',
    'radius',
    'boundary',
    'steps',
    'params',
    'threads',
    'signal',
    'onProgress',
    'every',
    'checkpoint',
    'trial',
  ]);
  const fields = checkGrids('fields', options.fields);
  if (!fields.length) throw invalidArgument('fields must name at least one grid, such as { u }.');
  const constants = checkGrids('constants', options.constants ?? {}, fields[0][1]);
  [...fields, ...constants].forEach(([name, grid], index) => {
    grid.checkUsable('runStencil', index < fields.length);
    const twin = fields
      .slice(0, index)
      .find(([other, { array }]) => other === name || array.handle === grid.array.handle);
    if (twin)
      throw invalidArgument(`'${name}' repeats the field '${twin[0]}': each needs a name and a grid of its own.`);
  });
  checkInteger('steps', steps, 0);
  checkObject('params', params);
  checkBoolean('trial', trial);
  if (threads !== undefined) checkInteger('threads', threads, 1, MAX_THREADS);
  if (signal !== undefined && typeof signal?.addEventListener !== 'function')
    throw invalidArgument(`signal must be an AbortSignal, not ${show(signal)}.`);
  if (onProgress !== undefined) checkFunction('onProgress', onProgress);
  if (worker !== undefined) checkFunction('worker', worker);
  if (every !== undefined) {
    checkInteger('every.steps', checkOptions('every', every, ['steps', 'run']).steps, 1);
    checkFunction('every.run', every.run);
  }
  return [fields, constants, options.from === undefined ? [] : checkFrom(options.from, fields)];
}
