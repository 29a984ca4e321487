// Copies and fills boxes of any rank: in Wasm within the device's memory, and by rows to and from the user's arrays.
import type { Device } from 'resheap';
import base64, { type Exports } from '#wasm/grid';
import { Reading } from '../../assembly/grid/abi.js';
import { type TypedArray, type TypedArrayClass, makeView } from '../base/typed-arrays.js';

type Axes = readonly number[];
/** A cell, repeated to make eight bytes. */
export type Pattern = readonly [low: number, high: number];

/** Below this, making two views costs more than a loop. */
const MIN_VIEWED_CELLS = 128;

let module: WebAssembly.Module | undefined;
const copiers = new WeakMap<WebAssembly.Memory, Copier>();

export function copierOf({ memory }: Device): Copier {
  if (!copiers.has(memory)) copiers.set(memory, new Copier(memory));
  return copiers.get(memory)!;
}

export function patternOf(Type: TypedArrayClass, value: number | bigint): Pattern {
  const words = new Int32Array(2);
  const converted = Type.name.startsWith('Big') ? BigInt(value) : Number(value);
  makeView(Type, words.buffer, 0, 8).fill(converted as never);
  return [words[0], words[1]];
}

/** The stride or count of the axis that is `back` before the last, or `missing` if there is none. */
const before = (axes: Axes, back: number, missing: number): number =>
  axes.length > back ? axes[axes.length - 1 - back] : missing;

const readingOf = ({ name }: TypedArrayClass): Reading =>
  name.startsWith('Float') ? Reading.Float : name.includes('Uint') ? Reading.Unsigned : Reading.Signed;

/** What `copy` takes as its `Source`. */
export const conversionOf = (Target: TypedArrayClass, Source: TypedArrayClass): TypedArrayClass | undefined =>
  Target.name === Source.name ? undefined : Source;

/** Pointers are unsigned, strides count cells of `size` bytes, and nothing here allocates. */
export class Copier {
  readonly #wasm: Exports;

  constructor(memory: WebAssembly.Memory) {
    module ??= new WebAssembly.Module(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)));
    this.#wasm = new WebAssembly.Instance(module, { env: { memory } }).exports as unknown as Exports;
  }

  /** With a `Source`, the cells are of that type, and are rounded to floats of `size` bytes. */
  copy(
    to: number,
    toStrides: Axes,
    from: number,
    fromStrides: Axes,
    counts: Axes,
    size: number,
    Source?: TypedArrayClass,
    axis = 0,
  ): void {
    const fromSize = Source?.BYTES_PER_ELEMENT ?? size;
    if (counts.length - axis > 3) {
      for (let i = 0; i < counts[axis]; i++, to += toStrides[axis] * size, from += fromStrides[axis] * fromSize)
        this.copy(to, toStrides, from, fromStrides, counts, size, Source, axis + 1);
      return;
    }
    this.#wasm.copyPlanes(
      to,
      before(toStrides, 2, 0) * size,
      before(toStrides, 1, 0) * size,
      from,
      before(fromStrides, 2, 0) * fromSize,
      before(fromStrides, 1, 0) * fromSize,
      before(counts, 2, 1),
      before(counts, 1, 1),
      before(counts, 0, 1),
      size,
      fromSize,
      Source ? readingOf(Source) : Reading.Same,
    );
  }

  fill(to: number, strides: Axes, counts: Axes, size: number, pattern: Pattern, axis = 0): void {
    if (counts.length - axis > 3) {
      for (let i = 0; i < counts[axis]; i++, to += strides[axis] * size)
        this.fill(to, strides, counts, size, pattern, axis + 1);
      return;
    }
    this.#wasm.fillPlanes(
      to,
      before(strides, 2, 0) * size,
      before(strides, 1, 0) * size,
      before(counts, 2, 1),
      before(counts, 1, 1),
      before(counts, 0, 1) * size,
      pattern[0],
      pattern[1],
    );
  }
}

/** A box within a typed array. */
export interface Place {
  readonly cells: TypedArray;
  readonly begin: number;
  readonly strides: Axes;
}

/** The same bytes as integers, which keep a NaN's bits when they are copied one by one. */
export function asWords({ buffer, byteOffset, byteLength, BYTES_PER_ELEMENT: size }: TypedArray): Int32Array {
  const Type = size === 1 ? Int8Array : size === 2 ? Int16Array : Int32Array;
  return makeView<TypedArray>(Type, buffer, byteOffset, byteLength) as Int32Array;
}

const pointerOf = ({ cells, begin }: Place): number => cells.byteOffset + begin * cells.BYTES_PER_ELEMENT;

/** Copies a box between two arrays, which may lie in any memory. Only within the device's may their types differ. */
export function copyPlace(device: Device, to: Place, from: Place, counts: Axes, Source?: TypedArrayClass): void {
  const size = to.cells.BYTES_PER_ELEMENT;
  if (to.cells.buffer === from.cells.buffer)
    return copierOf(device).copy(pointerOf(to), to.strides, pointerOf(from), from.strides, counts, size, Source);
  // Trailing axes that are packed on both sides make one run.
  let [outer, run] = [counts.length - 1, counts.at(-1)!];
  while (outer && to.strides[outer - 1] === run && from.strides[outer - 1] === run) run *= counts[--outer];
  const [target, source, scale] = [asWords(to.cells), asWords(from.cells), size === 8 ? 2 : 1];
  const words = run * scale;
  const bytesAt = ({ buffer, byteOffset, BYTES_PER_ELEMENT }: Int32Array, at: number): Uint8Array =>
    new Uint8Array(buffer, byteOffset + at * BYTES_PER_ELEMENT, run * size);
  const walk = (axis: number, at: number, of: number): void => {
    if (axis < outer) {
      for (let i = 0; i < counts[axis]; i++, at += to.strides[axis] * scale, of += from.strides[axis] * scale)
        walk(axis + 1, at, of);
    } else if (run < MIN_VIEWED_CELLS) for (let i = 0; i < words; i++) target[at + i] = source[of + i];
    else device.copy(bytesAt(target, at), bytesAt(source, of));
  };
  walk(0, to.begin * scale, from.begin * scale);
}
