// How a grid is cut into jobs, and a run into rounds.
import { type Box, modulo, product, roundUp } from '../grid/box.js';

export interface Cutting {
  /** Whole chunks. */
  readonly block: readonly number[];
  readonly chunks: readonly number[];
  readonly stepsPerRound: number;
}

const MAX_BLOCK_CELLS = 2 ** 26;
const MIN_BLOCK_CELLS = 2 ** 14;
const MAX_CHUNK_CELLS = 2 ** 18;
/** A round ends with its slowest job, so each worker needs several. */
const JOBS_PER_WORKER = 8;
/** The share of a block's cells that its halo may add. Every step computes all of them. */
const HALO_SHARE = 1 / 4;

function halveUntil(shape: readonly number[], cells: number): number[] {
  const halved = shape.map((size) => Math.max(1, size));
  while (product(halved) > cells) {
    const axis = halved.indexOf(Math.max(...halved));
    halved[axis] = Math.ceil(halved[axis] / 2);
  }
  return halved;
}

export function cut(
  shape: readonly number[],
  radius: readonly number[],
  steps: number,
  workers: number,
  given: Partial<Cutting>,
): Cutting {
  const share = product(shape) / (JOBS_PER_WORKER * Math.max(2, workers));
  const wanted = given.block ?? halveUntil(shape, Math.max(MIN_BLOCK_CELLS, Math.min(MAX_BLOCK_CELLS, share * 1.5)));
  const chunks = halveUntil(wanted, MAX_CHUNK_CELLS);
  const block = wanted.map((size, axis) => roundUp(size, chunks[axis]));
  const haloPerStep = block.reduce((sum, size, axis) => sum + (size < shape[axis] ? (2 * radius[axis]) / size : 0), 0);
  const rounds = Math.ceil(steps / Math.max(1, Math.floor(HALO_SHARE / haloPerStep)));
  return { block, chunks, stepsPerRound: given.stepsPerRound ?? Math.ceil(steps / rounds || 1) };
}

/** A block and all that `reach` more cells of it depend on. Past an edge that wraps, its coordinates go on. */
export function withHalo(
  block: Box,
  shape: readonly number[],
  reach: readonly number[],
  wraps: readonly boolean[],
): Box {
  const ends = shape.map((size, axis) => {
    const [begin, end] = [block.origin[axis] - reach[axis], block.origin[axis] + block.shape[axis] + reach[axis]];
    if (!wraps[axis]) return [Math.max(0, begin), Math.min(size, end)];
    return block.shape[axis] === size ? [0, size] : [begin, end];
  });
  return { origin: ends.map(([begin]) => begin), shape: ends.map(([begin, end]) => end - begin) };
}

export interface Span {
  /** In the grid, and in the box. */
  readonly from: number;
  readonly to: number;
  readonly count: number;
}

/** Cuts each axis of a box, which may wrap around the grid, at the edges of the grid's tiles. */
export function spansOf(box: Box, shape: readonly number[], tile: readonly number[]): Span[][] {
  return box.shape.map((length, axis) => {
    const spans: Span[] = [];
    for (let to = 0; to < length; to += spans.at(-1)!.count) {
      const from = modulo(box.origin[axis] + to, shape[axis]);
      spans.push({ from, to, count: Math.min(length - to, shape[axis] - from, tile[axis] - (from % tile[axis])) });
    }
    return spans;
  });
}
