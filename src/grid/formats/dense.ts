// Moves tiles to and from a .npy or raw file whose bytes are not the grid's own: in another order, or another type.
import { type Box, product, stridesOf, unravel } from '../box.js';
import { tileCountsOf } from '../tiling.js';
import { type Strided, blockAt, copyCells, packed, swapBytes } from './cells.js';
import { type Dtype, classOf, widen } from './dtype.js';
import { naming } from './errors.js';
import { inParallel } from './in-parallel.js';
import { type KeyStore, REQUESTS_IN_FLIGHT, isRemote, nameOf } from './keys/store.js';
import type { TileFile } from './tile-file.js';

export interface DenseLayout {
  readonly dtype: Dtype;
  readonly shape: readonly number[];
  readonly isFortran: boolean;
  /** Of the first cell, in bytes. */
  readonly offset: number;
}

export interface DenseTiles extends DenseLayout {
  readonly format: 'dense';
  readonly version: string;
}

/** The box's cells that lie together in the file, as where each run starts there and the bytes in one. */
export function runsOf(layout: DenseLayout, box: Box): [offsets: number[], bytes: number] {
  const [whole, origin, shape] = [layout.shape, box.origin, box.shape].map((axes) => inFileOrder(layout, axes));
  const strides = stridesOf(whole);
  const outer = shape.slice(
    0,
    Math.max(
      0,
      shape.findLastIndex((size, axis) => size < whole[axis]),
    ),
  );
  const offsets = Array.from({ length: product(outer) }, (_, run) => {
    const cell = unravel(run, outer);
    const index = origin.reduce((sum, start, axis) => sum + (start + (cell[axis] ?? 0)) * strides[axis], 0);
    return layout.offset + index * layout.dtype.size;
  });
  return [offsets, (product(shape) / offsets.length) * layout.dtype.size];
}

/** Slowest first. It is its own inverse. */
export const inFileOrder = ({ isFortran }: DenseLayout, axes: readonly number[]): readonly number[] =>
  isFortran ? axes.toReversed() : axes;

export function denseFile(store: KeyStore, tile: readonly number[], layout: DenseTiles): TileFile {
  const { shape, dtype, version } = layout;
  const size = classOf(dtype).BYTES_PER_ELEMENT;
  const boxOf = (index: number): Box => blockAt(unravel(index, tileCountsOf(shape, tile)), tile, shape);
  const strided = (bytes: Uint8Array, strides: readonly number[]): Strided => ({ bytes, begin: 0, strides });
  const inByteOrder = (bytes: Uint8Array): Uint8Array => (dtype.isBigEndian ? swapBytes(bytes, dtype.size) : bytes);

  async function read(index: number, target: Uint8Array, signal?: AbortSignal): Promise<void> {
    const box = boxOf(index);
    const [offsets, length] = runsOf(layout, box);
    const bytes = new Uint8Array(offsets.length * length);
    await inParallel(offsets.length, isRemote(store.place) ? REQUESTS_IN_FLIGHT : 1, async (run) => {
      const spare = bytes.subarray(run * length, (run + 1) * length);
      const found = await store.get('', { range: [offsets[run], length], spare, signal });
      if (found?.version !== version) throw new Error('it has changed since it was opened');
      if (found.bytes.length < length) throw new Error(`it ends before byte ${offsets[run] + length}`);
      if (found.bytes.buffer !== bytes.buffer) spare.set(found.bytes);
    });
    if (product(box.shape) * size < target.length) target.fill(0);
    const strides = inFileOrder(layout, stridesOf(inFileOrder(layout, box.shape)));
    copyCells(packed(target, tile), strided(widen(inByteOrder(bytes), dtype), strides), box.shape, size);
  }

  async function write(index: number, source: Uint8Array): Promise<string[]> {
    const box = boxOf(index);
    const [offsets, length] = runsOf(layout, box);
    const [bytes, counts] = [new Uint8Array(offsets.length * length), inFileOrder(layout, box.shape)];
    copyCells(packed(bytes, counts), strided(source, inFileOrder(layout, stridesOf(tile))), counts, size);
    inByteOrder(bytes);
    const pieces = offsets.map((offset, run) => [offset, bytes.subarray(run * length, (run + 1) * length)] as const);
    store.patch!('', version, pieces);
    return [''];
  }

  return {
    read: (...args) => read(...args).catch(naming(`${nameOf(store.place)} cannot be read`)),
    write: (index, source) => write(index, source).catch(naming(`${nameOf(store.place)} cannot be written`)),
  };
}
