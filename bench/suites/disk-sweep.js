// Sweeps over a file that exceeds the memory left, with a kernel that touches one float in each cache line.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { closeSync, fsyncSync, openSync, readSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads';
import { MiB, attachDevice, createDevice } from 'resheap';
import { diskSettings, holdMemory, native, row, scratchDirectory } from '../support/index.js';

const KERNELS = {
  read(data) {
    let sum = 0;
    for (let i = 0; i < data.length; i += 16) sum += data[i];
    return sum;
  },
  write(data) {
    let sum = 0;
    for (let i = 0; i < data.length; i += 16) sum += data[i] += 1;
    return sum;
  },
};

function sweep(array, options) {
  let sum = 0;
  for (const { data } of array.chunks(options)) sum += KERNELS[options.access](data);
  return sum;
}

async function sweepAsync(array, options) {
  let sum = 0;
  for await (const { data } of array.chunksAsync(options)) sum += KERNELS[options.access](data);
  return sum;
}

/** The disk's own limit: large calls through one buffer, with no kernel, and nothing kept in memory. */
function movePlainly(file, { access, begin, end }) {
  const descriptor = openSync(file, 'r+');
  const floats = new Float32Array(MiB / 4);
  for (let at = begin; at < end; at += floats.length) {
    const bytes = 4 * Math.min(floats.length, end - at);
    assert.equal(readSync(descriptor, floats, 0, bytes, 4 * at), bytes);
    if (access === 'write') assert.equal(writeSync(descriptor, floats, 0, bytes, 4 * at), bytes);
  }
  closeSync(descriptor);
  return 0;
}

/** Each worker takes a share of the array. */
async function sweepOnWorkers(workers, array, options) {
  const edge = (share) =>
    Math.min(array.length, Math.round((array.chunkCount * share) / workers.length) * array.chunkLength);
  const sums = workers.map(async (worker, share) => {
    worker.postMessage({ ...options, begin: edge(share), end: edge(share + 1) });
    return (await once(worker, 'message'))[0];
  });
  return (await Promise.all(sums)).reduce((a, b) => a + b);
}

function writeOnes(path, bytes) {
  const file = openSync(path, 'wx');
  const ones = new Uint8Array(new Float32Array(MiB / 4).fill(1).buffer);
  for (let done = 0; done < bytes;) done += writeSync(file, ones, 0, Math.min(MiB, bytes - done));
  fsyncSync(file);
  closeSync(file);
}

async function main() {
  const { data, budget, left, threads } = diskSettings;
  const file = join(scratchDirectory(), 'floats');
  const sizes = `${data / MiB} MiB, budget ${budget / MiB} MiB, ${left / MiB} MiB left`;
  let release;

  /** Measures seconds for a pass on a new device, which ends with all that it has written in the system's hands. */
  const timer =
    (access, run, workerCount = 0, isPlain = false) =>
    async () => {
      const device = await createDevice({ budget });
      const array = device.createPagedArray(Float32Array, data / 4, {
        file,
        access: access === 'read' ? 'read' : 'read-write',
      });
      const workerData = { shared: device.share(), handle: array.handle, plainFile: isPlain && file };
      const workers = Array.from({ length: workerCount }, () => new Worker(new URL(import.meta.url), { workerData }));
      await Promise.all(workers.map((worker) => once(worker, 'message')));
      const expected = array.read(0, new Float32Array(1))[0] + (access === 'write');
      const start = performance.now();
      const sum = await run(workers, array, { access });
      device.setBudget(0);
      await device.trimAsync();
      const seconds = (performance.now() - start) / 1000;
      if (!isPlain) assert.equal(sum, (expected * data) / 64);
      await device.close();
      await Promise.all(workers.map((worker) => worker.terminate()));
      // Its memory must not count against the next side.
      for (let i = 0; i < 3; i++) await new Promise((resolve) => setTimeout(resolve, 20, globalThis.gc()));
      return seconds;
    };
  const diskRow = (name, options, sides) =>
    row(`${name}, ${sizes}`, { unit: 's', rounds: 3, median: true, ...options }, async () => {
      if (!release) writeOnes(file, data);
      release ??= await holdMemory();
      return sides;
    });

  try {
    for (const [access, name, atLeast] of [
      ['read', 'read-only', 1.2],
      ['write', 'read-write', 2],
    ]) {
      const mapped = native('mmap', access, file, data, threads);
      await diskRow(
        `${name} sweep on ${threads} threads`,
        { atLeast: { 'C on mmap': atLeast } },
        {
          ours: timer(access, sweepOnWorkers, threads),
          'C on mmap': () => mapped() / 1e9,
          'the disk alone': timer(access, sweepOnWorkers, threads, true),
        },
      );
      await diskRow(
        `${name} sweep by chunksAsync`,
        { atMost: 1.15 },
        {
          ours: timer(access, (_, ...args) => sweepAsync(...args)),
          chunks: timer(access, (_, ...args) => sweep(...args)),
        },
      );
    }
  } finally {
    await release?.();
  }
}

if (isMainThread) await main();
else {
  const array = (await attachDevice(workerData.shared)).open(workerData.handle);
  const { plainFile } = workerData;
  const run = (options) => (plainFile ? movePlainly(plainFile, options) : sweep(array, options));
  parentPort.on('message', (options) => parentPort.postMessage(run(options))).postMessage('ready');
}
