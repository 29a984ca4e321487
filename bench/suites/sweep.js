// Read-write sweeps over more than fits, with a kernel that touches one float in each cache line.
import assert from 'node:assert/strict';
import { KiB, MiB, createDevice } from 'resheap';
import { handWrittenCache } from '../support/hand-written-cache.js';
import { row } from '../support/index.js';

const WARM_UP_PASSES = 4;

/** Returns how many passes the chunk has now had. */
function kernel(data) {
  for (let i = 0; i < data.length; i += 16) data[i] += 1;
  return data[data.length - 16];
}

/** The ways to sweep an array. Each returns the sum of what the kernel does. */
const SWEEPS = {
  chunks(_, array) {
    let sum = 0;
    for (const { data } of array.chunks()) sum += kernel(data);
    return sum;
  },
  async chunksAsync(_, array) {
    let sum = 0;
    for await (const { data } of array.chunksAsync()) sum += kernel(data);
    return sum;
  },
  acquire(device, array) {
    let sum = 0;
    for (let index = 0; index < array.chunkCount; index++) {
      const lease = device.acquire({ write: [array.chunk(index)] });
      sum += kernel(lease.view(array.chunk(index), Float32Array));
      lease.release();
    }
    return sum;
  },
};

/** Measures ms per pass, and checks that no pass was lost. */
async function passTimer(sweep, chunkCount, passes) {
  let done = 0;
  const run = async (count) => {
    const start = performance.now();
    for (let pass = 0; pass < count; pass++) assert.equal(await sweep(), ++done * chunkCount);
    return (performance.now() - start) / count;
  };
  await run(WARM_UP_PASSES);
  return () => run(passes);
}

async function ourSweep(defer, way, budget, chunkCount, chunkBytes) {
  const device = await createDevice({ budget });
  defer(() => device.close());
  const array = device.createPagedArray(Float32Array, (chunkCount * chunkBytes) / 4, { chunkLength: chunkBytes / 4 });
  return { device, sweep: () => SWEEPS[way](device, array) };
}

function timeRow(way, ratio, budget, chunkBytes) {
  const name = `sweep time by ${way}, ${ratio}x a budget of ${budget / MiB} MiB, chunks of ${chunkBytes / KiB} KiB`;
  return row(name, { unit: 'ms', atLeast: 3, median: true }, async (defer) => {
    const chunkCount = Math.round((ratio * budget) / chunkBytes);
    const passes = budget > 512 * MiB ? 1 : 3;
    const cache = handWrittenCache(chunkBytes, budget);
    defer(cache.close);
    const theirs = () => {
      let sum = 0;
      for (let index = 0; index < chunkCount; index++) sum += kernel(cache.get(index, true));
      return sum;
    };
    const { sweep } = await ourSweep(defer, way, budget, chunkCount, chunkBytes);
    return {
      ours: await passTimer(sweep, chunkCount, passes),
      'lru-cache + fs': await passTimer(theirs, chunkCount, passes),
    };
  });
}

for (const ratio of [1.25, 2]) {
  for (const way of Object.keys(SWEEPS)) await timeRow(way, ratio, 128 * MiB, MiB);
  for (const chunkBytes of [64 * KiB, 4 * MiB]) await timeRow('chunks', ratio, 128 * MiB, chunkBytes);
  await timeRow('chunks', ratio, 1280 * MiB, MiB);
}

for (const [ratio, atMost] of [
  [1.1, 0.13],
  [1.25, 0.25],
  [2, 0.55],
]) {
  for (const way of ['chunks', 'acquire']) {
    await row(
      `bytes paged in on a device, 50 sweeps by ${way}, ${ratio}x the budget`,
      { unit: 'x', atMost, rounds: 1 },
      async (defer) => {
        const [chunkBytes, chunkCount, passes] = [256 * KiB, Math.round(200 * ratio), 50];
        const { device, sweep } = await ourSweep(defer, way, 200 * chunkBytes, chunkCount, chunkBytes);
        for (let pass = 0; pass <= passes; pass++) sweep();
        // After the first pass, which only zeroes, LRU reads everything each time.
        return { ours: device.stats().bytesPagedIn / (passes * chunkCount * chunkBytes), LRU: 1 };
      },
    );
  }
}
