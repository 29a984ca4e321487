// Chains an array's codecs. It follows the size through them, so that no step can be made to take more memory than a
// chunk needs, and a chunk of the wrong length is an error.
import { product, stridesOf } from '../../box.js';
import { aligned, copyCells, packed, swapBytes } from '../cells.js';
import { unsupported } from '../errors.js';
import { byteCodecOf } from './byte-codecs.js';
import { FILTERS, filterOf, unpackBits } from './filters.js';
import { type Codec, malformed, sizesOf } from './metadata.js';
import { type Cells, shardStep, shardingOf } from './shards.js';
import type { Pipeline, Step } from './step.js';

/** No compressor makes its input longer than this. */
const packedBound = (bytes: number): number => Math.ceil(1.25 * bytes) + 4096;

function transposeOf(given: unknown, { shape, dtype: { size } }: Cells): [Step, number[]] {
  const axes = [...shape.keys()];
  const listed = given === 'C' || (Array.isArray(given) && !given.length) ? axes : given;
  const order = given === 'F' ? axes.toReversed() : sizesOf('order', listed, 0, shape.length);
  if (!axes.every((axis) => order.includes(axis))) malformed('order', order);
  const stored = order.map((axis) => shape[axis]);
  const reorder = (to: readonly number[], from: readonly number[], sources: number[]) => (bytes: Uint8Array) => {
    const target = packed(new Uint8Array(bytes.length), to);
    const strides = sources.map((axis) => stridesOf(from)[axis]);
    copyCells(target, { bytes: aligned(bytes), begin: 0, strides }, to, size);
    return target.bytes;
  };
  const inverse = axes.map((axis) => order.indexOf(axis));
  return [
    { name: 'transpose', decode: reorder(shape, stored, inverse), encode: reorder(stored, shape, order) },
    stored,
  ];
}

function checkLength(bytes: Uint8Array, length: number | undefined, verb: string): Uint8Array {
  if (length === undefined || bytes.length === length) return bytes;
  throw new Error(`it ${verb} ${bytes.length} bytes, and must have ${length}`);
}

/** Decodes to little-endian cells in C order. In v2, filters come after `bytes`, and see the array's byte order. */
export function compile(codecs: readonly Codec[], given: Cells, isV2 = false): Pipeline {
  /** With the length that each decodes to, if that is fixed. */
  const steps: [Step, number | undefined][] = [];
  let cells = given;
  /** Only the last decompressor is given the room, which is then never its input too. */
  let roomy: Step | undefined;
  let maxBytes = product(cells.shape) * cells.dtype.size;
  let [isExact, isBytes, needsZstd] = [true, false, false];
  for (const { name: fullName, configuration } of codecs) {
    const codec = { name: fullName.replace(/^numcodecs\./, ''), configuration };
    const { name } = codec;
    const length = isExact ? maxBytes : undefined;
    const takesCells = !isBytes || (isV2 && isExact);
    let step: Step;
    if (name === 'transpose' && !isBytes) {
      const [transpose, shape] = transposeOf(configuration.order, cells);
      [step, cells] = [transpose, { ...cells, shape }];
    } else if (FILTERS.test(name) && takesCells) {
      const [filter, plain, dtype] = filterOf(codec, cells.dtype, isV2);
      [step, cells, maxBytes] = [filter, { ...cells, dtype }, (maxBytes / plain.size) * dtype.size];
    } else if (name === 'bitround' && takesCells) {
      step = { name, decode: (bytes) => bytes };
    } else if (name === 'packbits' && takesCells && (isV2 || fullName !== name)) {
      [step, maxBytes] = [{ name, decode: unpackBits }, 1 + Math.ceil(maxBytes / 8)];
    } else if ((name === 'bytes' || name === 'endian') && !isBytes) {
      const [{ endian = 'little' }, { size }] = [configuration, cells.dtype];
      if (endian !== 'little' && endian !== 'big') malformed('endian', endian);
      const swap = (bytes: Uint8Array): Uint8Array => (endian === 'big' ? swapBytes(bytes, size) : bytes);
      [step, isBytes] = [{ name, decode: swap, encode: swap }, true];
    } else if (name === 'sharding_indexed' && !isBytes) {
      if (steps.some(([other]) => !/transpose|bitround/.test(other.name)))
        throw unsupported('a filter outside its shards is not supported');
      const shards = shardStep(shardingOf(configuration, cells, compile), cells);
      ({ maxBytes, isExact, needsZstd } = shards);
      [step, isBytes] = [shards, true];
    } else {
      const { addedBytes, ...changes } = byteCodecOf(codec, maxBytes, cells.dtype.size);
      if (!isBytes) malformed('the first codec', name);
      step = { name, ...changes };
      if (addedBytes === undefined) roomy ??= step;
      maxBytes = addedBytes === undefined ? packedBound(maxBytes) : maxBytes + addedBytes;
      isExact &&= addedBytes !== undefined;
      needsZstd ||= name === 'zstd' || name === 'blosc';
    }
    steps.push([step, length]);
  }
  if (!isBytes) malformed("the 'bytes' codec", undefined);

  async function decode(bytes: Uint8Array, room?: Uint8Array): Promise<Uint8Array> {
    checkLength(bytes, isExact ? maxBytes : undefined, 'has');
    for (const [step, length] of steps.toReversed())
      bytes = checkLength(await step.decode(bytes, step === roomy ? room : undefined), length, 'unpacks to');
    return aligned(bytes);
  }

  async function encode(bytes: Uint8Array, room?: Uint8Array): Promise<Uint8Array> {
    for (const [step] of steps) bytes = await step.encode!(bytes, room);
    return bytes;
  }

  const [lossy] = steps.find(([step]) => !step.encode) ?? [];
  return { name: lossy?.name ?? '', decode, encode: lossy ? undefined : encode, maxBytes, isExact, needsZstd };
}
