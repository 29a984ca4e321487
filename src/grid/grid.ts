import type {
  Device,
  Fence,
  Handle,
  PagedArray,
  ReadonlyView,
  TypedArray,
  TypedArrayClass,
  WaitOptions,
} from 'resheap';
import { checkChoice, checkInteger, checkObject, checkOptions, show } from '../base/checks.js';
import { MemoryError, invalidArgument } from '../base/memory-error.js';
import { makeView } from '../base/typed-arrays.js';
import { type Boundary, checkBoundaries } from './boundary.js';
import { type GridBox, checkAxes, checkBox, checkReach, isSameShape, product, showShape } from './box.js';
import { transferOutside } from './outside.js';
import { type GridIndices, followRoute, routeOf } from './scattered.js';
import { type Task, runTask, runTaskAsync } from './task.js';
import { type Member, type Tile, TileWalk } from './tiles.js';
import type { Tiling } from './tiling.js';

/** Grids by name. */
export type Grids = Readonly<Record<string, Grid>>;
/** The typed arrays of some grids, by the same names. */
export type CellsOf<Named> = { readonly [Name in keyof Named]: Named[Name] extends Grid<infer T> ? T : never };

/** Other grids of the same shape and of any types, by what will be done with them. */
export interface GridsInStep {
  read?: Grids;
  write?: Grids;
  overwrite?: Grids;
}

export interface TileOptions<Others extends GridsInStep = GridsInStep> extends GridBox, WaitOptions {
  /**
   * As for a lease. By default `'write'`; a read-only grid, or a walk with a halo, then lends copies, and throws if one
   * is changed.
   */
  access?: 'read' | 'write' | 'overwrite';
  /** Visits only the `index`th of `count` equal shares of the tiles, such as one thread's. */
  part?: readonly [index: number, count: number];
  /** Other grids to lend in each turn. */
  with?: Others;
  /** Cells to add on every side, for all the axes or for each. Tiles are then copies, and this grid is only read. */
  halo?: number | readonly number[];
  /** What a halo holds past an edge, for all the axes or for each. By default `'nearest'`. */
  boundary?: Boundary | readonly Boundary[];
}

/** What a turn has of the grids in step. */
export type CellsInStep<Others extends GridsInStep> = CellsOf<Others['read'] & Others['write'] & Others['overwrite']>;

/** Plain data that names a grid on every thread of its device, for `attachGrid`. */
export interface GridHandle<T extends TypedArray = TypedArray> {
  readonly array: Handle<PagedArray<T>>;
  readonly state: Handle<Fence>;
  readonly shape: readonly number[];
  readonly tile: readonly number[];
  /** @internal */
  readonly isDistant?: boolean;
}

/** @internal Whether a grid holds one whole step. A fence keeps it, which every thread can read without paging. */
export const enum GridState {
  Whole,
  Advancing,
  Mixed,
}

const ACCESSES = ['read', 'write', 'overwrite'] as const;

/** An array of 1 to 8 axes, stored in tiles, which may be far larger than memory. */
export class Grid<T extends TypedArray = TypedArray> implements Disposable, AsyncDisposable {
  readonly #state: Fence;
  /** Frozen copies for users. The library's loops read the tiling's own, since engines read frozen arrays slowly. */
  readonly #shape: readonly number[];
  readonly #tile: readonly number[];
  /** @internal This thread's saves and runs that need it to stay as it is, each with what a writer is told. */
  readonly readers = new Map<object, string>();
  /** @internal Called when this thread ends it, and never rejects. `close` waits for it. */
  onEnd: (() => Promise<unknown>) | undefined;
  /** This thread's async calls that are under way. */
  readonly #calls = new Set<Promise<unknown>>();
  /** How often this thread has begun to advance it. */
  #advances = 0;

  /** @internal */
  constructor(
    /** @internal */
    readonly tiling: Tiling<T>,
    state: Fence,
  ) {
    this.#state = state;
    [this.#shape, this.#tile] = [tiling.shape, tiling.tile].map((axes) => Object.freeze([...axes]));
  }

  get device(): Device {
    return this.tiling.device;
  }

  get name(): string {
    return this.array.name;
  }

  get type(): TypedArrayClass<T> {
    return this.array.type;
  }

  /** Its cells along each axis. The last axis is the fastest. */
  get shape(): readonly number[] {
    return this.#shape;
  }

  /** The shape of its tiles. */
  get tile(): readonly number[] {
    return this.#tile;
  }

  /** Its storage. Chunk `index` is tile `index`, an ordinary resource. A tile at an edge keeps the full strides. */
  get array(): PagedArray<T> {
    return this.tiling.array;
  }

  get isReadOnly(): boolean {
    return this.array.isReadOnly;
  }

  /** Send this to another thread, and give it to `attachGrid` there. */
  get handle(): GridHandle<T> {
    const [{ shape, tile }, { isDistant }] = [this, this.tiling];
    return { array: this.array.handle, state: this.#state.handle, shape, tile, ...(isDistant && { isDistant }) };
  }

  /** Copies a box, in C order, to `target` or to a new array, and returns that. */
  read(box: GridBox = {}, target?: T): T {
    return runTask(this.device, this.#transfer(box, target, 'read', 'read'));
  }

  readAsync(box: GridBox = {}, target?: T, options?: WaitOptions): Promise<T> {
    return this.#runAsync(this.#transfer(box, target, 'read', 'readAsync'), options);
  }

  /** Copies `source`, in C order, to a box. */
  write(box: GridBox, source: T | ReadonlyView<T>): void {
    runTask(this.device, this.#transfer(box, source as T, 'overwrite', 'write'));
  }

  /** `source` must stay as it is until the promise settles. */
  async writeAsync(box: GridBox, source: T | ReadonlyView<T>, options?: WaitOptions): Promise<void> {
    await this.#runAsync(this.#transfer(box, source as T, 'overwrite', 'writeAsync'), options);
  }

  /** Copies the cells at flat C-order indices, in any order, to `target` or to a new array, and returns that. */
  gather(indices: GridIndices, target?: T): T {
    return runTask(this.device, this.#follow(indices, target, 'read', 'gather'));
  }

  gatherAsync(indices: GridIndices, target?: T, options?: WaitOptions): Promise<T> {
    return this.#runAsync(this.#follow(indices, target, 'read', 'gatherAsync'), options);
  }

  /** Sets the cells at flat C-order indices. Where an index repeats, its last value stays. */
  scatter(indices: GridIndices, values: T | ReadonlyView<T>): void {
    runTask(this.device, this.#follow(indices, values as T, 'write', 'scatter'));
  }

  async scatterAsync(indices: GridIndices, values: T | ReadonlyView<T>, options?: WaitOptions): Promise<void> {
    await this.#runAsync(this.#follow(indices, values as T, 'write', 'scatterAsync'), options);
  }

  /** Visits the tiles in order, each leased for its turn of the loop, while the next ones are paged in. */
  tiles<Others extends GridsInStep>(
    options: TileOptions<Others> & { access: 'read' },
  ): IterableIterator<Tile<ReadonlyView<T>, CellsInStep<Others>>>;
  tiles<Others extends GridsInStep>(options?: TileOptions<Others>): IterableIterator<Tile<T, CellsInStep<Others>>>;
  tiles(options: TileOptions = {}): IterableIterator<Tile<unknown>> {
    return this.#walk(options, 'tiles')[Symbol.iterator]();
  }

  /** As `tiles`, for `for await`. */
  tilesAsync<Others extends GridsInStep>(
    options: TileOptions<Others> & { access: 'read' },
  ): AsyncIterableIterator<Tile<ReadonlyView<T>, CellsInStep<Others>>>;
  tilesAsync<Others extends GridsInStep>(
    options?: TileOptions<Others>,
  ): AsyncIterableIterator<Tile<T, CellsInStep<Others>>>;
  tilesAsync(options: TileOptions = {}): AsyncIterableIterator<Tile<unknown>> {
    return this.#walk(options, 'tilesAsync')[Symbol.asyncIterator]();
  }

  /** Writes every change made so far to the grid's file, if it has one, and waits until the disk has it. */
  flush(): void {
    this.#checkAtRest('flush');
    this.array.flush();
  }

  async flushAsync(options?: WaitOptions): Promise<void> {
    this.#checkAtRest('flushAsync');
    return this.array.flushAsync(options);
  }

  /** Flushes, and then destroys a grid that was made here. One that was attached stays. */
  async close(): Promise<void> {
    this.#checkAtRest('close');
    await this.array.close();
    this.#state[Symbol.dispose]();
    await this.onEnd?.();
  }

  /** Flushes, and then ends the grid for every thread. Calling it again does nothing. */
  destroy(): void {
    this.array.destroy();
    this.#state.destroy();
    void this.onEnd?.();
  }

  [Symbol.dispose](): void {
    this.array[Symbol.dispose]();
    this.#state[Symbol.dispose]();
    void this.onEnd?.();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Such as `grid 'pressure'`. */
  toString(): string {
    return this.name ? `grid '${this.name}'` : 'unnamed grid';
  }

  /** What `JSON.stringify` and Node's `console.log` show. */
  toJSON(): { kind: string; name: string; type: string; shape: readonly number[]; tile: readonly number[] } {
    return { kind: 'grid', name: this.name, type: this.type.name, shape: this.shape, tile: this.tile };
  }

  /** @internal */
  [Symbol.for('nodejs.util.inspect.custom')](): object {
    return this.toJSON();
  }

  /** @internal */
  setState(state: GridState): void {
    this.#state.signal(state);
    if (state === GridState.Advancing) this.#advances++;
  }

  /** @internal Resolves once the calls that nobody awaited have ended, which a run would otherwise overtake. */
  async settle(): Promise<void> {
    while (this.#calls.size) await Promise.allSettled(this.#calls);
  }

  /** @internal Refuses this thread's writes meanwhile, or the file would mix two states. */
  whileSaving(save: () => Promise<void>): Promise<void> {
    this.readers.set(save, 'saveGrid is saving it. Await the save');
    return this.#track(save().finally(() => this.readers.delete(save)));
  }

  /** @internal Throws unless the grid is alive and holds one whole step. */
  checkUsable(call: string, willWrite: boolean, mayBeMixed = false): void {
    if (this.device.removedReason) this.device.queryVideoMemoryInfo();
    const state = this.#stateIfAlive();
    if (state === undefined) throw invalidArgument(`${call} was given ${this}, which has been destroyed.`);
    if (willWrite && this.isReadOnly) {
      const instead = call === 'runStencil' ? ', or make it the `from` of a field from createGrid' : '';
      throw invalidArgument(
        `${call} cannot change ${this}, which is read-only. Open it with access: 'read-write'${instead}.`,
      );
    }
    if (willWrite && this.readers.size)
      throw new MemoryError('E_FAIL', `${call} cannot change ${this}: ${[...this.readers.values()][0]}.`);
    if (state === GridState.Whole || (state === GridState.Mixed && mayBeMixed)) return;
    const reason =
      state === GridState.Mixed
        ? 'a run failed and left it between two steps. Write all of it, or destroy it'
        : 'runStencil is advancing it. Await the run, or use the grid in every.run';
    throw new MemoryError('E_FAIL', `${call} cannot use ${this}: ${reason}.`);
  }

  #stateIfAlive(): GridState | undefined {
    try {
      return Number(this.#state.completedValue);
    } catch {
      return undefined;
    }
  }

  /** In the middle of a run, a flush would leave the file between two steps. */
  #checkAtRest(call: string): void {
    if (this.#stateIfAlive() === GridState.Advancing) this.checkUsable(call, false);
  }

  async #track<Result>(call: Promise<Result>): Promise<Result> {
    this.#calls.add(call);
    return call.finally(() => this.#calls.delete(call));
  }

  #runAsync(task: Task<T>, options?: WaitOptions): Promise<T> {
    return this.#track(runTaskAsync(this.device, task, options));
  }

  /** Returns `given` if it is `length` cells of the grid's type. A call that reads may leave it out. */
  #cellsFor(given: T | undefined, length: number, call: string, isRead: boolean): T {
    const { type } = this;
    if (given === undefined && isRead) {
      try {
        const bytes = length * type.BYTES_PER_ELEMENT;
        return makeView(type, new ArrayBuffer(bytes), 0, bytes);
      } catch (cause) {
        const message = `${call} cannot make an array of ${length} cells of ${this}. Read a smaller box, or use tiles().`;
        throw new MemoryError('E_OUTOFMEMORY', message, { cause });
      }
    }
    const kind = ArrayBuffer.isView(given) ? given[Symbol.toStringTag] : undefined;
    if (kind !== type.name)
      throw invalidArgument(`${call} on ${this} takes a ${type.name}, not ${kind ? `a ${kind}` : show(given)}.`);
    if (given!.length === length) return given!;
    throw invalidArgument(`${call} of ${length} cells of ${this} was given an array of ${given!.length}.`);
  }

  *#transfer(given: GridBox, data: T | undefined, access: 'read' | 'overwrite', call: string): Task<T> {
    if (ArrayBuffer.isView(given)) throw invalidArgument(`${call} takes a box first: {} is the whole grid.`);
    const box = checkBox(checkOptions('The box', given, ['origin', 'shape']), this, call);
    const replacesAll = access === 'overwrite' && isSameShape(box.shape, this.shape);
    this.checkUsable(call, access !== 'read', replacesAll);
    const cells = this.#cellsFor(data, product(box.shape), call, access === 'read');
    yield* transferOutside(this.tiling, box, cells, access);
    if (replacesAll) this.setState(GridState.Whole);
    return cells;
  }

  *#follow(indices: GridIndices, data: T | undefined, access: 'read' | 'write', call: string): Task<T> {
    this.checkUsable(call, access === 'write');
    const route = routeOf(this.tiling, indices, call, this);
    const cells = this.#cellsFor(data, indices.length, call, access === 'read');
    yield* followRoute(this.tiling, route, cells, access);
    return cells;
  }

  #walk(options: TileOptions, call: string): TileWalk {
    const known = ['access', 'origin', 'shape', 'part', 'with', 'halo', 'boundary', 'timeout', 'signal'] as const;
    const { access, part = [0, 1], boundary = 'nearest', timeout, signal } = checkOptions('options', options, known);
    const halo = checkReach('halo', options.halo ?? 0, this.shape.length);
    const hasHalo = halo.some(Boolean);
    if (access !== undefined && checkChoice('access', access, ACCESSES) && hasHalo)
      throw invalidArgument(
        `With a halo, ${this} can only be read. Write to another grid: { with: { write: { out } } }.`,
      );
    const own = access ?? (hasHalo || this.isReadOnly ? 'guarded' : 'write');
    this.checkUsable(call, own === 'write' || own === 'overwrite');
    const members: Member[] = [{ name: String(this), tiling: this.tiling, access: own }];
    const advances = new Map<Grid, number>([[this, this.#advances]]);
    const others = checkOptions('with', options.with ?? {}, ACCESSES);
    for (const kind of ACCESSES) {
      for (const [name, grid] of checkGrids(`with.${kind}`, others[kind] ?? {}, this)) {
        grid.checkUsable(call, kind !== 'read');
        if (members.some((member) => member.name === name || member.tiling.array.handle === grid.array.handle))
          throw invalidArgument(`${call} was given '${name}', ${grid}, twice.`);
        members.push({ name, tiling: grid.tiling, access: kind });
        advances.set(grid, grid.#advances);
      }
    }
    const [index, count] = checkAxes('part', part, 2, 0);
    checkInteger('part[0]', index, 0, checkInteger('part[1]', count, 1) - 1);
    const types = members.map(({ tiling }) => tiling.array.type);
    const boundaries = checkBoundaries(boundary, halo.length, types);
    const box = checkBox(options, this, call);
    const checkCurrent = (): void => {
      for (const [grid, count] of advances)
        if (grid.#advances !== count)
          throw new MemoryError('E_FAIL', `runStencil advanced ${grid} during ${call}. Await the loop first.`);
    };
    return new TileWalk({
      checkCurrent,
      members,
      box,
      halo,
      boundaries,
      part: [index, count],
      wait: { timeout, signal },
    });
  }
}

/** @internal Throws unless all are grids with the device and shape of `model`, or of the first. */
export function checkGrids(what: string, grids: Grids, model?: Grid): [name: string, grid: Grid][] {
  if (checkObject(what, grids) instanceof Grid || Array.isArray(grids))
    throw invalidArgument(`${what} takes grids by name, such as { u }.`);
  const entries = Object.entries(grids);
  for (const [name, grid] of entries) {
    if (!(grid instanceof Grid)) throw invalidArgument(`${what}.${name} must be a grid, not ${show(grid)}.`);
    model ??= grid;
    if (grid.device.memory !== model.device.memory)
      throw invalidArgument(`${what}.${name} belongs to another device than ${model}.`);
    if (!isSameShape(grid.shape, model.shape)) {
      const shapes = `${showShape(grid.shape)}, but ${model} has ${showShape(model.shape)}`;
      throw invalidArgument(`${what}.${name} has the shape ${shapes}.`);
    }
  }
  return entries;
}
