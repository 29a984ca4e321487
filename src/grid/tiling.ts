// A grid's storage: a paged array whose chunks are its tiles, in C order. A tile at an edge keeps the full strides.
import type { Device, LeaseSet, MemorySegment, Pageable, PagedArray } from 'resheap';
import type { TypedArray, TypedArrayClass } from '../base/typed-arrays.js';
import { PAGE_SIZE } from '../base/units.js';
import { type Box, modulo, product, roundUp, stridesOf, unravel } from './box.js';
import type { Task } from './task.js';

export type Access = 'read' | 'write' | 'overwrite';

export interface Tiling<T extends TypedArray = TypedArray> {
  readonly device: Device;
  readonly array: PagedArray<T>;
  readonly shape: readonly number[];
  readonly tile: readonly number[];
  /** Its tiles come from a server, so more of them must be on their way. */
  readonly isDistant?: boolean;
  /** Its tiles are most likely in memory. None is then fetched ahead, or zeroed to save reading it. */
  readonly isAtHand?: boolean;
}

/** What one tile has of a box. */
export interface Cut extends Box {
  readonly index: number;
  /** Where its first cell is in the tile. */
  readonly begin: number;
  /** Whether it has all the tile's cells that are in the grid. */
  readonly isWhole: boolean;
}

const MAX_DEFAULT_CELLS = 2 ** 18;
/** By default a grid has at least so many tiles, so that a slice cuts few of them, and a budget holds so many. */
const MIN_TILES = 512;
const TILES_IN_BUDGET = 64;
const MAX_TILES_AHEAD = 16;
const PREFETCH_SHARE = 1 / 16;
const DISTANT_FACTOR = 4;

export const tileCountsOf = (shape: readonly number[], tile: readonly number[]): number[] =>
  shape.map((size, axis) => Math.ceil(size / tile[axis]));

/** What a tile is charged to the budget. */
export const tileBytesOf = ({ array }: Tiling): number =>
  roundUp(array.chunkLength * array.type.BYTES_PER_ELEMENT, PAGE_SIZE);

/** The budget that chunks count against, and what is left of it. */
export function roomOf(device: Device): { budget: number; free: number } {
  const segment: MemorySegment = device.adapter === 'discrete' ? 'non-local' : 'local';
  const { budget, currentUsage } = device.queryVideoMemoryInfo(segment);
  return { budget, free: Math.max(0, budget - (budget % PAGE_SIZE) - currentUsage) };
}

/** Nearly a cube, with longer rows. It goes by cells, so that grids of one shape mostly agree whatever their types. */
export function defaultTile(device: Device, Type: TypedArrayClass, shape: readonly number[]): number[] {
  const cells = product(shape);
  const wanted = Math.min(MAX_DEFAULT_CELLS, cells / MIN_TILES, roomOf(device).budget / TILES_IN_BUDGET / 4);
  const most = Math.max(wanted, PAGE_SIZE / Type.BYTES_PER_ELEMENT);
  const tile = shape.map(() => 1);
  const lengthOf = (axis: number): number => tile[axis] / (axis === shape.length - 1 ? 2 : 1);
  for (;;) {
    const open = [...shape.keys()].filter((axis) => tile[axis] < shape[axis]);
    if (!open.length) return tile;
    const axis = open.reduce((best, other) => (lengthOf(other) <= lengthOf(best) ? other : best));
    const longer = Math.min(shape[axis], 2 * tile[axis]);
    const isTooMany = product(tileCountsOf(shape, tile)) > device.limits.maxObjects / 8;
    if ((product(tile) / tile[axis]) * longer > most && !isTooMany) return tile;
    tile[axis] = longer;
  }
}

/** The tiles that a box cuts, in order. A box that passes an edge wraps around, and its cuts keep its coordinates. */
export class Cuts {
  readonly length: number;
  /** For each axis, where each cut starts, and then where the last one ends. */
  readonly #marks: number[][];
  readonly #counts: number[];
  readonly #tileStrides: number[];
  readonly #cellStrides: number[];

  constructor(
    readonly tiling: Tiling,
    { origin, shape }: Box,
  ) {
    this.#marks = tiling.shape.map((size, axis) => {
      const [marks, end, tile] = [[origin[axis]], origin[axis] + shape[axis], tiling.tile[axis]];
      for (let at = origin[axis]; at < end; marks.push(at)) {
        const cell = modulo(at, size);
        at = Math.min(end, at + Math.min(tile - (cell % tile), size - cell));
      }
      return marks;
    });
    this.#counts = this.#marks.map((marks) => marks.length - 1);
    this.length = product(this.#counts);
    this.#tileStrides = stridesOf(tileCountsOf(tiling.shape, tiling.tile));
    this.#cellStrides = stridesOf(tiling.tile);
  }

  at(position: number): Cut {
    const cut = { origin: [] as number[], shape: [] as number[], index: 0, begin: 0, isWhole: true };
    unravel(position, this.#counts).forEach((mark, axis) => {
      const [size, tile, start] = [this.tiling.shape[axis], this.tiling.tile[axis], this.#marks[axis][mark]];
      const [cell, count] = [modulo(start, size), this.#marks[axis][mark + 1] - start];
      cut.origin.push(start);
      cut.shape.push(count);
      cut.index += Math.floor(cell / tile) * this.#tileStrides[axis];
      cut.begin += (cell % tile) * this.#cellStrides[axis];
      cut.isWhole &&= cell % tile === 0 && count === Math.min(tile, size - cell);
    });
    return cut;
  }

  chunkAt(position: number): Pageable {
    return this.tiling.array.chunk(this.at(position).index);
  }
}

/** Keeps the next few of a sequence of tiles on their way in. */
export class Lookahead {
  readonly #depth: number;
  #horizon = 0;

  /** `chunksAt` gives what turn `position` will need read, which is about `turnBytes`. */
  constructor(
    private readonly device: Device,
    turnBytes: number,
    private readonly end: number,
    private readonly chunksAt: (position: number) => Pageable[],
    isDistant?: boolean,
  ) {
    const factor = isDistant ? DISTANT_FACTOR : 1;
    const affordable = end > 1 ? roomOf(device).free / turnBytes : 0;
    this.#depth =
      affordable < 3 ? 0 : Math.min(factor * MAX_TILES_AHEAD, Math.ceil(factor * affordable * PREFETCH_SHARE));
  }

  get isOn(): boolean {
    return this.#depth > 0;
  }

  after(position: number): void {
    const limit = Math.min(this.end - 1, position + this.#depth);
    for (this.#horizon = Math.max(this.#horizon, position + 1); this.#horizon <= limit; this.#horizon++)
      this.device.prefetch(this.chunksAt(this.#horizon));
  }
}

/** Only a whole tile can be overwritten without being read. */
export const accessTo = (cut: Cut, access: Access): Access =>
  access === 'overwrite' && !cut.isWhole ? 'write' : access;

export const setOf = (chunk: Pageable, access: Access): LeaseSet =>
  access === 'read' ? { read: [chunk] } : access === 'write' ? { write: [chunk] } : { overwrite: [chunk] };

/** Leases each tile of a box in turn. `'overwrite'` promises that `use` sets every cell of its cut. */
export function* visit<T extends TypedArray>(
  tiling: Tiling<T>,
  box: Box,
  access: Access,
  use: (cut: Cut, cells: T) => void,
): Task {
  const { device, array, isAtHand, isDistant } = tiling;
  const cuts = new Cuts(tiling, box);
  const chunksAt = (position: number): Pageable[] => {
    const cut = cuts.at(position);
    return accessTo(cut, access) === 'overwrite' ? [] : [array.chunk(cut.index)];
  };
  const ahead = isAtHand ? undefined : new Lookahead(device, tileBytesOf(tiling), cuts.length, chunksAt, isDistant);
  for (let position = 0; position < cuts.length; position++) {
    const cut = cuts.at(position);
    const chunk = array.chunk(cut.index);
    ahead?.after(position);
    const lease = yield setOf(chunk, isAtHand && access === 'overwrite' ? 'write' : accessTo(cut, access));
    try {
      use(cut, lease.view(chunk, array.type));
    } finally {
      lease.release();
    }
  }
}

/** The `index`th of `count` equal shares. */
export type Part = readonly [index: number, count: number];

export const shareOf = (length: number, [index, count]: Part): [first: number, end: number] => [
  Math.floor((length * index) / count),
  Math.floor((length * (index + 1)) / count),
];

/** Copies tiles to a grid with the same type and tiles. */
export function* copyTiles(target: Tiling, source: Tiling, part: Part = [0, 1]): Task {
  const { device, array, isAtHand } = source;
  const [first, end] = shareOf(array.chunkCount, part);
  const ahead = new Lookahead(device, 2 * tileBytesOf(source), end, (index) => [array.chunk(index)]);
  for (let index = first; index < end; index++) {
    const [from, to] = [array.chunk(index), target.array.chunk(index)];
    if (!isAtHand) ahead.after(index);
    const lease = yield { read: [from], ...setOf(to, isAtHand ? 'write' : 'overwrite') };
    device.copy(lease.view(to), lease.view(from));
    lease.release();
  }
}

/** Zeros in the device's memory and within its budget, which stay in one place until they are released. */
export interface Scratch {
  readonly pointer: number;
  release(): void;
}

export const createScratch = (device: Device, bytes: number, name: string): PagedArray =>
  device.createPagedArray(Uint8Array, bytes, { name, chunkLength: bytes });

/** Takes an array from `createScratch`, which ends with the lease, or if that fails. */
export function* takeScratch(array: PagedArray): Task<Scratch> {
  try {
    const lease = yield { overwrite: [array.chunk(0)] };
    return {
      pointer: lease.view(array.chunk(0)).byteOffset,
      release() {
        // In this order nothing is written to the store.
        array.destroy();
        lease.release();
      },
    };
  } catch (error) {
    array.destroy();
    throw error;
  }
}
