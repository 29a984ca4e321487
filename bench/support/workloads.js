// Workloads for allocators, as flat (slot, size, alignment) steps that JavaScript and the native driver both read.
import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { seededRandom } from '../../test/support/random.js';

export const roundUp = (size, unit) => Math.ceil(size / unit) * unit;

export const logUniform = (random, low, high) => Math.round(low * (high / low) ** random());

/** Replacements of random slots among `live`. `request(random)` gives [size, alignment]. */
export function churnSteps(live, request) {
  const random = seededRandom(live);
  // Too long for a branch predictor to learn.
  const steps = new Float64Array(3 * Math.max(2 ** 18, 2 * live));
  for (let i = 0; i < steps.length; i += 3) steps.set([random.int(live), ...request(random)], i);
  return steps;
}

/** Adds one allocation and replaces ten, until more is live than `blockSize` holds. */
export function fillSteps(seed, blockSize, maxSize) {
  const random = seededRandom(seed),
    sizes = [],
    steps = [];
  for (let step = 0, liveBytes = 0; liveBytes <= blockSize; step++) {
    const slot = step % 11 === 0 ? sizes.push(0) - 1 : random.int(sizes.length);
    const size = roundUp(logUniform(random, 256, maxSize), 256);
    liveBytes += size - sizes[slot];
    sizes[slot] = size;
    steps.push(slot, size, 256);
  }
  return Float64Array.from(steps);
}

/**
 * A CSV of buffer lifetimes in time order, where size 0 frees, and its peak of live bytes. Sizes are rounded to 256.
 */
export function lifetimeSteps(path) {
  const events = parse(readFileSync(path), { columns: true })
    .flatMap(({ lower, upper, size }, slot) => {
      const bytes = roundUp(Number(size), 256);
      return [
        { time: Number(lower), slot, change: bytes },
        { time: Number(upper), slot, change: -bytes },
      ];
    })
    .sort((a, b) => a.time - b.time || Math.sign(a.change) - Math.sign(b.change));
  let liveBytes = 0,
    lowerBound = 0;
  for (const { change } of events) lowerBound = Math.max(lowerBound, (liveBytes += change));
  return {
    steps: Float64Array.from(events.flatMap(({ slot, change }) => [slot, Math.max(change, 0), 256])),
    lowerBound,
  };
}
