import { checkInteger, show } from '../base/checks.js';
import { invalidArgument } from '../base/memory-error.js';

export const MAX_SIZE = 281474976710656;

export function checkSize(size: number): void {
  if (!(Number.isInteger(size) && size > 0 && size <= MAX_SIZE)) checkInteger('size', size, 1, MAX_SIZE);
}

/** Returns the base-2 logarithm of a valid alignment. */
export function checkAlignment(alignment: number): number {
  const log = typeof alignment === 'number' ? 31 - Math.clz32(alignment) : 0;
  return log < 31 && log >= 0 && 1 << log === alignment ? log : checkLargeAlignment(alignment);
}

function checkLargeAlignment(alignment: number): number {
  for (let log = 31; log <= 48; log++) if (2 ** log === alignment) return log;
  throw invalidArgument(`alignment must be a power of two from 1 to 2^48, not ${show(alignment)}.`);
}

export function checkName(name: unknown): string {
  if (typeof name === 'string') return name;
  throw invalidArgument(`name must be a string, not ${show(name)}.`);
}

export function checkFenceValue(value: unknown): bigint {
  if (typeof value !== 'bigint') return BigInt(checkInteger('A fence value', value, 0));
  if (BigInt.asUintN(64, value) === value) return value;
  throw invalidArgument(`A fence value must be from 0 to 2^64 - 1, not ${value}.`);
}
