import { GiB, KiB, MiB } from 'resheap';
import { expect, test } from 'vitest';
import { hostBuffer, hostBuffers, pageEverythingOut, statsOf, testDevice, until } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { contentsOf, differenceFromPattern, firstDifference, pattern } from '../support/patterns.js';
import { seededRandom } from '../support/random.js';

function sweep(device, buffers, access) {
  for (const buffer of buffers) {
    const lease = device.acquire({ [access]: [buffer] });
    if (access !== 'read') lease.view(buffer).fill(7);
    lease.release();
  }
}

test('a set that fits does no I/O once it is warm', async () => {
  const device = await testDevice();
  const [earlier, fitting] = [hostBuffers(device, 40, 256 * KiB), hostBuffers(device, 32, 256 * KiB)];
  for (const buffers of [fitting, earlier, earlier, fitting, fitting, fitting, fitting])
    sweep(device, buffers, 'write');
  expect(statsOf(device, () => [1, 2, 3].forEach(() => sweep(device, fitting, 'write')))).toMatchObject({
    bytesPagedIn: 0,
    bytesPagedOut: 0,
  });
});

test('a read-only sweep writes nothing', async () => {
  const device = await testDevice();
  const buffers = hostBuffers(device, 20, MiB);
  sweep(device, buffers, 'write');
  pageEverythingOut(device);
  const added = statsOf(device, () => [1, 2, 3].forEach(() => sweep(device, buffers, 'read')));
  expect(added.bytesPagedOut).toBe(0);
  expect(added.bytesPagedIn).toBeGreaterThan(40 * MiB);
});

test('a sweep over a little more than fits pages in a fraction of what LRU does', async () => {
  const pagedIn = {};
  for (const policy of ['adaptive', 'lru']) {
    const device = await testDevice({ budget: 80 * 64 * KiB, policy });
    const buffers = hostBuffers(device, 100, 64 * KiB);
    for (let pass = 0; pass < 21; pass++) sweep(device, buffers, 'write');
    pagedIn[policy] = device.stats().bytesPagedIn / (64 * KiB);
  }
  expect(pagedIn.lru).toBe(2000);
  expect(pagedIn.adaptive).toBeLessThan(500);
});

test('LRU goes by last use, although hits take no lock', async () => {
  const device = await testDevice({ budget: 3 * MiB, policy: 'lru' });
  const [a, b, c, d] = hostBuffers(device, 4, MiB);
  sweep(device, [a, b, c, b, a, c, b, d], 'write');
  expect([a, b, c, d].map((buffer) => buffer.residency.location)).toEqual(['store', 'memory', 'memory', 'memory']);
});

test('only written pages reach the store, and neighbours move in one call', async () => {
  const device = await testDevice();
  const buffer = hostBuffer(device, 8 * MiB);
  const bytes = buffer.map();
  bytes.fill(1, MiB, 2 * MiB);
  bytes[5 * MiB] = 1;
  buffer.unmap();
  expect(statsOf(device, () => pageEverythingOut(device))).toMatchObject({ bytesPagedOut: MiB + 64 * KiB, writes: 2 });
  expect(statsOf(device, () => device.makeResident([buffer]))).toMatchObject({
    bytesPagedIn: MiB + 64 * KiB,
    reads: 2,
  });
  buffer.write(MiB + 5, Uint8Array.of(2));
  device.evict([buffer]);
  expect(statsOf(device, () => pageEverythingOut(device)).bytesPagedOut).toBe(64 * KiB);
});

test('a small read pages in one page, and a write that covers its pages reads none', async () => {
  const device = await testDevice();
  const buffer = hostBuffer(device, 4 * MiB);
  buffer.write(0, pattern(4 * MiB, 1));
  pageEverythingOut(device);
  expect(statsOf(device, () => buffer.read(MiB, new Uint8Array(4))).bytesPagedIn).toBe(64 * KiB);
  expect(statsOf(device, () => buffer.write(0, pattern(4 * MiB, 2))).bytesPagedIn).toBe(0);
  pageEverythingOut(device);
  expect(differenceFromPattern(buffer, 2)).toBe(-1);
});

test.each([0, MiB])('read and write stream through more than maxMemory under a budget of %i', async (budget) => {
  const device = await testDevice({ budget, maxMemory: MiB });
  const buffers = hostBuffers(device, 10, 3 * MiB + 17);
  const models = buffers.map(({ size }) => new Uint8Array(size));
  const random = seededRandom(budget);
  for (let step = 0; step < 200; step++) {
    const index = random.int(buffers.length);
    const offset = random.int(buffers[index].size);
    const bytes = pattern(
      random.int(Math.min(buffers[index].size - offset, random.pick([100, 200 * KiB, 3 * MiB]))),
      step,
    );
    await buffers[index][step % 2 ? 'write' : 'writeAsync'](offset, bytes);
    models[index].set(bytes, offset);
  }
  expect(buffers.map((buffer, index) => firstDifference(contentsOf(buffer), models[index]))).toEqual(
    Array(10).fill(-1),
  );
  expect(device.stats().bytesInMemory).toBeLessThanOrEqual(budget);
});

test('addresses and offsets above 2^32 work', async () => {
  const device = await testDevice();
  const [first, second] = hostBuffers(device, 2, 5 * GiB);
  const places = [first, second].flatMap((buffer) =>
    [0, 2 ** 31 - 9, 2 ** 32 - 9, 5 * GiB - 999].map((offset) => [buffer, offset]),
  );
  places.forEach(([buffer, offset], seed) => buffer.write(offset, pattern(999, seed)));
  pageEverythingOut(device);
  expect(
    places.map(([buffer, offset], seed) =>
      firstDifference(buffer.read(offset, new Uint8Array(999)), pattern(999, seed)),
    ),
  ).toEqual(Array(8).fill(-1));
  expect(second.gpuAddress).toBeGreaterThan(2 ** 32);
  expect(device.stats().bytesInStore).toBe(12 * 64 * KiB);
});

test('frames across and above 2^31 work', async () => {
  const device = await testDevice({ budget: 3 * GiB });
  const probe = hostBuffer(device, 1, { resident: true });
  const filler = hostBuffer(device, 2 ** 31 - probe.map().byteOffset - 64 * KiB - MiB, { resident: true });
  filler.mapOpaque();
  const [across, above] = hostBuffers(device, 2, 2 * MiB, { resident: true });
  expect([across.map().byteOffset, above.map().byteOffset]).toEqual([2 ** 31 - MiB, 2 ** 31 + MiB]);
  across.write(0, pattern(2 * MiB, 1));
  device.copy(above.map(), across.map());
  for (const buffer of [across, across, above, above]) buffer.unmap();
  device.evict([across, above]);
  pageEverythingOut(device);
  const lease = device.acquire({ read: [across, above] });
  expect([across, above].map((buffer) => firstDifference(lease.view(buffer), pattern(2 * MiB, 1)))).toEqual([-1, -1]);
  expect(lease.view(above).byteOffset).toBeGreaterThan(2 ** 31);
});

test('resident objects move to make a hole', async () => {
  const device = await testDevice({ maxMemory: 8 * MiB });
  const buffers = hostBuffers(device, 8, MiB, { resident: true });
  buffers.forEach((buffer, seed) => (seed % 2 ? buffer.write(0, pattern(MiB, seed)) : buffer.destroy()));
  hostBuffer(device, 4 * MiB, { resident: true })
    .map()
    .fill(255);
  expect([1, 3, 5, 7].map((seed) => differenceFromPattern(buffers[seed], seed))).toEqual([-1, -1, -1, -1]);
  expect(device.stats()).toMatchObject({ bytesPagedOut: 0, bytesMoved: expect.toSatisfy((bytes) => bytes > 0) });
});

test('a resident object moves past a pin to make a hole', async () => {
  const device = await testDevice({ maxMemory: 8 * MiB });
  const [hole, pinned, resident, wide] = [2, 1, 2, 3].map((size) => hostBuffer(device, size * MiB, { resident: true }));
  pinned.map();
  resident.write(0, pattern(2 * MiB, 1));
  hole.destroy();
  wide.destroy();
  hostBuffer(device, 5 * MiB, { resident: true })
    .map()
    .fill(255);
  expect(differenceFromPattern(resident, 1)).toBe(-1);
});

test('when pins leave no hole, the error says fragmented and names them', async () => {
  const device = await testDevice({ maxMemory: 8 * MiB });
  const buffers = hostBuffers(device, 8, MiB, { resident: true });
  buffers.forEach((buffer, index) => (index % 2 ? buffer.map() : buffer.destroy()));
  const wide = hostBuffer(device, 2 * MiB, { name: 'wide' });
  for (const attempt of [() => wide.map(), () => device.acquire({ read: [wide] }), () => device.makeResident([wide])]) {
    expect(attempt).toThrow(coded('E_OUTOFMEMORY', /'wide'.*fragmented.*'b1'.*'b7'/));
  }
  wide.write(0, pattern(2 * MiB, 1));
  buffers[3].unmap();
  expect(firstDifference(wide.map(), pattern(2 * MiB, 1))).toBe(-1);
});

test('mixed sizes keep to frames near the budget', async () => {
  const device = await testDevice({ budget: 32 * MiB });
  const random = seededRandom(1);
  const buffers = Array.from({ length: 100 }, () => hostBuffer(device, Math.ceil(64 * KiB * 64 ** random())));
  const edges = [];
  for (let step = 0; step < 2000; step++) {
    const buffer = random.pick(buffers);
    const lease = device.acquire({ write: [buffer] });
    const view = lease.view(buffer);
    view[0] = 1;
    edges.push(view.byteOffset, view.byteOffset + view.length);
    lease.release();
  }
  expect(Math.max(...edges) - Math.min(...edges)).toBeLessThanOrEqual(32 * MiB * 1.1);
});

test('a prefetch pages in without pinning, and never passes the budget', async () => {
  const device = await testDevice({ budget: 4 * MiB });
  const buffers = hostBuffers(device, 8, MiB);
  buffers.forEach((buffer, seed) => buffer.write(0, pattern(MiB, seed)));
  pageEverythingOut(device);
  const before = device.stats().bytesPagedIn;
  device.prefetch(buffers);
  await until(() => device.stats().bytesPagedIn - before === 4 * MiB);
  expect(device.queryVideoMemoryInfo().currentUsage).toBe(0);
  expect(statsOf(device, () => device.acquire({ read: buffers.slice(0, 4) }).release()).bytesPagedIn).toBe(0);
  expect(buffers.map(differenceFromPattern)).toEqual(Array(8).fill(-1));
  expect(device.stats().peakBytesInMemory).toBe(4 * MiB);
});

test("a new object never shows an old one's bytes, in frames or in the store, and store space is reused", async () => {
  const device = await testDevice({ budget: 2 * MiB });
  for (let round = 0; round < 8; round++) {
    const buffers = hostBuffers(device, 4, MiB - round * 1000);
    for (const buffer of buffers) buffer.write(70_000, Uint8Array.of(0));
    pageEverythingOut(device);
    expect(buffers.map((buffer) => firstDifference(contentsOf(buffer), new Uint8Array(buffer.size)))).toEqual([
      -1, -1, -1, -1,
    ]);
    sweep(device, buffers, 'write');
    for (const buffer of buffers) buffer.destroy();
  }
  expect(device.stats()).toMatchObject({ objectCount: 0, bytesInMemory: 0, bytesInStore: 0 });
});

test('prefetching placed resources reads only their pages', async () => {
  const device = await testDevice();
  const size = 128 * KiB;
  const heap = device.createHeap({ heapType: 'host', size: 32 * size, resident: false });
  const placed = Array.from({ length: 32 }, (_, index) => device.createPlacedResource(heap, index * size, { size }));
  placed.forEach((buffer, seed) => buffer.write(0, pattern(size, seed)));
  pageEverythingOut(device);
  const before = device.stats().bytesPagedIn;
  const wanted = [20, 3, 4, 5, 9].map((index) => placed[index]);
  device.prefetch(wanted);
  await until(() => device.stats().bytesPagedIn - before >= wanted.length * size);
  device.acquire({ read: wanted }).release();
  expect(device.stats().bytesPagedIn - before).toBe(wanted.length * size);
  expect(placed.map(differenceFromPattern)).toEqual(Array(32).fill(-1));
});
