import assert from 'node:assert/strict';
import Benchmark from 'benchmark';

/** In seconds: samples of at least `minTime` are taken until they pass `maxTime`. */
const SAMPLING = { minTime: 0.01, maxTime: 0.025, minSamples: 1, delay: 0 };

/**
 * Measures ns per operation with Benchmark.js. `loop(count)` does `count` operations and may be async.
 * `check(result, total)` is then given the last loop's result and the operations of all the loops since the last check.
 * It throws, or returns false, unless the work was really done.
 */
export function timed(loop, check) {
  let initCount = 1;
  return async () => {
    let result,
      total = 0;
    const {
      target: { stats },
    } = await new Promise((onComplete, reject) => {
      // Benchmark.js picks each sample's count. One loop does them all, since a call for each would drown one of a few
      // ns.
      async function sample(deferred) {
        const { count } = deferred.benchmark;
        result = await loop(count);
        total += count;
        initCount = count;
        deferred.cycles = count - 1;
        deferred.resolve();
      }
      new Benchmark({
        ...SAMPLING,
        initCount,
        defer: true,
        fn: (deferred) => sample(deferred).catch(reject),
        onComplete,
      }).run();
    });
    assert.notEqual(await check(result, total), false, 'the timed loop gave a wrong result');
    return stats.mean * 1e9;
  };
}

/** Turns a measurement of ns per operation on `bytes` bytes into GB/s. */
export const throughput = (bytes, measure) => async () => bytes / (await measure());
