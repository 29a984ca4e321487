// The types of cells in files, by NumPy's names. Cells in memory are little-endian, as Wasm's are.
import { type TypedArray, type TypedArrayClass, makeView } from '../../base/typed-arrays.js';
import { aligned, bytesOf } from './cells.js';
import { unsupported } from './errors.js';

const TYPES = {
  bool: ['b1', Uint8Array],
  int8: ['i1', Int8Array],
  uint8: ['u1', Uint8Array],
  int16: ['i2', Int16Array],
  uint16: ['u2', Uint16Array],
  int32: ['i4', Int32Array],
  uint32: ['u4', Uint32Array],
  int64: ['i8', BigInt64Array],
  uint64: ['u8', BigUint64Array],
  float16: ['f2', Float32Array],
  float32: ['f4', Float32Array],
  float64: ['f8', Float64Array],
} as const;

/** NumPy's name for the type of a file's cells. */
export type DataType = keyof typeof TYPES;

/** @internal */
export interface Dtype {
  readonly name: DataType;
  readonly size: number;
  readonly isBigEndian: boolean;
}

const KINDS: Record<string, string> = {
  c: 'complex numbers',
  U: 'strings',
  S: 'strings',
  O: 'Python objects',
  M: 'dates',
  m: 'durations',
  V: 'raw records',
};

/** @internal Takes a name such as `float32`, or a type string such as `>f4`. */
export function parseDtype(given: unknown): Dtype {
  const text = typeof given === 'string' ? given : '';
  const code = text.replace(/^[<>|=]/, '');
  const name = (Object.keys(TYPES) as DataType[]).find((one) => one === text || TYPES[one][0] === code);
  if (name) {
    const size = Number(TYPES[name][0][1]);
    return { name, size, isBigEndian: text[0] === '>' && size > 1 };
  }
  const kind = Array.isArray(given) ? 'a structured type' : /^[<>|=]/.test(text) && KINDS[code[0]];
  const shown = JSON.stringify(given)?.slice(0, 200);
  throw unsupported(`the type ${shown}${kind ? ` (${kind})` : ''} is not supported: a grid holds real numbers`);
}

/** @internal The type that a grid's cells are saved as. */
export function dtypeOf(Type: TypedArrayClass): Dtype {
  const { [Symbol.toStringTag]: tag } = makeView(Type, new ArrayBuffer(0), 0, 0);
  return parseDtype(tag.replace(/Big|Clamped|Array/g, '').toLowerCase());
}

/** @internal */
export const classOf = ({ name }: Dtype): TypedArrayClass => TYPES[name][1];

/** @internal Such as `<f4`. */
export const typeStringOf = ({ name, size }: Dtype): string => (size > 1 ? '<' : '|') + TYPES[name][0];

/** @internal Refuses to write where the grid could hold values that the file cannot. */
export function checkWritable({ name }: Dtype): void {
  if (name === 'bool' || name === 'float16')
    throw unsupported(`${name} is widened when it is read, so it cannot be opened to write. Save a copy with saveGrid`);
}

let halves: Int32Array | undefined;

/** The float32 bits of each float16. A NaN keeps its payload. */
function halfTable(): Int32Array {
  const values = new Float32Array(2 ** 16);
  const bits = new Int32Array(values.buffer);
  for (let half = 0; half < values.length; half++) {
    const [exponent, fraction] = [(half >> 10) & 31, half & 1023];
    if (exponent === 31) bits[half] = 0x7f800000 | (fraction << 13);
    else values[half] = exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24;
    bits[half] |= (half >> 15) << 31;
  }
  return bits;
}

/** @internal The bits of the nearest float16. */
export function halfOf(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  const size = Math.min(Math.abs(value), 2 ** 16);
  const exponent = Math.max(-14, Math.floor(Math.log2(size)));
  // Adding 2^52 rounds to a whole number, with ties to even.
  const steps = size * 2 ** (10 - exponent) + 2 ** 52 - 2 ** 52;
  return (value < 0 || Object.is(value, -0) ? 0x8000 : 0) | ((exponent + 14) * 1024 + steps);
}

/** @internal Little-endian cells of a file's type, as those of its grid. */
export function widen(bytes: Uint8Array, { name }: Dtype): Uint8Array {
  if (name !== 'float16') return aligned(bytes);
  const table = (halves ??= halfTable());
  const wide = new Int32Array(bytes.length / 2);
  for (let i = 0; i < wide.length; i++) wide[i] = table[bytes[2 * i] | (bytes[2 * i + 1] << 8)];
  return bytesOf(wide);
}

/** @internal */
export function valuesOf(bytes: Uint8Array, dtype: Dtype): TypedArray {
  const { buffer, byteOffset, length } = widen(bytes, dtype);
  return makeView(classOf(dtype), buffer, byteOffset, length);
}
