// A read-write sweep through OPFS, with a kernel that touches one float in each cache line.
import { LRUCache } from 'lru-cache';
import { MiB, createDevice } from 'resheap';
import assert from './assert.js';

const BUDGET = 128 * MiB;
const WARM_UP_PASSES = 4;

/** Returns how many passes the chunk has now had. */
function kernel(data) {
  for (let i = 0; i < data.length; i += 16) data[i] += 1;
  return data[data.length - 16];
}

async function openFile(defer, name) {
  const root = await navigator.storage.getDirectory();
  const file = await (await root.getFileHandle(name, { create: true })).createSyncAccessHandle();
  defer(() => {
    file.close();
    return root.removeEntry(name);
  });
  return file;
}

/** Measures ms for the calls that no pass can do without: a write and a read of each chunk that does not fit. */
function opfsLimit(file, chunkCount) {
  const chunks = Array.from({ length: chunkCount - BUDGET / MiB }, () => new Uint8Array(MiB).fill(1));
  const run = () => {
    const start = performance.now();
    for (const [index, bytes] of chunks.entries()) {
      assert(file.write(bytes, { at: index * MiB }) === MiB, 'a write was short');
      file.read(bytes, { at: ((index + 1) % chunks.length) * MiB });
    }
    return performance.now() - start;
  };
  run();
  return () => (run() + run()) / 2;
}

function kernelAlone(chunkCount) {
  const chunks = Array.from({ length: chunkCount }, () => new Float32Array(MiB / 4));
  return passTimer(() => chunks.reduce((sum, data) => sum + kernel(data), 0), chunkCount);
}

/** What a worker does today: an LRU cache of reused buffers over a file. Every chunk is dirty. */
function handWrittenCache(file) {
  const max = BUDGET / MiB;
  const spare = Array.from({ length: max }, () => new Float32Array(MiB / 4));
  const stored = new Set();
  const cache = new LRUCache({
    max,
    dispose(data, index) {
      file.write(data, { at: index * MiB });
      stored.add(index);
      spare.push(data);
    },
  });
  return (index) => {
    let data = cache.get(index);
    if (data) return data;
    if (!spare.length) cache.pop();
    cache.set(index, (data = spare.pop()));
    if (stored.has(index)) file.read(data, { at: index * MiB });
    else data.fill(0);
    return data;
  };
}

/** Measures ms per pass, and checks that no pass was lost. */
function passTimer(pass, chunkCount) {
  let done = 0;
  const run = (count) => {
    const start = performance.now();
    for (let i = 0; i < count; i++) assert(pass() === ++done * chunkCount, 'a pass was lost');
    return (performance.now() - start) / count;
  };
  run(WARM_UP_PASSES);
  return () => run(2);
}

export async function sweep(defer, ratio) {
  const chunkCount = (ratio * BUDGET) / MiB;
  const device = await createDevice({ budget: BUDGET });
  defer(() => device.close());
  const array = device.createPagedArray(Float32Array, (chunkCount * MiB) / 4, { chunkLength: MiB / 4 });
  const chunkAt = handWrittenCache(await openFile(defer, 'cache'));
  return {
    ours: passTimer(() => {
      let sum = 0;
      for (const { data } of array.chunks()) sum += kernel(data);
      return sum;
    }, chunkCount),
    'lru-cache + OPFS': passTimer(() => {
      let sum = 0;
      for (let index = 0; index < chunkCount; index++) sum += kernel(chunkAt(index));
      return sum;
    }, chunkCount),
    'the kernel alone': kernelAlone(chunkCount),
    'OPFS alone, for what does not fit': opfsLimit(await openFile(defer, 'limit'), chunkCount),
  };
}
