// A stand-in for a typed array, whose every element access is a traced one.
import { invalidArgument } from '../../base/memory-error.js';
import type { TypedArray, TypedArrayClass } from '../../base/typed-arrays.js';
import { TRACED } from '../../runtime/copy.js';

/** Indexes like `T` and has its methods. It has no `buffer`, and native code does not take it for a typed array. */
export type TracedView<T extends TypedArray> = Omit<T, 'buffer' | 'subarray'> & {
  subarray(begin?: number, end?: number): TracedView<T>;
};

interface Accessor {
  write(offset: number, source: ArrayBufferView): void;
  read<T extends ArrayBufferView>(offset: number, target: T): T;
}

type Members = Record<string | symbol, unknown>;

/** @internal */
export function tracedView<T extends TypedArray>(
  accessor: Accessor,
  Type: TypedArrayClass<T>,
  byteOffset: number,
  length: number,
): TracedView<T> {
  // The code is the same for every type of element.
  const Class = Type as unknown as Float64ArrayConstructor;
  const width = Type.BYTES_PER_ELEMENT;
  const element = new Class(1);
  const elementBytes = new Uint8Array(element.buffer);
  const clamp = (index: number): number =>
    Math.max(0, Math.min(length, (index = Math.trunc(index) || 0) < 0 ? length + index : index));
  const span = (begin = 0, end = length): [offset: number, count: number] => [
    byteOffset + clamp(begin) * width,
    Math.max(0, clamp(end) - clamp(begin)),
  ];
  const indexOf = (key: string | symbol): number => (typeof key === 'string' && key ? +key : NaN);
  const has = (index: number): boolean => index >>> 0 === index && index < length;

  const slice = (begin?: number, end?: number): Float64Array => {
    const [offset, count] = span(begin, end);
    return accessor.read(offset, new Class(count));
  };
  const set = (source: ArrayLike<number>, at = 0): void => {
    if (!(at >= 0 && at + source.length <= length)) {
      throw invalidArgument(`set of ${source.length} elements at ${at} does not fit a view of ${length}.`);
    }
    accessor.write(span(at)[0], source instanceof Class ? source : new Class(source));
  };
  const members: Members = {
    length,
    byteOffset,
    byteLength: length * width,
    BYTES_PER_ELEMENT: width,
    constructor: Type,
    [TRACED]: (source: Uint8Array) => accessor.write(byteOffset, source),
    slice,
    set,
    subarray: (begin?: number, end?: number) => tracedView(accessor, Type, ...span(begin, end)),
    fill(value: number, begin?: number, end?: number) {
      const [offset, count] = span(begin, end);
      accessor.write(offset, new Class(count).fill(value));
      return this;
    },
    sort(compare?: (a: number, b: number) => number) {
      set(slice().sort(compare));
      return this;
    },
  };
  // These make new typed arrays. Array's own methods serve for the rest.
  for (const name of ['map', 'filter', 'toSorted', 'toReversed', 'with'] as 'map'[]) {
    members[name] = (...parameters: [() => number]) => slice()[name](...parameters);
  }

  return new Proxy(members, {
    has: (_, key) => has(indexOf(key)) || key in members,
    get(_, key) {
      const index = indexOf(key);
      if (!has(index)) return members[key] ?? (key in Class.prototype ? ([] as unknown as Members)[key] : undefined);
      accessor.read(byteOffset + index * width, elementBytes);
      return element[0];
    },
    set(_, key, value: number) {
      const index = indexOf(key);
      element[0] = value;
      if (has(index)) accessor.write(byteOffset + index * width, elementBytes);
      // As with a typed array, a store past the end is dropped.
      return index === index;
    },
  }) as unknown as TracedView<T>;
}
