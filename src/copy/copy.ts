// Byte copies, each by the quickest route that its two ends allow.
import { platform } from '#platform';
import type { Binding } from '../core/binding.js';
import { show } from '../errors/checks.js';
import { invalidArgument } from '../errors/memory-error.js';

/** Bytes to copy from or to: any typed array, a DataView, or a whole buffer. */
export type Bytes = ArrayBufferView | ArrayBufferLike;

/** A thread can only be terminated between calls, and Buffer's `fill` takes less than 2 GiB. */
const MAX_PIECE_BYTES = 64 * 1024 * 1024;

export function toBytes(what: string, value: Bytes): Uint8Array {
  if (value instanceof Uint8Array) return value;
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  if (/^\[object (Shared)?ArrayBuffer]$/.test(Object.prototype.toString.call(value))) return new Uint8Array(value);
  throw invalidArgument(`${what} must be a typed array, a DataView or an ArrayBuffer, not ${show(value)}.`);
}

/** The views have equal lengths, and may overlap. */
export function copyBytes(binding: Binding, target: Uint8Array, source: Uint8Array): void {
  const { buffer } = target;
  const { length } = source;
  if (buffer === source.buffer) {
    if (buffer === binding.buffer) binding.core.copyBytes(target.byteOffset, source.byteOffset, length);
    else target.set(source);
  } else if (length <= MAX_PIECE_BYTES) {
    platform.copy(target, source);
  } else {
    for (let at = 0; at < length; at += MAX_PIECE_BYTES) platform.copy(target.subarray(at, at + MAX_PIECE_BYTES), source.subarray(at, at + MAX_PIECE_BYTES));
  }
}

export function copy(binding: Binding, target: Bytes, source: Bytes): void {
  const to = toBytes('The target', target);
  const from = toBytes('The source', source);
  if (from.length > to.length) throw invalidArgument(`copy was given a source of ${from.length} bytes and a target of only ${to.length}.`);
  if (to.buffer === binding.buffer && from.buffer === binding.buffer) binding.core.copyBytes(to.byteOffset, from.byteOffset, from.length);
  else copyBytes(binding, from.length === to.length ? to : to.subarray(0, from.length), from);
}
