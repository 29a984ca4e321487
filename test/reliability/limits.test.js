import { GiB, attachDevice, createDevice } from 'resheap';
import { expect, test } from 'vitest';
import { hostBuffer, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { differenceFromPattern, pattern } from '../support/patterns.js';
import { inWorker, runProgram } from '../support/workers.js';

test('exactly the limit of over a million named objects can live, and one more is refused', async () => {
  const device = await testDevice();
  const { maxObjects } = device.limits;
  let last;
  for (let count = 0; count < maxObjects; count++)
    last = hostBuffer(device, 100, { name: `one buffer among a million, ${count}` });
  expect(maxObjects).toBeGreaterThan(1e6);
  expect(() => hostBuffer(device, 1)).toThrow(coded('E_OUTOFMEMORY', new RegExp(`${maxObjects} live objects`)));
  last.write(0, pattern(100, 1));
  expect(differenceFromPattern(device.open(last.handle), 1)).toBe(-1);
  last.destroy();
  expect(hostBuffer(device, 1).size).toBe(1);
});

test('one object may fill the address space exactly, and no larger size wraps', async () => {
  const device = await testDevice();
  const size = 2048 * GiB;
  for (const tooLarge of [size + 1, 2 ** 48, 2 ** 48 + 1, 2 ** 53 - 1])
    expect(() => hostBuffer(device, tooLarge)).toThrow(coded('E_OUTOFMEMORY', /2 TiB/));
  const whole = hostBuffer(device, size);
  expect(() => hostBuffer(device, 1)).toThrow(coded('E_OUTOFMEMORY', /2 TiB of GPU addresses/));
  whole.write(size - 1, Uint8Array.of(7));
  expect([...whole.read(size - 2, new Uint8Array(2))]).toEqual([0, 7]);
});

test('a residency count reaches its limit and does not wrap', async () => {
  const device = await testDevice();
  const { maxCount, maxBatchLength } = device.limits;
  const buffer = hostBuffer(device, 1);
  const batch = Array(maxBatchLength).fill(buffer);
  for (let left = maxCount; left > 0; left -= maxBatchLength) device.makeResident(batch.slice(0, left));
  expect(() => device.makeResident([buffer])).toThrow(coded('E_INVALIDARG', /limit/));
  expect(buffer.residency.residencyCount).toBe(maxCount);
});

test('leases past their limit are refused, and serve again once some are released', async () => {
  const device = await testDevice();
  const set = { read: [hostBuffer(device, 1)] };
  const leases = Array.from({ length: 131_072 }, () => device.acquire(set));
  expect(() => device.acquire(set)).toThrow(coded('E_OUTOFMEMORY', /leases/));
  for (const lease of leases) lease.release();
  expect(
    await inWorker(
      device,
      (device, handle) => device.acquire({ read: Array(65_536).fill(device.open(handle)) }).release(),
      set.read[0].handle,
    ),
  ).toBeUndefined();
});

test('exactly the limit of threads can attach', async () => {
  const device = await createDevice();
  // Under another id the same memory counts as another device, so that one thread can take all the slots.
  const attach = (number) => attachDevice({ ...device.share(), id: `slot ${number}` });
  const attached = [];
  await expect(
    (async () => {
      for (;;) attached.push(await attach(attached.length));
    })(),
  ).rejects.toEqual(coded('E_OUTOFMEMORY', /511 threads/));
  // The owner has one slot, and the service thread one if it has started by now.
  expect(device.limits.maxThreads - attached.length).toBeOneOf([1, 2]);
  await attached.pop().close();
  attached.push(await attach(-1));
  await Promise.all([...attached, device].map((each) => each.close()));
});

test('a name of exactly the limit crosses threads, and a longer one is refused', async () => {
  const device = await testDevice();
  const name = 'n'.repeat(1024);
  expect(
    await inWorker(device, (device, handle) => device.open(handle).name, hostBuffer(device, 1, { name }).handle),
  ).toBe(name);
  expect(() => hostBuffer(device, 1, { name: `${name}n` })).toThrow(coded('E_INVALIDARG', /1024/));
});

test.skipIf(process.platform !== 'linux')(
  '500 devices created and closed leave no thread, descriptor, listener or file',
  async () => {
    const { stdout, stderr } =
      await runProgram(`import fs from 'node:fs'; import os from 'node:os'; import { createDevice } from 'resheap';
    const store = { type: 'file', directory: fs.mkdtempSync(os.tmpdir() + '/resheap-test-') };
    const count = () => ['/proc/self/task', '/proc/self/fd', store.directory].map((path) => fs.readdirSync(path).length).concat(process.listenerCount('exit'));
    async function cycle(usesService) {
      const device = await createDevice({ budget: 65536, store });
      const array = device.createPagedArray(Uint8Array, 3 * 65536);
      array.write(0, new Uint8Array(array.length).fill(1));
      if (usesService) device.share();
      if (usesService) await array.readAsync(0, new Uint8Array(1));
      await device.close();
    }
    await fs.promises.stat('.');
    await cycle(true);
    const before = count();
    for (let round = 0; round < 500; round++) await cycle(round % 10 === 0);
    console.log(JSON.stringify(count().map((after, index) => after - before[index])));
    fs.rmdirSync(store.directory);`);
    expect([stdout, stderr]).toEqual(['[0,0,0,0]\n', '']);
  },
);
