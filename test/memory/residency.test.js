import { GiB, KiB, MiB } from 'resheap';
import { expect, test } from 'vitest';
import { hostBuffer, hostBuffers, pageEverythingOut, statsOf, testDevice, until } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { differenceFromPattern, pattern } from '../support/patterns.js';
import { inWorker } from '../support/workers.js';

const countsOf = (objects) => objects.map((object) => object.residency.residencyCount);
const usageOf = (device) => device.queryVideoMemoryInfo().currentUsage;

test('objects are born resident, and residency is counted (RES-1, RES-3)', async () => {
  const device = await testDevice();
  const buffer = device.createCommittedResource({ heapType: 'default', size: MiB });
  buffer.write(0, pattern(MiB, 1));
  device.makeResident([buffer]);
  device.evict([buffer]);
  pageEverythingOut(device);
  expect(buffer.residency).toMatchObject({ residencyCount: 1, location: 'memory' });
  device.evict([buffer]);
  pageEverythingOut(device);
  expect(buffer.residency).toMatchObject({ residencyCount: 0, location: 'store' });
});

test('an object born evicted takes no memory (RES-4)', async () => {
  const device = await testDevice();
  expect(hostBuffer(device, 100 * GiB).residency).toMatchObject({ residencyCount: 0, location: 'nowhere' });
  expect(usageOf(device)).toBe(0);
});

test('creation and makeResident pass the budget, and fail at the wall with the largest holders (RES-5, RES-6, RES-19)', async () => {
  const device = await testDevice({ budget: 2 * MiB, maxMemory: 8 * MiB });
  hostBuffer(device, MiB, { resident: true, name: 'small' });
  const large = hostBuffer(device, 7 * MiB, { name: 'large' });
  device.makeResident([large]);
  expect(device.queryVideoMemoryInfo()).toMatchObject({ budget: 2 * MiB, currentUsage: 8 * MiB });
  expect(() => hostBuffer(device, 1, { resident: true })).toThrow(
    coded('E_OUTOFMEMORY', /'large' \(7 MiB.*'small' \(1 MiB/),
  );
  expect(device.stats().objectCount).toBe(2);
  device.evict([large]);
  expect(hostBuffer(device, 7 * MiB, { resident: true }).residency.location).toBe('memory');
});

test('a batch that fails changes no count (RES-7)', async () => {
  const device = await testDevice({ budget: 4 * MiB, maxMemory: 4 * MiB });
  const buffers = hostBuffers(device, 5, MiB);
  expect(() => device.makeResident(buffers)).toThrow(coded('E_OUTOFMEMORY'));
  const dead = hostBuffer(device, 1, { name: 'dead' });
  dead.destroy();
  expect(() => device.makeResident([buffers[0], dead])).toThrow(coded('E_INVALIDARG', /'dead'.*destroyed/));
  expect(countsOf(buffers)).toEqual([0, 0, 0, 0, 0]);
  expect(usageOf(device)).toBe(0);
});

test('each duplicate counts while bytes are charged once, and an empty batch is fine (RES-8)', async () => {
  const device = await testDevice({ budget: MiB, maxMemory: MiB });
  const buffer = hostBuffer(device, MiB);
  device.makeResident([buffer, buffer, buffer]);
  device.makeResident([]);
  device.evict([]);
  device.evict([buffer, buffer]);
  expect([countsOf([buffer]), usageOf(device)]).toEqual([[1], MiB]);
});

test('an evict at count 0 fails, and undoes its batch (RES-9)', async () => {
  const device = await testDevice();
  const [a, b] = hostBuffers(device, 2, KiB, { resident: true });
  expect(() => device.evict([a, b, b])).toThrow(coded('E_INVALIDARG', /'b1'/));
  expect(countsOf([a, b])).toEqual([1, 1]);
});

test('contents and GPU addresses survive a trip through the store (RES-10)', async () => {
  const device = await testDevice();
  const buffers = [1, 65535, 65537, 3 * MiB + 5].map((size) =>
    device.createCommittedResource({ heapType: 'default', size }),
  );
  const addresses = buffers.map((buffer) => buffer.gpuAddress);
  const total = buffers.reduce((sum, { size }) => sum + size, 0);
  buffers.forEach((buffer, seed) => buffer.write(0, pattern(buffer.size, seed)));
  device.evict(buffers);
  expect(statsOf(device, () => pageEverythingOut(device)).bytesPagedOut).toBe(total);
  expect(statsOf(device, () => device.makeResident(buffers)).bytesPagedIn).toBe(total);
  expect(buffers.map(differenceFromPattern)).toEqual([-1, -1, -1, -1]);
  expect(buffers.map((buffer) => buffer.gpuAddress)).toEqual(addresses);
  expect(new Set([0, ...addresses]).size).toBe(5);
});

test('evict lowers the usage at once but pages out only when the room is needed (RES-11)', async () => {
  const device = await testDevice({ budget: 2 * MiB });
  const buffer = hostBuffer(device, 2 * MiB, { resident: true });
  buffer.write(0, pattern(2 * MiB, 1));
  device.evict([buffer]);
  expect([usageOf(device), buffer.residency.location, device.stats().bytesPagedOut]).toEqual([0, 'memory', 0]);
  hostBuffer(device, KiB, { resident: true });
  expect([buffer.residency.location, device.stats().bytesPagedOut]).toEqual(['store', 2 * MiB]);
});

test('usage counts whole pages, and falls as soon as an object is destroyed (RES-20)', async () => {
  const device = await testDevice();
  const buffer = hostBuffer(device, 65537, { resident: true });
  expect(usageOf(device)).toBe(128 * KiB);
  buffer.destroy();
  expect(usageOf(device)).toBe(0);
});

test('lower priorities leave first, whatever was used last (RES-16)', async () => {
  const device = await testDevice({ budget: 4 * MiB });
  const buffers = hostBuffers(device, 4, MiB);
  device.setResidencyPriority(buffers, ['maximum', 0x78000001, 'normal', 'minimum']);
  for (const buffer of buffers) buffer.write(0, pattern(MiB, 1));
  const order = [3, 2, 1, 0].map((left) => {
    device.setBudget(left * MiB);
    return buffers.filter((buffer) => buffer.residency.location === 'memory').map(({ name }) => name);
  });
  expect(order).toEqual([['b0', 'b1', 'b2'], ['b0', 'b1'], ['b0'], []]);
  expect(() => device.setResidencyPriority(buffers, ['low', 'low', 'low', 2 ** 32])).toThrow(coded('E_INVALIDARG'));
  expect(buffers[0].residency.priority).toBe(0xc8000000);
});

test('a budget change by any thread reaches listeners (RES-19)', async () => {
  const device = await testDevice();
  const heard = [];
  const stop = device.onBudgetChange(({ budget }, segment) => heard.push([budget, segment]));
  await inWorker(device, (device) => device.setBudget(12345));
  await until(() => heard.length);
  stop();
  const later = new Promise((resolve) => device.onBudgetChange(resolve));
  device.setBudget(0);
  await later;
  expect(heard).toEqual([[12345, 'local']]);
  expect(() => device.setBudget(257 * MiB)).toThrow(coded('E_INVALIDARG', /maxMemory/));
});

test('a reservation is recorded and never raises the budget (RES-21)', async () => {
  const device = await testDevice();
  device.setVideoMemoryReservation(4 * MiB);
  expect(() => device.setVideoMemoryReservation(4 * MiB + 1)).toThrow(coded('E_INVALIDARG'));
  device.setBudget(MiB);
  expect(device.queryVideoMemoryInfo()).toEqual({
    budget: MiB,
    currentUsage: 0,
    availableForReservation: MiB / 2,
    currentReservation: 4 * MiB,
  });
});
