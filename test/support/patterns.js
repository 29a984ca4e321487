import { Buffer } from 'node:buffer';

/** A prime, so that seeds start at different places unless they are this far apart. */
const STARTS = 262_139;
/** Every pattern is a piece of this one sequence, which is made only once and only as far as it is needed. */
let sequence = new Uint8Array(0);

/** Bytes that differ with the seed and the position, and are never 0. */
export function pattern(length, seed) {
  const start = (Math.imul(seed, 7919) >>> 0) % STARTS,
    known = sequence.length;
  if (start + length > known) {
    const longer = new Uint8Array(Math.max(start + length, 2 * known));
    longer.set(sequence);
    for (let i = known; i < longer.length; i++) longer[i] = 1 + ((Math.imul(i, 0x9e3779b1) >>> 16) % 255);
    sequence = longer;
  }
  return sequence.slice(start, start + length);
}

/**
 * The position of the first byte that differs, or -1. Far quicker to check, and to read in a failure, than whole
 * arrays.
 */
export function firstDifference(actual, expected) {
  return Buffer.compare(actual, expected) === 0
    ? -1
    : Math.max(
        0,
        expected.findIndex((byte, index) => actual[index] !== byte),
      );
}

export const contentsOf = (resource) => resource.read(0, new Uint8Array(resource.size));

export const differenceFromPattern = (resource, seed) =>
  firstDifference(contentsOf(resource), pattern(resource.size, seed));
