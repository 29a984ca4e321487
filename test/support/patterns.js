import { Buffer } from 'node:buffer';

/** Bytes that differ with the seed and the position, and are never 0. */
export function pattern(length, seed) {
  const bytes = new Uint8Array(length);
  for (let i = 0; i < length; i++) bytes[i] = 1 + ((Math.imul(i + Math.imul(seed, 7919), 0x9e3779b1) >>> 16) % 255);
  return bytes;
}

/** The position of the first byte that differs, or -1. Far quicker to check, and to read in a failure, than whole arrays. */
export function firstDifference(actual, expected) {
  return Buffer.compare(actual, expected) === 0 ? -1 : Math.max(0, expected.findIndex((byte, index) => actual[index] !== byte));
}

export const contentsOf = (resource) => resource.read(0, new Uint8Array(resource.size));

export const differenceFromPattern = (resource, seed) => firstDifference(contentsOf(resource), pattern(resource.size, seed));
