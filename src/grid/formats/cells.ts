// Cells as plain bytes, outside any device.
import { type Box, product, stridesOf } from '../box.js';

type Axes = readonly number[];

/** Strides and `begin` count cells. `bytes` starts at a multiple of a cell's size. */
export interface Strided {
  readonly bytes: Uint8Array;
  readonly begin: number;
  readonly strides: Axes;
}

/** Below this, making a view costs more than a loop. */
const MIN_VIEWED_BYTES = 128;
/** A transpose goes in strips of so many cells, whose cache lines it then uses up. */
const STRIP = 16;

export const packed = (bytes: Uint8Array, shape: Axes): Strided => ({ bytes, begin: 0, strides: stridesOf(shape) });

export function joinBytes(pieces: readonly Uint8Array[]): Uint8Array {
  if (pieces.length === 1) return pieces[0];
  const all = new Uint8Array(pieces.reduce((sum, { length }) => sum + length, 0));
  pieces.reduce((at, piece) => (all.set(piece, at), at + piece.length), 0);
  return all;
}

export const dataOf = ({ buffer, byteOffset, length }: Uint8Array): DataView =>
  new DataView(buffer, byteOffset, length);

export const bytesOf = ({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array =>
  new Uint8Array(buffer, byteOffset, byteLength);

/** Fresh memory costs more to touch than it does to fill, so callers may offer some. */
export const roomFor = (length: number, spare?: Uint8Array): Uint8Array =>
  spare && spare.length >= length ? spare.subarray(0, length) : new Uint8Array(length);

/** The same bytes, where a typed array of any type can start. */
export const aligned = (bytes: Uint8Array): Uint8Array => (bytes.byteOffset % 8 ? new Uint8Array(bytes) : bytes);

/** Integers keep a NaN's bits. A cell of eight bytes is two. */
function wordsOf({ buffer, byteOffset, length }: Uint8Array, size: number): Int32Array {
  const Type = size === 1 ? Int8Array : size === 2 ? Int16Array : Int32Array;
  return new Type(buffer as ArrayBuffer, byteOffset, Math.floor(length / Type.BYTES_PER_ELEMENT)) as Int32Array;
}

/** Copies `counts` cells. `to` is packed along its last axis; `from` may have any strides, 0 included. */
export function copyCells(to: Strided, from: Strided, counts: Axes, size: number): void {
  const [target, source, scale] = [wordsOf(to.bytes, size), wordsOf(from.bytes, size), size === 8 ? 2 : 1];
  let [last, run] = [counts.length - 1, counts.at(-1)!];
  const step = from.strides[last] * scale;
  const isPacked = step === scale;
  while (isPacked && last && to.strides[last - 1] === run && from.strides[last - 1] === run) run *= counts[--last];
  const walk = (axis: number, at: number, of: number, cells: number): void => {
    if (axis < last) {
      for (let i = 0; i < counts[axis]; i++)
        walk(axis + 1, at + i * to.strides[axis] * scale, of + i * from.strides[axis] * scale, cells);
    } else if (isPacked && cells * size >= MIN_VIEWED_BYTES) target.set(source.subarray(of, of + cells * scale), at);
    else if (scale === 1) for (const end = at + cells; at < end; of += step) target[at++] = source[of];
    else {
      for (const end = at + 2 * cells; at < end; of += step) {
        target[at++] = source[of];
        target[at++] = source[of + 1];
      }
    }
  };
  const strip = step > scale ? STRIP : run;
  for (let done = 0; done < run; done += strip)
    walk(0, (to.begin + done) * scale, from.begin * scale + done * step, Math.min(strip, run - done));
}

/** Repeats one cell all through `bytes`. */
export function fillCells(bytes: Uint8Array, cell: Uint8Array): Uint8Array {
  if (cell.every((byte) => byte === cell[0])) return bytes.fill(cell[0]);
  bytes.set(cell);
  for (let done = cell.length; done < bytes.length; done *= 2) bytes.copyWithin(done, 0, done);
  return bytes;
}

export function isFilledWith(bytes: Uint8Array, cell: Uint8Array): boolean {
  const [words, pattern] = [wordsOf(bytes, cell.length), wordsOf(cell, cell.length)];
  for (let i = 0, mask = pattern.length - 1; i < words.length; i++) if (words[i] !== pattern[i & mask]) return false;
  return true;
}

/** Changes the byte order of each cell, in place. */
export function swapBytes(bytes: Uint8Array, size: number): Uint8Array {
  const [data, { length }] = [dataOf(bytes), bytes];
  if (size === 2) for (let at = 0; at < length; at += 2) data.setUint16(at, data.getUint16(at), true);
  if (size === 4) for (let at = 0; at < length; at += 4) data.setInt32(at, data.getInt32(at), true);
  for (let at = 0; size === 8 && at < length; at += 8) {
    const high = data.getInt32(at);
    data.setInt32(at, data.getInt32(at + 4), true);
    data.setInt32(at + 4, high, true);
  }
  return bytes;
}

/** The cells of an array that block `cell` of a regular grid of blocks has. */
export function blockAt(cell: Axes, block: Axes, shape: Axes): Box {
  const origin = cell.map((index, axis) => index * block[axis]);
  return { origin, shape: origin.map((start, axis) => Math.min(block[axis], shape[axis] - start)) };
}

/** Multiplies a block, last axis first, for as long as it has at most `cells` cells and stays within the array. */
export function growBlock(block: Axes, shape: Axes, cells: number): number[] {
  const grown = block.map((size, axis) => Math.min(size, shape[axis] || 1));
  for (let axis = grown.length - 1; axis >= 0; axis--) {
    const factor = Math.max(1, Math.floor(cells / product(grown)));
    grown[axis] = Math.min(shape[axis] || 1, grown[axis] * factor);
    if (grown[axis] < shape[axis]) break;
  }
  return grown;
}
