// Read-write sweeps over more than fits, with a kernel that touches one float in each cache line.
import assert from 'node:assert/strict';
import { closeSync, readSync, writeSync } from 'node:fs';
import { KiB, MiB, createDevice } from 'resheap';
import { handWrittenCache, openScratchFile } from '../support/hand-written-cache.js';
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

/**
 * Measures ms for what no pass can do without: the kernel on every chunk, and a write and a read of each one that does
 * not fit. At best two cores share those evenly, but the kernel has only one of them, as has an async call's I/O.
 */
function limitTimer(defer, budget, chunkCount, chunkBytes, isAsync) {
  const file = openScratchFile();
  defer(() => closeSync(file));
  const chunks = Array.from({ length: budget / chunkBytes }, () => new Float32Array(chunkBytes / 4).fill(1));
  const missCount = chunkCount - chunks.length;
  const msOf = (count, action) => {
    const start = performance.now();
    for (let index = 0; index < count; index++) action(index);
    return performance.now() - start;
  };
  const measure = () => {
    const io =
      msOf(missCount, (index) => writeSync(file, chunks[0], 0, chunkBytes, index * chunkBytes)) +
      msOf(missCount, (index) => readSync(file, chunks[0], 0, chunkBytes, index * chunkBytes));
    const computing = msOf(chunkCount, (index) => kernel(chunks[index % chunks.length]));
    return Math.max(computing, isAsync ? io : (computing + io) / 2);
  };
  measure();
  return measure;
}

function timeRow(way, ratio, budget, chunkBytes) {
  const name = `sweep time by ${way}, ${ratio}x a budget of ${budget / MiB} MiB, chunks of ${chunkBytes / KiB} KiB`;
  return row(name, { unit: 'ms', atLeast: { 'lru-cache + fs': 3 }, median: true }, async (defer) => {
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
      'the limit of two cores': limitTimer(defer, budget, chunkCount, chunkBytes, way === 'chunksAsync'),
    };
  });
}

for (const ratio of [1.25, 2]) {
  for (const way of Object.keys(SWEEPS)) await timeRow(way, ratio, 128 * MiB, MiB);
  for (const chunkBytes of [64 * KiB, 4 * MiB]) await timeRow('chunks', ratio, 128 * MiB, chunkBytes);
  await timeRow('chunks', ratio, 1280 * MiB, MiB);
}

for (const ratio of [1.25, 2]) {
  await row(
    `sweep time by chunksAsync beside chunks, ${ratio}x a budget of 128 MiB`,
    { unit: 'ms', atMost: 1.15, median: true },
    async (defer) => {
      const timer = async (way) =>
        passTimer((await ourSweep(defer, way, 128 * MiB, 128 * ratio, MiB)).sweep, 128 * ratio, 3);
      return { ours: await timer('chunksAsync'), chunks: await timer('chunks') };
    },
  );
}

const SLOW_SOURCE = `data:text/javascript,export default () => ({
  read: (_, target) => new Promise((resolve) => setTimeout(resolve, 20, target.fill(1).length)) })`;

for (const chunkLength of [64 * KiB, 256 * KiB, MiB]) {
  const name = `time for a chunk of ${chunkLength / KiB} KiB in a sweep of 512 from a source that takes 20 ms`;
  await row(name, { unit: 'ms', atLeast: 25, median: true, rounds: 3 }, async (defer) => {
    const device = await createDevice({ budget: 128 * MiB });
    defer(() => device.close());
    const timer = (count, sumOf) => async () => {
      const array = device.createPagedArray(Uint8Array, count * chunkLength, {
        chunkLength,
        source: { url: SLOW_SOURCE },
      });
      const start = performance.now();
      assert.equal(sumOf(array), count);
      const ms = (performance.now() - start) / count;
      await array.close();
      return ms;
    };
    return {
      ours: timer(512, (array) => {
        let sum = 0;
        for (const { data } of array.chunks({ access: 'read' })) sum += data[0];
        return sum;
      }),
      'one call at a time': timer(8, (array) => {
        let sum = 0;
        for (let at = 0; at < array.length; at += chunkLength) sum += array.read(at, new Uint8Array(chunkLength))[0];
        return sum;
      }),
    };
  });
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
