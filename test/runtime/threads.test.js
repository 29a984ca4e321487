import { KiB, MiB, attachDevice } from 'resheap';
import { describe, expect, test } from 'vitest';
import { hostBuffer, hostBuffers, testDevice, until } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { differenceFromPattern, pattern } from '../support/patterns.js';
import { inWorker, inWorkers, runProgram, startWorker } from '../support/workers.js';

const handlesOf = (objects) => objects.map(({ handle }) => handle);

test('four workers create, map, write, evict and destroy while nesting maps of one resource', async () => {
  const device = await testDevice({ budget: 2 * MiB });
  const common = hostBuffer(device, 256 * KiB);
  const rounds = 300;
  const wrong = await inWorkers(
    4,
    device,
    (device, { handle, index, rounds }, { differenceFromPattern, pattern, seededRandom }) => {
      const common = device.open(handle);
      const random = seededRandom(index);
      const live = [];
      let wrong = 0;
      for (let round = 0; round < rounds; round++) {
        const outer = common.mapAs(Int32Array);
        const own = device.createCommittedResource({ heapType: 'upload', size: 1 + random.int(300_000) });
        own.map().set(pattern(own.size, round));
        if (common.mapAs(Int32Array).byteOffset !== outer.byteOffset) wrong++;
        Atomics.add(outer, 60_000, 1);
        for (const mapped of [own, common, common]) mapped.unmap();
        device.evict([own]);
        live.push([own, round]);
        while (live.length > (round === rounds - 1 ? 0 : 8)) {
          const [[old, seed]] = live.splice(random.int(live.length), 1);
          if (differenceFromPattern(old, seed) !== -1) wrong++;
          old.destroy();
        }
      }
      return wrong;
    },
    { handle: common.handle, rounds },
  );
  expect(wrong).toEqual([0, 0, 0, 0]);
  expect(common.read(240_000, new Int32Array(1))[0]).toBe(4 * rounds);
  expect(common.residency).toMatchObject({ residencyCount: 0, mapCount: 0, leaseCount: 0 });
  expect(device.stats()).toMatchObject({ objectCount: 1, bytesPagedIn: expect.toSatisfy((bytes) => bytes > 0) });
});

test('threads that acquire overlapping and nested sets in any order all finish, within the budget', async () => {
  const device = await testDevice({ budget: 5 * 64 * KiB });
  const buffers = hostBuffers(device, 12, 64 * KiB);
  const added = await inWorkers(
    4,
    device,
    (device, { handles, index }, { seededRandom }) => {
      const buffers = handles.map((handle) => device.open(handle));
      const random = seededRandom(index);
      const pick = (count) => Array.from({ length: count }, () => random.pick(buffers));
      let added = 0;
      const visit = (set, inner) => {
        const lease = device.acquire({ write: set });
        try {
          for (const buffer of set) Atomics.add(lease.view(buffer, Int32Array), 0, 1);
          added += set.length;
          inner?.();
        } finally {
          lease.release();
        }
      };
      const nested = () => {
        try {
          visit(pick(2));
        } catch (error) {
          // Waiting would deadlock: every other holder is waiting too.
          if (error.code !== 'E_OUTOFMEMORY') throw error;
        }
      };
      // The first worker needs the whole budget each time, which only fairness gives it.
      for (let round = 0; round < 1000; round++)
        visit(index ? pick(2) : buffers.slice(0, 5), index ? nested : undefined);
      return added;
    },
    { handles: handlesOf(buffers) },
  );
  expect(device.stats().peakBytesInMemory).toBe(5 * 64 * KiB);
  expect(buffers.reduce((sum, buffer) => sum + buffer.read(0, new Int32Array(1))[0], 0)).toBe(
    added.reduce((a, b) => a + b),
  );
});

test('one thread may map and another unmap, and what is opened is only borrowed', async () => {
  const device = await testDevice();
  const buffer = hostBuffer(device, 100, { name: 'größe 😀' });
  buffer.map().set(pattern(100, 1));
  const seen = await inWorker(
    device,
    async (device, handle) => {
      const buffer = device.open(handle);
      const { name, size, gpuAddress } = buffer;
      buffer.unmap();
      device.acquire({ read: [buffer] });
      buffer[Symbol.dispose]();
      await device.close();
      return { name, size, gpuAddress };
    },
    buffer.handle,
  );
  expect(seen).toEqual({ name: 'größe 😀', size: 100, gpuAddress: buffer.gpuAddress });
  expect(buffer.residency).toMatchObject({ mapCount: 0, leaseCount: 0 });
  expect([differenceFromPattern(buffer, 1), device.stats().threadsLost]).toEqual([-1, 0]);
  await inWorker(device, (device, handle) => device.open(handle).destroy(), buffer.handle);
  expect(() => buffer.map()).toThrow(coded('E_INVALIDARG', /destroyed/));
});

test('attachments on one thread are independent, and the last to close ends its use', async () => {
  const device = await testDevice();
  const buffer = hostBuffer(device, 1);
  await (await attachDevice(device.share())).close();
  const codes = await inWorker(
    device,
    async (first, handle, { attachDevice, shared }) => {
      const buffer = first.open(handle);
      await (await attachDevice(shared)).close();
      const lease = first.acquire({ read: [buffer] });
      await first.close();
      lease.release();
      const codeOf = (call) =>
        Promise.resolve()
          .then(call)
          .then(
            () => 'ok',
            (error) => error.code,
          );
      const again = await attachDevice(shared);
      return Promise.all(
        [
          () => buffer.map(),
          () => first.stats(),
          () => again.acquire({ read: [buffer] }),
          () => again.open(handle).map(),
        ].map(codeOf),
      );
    },
    buffer.handle,
  );
  expect(codes).toEqual([...Array(3).fill('DXGI_ERROR_DEVICE_REMOVED'), 'ok']);
});

const holdAndEnd = (device, { handle, flag, how }) => {
  const buffer = device.open(handle);
  device
    .acquire({ write: [buffer] })
    .view(buffer)
    .fill(5);
  Atomics.store(flag, 0, 1);
  Atomics.notify(flag, 0);
  Atomics.wait(flag, 0, 1, how === 'is terminated' ? Infinity : 100);
  if (how === 'throws') throw new Error('planned');
  if (how === 'exits') process.exit(3);
};

describe.each([true, false])('with trackUnmanagedFds %s', (trackUnmanagedFds) => {
  test.each(['throws', 'exits', 'returns', 'is terminated'])(
    'the leases of a worker that %s end while its parent is blocked',
    async (how) => {
      const device = await testDevice({ budget: MiB });
      const [held, wanted] = hostBuffers(device, 2, MiB);
      const flag = new Int32Array(new SharedArrayBuffer(4));
      const { worker } = startWorker(device, holdAndEnd, { handle: held.handle, flag, how }, { trackUnmanagedFds });
      Atomics.wait(flag, 0, 0, 20_000);
      if (how === 'is terminated') void worker.terminate();
      device.acquire({ read: [wanted] }, { timeout: 20_000 }).release();
      expect(held.residency).toMatchObject({ leaseCount: 0, location: 'store' });
      expect([held.read(MiB - 1, new Uint8Array(1))[0], device.stats().threadsLost]).toEqual([5, 1]);
    },
  );
});

test('a slow holder is waited for, and is not taken for dead', async () => {
  const device = await testDevice({ budget: MiB });
  const [held, wanted] = hostBuffers(device, 2, MiB);
  const flag = new Int32Array(new SharedArrayBuffer(4));
  startWorker(device, holdAndEnd, { handle: held.handle, flag, how: 'is terminated' });
  await until(() => flag[0]);
  expect(() => device.acquire({ read: [wanted] }, { timeout: 600 })).toThrow(coded('DXGI_ERROR_WAIT_TIMEOUT', /'b0'/));
  expect(held.residency.leaseCount).toBe(1);
});

test('a device whose creator has ended is removed', async () => {
  const { worker, said } = startWorker(undefined, async (_, __, { createDevice, say }) => {
    say((await createDevice()).share());
    await new Promise((resolve) => setTimeout(resolve, 60_000));
  });
  const device = await attachDevice(await said);
  const buffer = hostBuffer(device, 1);
  await worker.terminate();
  await until(() => (device.stats(), device.removedReason));
  expect(await device.lost).toEqual(coded('DXGI_ERROR_DEVICE_REMOVED', /created it has ended/));
  expect(() => buffer.map()).toThrow(coded('DXGI_ERROR_DEVICE_REMOVED'));
  await device.close();
});

test('a pending promise keeps a program alive, and an idle device does not', async () => {
  const { code, stdout, stderr } = await runProgram(`import { createDevice } from 'resheap';
    import { steeredStore } from './test/support/stores/steered.js';
    const device = await createDevice({ budget: 0, store: steeredStore().store });
    device.share(); device.onBudgetChange(() => {}); void device.lost;
    const buffer = device.createCommittedResource({ heapType: 'host', size: 9, resident: false });
    buffer.writeAsync(0, Uint8Array.of(7)).then(() => device.trimAsync()).then(() => buffer.mapAsync()).then((bytes) => console.log(bytes[0]));`);
  expect({ code, stdout, stderr }).toEqual({ code: 0, stdout: '7\n', stderr: '' });
});

test('a worker that ends without closing prints nothing', async () => {
  const result = await runProgram(`import { Worker } from 'node:worker_threads'; import { createDevice } from 'resheap';
    const workerData = { source: '() => 1', shared: (await createDevice()).share() };
    new Worker('./test/support/worker-main.js', { workerData, execArgv: [] });`);
  expect(result).toEqual({ code: 0, signal: null, stdout: '', stderr: '' });
});

describe('a barrier', () => {
  test('steps workers together, with one last arrival a round', async () => {
    const device = await testDevice();
    const counter = new Int32Array(new SharedArrayBuffer(4));
    const results = await inWorkers(
      4,
      device,
      async (device, { handle, counter, index }) => {
        const barrier = device.open(handle);
        let [early, last] = [0, 0];
        for (let round = 1; round <= 200; round++) {
          Atomics.add(counter, 0, 1);
          last += Number(index ? barrier.wait() : await barrier.waitAsync());
          early += Number(Atomics.load(counter, 0) < 4 * round);
        }
        return [early, last];
      },
      { handle: device.createBarrier(4).handle, counter },
    );
    expect(results.reduce(([a, b], [early, last]) => [a + early, b + last])).toEqual([0, 200]);
  });

  test('fails rather than hangs when a party dies', async () => {
    const device = await testDevice();
    const barrier = device.createBarrier(2, { name: 'step' });
    startWorker(
      device,
      (device, handle) => {
        device.open(handle).wait();
        throw new Error('planned');
      },
      barrier.handle,
    );
    barrier.wait();
    expect(() => barrier.wait()).toThrow(coded('E_ABORT', /'step' is broken/));
  });

  test('takes back the arrival of a wait that times out', async () => {
    const barrier = (await testDevice()).createBarrier(2);
    expect(() => barrier.wait({ timeout: 5 })).toThrow(coded('DXGI_ERROR_WAIT_TIMEOUT'));
    expect(await Promise.all([barrier.waitAsync(), barrier.waitAsync()])).toEqual([false, true]);
  });

  test('makes an acquire fail, not hang, when the holder waits at it', async () => {
    const device = await testDevice({ budget: MiB });
    const [held, wanted] = hostBuffers(device, 2, MiB);
    const barrier = device.createBarrier(2);
    const { said, result } = startWorker(
      device,
      (device, handles, { say }) => {
        device.acquire({ read: [device.open(handles[0])] });
        say('holding');
        device.open(handles[1]).wait();
      },
      handlesOf([held, barrier]),
    );
    await said;
    expect(() => device.acquire({ read: [wanted] })).toThrow(coded('E_OUTOFMEMORY', /'b0'/));
    barrier.wait();
    await result;
  });
});

test('more workers than cores, which sleep on the lock through long changes, never share it', async () => {
  const device = await testDevice();
  const barrier = device.createBarrier(6);
  await inWorkers(
    6,
    device,
    (device, { handle }, { GiB }) => {
      device.open(handle).wait();
      for (let round = 0; round < 3; round++) device.createPagedArray(Uint8Array, 20 * GiB).destroy();
    },
    { handle: barrier.handle },
  );
  expect(device.stats().objectCount).toBe(1);
});

test('closing a device does not wait for a worker that lives on after it was caught in a write', async () => {
  const device = await testDevice();
  const { handle } = hostBuffer(device, MiB);
  const { said, result } = startWorker(
    device,
    (device, handle, { say }) => {
      const buffer = device.open(handle);
      const { subarray } = Uint8Array.prototype;
      // The write makes a view of its source once it has been given the pages.
      Uint8Array.prototype.subarray = function (...range) {
        if (!device.removedReason && buffer.residency.leaseCount) for (say('copying'); !device.removedReason;);
        return subarray.apply(this, range);
      };
      buffer.write(0, new Uint8Array(buffer.size));
      setInterval(() => {}, 1000);
      return 'written';
    },
    handle,
  );
  await said;
  await device.close();
  expect(await result).toBe('written');
});
