import { MiB } from 'resheap';
import { expect, it } from 'vitest';
import { until } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { differenceFromPattern } from '../support/patterns.js';
import { inWorker, startWorker } from '../support/workers.js';
import { testQueue, thrownBy } from './queue-support.js';

const MAX = 2n ** 64n - 1n;
const TIMED_OUT = coded('DXGI_ERROR_WAIT_TIMEOUT');
const hasSettled = (promise) =>
  Promise.race([
    promise.then(
      () => true,
      () => true,
    ),
    new Promise((resolve) => setTimeout(resolve, 20, false)),
  ]);

it('a fence starts where its creator says and holds any 64-bit value, lower ones too (QUEUE-1)', async () => {
  const { device, queue } = await testQueue({ manual: true });
  expect(
    [device.createFence(), device.createFence(99), device.createFence({ initialValue: MAX })].map(
      (fence) => fence.completedValue,
    ),
  ).toEqual([0n, 99n, MAX]);
  const fence = device.createFence();
  for (const value of [2n ** 63n + 5n, 7n, 2n ** 32n, MAX, 0n]) {
    fence.signal(value);
    expect(fence.completedValue).toBe(value);
    queue.signal(fence, value ^ 1n);
    queue.step();
    expect(fence.completedValue).toBe(value ^ 1n);
    fence.wait(value ^ 1n, { timeout: 0 });
  }
  for (const bad of [-1, 0.5, NaN, 2 ** 53, -1n, 2n ** 64n, '1', null]) {
    for (const call of [
      () => fence.signal(bad),
      () => fence.wait(bad),
      () => queue.signal(fence, bad),
      () => queue.wait(fence, bad),
      () => device.createFence(bad),
    ]) {
      expect(call).toThrow(coded('E_INVALIDARG'));
    }
  }
});

it("a queue's signal acts after its earlier work (QUEUE-2)", async () => {
  const { queue, fence, record, buffer } = await testQueue({ manual: true });
  const [source, target] = [buffer(1000, 1), buffer(1000)];
  queue.executeCommandLists([record((list) => list.copyResource(target, source))]);
  queue.signal(fence, 1);
  expect(() => fence.wait(1, { timeout: 5 })).toThrow(coded('DXGI_ERROR_WAIT_TIMEOUT', /fence 'done' to reach 1/));
  expect(queue.step()).toBe(1);
  expect([differenceFromPattern(target, 1), fence.completedValue]).toEqual([-1, 0n]);
  expect(await queue.stepAsync(5)).toBe(1);
  expect(fence.completedValue).toBe(1n);
});

it("a queue's wait stalls only that queue, until a later signal (QUEUE-3)", async () => {
  const { device, queue, fence } = await testQueue();
  const [other, gate, otherDone] = [device.createCommandQueue(), device.createFence(), device.createFence()];
  queue.wait(gate, 2);
  queue.signal(fence, 1);
  other.signal(gate, 1);
  other.signal(otherDone, 1);
  otherDone.wait(1);
  expect(() => fence.wait(1, { timeout: 20 })).toThrow(TIMED_OUT);
  other.signal(gate, 3);
  fence.wait(1);
});

it('a queue runs beside the CPU when nobody waits for it', async () => {
  const { device, queue, fence, record, buffer } = await testQueue();
  const [source, target, gate] = [buffer(3 * MiB, 1), buffer(3 * MiB), device.createFence()];
  queue.wait(gate, 1);
  queue.executeCommandLists([record((list) => list.copyResource(target, source))]);
  queue.signal(fence, 1);
  await new Promise((resolve) => setTimeout(resolve, 100));
  gate.signal(1);
  while (fence.completedValue < 1n);
  expect(differenceFromPattern(target, 1)).toBe(-1);
});

it('each wait ends when its own value is reached, at once if it has been (QUEUE-4)', async () => {
  const { fence } = await testQueue();
  const waits = [3, 1, 1, 2].map((value) => fence.waitAsync(value));
  await fence.waitAsync(0);
  fence.signal(1);
  expect(await Promise.all(waits.map(hasSettled))).toEqual([false, true, true, false]);
  fence.signal(10);
  await Promise.all(waits);
});

it('a wait can time out or be aborted', async () => {
  const { fence } = await testQueue();
  await expect(fence.waitAsync(1, { timeout: 5 })).rejects.toEqual(TIMED_OUT);
  const controller = new AbortController();
  const wait = fence.waitAsync(1, { signal: controller.signal });
  controller.abort('enough');
  await expect(wait).rejects.toMatchObject({ code: 'E_ABORT', cause: 'enough' });
  expect(() => fence.wait(1, { signal: controller.signal })).toThrow(coded('E_ABORT'));
});

it.each([false, true])(
  'a value that is rewound at once still releases the waits that were pending (QUEUE-5, manual: %s)',
  async (manual) => {
    const { device, queue, fence } = await testQueue({ manual });
    const gate = device.createFence();
    const [met, unmet] = [gate.waitAsync(5), gate.waitAsync(6, { timeout: 100 })];
    queue.wait(gate, 5);
    queue.signal(fence, 1);
    gate.signal(5);
    gate.signal(0);
    queue.wait(gate, 5);
    queue.signal(fence, 2);
    if (manual) expect(queue.step(Infinity)).toBe(2);
    await met;
    await expect(unmet).rejects.toEqual(TIMED_OUT);
    fence.wait(1);
    expect(() => fence.wait(2, { timeout: 20 })).toThrow(TIMED_OUT);
    expect(() => gate.wait(5, { timeout: 0 })).toThrow(TIMED_OUT);
  },
);

it("a queue's own rewind holds back its later wait, and not a thread's earlier one (QUEUE-5)", async () => {
  const { device, queue, fence } = await testQueue();
  const [gate, start] = [device.createFence(), device.createFence()];
  const wait = gate.waitAsync(1);
  queue.wait(start, 1);
  queue.signal(gate, 1);
  queue.signal(gate, 0);
  queue.wait(gate, 1);
  queue.signal(fence, 1);
  start.signal(1);
  await wait;
  expect(() => fence.wait(1, { timeout: 20 })).toThrow(TIMED_OUT);
});

it('a wait for several fences ends with all of them, or with any (QUEUE-6)', async () => {
  const { device } = await testQueue();
  const fences = [0, 0, 0].map((value) => device.createFence(value));
  const [all, any] = ['all', 'any'].map((mode) => device.waitForFencesAsync(fences, [1, 2, 3], { mode }));
  fences[1].signal(2);
  expect(await any).toBe(1);
  fences[1].signal(0);
  fences[0].signal(1);
  expect(await hasSettled(all)).toBe(false);
  fences[2].signal(3);
  await all;
  expect(device.waitForFences(fences, [9, 9, 3], { mode: 'any' })).toBe(2);
  expect(() => device.waitForFences(fences, [1, 2, 3], { timeout: 0 })).toThrow(TIMED_OUT);
  for (const bad of [
    [[], []],
    [fences, [1]],
    [fences, [1, 2, 3], { mode: 'most' }],
    [[{}], [1]],
  ]) {
    expect(() => device.waitForFences(...bad)).toThrow(coded('E_INVALIDARG'));
  }
});

it('destroying a fence frees its waiters, and a pending signal spares the next fence (QUEUE-7)', async () => {
  const { device, queue, finish } = await testQueue({ manual: true });
  const doomed = device.createFence({ name: 'doomed' });
  const [reached, unreached] = [doomed.waitAsync(1), doomed.waitAsync(2)];
  queue.wait(doomed, 2);
  queue.signal(doomed, 7);
  doomed.signal(1);
  doomed.destroy();
  const successor = device.createFence();
  await expect(unreached).rejects.toEqual(coded('E_INVALIDARG', /'doomed', which has been destroyed/));
  await reached;
  finish();
  expect(successor.completedValue).toBe(0n);
  expect(() => doomed.completedValue).toThrow(coded('E_INVALIDARG'));
});

it('after removal every fence reads 2^64 - 1, and every wait throws (QUEUE-23)', async () => {
  const { device, queue, fence } = await testQueue();
  const worker = startWorker(
    device,
    (device, handle, { say }) => {
      const opened = device.open(handle);
      say('waiting');
      try {
        return opened.wait(1);
      } catch (error) {
        return [error.code, error.cause.fault.cause];
      }
    },
    fence.handle,
  );
  await worker.said;
  const wait = fence.waitAsync(1);
  queue.executeCommandLists([device.createCommandList()]);
  await expect(wait).rejects.toEqual(coded('DXGI_ERROR_DEVICE_REMOVED'));
  expect(await worker.result).toEqual(['DXGI_ERROR_DEVICE_REMOVED', 'open-list']);
  expect([fence.completedValue, thrownBy(() => fence.wait(0)).code]).toEqual([MAX, 'DXGI_ERROR_DEVICE_REMOVED']);
});

it('threads take turns through fences, and share lists and queues', async () => {
  const { device, queue, fence, buffer } = await testQueue();
  const [source, target, list] = [buffer(5000, 3), buffer(5000), device.createCommandList()];
  const worker = inWorker(
    device,
    (device, handles) => {
      const [fence, queue, list, source, target] = handles.map((handle) => device.open(handle));
      list.copyResource(target, source);
      list.close();
      for (let turn = 1; turn < 400; turn += 2) {
        fence.wait(turn);
        queue.signal(fence, turn + 1);
      }
    },
    [fence, queue, list, source, target].map(({ handle }) => handle),
  );
  for (let turn = 1; turn < 400; turn += 2) {
    fence.signal(turn);
    await fence.waitAsync(turn + 1);
  }
  await worker;
  queue.executeCommandLists([list]);
  queue.signal(fence, 1000);
  await until(() => fence.completedValue === 1000n);
  expect(differenceFromPattern(target, 3)).toBe(-1);
});
