// A shard holds many chunks, and an index of the offset and the length of each.
import { invalidArgument } from '../../../base/memory-error.js';
import { MiB } from '../../../base/units.js';
import { offsetOf, product, stridesOf, unravel } from '../../box.js';
import { type Strided, bytesOf, copyCells, dataOf, fillCells, isFilledWith, joinBytes, packed } from '../cells.js';
import { type Dtype, parseDtype } from '../dtype.js';
import { naming } from '../errors.js';
import { type Codec, type Json, codecsOf, malformed, sizesOf } from './metadata.js';
import type { Pipeline } from './step.js';

/** What a chain of codecs is given. */
export interface Cells {
  readonly shape: readonly number[];
  readonly dtype: Dtype;
  readonly fill: Uint8Array;
}

export type Compile = (codecs: readonly Codec[], cells: Cells) => Pipeline;

export interface Sharding {
  readonly chunks: readonly number[];
  /** Of chunks in a shard. */
  readonly counts: readonly number[];
  readonly chunk: Pipeline;
  readonly index: Pipeline;
  readonly isIndexFirst: boolean;
}

const ENTRY_BYTES = 16;
const MAX_INDEX_BYTES = 64 * MiB;
const ABSENT = 2n ** 64n - 1n;

export function shardingOf(configuration: Json, cells: Cells, compile: Compile): Sharding {
  const { chunk_shape: given, index_location: location = 'end' } = configuration;
  const chunks = sizesOf("a shard's chunk_shape", given, 1, cells.shape.length);
  const counts = chunks.map((size, axis) => cells.shape[axis] / size);
  if (!counts.every(Number.isInteger)) malformed("a shard's chunk_shape", given);
  if (location !== 'end' && location !== 'start') malformed('index_location', location);
  if (product(counts) * ENTRY_BYTES > MAX_INDEX_BYTES)
    throw invalidArgument(`each of its shards has ${product(counts)} chunks, which is too many`);
  const entries = { shape: [...counts, 2], dtype: parseDtype('uint64'), fill: new Uint8Array(8).fill(255) };
  const index = compile(codecsOf('index_codecs', configuration.index_codecs), entries);
  if (!index.isExact) malformed('index_codecs', configuration.index_codecs);
  const chunk = compile(codecsOf("a shard's codecs", configuration.codecs), { ...cells, shape: chunks });
  return { chunks, counts, chunk, index, isIndexFirst: location === 'start' };
}

export const decodeIndex = async ({ index }: Sharding, bytes: Uint8Array): Promise<DataView> =>
  dataOf(await (index.decode(bytes) as Promise<Uint8Array>).catch(naming('its index is damaged')));

/** Where chunk `position` is in a shard of `size` bytes, if it is there. */
export function entryOf(
  { chunk, index: { maxBytes }, isIndexFirst }: Sharding,
  index: DataView,
  position: number,
  size = 2 ** 52,
): [begin: number, end: number] | undefined {
  const [offset, length] = [0, 8].map((at) => index.getBigUint64(position * ENTRY_BYTES + at, true));
  if (offset === ABSENT && length === ABSENT) return undefined;
  const [first, last] = isIndexFirst ? [maxBytes, size] : [0, size - maxBytes];
  if (offset >= first && offset + length <= last && length && length <= chunk.maxBytes)
    return [Number(offset), Number(offset + length)];
  throw new Error(`its index gives chunk ${position} ${length} bytes at offset ${offset}, which cannot be right`);
}

/** For whole shards. */
export function shardStep(sharding: Sharding, { shape, dtype: { size }, fill }: Cells): Pipeline {
  const { chunks, counts, chunk, index, isIndexFirst } = sharding;
  const [count, strides] = [product(counts), stridesOf(shape)];
  const inShard = (bytes: Uint8Array, position: number): Strided => {
    const origin = unravel(position, counts).map((at, axis) => at * chunks[axis]);
    return { bytes, strides, begin: offsetOf(origin, Array<number>(shape.length).fill(0), strides) };
  };

  async function decode(bytes: Uint8Array): Promise<Uint8Array> {
    // Decoding may spoil its input, and entries may share bytes, so each is a copy.
    const copyOf = (begin: number, end?: number): Uint8Array => new Uint8Array(bytes.subarray(begin, end));
    const entries = await decodeIndex(sharding, isIndexFirst ? copyOf(0, index.maxBytes) : copyOf(-index.maxBytes));
    const cells = fillCells(new Uint8Array(product(shape) * size), fill);
    for (let position = 0; position < count; position++) {
      const span = entryOf(sharding, entries, position, bytes.length);
      if (span) copyCells(inShard(cells, position), packed(await chunk.decode(copyOf(...span)), chunks), chunks, size);
    }
    return cells;
  }

  async function encode(cells: Uint8Array): Promise<Uint8Array> {
    const entries = new BigUint64Array(2 * count).fill(ABSENT);
    const pieces: Uint8Array[] = [];
    for (let position = 0, end = isIndexFirst ? index.maxBytes : 0; position < count; position++) {
      const own = new Uint8Array(product(chunks) * size);
      copyCells(packed(own, chunks), inShard(cells, position), chunks, size);
      if (isFilledWith(own, fill)) continue;
      const piece = await chunk.encode!(own);
      entries.set([BigInt(end), BigInt(piece.length)], 2 * position);
      pieces.push(piece);
      end += piece.length;
    }
    pieces[isIndexFirst ? 'unshift' : 'push'](await index.encode!(bytesOf(entries)));
    return joinBytes(pieces);
  }

  return {
    name: chunk.encode ? index.name : chunk.name,
    decode,
    encode: chunk.encode && index.encode && encode,
    // A shard may have gaps, where chunks were replaced.
    maxBytes: 2 * count * chunk.maxBytes + index.maxBytes,
    isExact: false,
    needsZstd: chunk.needsZstd,
  };
}
