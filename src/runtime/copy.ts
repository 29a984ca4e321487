// Byte copies, each by the quickest route that its two ends allow.
import { platform } from '#platform';
import type { Binding } from './binding.js';
import { hasTag, show } from '../base/checks.js';
import { invalidArgument } from '../base/memory-error.js';

/** Bytes to copy from or to: any typed array, a DataView, or a whole buffer. */
export type Bytes = ArrayBufferView | ArrayBufferLike;

/** A thread can only be terminated between calls, and Buffer's `fill` takes less than 2 GiB. */
const MAX_PIECE_BYTES = 64 * 1024 * 1024;

/** Asking two views where they lie takes as long as `set` takes to copy this much between aligned ones. */
const MAX_SET_BYTES = 1024;
/** Up to here `set` is the quickest even a byte at a time, as it copies what is misaligned. */
const MAX_SMALL_BYTES = 255;

/** The key under which a traced view has what `copy` needs of it. */
export const TRACED = /* @__PURE__ */ Symbol();

interface Traced {
  readonly byteLength: number;
  slice(): ArrayBufferView;
  [TRACED](source: Uint8Array): void;
}

const isTraced = (value: unknown): value is Traced => !ArrayBuffer.isView(value) && !!(value as Traced)?.[TRACED];

export function toBytes(what: string, value: Bytes): Uint8Array {
  if (value instanceof Uint8Array) return value;
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  if (hasTag(value, 'ArrayBuffer') || hasTag(value, 'SharedArrayBuffer')) return new Uint8Array(value);
  const given = isTraced(value) ? 'a traced view: use its slice and set, or device.copy' : show(value);
  throw invalidArgument(`${what} must be a typed array, a DataView or an ArrayBuffer, not ${given}.`);
}

/** The views have equal lengths and different buffers. */
function copyApart(target: Uint8Array, source: Uint8Array): void {
  const { length } = source;
  if (length <= MAX_PIECE_BYTES) return platform.copy(target, source);
  for (let at = 0; at < length; at += MAX_PIECE_BYTES) {
    platform.copy(target.subarray(at, at + MAX_PIECE_BYTES), source.subarray(at, at + MAX_PIECE_BYTES));
  }
}

/** Copies to an unsigned pointer, from anywhere. */
export function copyIn(binding: Binding, pointer: number, source: Uint8Array): void {
  const { length } = source;
  if (length <= MAX_SMALL_BYTES || (length <= MAX_SET_BYTES && !((pointer | source.byteOffset) & 7)))
    binding.bytes.set(source, pointer);
  else if (source.buffer === binding.buffer) binding.core.copyBytes(pointer, source.byteOffset, length);
  else copyApart(new Uint8Array(binding.buffer, pointer, length), source);
}

/** Copies from an unsigned pointer, to anywhere. */
export function copyOut(binding: Binding, target: Uint8Array, pointer: number): void {
  const { length } = target;
  if (length <= MAX_SMALL_BYTES) target.set(new Uint8Array(binding.buffer, pointer, length));
  else if (target.buffer === binding.buffer) binding.core.copyBytes(target.byteOffset, pointer, length);
  else copyApart(target, new Uint8Array(binding.buffer, pointer, length));
}

export function copy(binding: Binding, target: Bytes, source: Bytes): void {
  const to = isTraced(target) ? target : toBytes('The target', target);
  const from = toBytes('The source', isTraced(source) ? source.slice() : source);
  const { length } = from;
  const room = to instanceof Uint8Array ? to.length : to.byteLength;
  if (length > room) throw invalidArgument(`copy was given a source of ${length} bytes and a target of only ${room}.`);
  if (!(to instanceof Uint8Array)) return to[TRACED](from);
  if (length <= MAX_SET_BYTES) return to.set(from);
  const { buffer } = to;
  if (buffer !== from.buffer) copyApart(length === to.length ? to : to.subarray(0, length), from);
  else if (buffer === binding.buffer) binding.core.copyBytes(to.byteOffset, from.byteOffset, length);
  else to.set(from);
}
