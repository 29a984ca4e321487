import fc from 'fast-check';
import { GiB, KiB, MemoryError, MiB, attachDevice, createDevice } from 'resheap';
import { expect, test } from 'vitest';
import { hostBuffer, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { differenceFromPattern, firstDifference, pattern } from '../support/patterns.js';

const BAD_NUMBERS = [NaN, -1, 1.5, Infinity, 2 ** 60, '64', 64n, null, {}];

test('the budget and the wall have defaults, and a budget above the wall is refused', async () => {
  const sizesOf = async (options) => {
    const device = await createDevice(options);
    const sizes = [device.queryVideoMemoryInfo().budget, device.limits.maxMemory];
    await device.close();
    return sizes;
  };
  expect(await sizesOf()).toEqual([GiB, 2 * GiB]);
  expect(await sizesOf({ budget: MiB })).toEqual([MiB, 256 * MiB]);
  expect(await sizesOf({ maxMemory: 64 * MiB })).toEqual([64 * MiB, 64 * MiB]);
  expect((await sizesOf({ budget: 3.75 * GiB }))[1]).toBeGreaterThanOrEqual(3.75 * GiB);
  for (const options of [{ budget: 2 * MiB, maxMemory: MiB }, { budget: 4 * GiB }])
    await expect(createDevice(options)).rejects.toEqual(coded('E_INVALIDARG', /above the maxMemory/));
});

test('bad options are named', async () => {
  for (const name of ['budget', 'maxMemory', 'maxObjects', 'adapter', 'policy', 'store', 'addressBits']) {
    for (const value of BAD_NUMBERS)
      await expect(createDevice({ [name]: value })).rejects.toEqual(coded('E_INVALIDARG', new RegExp(name)));
  }
  await expect(attachDevice({})).rejects.toEqual(coded('E_INVALIDARG', /share/));
});

test('bad numbers give coded errors and change nothing', async () => {
  const device = await testDevice();
  const buffer = hostBuffer(device, 100, { resident: true });
  buffer.write(0, pattern(100, 1));
  const before = [device.stats(), device.queryVideoMemoryInfo(), buffer.residency];
  for (const value of BAD_NUMBERS) {
    const calls = [
      () => hostBuffer(device, value),
      () => device.setBudget(value),
      () => device.open(value),
      () => device.createBarrier(value),
      () => buffer.write(value, new Uint8Array(1)),
      () => buffer.read(value, new Uint8Array(1)),
      () => buffer.write(0, value),
      () => device.createPagedArray(Uint8Array, value),
      () => device.makeResident(value),
      () => device.evict([value]),
      () => device.acquire({ read: [value] }),
      () => device.acquire({ write: value }),
      () => device.prefetch([value]),
      () => device.copy(value, new Uint8Array(0)),
      () => device.setResidencyPriority([buffer], value),
    ];
    for (const call of calls) expect(call, `${call} with ${value}`).toThrow(coded('E_INVALIDARG'));
  }
  for (const call of [
    () => hostBuffer(device, 0),
    () => buffer.write(99, new Uint8Array(2)),
    () => device.acquire([buffer]),
    () => device.acquire({ reed: [buffer] }),
  ]) {
    expect(call).toThrow(coded('E_INVALIDARG'));
  }
  expect([device.stats(), device.queryVideoMemoryInfo(), buffer.residency]).toEqual(before);
  expect(differenceFromPattern(buffer, 1)).toBe(-1);
});

test('an error carries its HRESULT', async () => {
  const device = await testDevice();
  expect(() => hostBuffer(device, GiB, { resident: true })).toThrow(
    expect.toSatisfy((error) => error instanceof MemoryError && error.hresult === 0x8007000e),
  );
});

test("stale objects and another device's are refused, and never reach the object that took their place", async () => {
  const [device, other] = [await testDevice(), await testDevice()];
  const stale = hostBuffer(device, 100, { name: 'old' });
  stale.destroy();
  const successor = hostBuffer(device, 100, { resident: true });
  successor.write(0, pattern(100, 1));
  const foreign = hostBuffer(other, 100, { resident: true });
  for (const [object, message] of [
    [stale, /destroyed/],
    [foreign, /another device/],
  ]) {
    const calls = [
      (set) => device.makeResident(set),
      (set) => device.evict(set),
      (set) => device.prefetch(set),
      (overwrite) => device.acquire({ overwrite }),
    ];
    for (const call of calls) expect(() => call([successor, object])).toThrow(coded('E_INVALIDARG', message));
    expect(() => device.open(object.handle)).toThrow(coded('E_INVALIDARG', message));
  }
  for (const call of [
    () => stale.map(),
    () => stale.write(0, new Uint8Array(9)),
    () => stale.read(0, new Uint8Array(0)),
    () => stale.residency,
    () => stale.gpuAddress,
  ]) {
    expect(call).toThrow(coded('E_INVALIDARG', /'old'.*destroyed/));
  }
  stale.destroy();
  expect([differenceFromPattern(successor, 1), successor.residency.residencyCount]).toEqual([-1, 1]);
});

test('a closed device refuses work, and letting go of things stays harmless', async () => {
  const device = await testDevice();
  const buffer = hostBuffer(device, 100);
  const lease = device.acquire({ read: [buffer] });
  await device[Symbol.asyncDispose]();
  for (const call of [
    () => buffer.map(),
    () => hostBuffer(device, 1),
    () => device.acquire({ read: [buffer] }),
    () => device.setBudget(1),
    () => device.share(),
  ]) {
    expect(call).toThrow(coded('DXGI_ERROR_DEVICE_REMOVED', /closed/));
  }
  lease.release();
  buffer.destroy();
  expect(await device.lost).toEqual(coded('DXGI_ERROR_DEVICE_REMOVED'));
});

test('validate notices damage to the tables', async () => {
  const device = await createDevice({ maxObjects: 16 });
  const view = hostBuffer(device, 1).map();
  device.validate();
  new Uint8Array(view.buffer, 8 * MiB, MiB).fill(1);
  expect(() => device.validate()).toThrow(coded('E_FAIL', /invariant/));
  await device.close();
});

test('copy moves bytes as memmove does, between any two places', async () => {
  const device = await testDevice();
  const size = 80 * KiB;
  const places = [
    hostBuffer(device, size).map(),
    hostBuffer(device, size).map(),
    new Uint8Array(size),
    new Uint8Array(new SharedArrayBuffer(size)),
  ];
  const [place, offset] = [fc.nat(places.length - 1), fc.nat(100)];
  fc.assert(
    fc.property(
      place,
      place,
      offset,
      offset,
      fc.oneof(fc.nat(300), fc.nat(size - 100)),
      fc.boolean(),
      (to, from, toOffset, fromOffset, length, asDataView) => {
        places.forEach((bytes, seed) => bytes.set(pattern(size, seed)));
        const expected = pattern(size, to);
        expected.set(pattern(size, from).subarray(fromOffset, fromOffset + length), toOffset);
        const source = places[from].subarray(fromOffset, fromOffset + length);
        device.copy(
          places[to].subarray(toOffset),
          asDataView ? new DataView(source.buffer, source.byteOffset, length) : source,
        );
        expect(firstDifference(places[to], expected)).toBe(-1);
      },
    ),
    { seed: 2, numRuns: 200 },
  );
  const doubles = new Float64Array(1);
  device.copy(doubles, Uint32Array.of(0, 0x3ff00000));
  expect(doubles[0]).toBe(1);
  expect(() => device.copy(new Uint8Array(1), new Uint16Array(1))).toThrow(coded('E_INVALIDARG', /2 bytes/));
});
