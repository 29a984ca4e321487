import { show } from './checks.js';
import { invalidArgument } from './memory-error.js';

export type TypedArray =
  | Int8Array
  | Uint8Array
  | Uint8ClampedArray
  | Int16Array
  | Uint16Array
  | Int32Array
  | Uint32Array
  | Float32Array
  | Float64Array
  | BigInt64Array
  | BigUint64Array;

/** A class such as `Float32Array`. */
export interface TypedArrayClass<T extends TypedArray = TypedArray> {
  readonly prototype: T;
  readonly name: string;
  readonly BYTES_PER_ELEMENT: number;
}

type Mutator = 'set' | 'fill' | 'copyWithin' | 'reverse' | 'sort';

/**
 * A typed array whose elements cannot be assigned, and whose methods that write cannot be called. It may be passed
 * wherever a `T` is wanted, since a parameter's type cannot say whether the function writes.
 */
export type ReadonlyView<T extends TypedArray> = Readonly<Omit<T, Mutator | 'subarray'>> & {
  readonly [Method in Mutator]: (
    this: 'a view that may be written',
    ...parameters: never[]
  ) => Method extends 'set' ? void : T;
} & { subarray(begin?: number, end?: number): ReadonlyView<T> };

/** @internal */
export function checkTypedArrayClass(Type: unknown): void {
  if (typeof Type === 'function' && (Type as unknown as TypedArrayClass).BYTES_PER_ELEMENT > 0) return;
  throw invalidArgument(`The type must be a typed array class such as Float32Array, not ${show(Type)}.`);
}

/** @internal A view of the whole elements in `byteLength` bytes. */
export function makeView<T extends TypedArray>(
  Type: TypedArrayClass<T>,
  buffer: ArrayBufferLike,
  byteOffset: number,
  byteLength: number,
): T {
  const Class = Type as unknown as new (buffer: ArrayBufferLike, byteOffset: number, length: number) => T;
  return new Class(buffer, byteOffset, Math.floor(byteLength / Type.BYTES_PER_ELEMENT));
}
