import { KiB, MiB } from 'resheap';
import { describe, expect, test } from 'vitest';
import { hostBuffer, hostBuffers, pageEverythingOut, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { contentsOf, differenceFromPattern, pattern } from '../support/patterns.js';

const upload = (device, size = 4096) => device.createCommittedResource({ heapType: 'upload', size, name: 'vertices' });
const CUSTOM = [
  { cpuPage: 'write-combine', memoryPool: 'L0' },
  { cpuPage: 'write-back', memoryPool: 'L0' },
];

describe.each(['uma', 'cache-coherent-uma', 'non-coherent-uma', 'discrete'])('on the %s adapter', (adapter) => {
  test('every CPU-visible heap type maps to zeros, and keeps what is written (MAP-1)', async () => {
    const device = await testDevice({ adapter });
    for (const heapType of ['upload', 'readback', 'gpu-upload', 'host', ...CUSTOM]) {
      const buffer = device.createCommittedResource({ heapType, size: 1000 });
      const bytes = buffer.map();
      expect(bytes).toEqual(new Uint8Array(1000));
      bytes.set(pattern(1000, 1));
      buffer.unmap();
      expect(differenceFromPattern(buffer, 1)).toBe(-1);
    }
  });

  test('memory that the CPU cannot reach refuses every kind of map (MAP-2)', async () => {
    const device = await testDevice({ adapter });
    for (const heapType of ['default', { cpuPage: 'not-available', memoryPool: 'L0' }]) {
      const buffer = device.createCommittedResource({ heapType, size: 64, name: 'hidden' });
      for (const map of [() => buffer.map(), () => buffer.mapOpaque(), () => buffer.mapAs(Float32Array)])
        expect(map).toThrow(coded('E_INVALIDARG', /hidden/));
      await expect(buffer.mapAsync()).rejects.toEqual(coded('E_INVALIDARG'));
      expect(buffer.residency.mapCount).toBe(0);
    }
  });
});

test('a view class whose constructor throws leaves nothing mapped', async () => {
  class Refusing extends Float32Array {
    constructor() {
      throw new Error('no view');
    }
  }
  const device = await testDevice();
  const placed = device.createPlacedResource(device.createHeap({ heapType: 'upload', size: MiB }), 0, { size: 4096 });
  for (const buffer of [upload(device), placed]) {
    expect(() => buffer.mapAs(Refusing)).toThrow('no view');
    expect(buffer.residency.mapCount).toBe(0);
    expect(() => buffer.unmap()).toThrow(coded('E_INVALIDARG', /not mapped/));
  }
});

test('no read range shifts or shortens the view (MAP-1, MAP-13)', async () => {
  const buffer = upload(await testDevice());
  const { byteOffset } = buffer.map();
  for (const range of [
    undefined,
    null,
    { begin: 100, end: 200 },
    { begin: 0, end: 0 },
    { begin: 9, end: 3 },
    { begin: 9999, end: 5000 },
    { begin: 0, end: 4096 },
  ]) {
    const view = buffer.map(0, range);
    expect([view.byteOffset, view.length]).toEqual([byteOffset, 4096]);
  }
});

test('a bad subresource or read range fails and maps nothing (MAP-4, MAP-5, MAP-15)', async () => {
  const buffer = upload(await testDevice());
  for (const index of [1, -1, 0.5, NaN, '0', null])
    expect(() => buffer.map(index)).toThrow(coded('E_INVALIDARG', /subresource/));
  for (const range of [
    { begin: 0, end: 4097 },
    { begin: -1, end: 4 },
    { begin: 0, end: NaN },
    { begin: 0.5, end: 4 },
    {},
    7,
  ]) {
    expect(() => buffer.map(0, range)).toThrow(coded('E_INVALIDARG', /range/i));
  }
  expect(() => buffer.mapAs(Array)).toThrow(coded('E_INVALIDARG', /typed array/));
  expect(() => buffer.mapAs()).toThrow(coded('E_INVALIDARG', /typed array/));
  expect(buffer.residency.mapCount).toBe(0);
});

test('a map with no pointer counts like any other (MAP-6)', async () => {
  const buffer = upload(await testDevice());
  expect(buffer.mapOpaque()).toBeUndefined();
  expect(buffer.residency.mapCount).toBe(1);
  buffer.unmap();
  expect(buffer.residency.mapCount).toBe(0);
});

test('a typed map covers the whole elements of the same bytes', async () => {
  const buffer = upload(await testDevice(), 10);
  buffer.mapAs(Uint32Array).set([0x04030201, 0x08070605]);
  expect(buffer.mapAs(Uint32Array)).toHaveLength(2);
  expect([...buffer.map()]).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 0, 0]);
});

test('nested maps hold the address under pressure until the last unmap (MAP-10, MAP-24)', async () => {
  const device = await testDevice({ budget: 2 * MiB });
  const buffer = hostBuffer(device, MiB);
  const outer = buffer.map();
  outer.set(pattern(MiB, 3));
  buffer.map();
  buffer.unmap();
  for (const other of hostBuffers(device, 6, MiB)) other.write(0, pattern(MiB, 4));
  pageEverythingOut(device);
  expect(buffer.map().byteOffset).toBe(outer.byteOffset);
  expect(buffer.residency).toMatchObject({ mapCount: 2, residencyCount: 0, location: 'memory' });
  buffer.unmap();
  buffer.unmap();
  pageEverythingOut(device);
  expect(buffer.residency.location).toBe('store');
  expect(differenceFromPattern(buffer, 3)).toBe(-1);
});

test('bytes written outside the written range survive paging (MAP-17)', async () => {
  const device = await testDevice();
  const buffer = hostBuffer(device, 300 * KiB);
  for (const [seed, range] of [
    { begin: 0, end: 0 },
    { begin: 0, end: 16 },
    { begin: 0, end: 1e12 },
  ].entries()) {
    buffer.map(0, { begin: 0, end: 0 }).set(pattern(buffer.size, seed));
    buffer.unmap(0, range);
    pageEverythingOut(device);
    expect(differenceFromPattern(buffer, seed)).toBe(-1);
  }
});

test('bytes written through a persistent map, before and after Evict, survive paging (MAP-21, MAP-24)', async () => {
  const device = await testDevice();
  const buffer = upload(device, 200 * KiB);
  const bytes = buffer.map();
  bytes.fill(1);
  device.evict([buffer]);
  pageEverythingOut(device);
  bytes.set(pattern(buffer.size, 5));
  buffer.unmap();
  pageEverythingOut(device);
  expect(buffer.residency.bytesInMemory).toBe(0);
  expect(differenceFromPattern(buffer, 5)).toBe(-1);
});

test('an unmap with no map, or of a bad subresource, fails and changes nothing (MAP-18, MAP-19)', async () => {
  const buffer = upload(await testDevice());
  expect(() => buffer.unmap()).toThrow(coded('E_INVALIDARG', /'vertices'.*not mapped/));
  buffer.map();
  expect(() => buffer.unmap(1)).toThrow(coded('E_INVALIDARG'));
  buffer.unmap();
  expect(buffer.residency.mapCount).toBe(0);
});

test('destroying a mapped buffer ends its maps and frees it (MAP-23)', async () => {
  const device = await testDevice();
  const buffer = upload(device);
  buffer.map().fill(9);
  buffer.destroy();
  expect(device.stats()).toMatchObject({ objectCount: 0, bytesInMemory: 0 });
  const next = upload(device);
  next.map();
  expect(() => buffer.unmap()).toThrow(coded('E_INVALIDARG', /destroyed/));
  expect(next.residency.mapCount).toBe(1);
  expect(contentsOf(next)).toEqual(new Uint8Array(4096));
});

test('a map may pass the budget, and what it brought in leaves at its unmap', async () => {
  const device = await testDevice({ budget: MiB });
  const buffer = hostBuffer(device, 4 * MiB);
  buffer.map().set(pattern(4 * MiB, 6));
  expect(device.stats().bytesInMemory).toBe(4 * MiB);
  buffer.unmap();
  expect(device.stats()).toMatchObject({ bytesInMemory: 0, bytesPagedOut: 4 * MiB });
  expect(differenceFromPattern(buffer, 6)).toBe(-1);
});

test('a map count reaches its limit and does not wrap', async () => {
  const device = await testDevice();
  const buffer = upload(device);
  for (let count = 0; count < device.limits.maxCount; count++) buffer.mapOpaque();
  expect(() => buffer.map()).toThrow(coded('E_INVALIDARG', /limit/));
  expect(buffer.residency.mapCount).toBe(device.limits.maxCount);
});

test('a resource that is indexed like its view says so', async () => {
  const device = await testDevice();
  for (const resource of [upload(device), device.createPagedArray(Float32Array, 100).chunk(0)]) {
    expect(() => (resource[5] = 1)).toThrow(/has no indexes/);
    expect(() => resource[0]).toThrow(coded('E_INVALIDARG'));
  }
});
