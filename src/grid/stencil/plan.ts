// Chooses the steps in a pass, and the shapes of pieces, slabs and blocks, by estimating what each choice would take.
import { outOfMemory } from '../../base/memory-error.js';
import { KiB, MiB, PAGE_SIZE, formatBytes } from '../../base/units.js';
import { product, roundUp, showShape } from '../box.js';
import type { Costs } from '../kernel-source.js';
import { type Plan, type Problem, bytesOfArray } from './problem.js';

export interface Stored {
  readonly cellBytes: number;
  readonly tile: readonly number[];
  readonly tileBytes: number;
}

export interface Demand extends Problem, Costs {
  readonly fields: readonly Stored[];
  readonly constants: readonly Stored[];
  /** The largest tile of the grids that only the first pass reads. */
  readonly firstTileBytes?: number;
  readonly steps: number;
  /** The steps between the times that the fields must be whole. */
  readonly span: number;
  readonly budget: number;
  /** What nothing holds of the budget. */
  readonly free: number;
}

// Nanoseconds. They need only be right to a factor of two, since the best plans differ little.
const COPY_BYTE = 0.25;
const FRESH_BYTE = 0.5;
const PAGING_BYTE = 0.4;
const DISK_BYTE = 0.7;
const TILE_VISIT = 3000;
const SLAB_VISIT = 10_000;
const BLOCK_STEP = 500;
const PASS = 100_000;

const DEPTHS = [1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256];
/** What a block's arrays may take together: a core's share of the caches. Smaller blocks lose more than they gain. */
const BLOCK_BYTES = MiB;
/** A block is at least so many radii thick, or most of what it reads would be around it. */
const MIN_BLOCK_RADII = 8;
/** Unless that would keep a page's main thread for too long. */
const MAX_BLOCK_THICKNESS = 32;
const MIN_SLAB_BYTES = 256 * KiB;
/** A view's indices stay small integers. */
const MAX_SCRATCH_BYTES = 1024 * MiB;
/** Of a thread's room. The rest holds the tiles that are on their way in and out. */
const SCRATCH_SHARES = [0.7, 0.45];

const sum = (numbers: readonly number[]): number => numbers.reduce((all, one) => all + one, 0);

/** Rows are whole cache lines, and no stride is a large power of two, which would crowd a few sets of the cache. */
function paddedStrides(extents: readonly number[]): number[] {
  const strides = extents.map(() => 1);
  for (let axis = extents.length - 2; axis >= 0; axis--) {
    const packed = strides[axis + 1] * extents[axis + 1];
    const stride = packed < 64 ? packed : roundUp(packed, 16);
    strides[axis] = stride % 128 ? stride : stride + 16;
  }
  return strides;
}

class Planner {
  readonly #grids: readonly Stored[];
  readonly #fieldBytes: number;
  readonly #readBytes: number;
  /** Pieces follow the largest tiles of any field, so that tiles are written whole. */
  readonly #tile: readonly number[];
  readonly tileBytes: number;
  readonly #storedBytes: number;
  readonly #isRoomy: boolean;

  constructor(
    private readonly demand: Demand,
    private readonly threads: number,
  ) {
    const { fields, constants, shape } = demand;
    this.#grids = [...fields, ...constants];
    this.#fieldBytes = sum(fields.map(({ cellBytes }) => cellBytes));
    this.#readBytes = sum(this.#grids.map(({ cellBytes }) => cellBytes));
    this.#tile = shape.map((size, axis) => Math.min(size, Math.max(...fields.map(({ tile }) => tile[axis]))));
    this.tileBytes = Math.max(demand.firstTileBytes ?? 0, ...this.#grids.map(({ tileBytes }) => tileBytes));
    const bytesOf = ({ tile, tileBytes }: Stored): number =>
      tileBytes * product(shape.map((size, axis) => Math.ceil(size / tile[axis])));
    this.#storedBytes = sum([...fields, ...this.#grids].map(bytesOf));
    this.#isRoomy = this.#storedBytes * 1.5 < demand.free;
  }

  best(): Plan | undefined {
    const { span, free } = this.demand;
    const room = free / this.threads;
    // One tile is leased at a time, and two while the fields are copied back.
    const most = Math.min(MAX_SCRATCH_BYTES, room - 2 * this.tileBytes);
    const shares = this.#isRoomy ? [1 - this.#storedBytes / free] : SCRATCH_SHARES;
    // An even number of passes ends in the user's own grids.
    const depths = new Set(DEPTHS.map((depth) => Math.ceil(span / roundUp(span / depth, 2))));
    let best: Plan | undefined;
    for (const limits of [shares.map((share) => Math.min(most, share * room)), [most]]) {
      for (const depth of [...depths].reverse()) {
        const before = best;
        for (const limit of limits) {
          for (const slab of this.#slabs(limit)) best = quicker(best, this.#search(depth, slab, limit));
        }
        if (best && best === before && depth < best.depth / 2) break;
      }
      if (best) break;
    }
    return best;
  }

  /** Whole layers of tiles, or else a part of one. */
  #slabs(limit: number): number[] {
    const [{ shape }, [layer]] = [this.demand, this.#tile];
    const layerBytes = product(shape.slice(1)) * (this.#readBytes + this.#fieldBytes);
    const whole = Math.min(shape[0], roundUp(Math.max(MIN_SLAB_BYTES / layerBytes, shape.length > 1 ? 16 : 1), layer));
    if (whole * layerBytes * 4 < limit) return [whole];
    return [...new Set([whole, layer, Math.ceil(layer / 4), Math.ceil(layer / 32), 1])];
  }

  /** The extent of `parts` or more equal parts of an axis, which follow the tiles if those may have to be paged. */
  #extent(axis: number, parts: number): number {
    const [size, tile] = [this.demand.shape[axis], this.#tile[axis]];
    const wanted = Math.ceil(size / parts);
    if (this.#isRoomy) return wanted;
    if (parts <= Math.ceil(size / tile)) return Math.min(size, roundUp(wanted, tile));
    return Math.ceil(tile / Math.ceil(tile / wanted));
  }

  /** Cuts the piece where that costs least until it fits, and then for as long as that makes the run quicker. */
  #search(depth: number, slab: number, limit: number): Plan | undefined {
    const { shape } = this.demand;
    const cut = ({ piece }: Plan, axis: number, factor: number, isBalanced: boolean): Plan => {
      let [parts, extent] = [Math.ceil(shape[axis] / piece[axis]), piece[axis]];
      for (; extent >= piece[axis] && extent > 1; extent = this.#extent(axis, parts)) parts = Math.ceil(parts * factor);
      return this.estimate(depth, slab, piece.with(axis, extent), isBalanced);
    };
    let plan = this.estimate(depth, slab, shape, false);
    while (plan.scratchBytes > limit) {
      const [from, factor] = [plan, plan.scratchBytes > 4 * limit ? 2 : 1.2];
      const price = ({ seconds, length }: Plan): number => (seconds - from.seconds) / Math.log(from.length / length);
      const cuts = shape.map((_, axis) => cut(from, axis, factor, false));
      const smaller = cuts.filter(({ length }) => length < from.length);
      // Padding, or the ring, may hide what a cut saves until the next.
      const other = cuts.findLast(({ piece }) => product(piece) < product(from.piece));
      if (!other) return undefined;
      plan = smaller.length ? smaller.reduce((best, one) => (price(one) < price(best) ? one : best)) : other;
    }
    plan = this.estimate(depth, slab, plan.piece, true);
    for (let from; from !== plan;) {
      from = plan;
      for (const factor of new Set([1.01, 2, Math.max(2, this.threads)])) {
        for (const axis of shape.keys()) {
          const other = cut(from, axis, factor, true);
          if (other.scratchBytes <= limit) plan = quicker(plan, other)!;
        }
      }
    }
    return plan;
  }

  /** Rows stay long, since each costs a call, and the other axes share what is left by how far a step leans on them. */
  #block(extents: readonly number[], mayCutRows: boolean): number[] {
    const { radius } = this.demand;
    const last = extents.length - 1;
    const cells = BLOCK_BYTES / (this.#readBytes + this.#fieldBytes);
    const longest = last ? (last > 1 ? 1536 : 2048) : cells;
    const block = [...extents];
    if (mayCutRows && extents[last] > longest)
      block[last] = roundUp(extents[last] / Math.ceil(extents[last] / longest), 16);
    let left = cells / block[last];
    const others = [...extents.keys()].slice(0, last).sort((a, b) => radius[a] * extents[a] - radius[b] * extents[b]);
    others.forEach((axis, done) => {
      const share = radius[axis] || done === last - 1 ? Math.round(left ** (1 / (last - done))) : 1;
      block[axis] = Math.min(
        extents[axis],
        Math.max(1, share, Math.min(MIN_BLOCK_RADII * radius[axis], MAX_BLOCK_THICKNESS)),
      );
      // Formulas compute four rows at a time.
      if (axis === last - 1) block[axis] = roundUp(block[axis], 4);
      left /= block[axis];
    });
    return block.map((extent, axis) => (extent >= extents[axis] ? Infinity : extent));
  }

  estimate(depth: number, wantedSlab: number, piece: readonly number[], isBalanced: boolean): Plan {
    const { shape, radius, boundaries, fields, steps, span, cellCost, rowCost, free } = this.demand;
    const { threads } = this;
    const last = shape.length - 1;
    const slab = Math.min(wantedSlab, shape[0]);
    const parts = shape.map((size, axis) => Math.ceil(size / piece[axis]));
    // Whole rows can take their wrapped cells from their own other end.
    const wrapsInRow = last > 0 && boundaries[last] === 'wrap' && parts[last] === 1 && shape[last] <= 4096;
    const wrapsByHalo = boundaries.map((boundary, axis) => boundary === 'wrap' && !(wrapsInRow && axis === last));
    const extents = shape.map((size, axis) =>
      Math.min(piece[axis] + 2 * depth * radius[axis], wrapsByHalo[axis] ? Infinity : size + 2 * radius[axis]),
    );
    const ring = Math.min(extents[0], slab + roundUp(depth * radius[0], slab) + radius[0]);
    const strides = paddedStrides(extents);
    const length = (ring + 2 * radius[0]) * strides[0];
    const arrays = [...fields, ...this.#grids].map(({ cellBytes }) => bytesOfArray(length, cellBytes));
    const scratchBytes = roundUp(sum(arrays), PAGE_SIZE);
    const block = this.#block(extents.with(0, Math.min(slab, extents[0])), !wrapsInRow);

    /** The mean extent of a piece with so much on each side that is not an edge. */
    const grown = (axis: number, halo: number): number => {
      const sides = wrapsByHalo[axis] ? 2 : 2 - 2 / parts[axis];
      return Math.min(shape[axis] / parts[axis] + sides * halo, wrapsByHalo[axis] ? Infinity : shape[axis]);
    };
    const computed = shape.map((_, axis) => grown(axis, ((depth - 1) * radius[axis]) / 2));
    const loaded = product(shape.map((_, axis) => grown(axis, depth * radius[axis])));
    const own = product(shape) / product(parts);
    const boxes = computed.map((extent, axis) => Math.min(extent, block[axis], axis ? Infinity : slab));
    const stepping = depth * product(computed) * (cellCost + rowCost / boxes[last] + BLOCK_STEP / product(boxes));

    // Tiles are read whole, and one that is written in parts is read and written for each.
    const tilesOf = ({ tile }: Stored, halo: number): number =>
      product(
        tile.map((size, axis) => {
          const reach = roundUp(halo * radius[axis], size);
          const tiles = Math.max(1, grown(axis, reach) / size) + (parts[axis] > 1 && piece[axis] % size ? 0.5 : 0);
          return axis ? tiles : Math.max(tiles, grown(0, halo * radius[0]) / slab);
        }),
      );
    const isSplit = ({ tile }: Stored): boolean =>
      tile.some((size, axis) => (parts[axis] > 1 && piece[axis] % size) || (!axis && slab < shape[0] && slab % size));
    const visits = [
      ...this.#grids.map((grid) => [tilesOf(grid, depth), grid.tileBytes]),
      ...fields.map((field) => [tilesOf(field, 0), field.tileBytes * (isSplit(field) ? 2 : 1)]),
    ];
    const slabs = Math.ceil(extents[0] / slab);
    const spare = free / threads - scratchBytes;
    const missing = Math.min(1, 2 * Math.max(0, 1 - (spare * threads) / this.#storedBytes));
    const moved = sum(visits.map(([tiles, bytes]) => tiles * bytes));
    const copying =
      COPY_BYTE * (loaded * this.#readBytes + own * this.#fieldBytes) +
      TILE_VISIT * sum(visits.map(([tiles]) => tiles)) +
      SLAB_VISIT * slabs +
      PAGING_BYTE * moved * missing;
    // The disk works while a slab is computed, as far as there is room for what comes in and goes out meanwhile.
    const disk = DISK_BYTE * moved * missing * threads;
    const hidden = Math.max(0, Math.min(stepping, disk * Math.min(1, spare / (moved / slabs))));
    const pieceTime = stepping + copying + disk - 0.8 * hidden;

    const pieces = product(parts);
    const rounds = isBalanced ? Math.ceil(pieces / threads) : pieces / threads;
    // The threads finish apart: by the difference between a full piece and the mean, and by chance.
    const straggling = isBalanced && threads > 1 ? product(piece) / own - 1 + 0.04 : 0;
    const passes = steps / depth;
    const total = passes * (PASS + (rounds + straggling) * pieceTime) + FRESH_BYTE * scratchBytes;
    const copyingBack = Math.ceil(span / depth) % 2 ? (steps / span) * pieces * (copying + disk) : 0;
    const prefetchBytes = missing ? Math.max(0, 0.6 * spare - this.tileBytes) : spare;
    const seconds = (total + copyingBack) / 1e9;
    const layout = { ring, strides, length, scratchBytes, prefetchBytes };
    const grain = piece.map((extent, axis) =>
      this.#isRoomy ? 1 : extent % this.#tile[axis] ? extent : this.#tile[axis],
    );
    return { threads, depth, piece, grain, slab, block, wrapsByHalo, ...layout, isRoomy: this.#isRoomy, seconds };
  }
}

function quicker(a: Plan | undefined, b: Plan | undefined): Plan | undefined {
  return !a || (b && b.seconds < a.seconds * 0.999) ? b : a;
}

/** Uses fewer threads if the budget has no room for so many. */
export function planRun(demand: Demand, threads: number): Plan {
  for (; ; threads = Math.ceil(threads / 2)) {
    const planner = new Planner(demand, threads);
    const plan = planner.best();
    if (plan) return plan;
    if (threads > 1) continue;
    const { shape, radius, budget, free } = demand;
    const cell = shape.map(() => 1);
    const needed = planner.estimate(1, 1, cell, true).scratchBytes + 2 * planner.tileBytes;
    const held = budget - (budget % PAGE_SIZE) - free;
    throw outOfMemory(
      `runStencil needs a budget of at least ${needed + held} bytes (${formatBytes(needed + held)}) for a radius of ` +
        `${showShape(radius)} and tiles of ${formatBytes(planner.tileBytes)}, but the budget is ${formatBytes(budget)}` +
        `${held ? `, of which ${formatBytes(held)} is held` : ''}. More makes it quicker.`,
    );
  }
}
