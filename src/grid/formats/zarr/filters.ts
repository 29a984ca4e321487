// The codecs of numcodecs that turn numbers into other numbers.
import { type TypedArray, makeView } from '../../../base/typed-arrays.js';
import { bytesOf, swapBytes } from '../cells.js';
import { type Dtype, classOf, parseDtype, valuesOf } from '../dtype.js';
import { unsupported } from '../errors.js';
import { type Codec, malformed } from './metadata.js';
import type { Step } from './step.js';

/** Sets `plain` from `stored`. Both hold numbers, or both BigInts. */
type Formula = (stored: Float64Array, plain: Float64Array) => void;

const isBig = (values: TypedArray): boolean => values[Symbol.toStringTag].startsWith('Big');

const runningSum: Formula = (stored, plain) => {
  plain[0] = stored[0];
  for (let i = 1; i < plain.length; i++) plain[i] = plain[i - 1] + stored[i];
};

const differences: Formula = (plain, stored) => {
  stored[0] = plain[0];
  for (let i = 1; i < plain.length; i++) stored[i] = plain[i] - plain[i - 1];
};

const cast: Formula = (stored, plain) => plain.set(stored);

function convert(bytes: Uint8Array, from: Dtype, to: Dtype, formula: Formula): Uint8Array {
  let input = valuesOf(from.isBigEndian ? swapBytes(bytes, from.size) : bytes, from) as Float64Array;
  const length = input.length * to.size;
  const output = makeView(classOf(to), new ArrayBuffer(length), 0, length) as Float64Array;
  if (isBig(input) && !isBig(output)) input = Float64Array.from(input, Number);
  if (isBig(output) && !isBig(input)) input = BigInt64Array.from(input, (one) => BigInt(Math.trunc(one))) as never;
  formula(input, output);
  return to.isBigEndian ? swapBytes(bytesOf(output), to.size) : bytesOf(output);
}

/** NumPy computes in float32 if that is what is stored, and otherwise in float64. */
function scaling({ scale, offset }: Codec['configuration'], { name }: Dtype): Formula {
  if (typeof scale !== 'number' || typeof offset !== 'number') malformed('a scale and offset', [scale, offset]);
  const round = name === 'float32' ? Math.fround : Number;
  const [divisor, shift] = [round(scale), round(offset)];
  return (stored, plain) => {
    for (let i = 0; i < plain.length; i++) plain[i] = round(round(stored[i] / divisor) + shift);
  };
}

export const FILTERS = /^(delta|fixedscaleoffset|quantize|astype)$/;

/** Returns the step, the type that it takes, and the type that it makes. One that would lose bits cannot encode. */
export function filterOf({ name, configuration }: Codec, given: Dtype, isV2: boolean): [Step, Dtype, Dtype] {
  // In v3 the byte order is another codec's business.
  const typeOf = (text: unknown): Dtype => ({ ...parseDtype(text), ...(!isV2 && { isBigEndian: false }) });
  const plain = typeOf(configuration.dtype ?? configuration.decode_dtype ?? given.name);
  const storedName = configuration.astype ?? configuration.encode_dtype;
  const stored = storedName ? typeOf(storedName) : plain;
  const isScaled = name === 'fixedscaleoffset';
  if (plain.name === 'float16' || (isScaled && (stored.name === 'float16' || plain.name.endsWith('int64'))))
    throw unsupported(`the codec '${name}' is not supported from ${stored.name} to ${plain.name}`);
  const formula = name === 'delta' ? runningSum : isScaled ? scaling(configuration, stored) : cast;
  const step: Step = { name, decode: (bytes) => convert(bytes, stored, plain, formula) };
  if (name === 'delta' && plain.name === stored.name && plain.name.includes('int'))
    step.encode = (bytes) => convert(bytes, plain, stored, differences);
  return [step, plain, stored];
}

/** Booleans, eight to a byte from its top, after a byte that counts the unused bits. */
export function unpackBits(bytes: Uint8Array): Uint8Array {
  return new Uint8Array(Math.max(0, 8 * (bytes.length - 1) - bytes[0])).map(
    (_, i) => (bytes[1 + (i >> 3)] >> (7 - (i & 7))) & 1,
  );
}
