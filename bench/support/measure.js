import assert from 'node:assert/strict';
import Benchmark from 'benchmark';

const SAMPLE_MS = 40;

/**
 * Measures ns per operation. `loop(count)` does `count` operations and may be async.
 * `check(result, count)` then throws, or returns false, unless the work was really done.
 */
export function timed(loop, check) {
  let count = 1;
  return async () => {
    // The first call finds a count that runs long enough, which also warms the compiler up.
    for (;;) {
      const start = performance.now();
      const result = await loop(count);
      const ms = performance.now() - start;
      assert.notEqual(await check(result, count), false, 'the timed loop gave a wrong result');
      if (ms >= SAMPLE_MS) return ms * 1e6 / count;
      count = Math.ceil(count * Math.min(4, SAMPLE_MS * 1.25 / ms));
    }
  };
}

/** Measures ns per call of `operation` with Benchmark.js, for calls of 100 ns or more. `check` is given the last result. */
export function benchmarked(operation, check) {
  return () => {
    let result;
    const benchmark = new Benchmark({ fn: () => void (result = operation()), minTime: 0.01, maxTime: 0.05, minSamples: 3 }).run();
    if (benchmark.error) throw benchmark.error;
    assert.notEqual(check(result), false, 'the benchmarked call gave a wrong result');
    return benchmark.stats.mean * 1e9;
  };
}

/** Turns a measurement of ns per operation on `bytes` bytes into GB/s. */
export const throughput = (bytes, measure) => async () => bytes / await measure();
