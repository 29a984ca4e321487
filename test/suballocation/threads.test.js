import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { MiB, attachVirtualBlock, createVirtualBlock } from 'resheap';
import { expect, test } from 'vitest';
import { coded } from '../support/errors.js';
import { gapsBetween, place } from './layout.js';
import { instanceOn } from './stopping.js';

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

test('workers that are terminated inside the lock cost only their own allocations', async () => {
  const block = await createVirtualBlock({ size: MiB, shared: true, lockTimeout: 0 });
  const held = Array.from({ length: 20_000 }, (_, i) => place(block, 1 + (i % 7), 8));
  const { memory, index } = block.share();
  const lock = new Int32Array(memory.buffer, (await instanceOn(memory)).lockOf(index), 1);
  let workers = 0;
  for (let deaths = 0; deaths < 5; workers++) {
    const worker = start('refused', block);
    await once(worker, 'message');
    await worker.terminate();
    if (lock[0]) deaths++;
    // A thread is listed for a moment after its worker has reported its end.
    while (errorOf(() => block.free(block.allocate(1)))) await setTimeout(1);
    expect(held.filter(({ allocation, offset }) => block.offsetOf(allocation) !== offset)).toEqual([]);
  }
  const { allocationCount } = block.stats();
  expect(allocationCount - held.length).toBeLessThanOrEqual(workers);
  gapsBetween([...held, ...Array.from({ length: 1000 }, () => place(block, 3, 1))], MiB);
});

test.each([true, false])('a stack overflow at any depth of a call changes nothing (shared: %s)', async (isShared) => {
  const block = await createVirtualBlock({ size: MiB, shared: true });
  const [{ overflows, faults }] = await once(start('overflow', block, { isShared }), 'message');
  expect(faults).toEqual([]);
  expect(overflows).toBeGreaterThan(10);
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
