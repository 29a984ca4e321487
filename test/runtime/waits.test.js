// Waits that depend on other threads or tasks.
import { getEventListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { KiB, MiB } from 'resheap';
import { describe, expect, test } from 'vitest';
import { hostBuffer, hostBuffers, pageEverythingOut, testDevice, until } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { Slot, steeredStore } from '../support/stores/steered.js';
import { inWorkers, runProgram, startWorker } from '../support/workers.js';

/** Runs a program whose clock goes 50 times as fast, beside a stream of unrelated leases. */
const withFastClock = (program) =>
  runProgram(`
  import { setTimeout as sleep } from 'node:timers/promises';
  import { MiB, createDevice } from 'resheap';
  const now = performance.now.bind(performance);
  performance.now = () => now() * 50;
  const device = await createDevice({ budget: 2 * MiB });
  const buffer = (size) => device.createCommittedResource({ heapType: 'host', size, resident: false });
  const [small, large, other] = [buffer(MiB), buffer(2 * MiB), buffer(100)];
  const busy = setInterval(async () => (await device.acquireAsync({ read: [other] })).release(), 1);
  ${program}
  clearInterval(busy);`);

test('a nested acquireAsync is given up, however much else the device does', async () => {
  const { stdout } = await withFastClock(`await device.acquireAsync({ read: [small] });
    await device.acquireAsync({ read: [large] }).catch(({ code }) => console.log(code));`);
  expect(stdout).toBe('DXGI_ERROR_WAIT_TIMEOUT\n');
});

test('a long line of async calls that keeps moving is not given up', async () => {
  const { stdout, stderr } = await withFastClock(`clearInterval(busy);
    const task = async (_, index) => {
      const lease = await device.acquireAsync({ read: [buffer(2 * MiB)] });
      for (let i = 0; i < 10; i++) await sleep(2), device.setBudget(2 * MiB);
      lease.release();
    };
    console.log((await Promise.all(Array.from({ length: 60 }, task))).length);`);
  expect(stdout + stderr).toBe('60\n');
});

test('two calls that want one absent buffer wait for the lease on its victim', async () => {
  const device = await testDevice({ budget: MiB });
  const [old, next] = hostBuffers(device, 2, MiB);
  device.acquire({ write: [old] }).release();
  const order = [];
  await Promise.all(
    [next, next, old].map(async (buffer) => {
      const lease = await device.acquireAsync({ read: [buffer] });
      order.push(buffer.name);
      await sleep(20);
      lease.release();
    }),
  );
  expect(order).toEqual(['b0', 'b1', 'b1']);
});

describe('a lease whose holder is waiting', () => {
  async function holderIn(gateOf, method) {
    const device = await testDevice({ budget: MiB });
    const [held, wanted] = hostBuffers(device, 2, MiB);
    const gate = gateOf(device);
    await startWorker(
      device,
      async (device, { handles, method }, { say }) => {
        const [held, gate] = handles.map((handle) => device.open(handle));
        const lease = device.acquire({ read: [held] });
        say('holding');
        await ('parties' in gate ? gate[method]() : gate[method](1));
        lease.release();
      },
      { handles: [held.handle, gate.handle], method },
    ).said;
    return { device, gate, wanted };
  }
  const fence = (device) => device.createFence();

  test.each([
    ['fence.wait', fence],
    ['barrier.waitAsync', (device) => device.createBarrier(2)],
  ])('in %s is not waited for', async (how, gateOf) => {
    const { device, wanted } = await holderIn(gateOf, how.split('.')[1]);
    expect(() => device.acquire({ read: [wanted] })).toThrow(coded('E_OUTOFMEMORY', /'b0'/));
  });

  test('is waited for once its fence has been signalled, however long it had waited', async () => {
    const { device, gate, wanted } = await holderIn(fence, 'wait');
    await sleep(1200);
    gate.signal(1);
    expect(device.acquire({ read: [wanted] }).view(wanted)).toHaveLength(MiB);
  });

  test('is waited for while a queue works towards its fence', async () => {
    const { controls, store } = steeredStore();
    const device = await testDevice({ budget: 2 * MiB, store });
    const [stored, held, wanted, paged] = [...hostBuffers(device, 3, MiB), device.createFence()];
    stored.write(0, Uint8Array.of(1));
    pageEverythingOut(device);
    Atomics.store(controls, Slot.IsHeld, 1);
    device.enqueueMakeResident([stored], paged, 1);
    await startWorker(
      device,
      (device, handles, { say }) => {
        const lease = device.acquire({ read: [device.open(handles[0])] });
        say('holding');
        device.open(handles[1]).wait(1);
        lease.release();
      },
      [held.handle, paged.handle],
    ).said;
    await expect(device.acquireAsync({ read: [wanted] }, { timeout: 1500 })).rejects.toEqual(
      coded('DXGI_ERROR_WAIT_TIMEOUT'),
    );
    Atomics.store(controls, Slot.IsHeld, 0);
    expect((await device.acquireAsync({ read: [wanted] })).view(wanted)).toHaveLength(MiB);
  });
});

describe('a thread that ends without opening a barrier', () => {
  const arrive = (device, handle) => device.open(handle).wait();

  test('fails the wait of the party that it leaves alone', async () => {
    const device = await testDevice();
    const barrier = device.createBarrier(2);
    await startWorker(device, () => process.exit(1)).exited;
    await expect(startWorker(device, arrive, barrier.handle).result).rejects.toMatchObject({
      code: 'E_ABORT',
      message: /lacks a party/,
    });
  });

  test('harms nobody if the parties all come', async () => {
    const device = await testDevice();
    const barrier = device.createBarrier(2);
    const early = startWorker(device, arrive, barrier.handle).result;
    await startWorker(device, () => {}).exited;
    await sleep(200);
    expect([barrier.wait(), await early].sort()).toEqual([false, true]);
  });
});

test.each(['lease', 'map', 'write'])(
  'a lowered budget is reached while a worker outruns the store by %s',
  async (how) => {
    const url =
      'data:text/javascript,export default () => ({ read: (_, b) => b.length, write: (_, b) => new Promise((r) => setTimeout(r, 20, b.length)) })';
    const device = await testDevice({ budget: 5 * MiB, store: { type: 'module', url } });
    const buffers = hostBuffers(device, 32, 128 * KiB);
    await startWorker(
      device,
      (device, { handles, how }, { say }) => {
        const dirty = {
          lease: (buffer, lease = device.acquire({ write: [buffer] })) => (lease.view(buffer)[0]++, lease.release()),
          map: (buffer) => (buffer.map()[0]++, buffer.unmap()),
          write: (buffer) => buffer.write(0, Uint8Array.of(1)),
        }[how];
        const buffers = handles.map((handle) => device.open(handle));
        for (let round = 0; ; round++) {
          for (const buffer of buffers) dirty(buffer);
          if (!round) say('running');
        }
      },
      { handles: buffers.map(({ handle }) => handle), how },
    ).said;
    device.setBudget(MiB);
    await until(() => device.stats().bytesInMemory <= MiB);
    expect(device.stats().bytesPagedOut).toBeLessThan(16 * MiB);
  },
);

test('calls that share a signal add one listener to it, and all hear it', async () => {
  const device = await testDevice();
  const [fence, controller] = [device.createFence(), new AbortController()];
  const waits = Array.from({ length: 40 }, (_, value) =>
    fence.waitAsync(value + 1, { signal: controller.signal }).catch(({ code }) => code),
  );
  fence.signal(1);
  await waits[0];
  expect(getEventListeners(controller.signal, 'abort')).toHaveLength(1);
  controller.abort();
  expect(await Promise.all(waits)).toEqual([undefined, ...Array(39).fill('E_ABORT')]);
  expect(getEventListeners(controller.signal, 'abort')).toHaveLength(0);
});

test("a fence's wait hears of a queue's failure only if that stands in its way", async () => {
  const { controls, store } = steeredStore();
  const device = await testDevice({ store });
  const stored = hostBuffer(device, 1);
  stored.write(0, Uint8Array.of(1));
  pageEverythingOut(device);
  Atomics.store(controls, Slot.FailsReads, 1);
  const [paged, after, before, unrelated] = Array.from({ length: 4 }, () => device.createFence());
  const [queue, gate] = [device.createCommandQueue(), device.createFence()];
  device.enqueueMakeResident([stored], paged, 1);
  queue.wait(gate, 1);
  queue.signal(before, 1);
  queue.wait(paged, 1);
  queue.signal(after, 1);
  const [failed, timedOut, options] = [coded('E_FAIL', /on fire/), coded('DXGI_ERROR_WAIT_TIMEOUT'), { timeout: 30 }];
  for (const fence of [paged, after]) expect(() => fence.wait(1)).toThrow(failed);
  for (const fence of [before, unrelated]) expect(() => fence.wait(1, options)).toThrow(timedOut);
  expect(() => paged.wait(2, options)).toThrow(timedOut);
  await expect(device.waitForFencesAsync([unrelated, after], [1, 1])).rejects.toEqual(failed);
  await expect(device.waitForFencesAsync([after, unrelated], [1, 1], { ...options, mode: 'any' })).rejects.toEqual(
    timedOut,
  );
});

test.each(['acquire', 'acquireAsync'])('a crowd in %s is woken in turn, with no help from a timer', async (call) => {
  const device = await testDevice({ budget: 128 * KiB });
  const [counter, other] = hostBuffers(device, 2, 128 * KiB);
  await inWorkers(
    5,
    device,
    async (device, { handles, call }) => {
      // Sleeps that never time out turn a lost wake-up into a hang.
      const { wait, waitAsync } = Atomics;
      Atomics.wait = (words, index, seen) => wait(words, index, seen);
      Atomics.waitAsync = (words, index, seen) => waitAsync(words, index, seen);
      const buffers = handles.map((handle) => device.open(handle));
      for (let round = 0; round < 200; round++) {
        const buffer = buffers[round % 2];
        const lease = await device[call]({ write: [buffer] });
        Atomics.add(lease.view(buffer, Int32Array), 0, 1);
        lease.release();
      }
    },
    { handles: [counter.handle, other.handle], call },
  );
  expect([counter, other].map((buffer) => buffer.read(0, new Int32Array(1))[0])).toEqual([500, 500]);
  device.validate();
});
