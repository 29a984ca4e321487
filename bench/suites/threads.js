// Two threads on resources of their own, beside one; and a crowd of threads that outnumbers the budget's chunks.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads';
import { KiB, MiB, attachDevice, createDevice } from 'resheap';
import { row } from '../support/index.js';

const RUN_MS = 150;
const BATCH = 2000;
const CROWD_MS = 4000;

const WORK = {
  'Map + Unmap'(_, buffer) {
    buffer.mapAs(Int32Array)[0]++;
    buffer.unmap();
  },
  'acquire + release'(device, buffer) {
    const lease = device.acquire({ write: [buffer] });
    lease.view(buffer, Int32Array)[0]++;
    lease.release();
  },
  'read + write of 4 KiB'(_, buffer, scratch) {
    buffer.read(0, scratch)[0]++;
    buffer.write(0, scratch);
  },
};

/** The process's microseconds of CPU for each lease, when so many workers share room for 16 chunks. */
async function costInCrowd(count) {
  const device = await createDevice({ budget: 4 * MiB });
  const [array, barrier] = [device.createPagedArray(Int32Array, 8 * MiB), device.createBarrier(count + 1)];
  const workerData = { shared: device.share(), crowd: [array.handle, barrier.handle] };
  const workers = Array.from({ length: count }, () => new Worker(new URL(import.meta.url), { workerData }));
  const replies = workers.map((worker) => once(worker, 'message'));
  await barrier.waitAsync();
  const start = process.cpuUsage();
  await barrier.waitAsync();
  const { user, system } = process.cpuUsage(start);
  const leases = (await Promise.all(replies)).reduce((sum, [leases]) => sum + leases, 0);
  let counted = 0;
  for (const { data } of array.chunks({ access: 'read' })) counted += data[0];
  assert.equal(counted, leases);
  await device.close();
  return (user + system) / leases;
}

async function joinCrowd() {
  const device = await attachDevice(workerData.shared);
  const [array, barrier] = workerData.crowd.map((handle) => device.open(handle));
  let leases = 0;
  barrier.wait();
  for (const end = performance.now() + CROWD_MS; performance.now() < end; leases++) {
    const chunk = array.chunk(Math.floor(Math.random() * array.chunkCount));
    const lease = device.acquire({ write: [chunk] });
    Atomics.add(lease.view(chunk, Int32Array), 0, 1);
    lease.release();
  }
  barrier.wait();
  parentPort.postMessage(leases);
}

if (isMainThread) {
  for (const name of Object.keys(WORK)) {
    await row(`two threads, ${name}`, { unit: 'M/s', atLeast: 1.8, rounds: 7 }, async (defer) => {
      const device = await createDevice();
      defer(() => device.close());
      const workers = [0, 1].map(() => {
        const { handle } = device.createCommittedResource({ heapType: 'host', size: 64 * KiB, resident: false });
        return new Worker(new URL(import.meta.url), { workerData: { name, handle, shared: device.share() } });
      });
      defer(() => Promise.all(workers.map((worker) => worker.terminate())));
      const rateOf = (count) => async () => {
        const { handle } = device.createBarrier(count);
        const replies = workers.slice(0, count).map((worker) => (worker.postMessage(handle), once(worker, 'message')));
        return (await Promise.all(replies)).reduce((sum, [rate]) => sum + rate, 0);
      };
      return { ours: rateOf(2), 'one thread': rateOf(1) };
    });
  }
  await row('CPU for a lease, 64 workers with room for 16', { unit: 'µs', atMost: 3, rounds: 1 }, () => ({
    ours: () => costInCrowd(64),
    '8 workers': () => costInCrowd(8),
  }));
} else if (workerData.crowd) {
  await joinCrowd();
} else {
  const device = await attachDevice(workerData.shared);
  const [buffer, work, scratch] = [device.open(workerData.handle), WORK[workerData.name], new Int32Array(KiB)];
  parentPort.on('message', (barrier) => {
    buffer.write(0, new Int32Array(1));
    device.open(barrier).wait();
    const start = performance.now();
    let count = 0;
    for (; performance.now() - start < RUN_MS; count += BATCH)
      for (let i = 0; i < BATCH; i++) work(device, buffer, scratch);
    const elapsed = performance.now() - start;
    assert.equal(buffer.read(0, new Int32Array(1))[0], count);
    parentPort.postMessage(count / elapsed / 1000);
  });
}
