import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { MiB, attachVirtualBlock, createVirtualBlock } from 'resheap';
import { expect, test } from 'vitest';
import { coded } from '../support/errors.js';

const start = (job, block, data) =>
  new Worker(new URL('worker.js', import.meta.url), { workerData: { job, shared: block.share(), ...data } });
const sharedInts = (length) => new Int32Array(new SharedArrayBuffer(4 * length));

async function startHog() {
  const block = await createVirtualBlock({ size: MiB, shared: true, lockTimeout: 5 }),
    stop = sharedInts(1);
  for (let i = 0; i < 200_000; i++) block.allocate(1);
  const worker = start('hog', block, { stop });
  await once(worker, 'message');
  return { block, worker, stop };
}

function errorOf(call) {
  try {
    call();
  } catch (error) {
    return error;
  }
}

test('four workers never get the same byte, while the tables of two blocks grow under them', async () => {
  const blocks = await Promise.all([0, 1].map(() => createVirtualBlock({ size: MiB, shared: true })));
  const owners = blocks.map(() => sharedInts(MiB));
  const workers = [1, 2, 3, 4].map((id) => start('churn', blocks[id % 2], { id, owners: owners[id % 2] }));
  expect((await Promise.all(workers.map((worker) => once(worker, 'message')))).flat()).toEqual([0, 0, 0, 0]);
  for (const block of blocks) expect(block.offsetOf(block.allocate(MiB))).toBe(0);
});

test('a worker killed inside the lock gives a coded error, and harms no other block', async () => {
  const neighbour = await createVirtualBlock({ size: MiB, shared: true });
  let block, error;
  for (let attempt = 0; attempt < 20 && !error; attempt++) {
    block?.destroy();
    const hog = await startHog();
    await setTimeout(5);
    await hog.worker.terminate();
    error = errorOf(() => (block = hog.block).allocate(1));
  }
  expect(error).toEqual(coded('DXGI_ERROR_WAIT_TIMEOUT', /terminated/));
  await expect(block.allocateAsync(1)).rejects.toEqual(coded('DXGI_ERROR_WAIT_TIMEOUT'));
  block.destroy();
  expect(() => block.allocate(1)).toThrow(coded('E_INVALIDARG', /destroyed/));
  for (let i = 0; i < 1000; i++) neighbour.allocate(1);
  expect(neighbour.stats().usedBytes).toBe(1000);
});

test('a slow holder keeps its lock, and the block works on after a timeout', async () => {
  const { block, worker, stop } = await startHog();
  let error;
  while (!error) {
    await setTimeout(1);
    error = errorOf(() => block.allocate(1));
  }
  expect(error).toEqual(coded('DXGI_ERROR_WAIT_TIMEOUT'));
  Atomics.store(stop, 0, 1);
  expect(await once(worker, 'exit')).toEqual([0]);
  await block.freeAsync(await block.allocateAsync(MiB));
  expect(block.stats().allocationCount).toBe(0);
});

test('closing an attached block only lets go, but destroying it ends it everywhere', async () => {
  const block = await createVirtualBlock({ size: MiB, shared: true }),
    shared = block.share();
  const attached = await attachVirtualBlock(structuredClone(shared));
  const allocation = attached.allocate(100);
  attached[Symbol.dispose]();
  expect(() => attached.free(allocation)).toThrow(coded('E_INVALIDARG', /closed/));
  expect(block.sizeOf(allocation)).toBe(100);

  await once(start('destroy', block), 'message');
  expect(() => block.sizeOf(allocation)).toThrow(coded('E_INVALIDARG', /destroyed/));
  await expect(attachVirtualBlock(shared)).rejects.toEqual(coded('E_INVALIDARG', /destroyed/));
});

test('only a shared block can be shared, and only its description attached', async () => {
  const block = await createVirtualBlock({ size: MiB });
  expect(() => block.share()).toThrow(coded('E_INVALIDARG', /shared: true/));
  for (const bad of [undefined, {}, block, { kind: 'virtual-block', memory: {} }]) {
    await expect(attachVirtualBlock(bad)).rejects.toEqual(coded('E_INVALIDARG'));
  }
});
