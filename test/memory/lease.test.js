import { KiB, MiB } from 'resheap';
import { expect, test } from 'vitest';
import { hostBuffer, hostBuffers, pageEverythingOut, statsOf, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { contentsOf, differenceFromPattern, firstDifference, pattern } from '../support/patterns.js';

async function stored(count, size, options) {
  const device = await testDevice(options);
  const buffers = hostBuffers(device, count, size);
  buffers.forEach((buffer, seed) => buffer.write(0, pattern(size, seed)));
  pageEverythingOut(device);
  return { device, buffers };
}

test('read and write keep the contents, while overwrite gives zeros with no page-in', async () => {
  const {
    device,
    buffers: [a, b, c],
  } = await stored(3, MiB);
  let lease;
  expect(statsOf(device, () => (lease = device.acquire({ read: [a], write: [b], overwrite: [c] }))).bytesPagedIn).toBe(
    2 * MiB,
  );
  expect([firstDifference(lease.view(a), pattern(MiB, 0)), firstDifference(lease.view(b), pattern(MiB, 1))]).toEqual([
    -1, -1,
  ]);
  expect(firstDifference(lease.view(c), new Uint8Array(MiB))).toBe(-1);
  lease.view(b).set(pattern(MiB, 9));
  lease.release();
  expect(statsOf(device, () => pageEverythingOut(device)).bytesPagedOut).toBe(MiB);
  expect([
    differenceFromPattern(a, 0),
    differenceFromPattern(b, 9),
    firstDifference(contentsOf(c), new Uint8Array(MiB)),
  ]).toEqual([-1, -1, -1]);
});

test('overwrite zeroes an object in memory, but acts as write if it is pinned or also kept', async () => {
  const {
    device,
    buffers: [a],
  } = await stored(1, 100 * KiB);
  const firstByte = (set) => {
    const lease = device.acquire(set);
    const [byte] = lease.view(a);
    lease.release();
    return byte;
  };
  const [kept] = a.map();
  expect(firstByte({ overwrite: [a] })).toBe(kept);
  a.unmap();
  expect(firstByte({ read: [a], overwrite: [a] })).toBe(kept);
  expect(firstByte({ overwrite: [a, a] })).toBe(0);
});

test('a set that cannot fit fails at once with the shortfall and the holders, and discards nothing', async () => {
  const { device, buffers } = await stored(5, MiB, { budget: 4 * MiB });
  const held = device.acquire({ read: buffers.slice(0, 3) });
  expect(() => device.acquire({ overwrite: buffers.slice(3) })).toThrow(
    coded('E_OUTOFMEMORY', /1 MiB more than the budget of 4 MiB.*'b\d' \(1 MiB, leased/),
  );
  expect(buffers.map((buffer) => buffer.residency.leaseCount)).toEqual([1, 1, 1, 0, 0]);
  held.release();
  expect(buffers.map(differenceFromPattern)).toEqual([-1, -1, -1, -1, -1]);
});

test('a stray unmap or evict cannot end a lease', async () => {
  const {
    device,
    buffers: [a],
  } = await stored(1, MiB);
  const lease = device.acquire({ write: [a] });
  expect(() => a.unmap()).toThrow(coded('E_INVALIDARG'));
  expect(() => device.evict([a])).toThrow(coded('E_INVALIDARG'));
  pageEverythingOut(device);
  expect(a.residency).toMatchObject({ leaseCount: 1, location: 'memory' });
  lease[Symbol.dispose]();
  lease.release();
  expect(a.residency.leaseCount).toBe(0);
});

test('the frames of a destroyed object stay until its lease ends', async () => {
  const {
    device,
    buffers: [a],
  } = await stored(1, MiB, { budget: 2 * MiB });
  const lease = device.acquire({ write: [a] });
  const view = lease.view(a);
  a.destroy();
  for (const other of hostBuffers(device, 4, MiB)) other.write(0, pattern(MiB, 7));
  expect(firstDifference(view, pattern(MiB, 0))).toBe(-1);
  expect(statsOf(device, () => lease.release())).toMatchObject({ objectCount: -1, bytesInMemory: -MiB });
});

test('a view needs a live lease, a member and memory that the CPU can reach', async () => {
  const device = await testDevice();
  const buffers = hostBuffers(device, 40, 64);
  const hidden = device.createCommittedResource({ heapType: 'default', size: 64 });
  const lease = device.acquire({ write: [hidden, ...buffers.slice(1)] });
  lease.view(device.open(buffers[30].handle), Float64Array)[7] = 0.5;
  expect(buffers[30].read(56, new Float64Array(1))[0]).toBe(0.5);
  expect(() => lease.view(hidden)).toThrow(coded('E_INVALIDARG', /CPU/));
  expect(() => lease.view(buffers[0])).toThrow(coded('E_INVALIDARG', /not part/));
  lease.release();
  expect(() => lease.view(buffers[1])).toThrow(coded('E_INVALIDARG', /released/));
});

test('sets that fitted before the budget was lowered go through, one at a time, even at 0', async () => {
  const { device, buffers } = await stored(9, MiB);
  device.setBudget(0);
  const first = await device.acquireAsync({ write: buffers.slice(0, 2) });
  await expect(device.acquireAsync({ read: [buffers[2]] }, { timeout: 20 })).rejects.toEqual(
    coded('DXGI_ERROR_WAIT_TIMEOUT'),
  );
  first.release();
  device.acquire({ read: buffers.slice(0, 8) }).release();
  expect(device.stats().bytesInMemory).toBe(0);
  expect(() => device.acquire({ read: buffers })).toThrow(coded('E_OUTOFMEMORY'));
  expect(buffers.map(differenceFromPattern)).toEqual(Array(9).fill(-1));
});

test('many async tasks share a budget that holds two of them', async () => {
  const device = await testDevice({ budget: 128 * KiB });
  const buffers = hostBuffers(device, 500, 64 * KiB);
  await Promise.all(
    buffers.map(async (buffer, index) => {
      const lease = await device.acquireAsync({ write: [buffer] });
      await new Promise(setImmediate);
      lease.view(buffer, Uint32Array)[0] = index;
      lease.release();
    }),
  );
  expect(device.stats().peakBytesInMemory).toBe(128 * KiB);
  expect(buffers.map((buffer) => buffer.read(0, new Uint32Array(1))[0])).toEqual(buffers.map((_, index) => index));
});

test('an async wait ends with its signal, its timeout, its object or the device, and leaves nothing behind', async () => {
  const {
    device,
    buffers: [a, b, c],
  } = await stored(3, MiB, { budget: MiB });
  device.acquire({ read: [a] });
  const controller = new AbortController();
  const aborted = device.acquireAsync({ overwrite: [b] }, { signal: controller.signal });
  controller.abort('enough');
  await expect(aborted).rejects.toMatchObject({ code: 'E_ABORT', cause: 'enough' });
  await expect(device.acquireAsync({ read: [a] }, { signal: controller.signal })).rejects.toEqual(coded('E_ABORT'));
  await expect(device.acquireAsync({ read: [b] }, { timeout: 5 })).rejects.toEqual(
    coded('DXGI_ERROR_WAIT_TIMEOUT', /'b0'/),
  );
  const orphaned = device.acquireAsync({ read: [c] });
  c.destroy();
  await expect(orphaned).rejects.toEqual(coded('E_INVALIDARG', /'b2'.*destroyed/));
  expect(differenceFromPattern(b, 1)).toBe(-1);
  device.validate();
  const closed = expect(device.acquireAsync({ read: [b] })).rejects.toEqual(coded('DXGI_ERROR_DEVICE_REMOVED'));
  await device.close();
  await closed;
});

test("a blocking call is not held up by its own thread's async calls", async () => {
  const {
    device,
    buffers: [a, b],
  } = await stored(2, MiB, { budget: MiB });
  const pending = device.acquireAsync({ read: [a] });
  device.acquire({ read: [b] }).release();
  expect(firstDifference((await pending).view(a), pattern(MiB, 0))).toBe(-1);
});

test('a batch of exactly the limit works, and one more is refused', async () => {
  const device = await testDevice();
  const batch = Array(device.limits.maxBatchLength).fill(hostBuffer(device, 1));
  const lease = device.acquire({ read: batch });
  expect(batch[0].residency.leaseCount).toBe(batch.length);
  lease.release();
  expect(() => device.acquire({ read: batch, write: [batch[0]] })).toThrow(coded('E_INVALIDARG', /at most/));
  expect(() => device.makeResident([...batch, batch[0]])).toThrow(coded('E_INVALIDARG', /at most/));
});
