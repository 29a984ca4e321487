import { KiB, MiB } from 'resheap';
import { expect, it } from 'vitest';
import { pageEverythingOut, until } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { contentsOf, differenceFromPattern, firstDifference } from '../support/patterns.js';
import { Slot, steeredStore } from '../support/stores/steered.js';
import { testQueue } from './queue-support.js';

const REMOVED = coded('DXGI_ERROR_DEVICE_REMOVED');
const countsOf = (objects) => objects.map(({ residency }) => residency.residencyCount);

it('evicting what queued work uses faults, though its bytes are still in memory (RES-12, RES-13)', async () => {
  const { device, queue, record, finish, buffer } = await testQueue({ manual: true });
  const [source, target] = [buffer(1000, 1, { name: 'vertices' }), buffer(1000)];
  const address = source.gpuAddress + 16;
  queue.executeCommandLists([
    record(
      (list) => {
        list.use({ read: [target] });
        list.copyBufferRegion(target, 0, source, 16, 100);
      },
      { name: 'frame' },
    ),
  ]);
  device.evict([source]);
  expect(source.residency.location).toBe('memory');
  expect(finish).toThrow(REMOVED);
  const reason = await device.lost;
  expect(reason).toEqual(
    coded('DXGI_ERROR_DEVICE_HUNG', /copyBufferRegion .* buffer 'vertices', which was evicted after submission 1/),
  );
  expect(reason.fault).toEqual({
    cause: 'not-resident',
    address,
    owner: 'vertices',
    command: 'copyBufferRegion',
    commandIndex: 1,
    list: 'frame',
    queue: 'main',
    submission: 1,
    goneAfter: 1,
  });
});

it('a placed resource is resident only with its heap, whatever maps it (RES-13)', async () => {
  const { device, run } = await testQueue();
  const heap = device.createHeap({ heapType: 'host', size: MiB, name: 'scene', resident: false });
  const placed = device.createPlacedResource(heap, 64 * KiB, { size: 100 });
  const address = placed.gpuAddress;
  placed.map();
  expect(() => run((list) => list.use({ write: [placed] }))).toThrow(REMOVED);
  expect(device.removedReason.fault).toMatchObject({
    cause: 'not-resident',
    owner: 'scene',
    address,
    command: 'use',
    goneAfter: undefined,
  });
});

it('a lease keeps an evicted object for queued work, until it is released', async () => {
  const { device, run, buffer } = await testQueue();
  const [source, target] = [buffer(200 * KiB, 1), buffer(200 * KiB)];
  device.evict([source, target]);
  device.setBudget(0);
  const lease = device.acquire({ read: [source], write: [target] });
  run((list) => list.copyResource(target, source));
  lease.release();
  expect(firstDifference(target.read(0, new Uint8Array(200 * KiB)), source.read(0, new Uint8Array(200 * KiB)))).toBe(
    -1,
  );
  expect(() => run((list) => list.copyResource(target, source))).toThrow(REMOVED);
});

it('an address that no buffer has faults (RES-13)', async () => {
  const { device, run, buffer } = await testQueue();
  const gpuAddress = buffer(100).gpuAddress + 100;
  expect(() => run((list) => list.writeBufferImmediate([{ gpuAddress, value: 1 }]))).toThrow(REMOVED);
  expect(device.removedReason.fault).toMatchObject({ cause: 'unmapped', address: gpuAddress, owner: undefined });
});

it.each([
  ['copyResource', (list, doomed, source) => list.copyResource(doomed, source)],
  ['writeBufferImmediate', (list, doomed) => list.writeBufferImmediate([{ gpuAddress: doomed.gpuAddress, value: 1 }])],
])(
  '%s to an object destroyed under it faults, and spares the one that took its place (QUEUE-14, HEAP-20)',
  async (command, commands) => {
    const { device, queue, record, finish, buffer } = await testQueue({ manual: true });
    const [source, doomed] = [buffer(1000, 1), buffer(1000, 2, { name: 'doomed' })];
    const address = doomed.gpuAddress;
    queue.executeCommandLists([record((list) => commands(list, doomed, source))]);
    doomed.destroy();
    const successor = buffer(1000, undefined, { heapType: 'host' });
    const bytes = successor.map();
    expect(successor.gpuAddress).toBe(address);
    expect(finish).toThrow(REMOVED);
    expect(device.removedReason.fault).toMatchObject({
      cause: 'destroyed',
      owner: 'doomed',
      address,
      command,
      goneAfter: 1,
    });
    expect(firstDifference(bytes, new Uint8Array(1000))).toBe(-1);
  },
);

it('after a fault the reason stays, and creation, Map and submission fail (QUEUE-22)', async () => {
  const { device, queue, fence, run, buffer, texture } = await testQueue();
  const [mappable, image] = [buffer(64, 1, { heapType: 'upload' }), texture({ heapType: 'host', width: 1, height: 1 })];
  expect(device.removedReason).toBeUndefined();
  expect(() => run((list) => list.use({ read: [buffer(1, undefined, { resident: false })] }))).toThrow(REMOVED);
  for (const call of [
    () => buffer(1),
    () => device.createFence(),
    () => device.createCommandList(),
    () => mappable.map(),
    () => image.readFromSubresource(0, null, new Uint8Array(4)),
    () => queue.executeCommandLists([]),
    () => fence.signal(1),
  ])
    expect(call).toThrow(REMOVED);
  expect(device.removedReason.code).toBe('DXGI_ERROR_DEVICE_HUNG');
});

it("a queue's writes are paged out, and pages never written read as zeros, also in used frames", async () => {
  const { device, run, buffer } = await testQueue();
  buffer(6 * MiB, 9).destroy();
  const [blank, target, source] = [buffer(MiB), buffer(MiB), buffer(1000, 1)];
  const stale = buffer(MiB, 2);
  run((list) => {
    list.copyResource(stale, blank);
    list.copyBufferRegion(target, 65000, source, 0, 1000);
  });
  device.evict([target, stale]);
  pageEverythingOut(device);
  const expected = new Uint8Array(MiB);
  expect(firstDifference(contentsOf(stale), expected)).toBe(-1);
  expected.set(contentsOf(source), 65000);
  expect(firstDifference(contentsOf(target), expected)).toBe(-1);
});

it('views keep their addresses across eviction, and use goes through them when it runs (RES-1, RES-10)', async () => {
  const { device, queue, record, run, finish, buffer, texture } = await testQueue({ manual: true });
  const [heap, constants, image] = [
    device.createDescriptorHeap({ count: 5000 }),
    buffer(1024),
    texture({ width: 4, height: 4, name: 'albedo' }),
  ];
  heap.setView(0, { gpuAddress: constants.gpuAddress + 256, size: 256 });
  heap.setView(1, { resource: constants, offset: 512 });
  device.evict([heap, constants, image]);
  pageEverythingOut(device);
  device.makeResident([heap, constants]);
  const { gpuAddress } = constants;
  expect([0, 1, 2].map((index) => heap.getView(index))).toEqual([
    { gpuAddress: gpuAddress + 256, size: 256 },
    { gpuAddress: gpuAddress + 512, size: 512 },
    null,
  ]);
  run((list) => list.use({ read: [{ heap, index: 0, count: 5000 }] }));
  queue.executeCommandLists([record((list) => list.use({ write: [{ heap, index: 4000, count: 1000 }] }))]);
  heap.setView(4999, image);
  expect(finish).toThrow(REMOVED);
  expect(device.removedReason.fault).toMatchObject({ cause: 'not-resident', owner: 'albedo' });
});

it.each([
  ['createDescriptorHeap', (list, heap) => list.use({ read: [{ heap, index: 0 }] })],
  ['createQueryHeap', (list, heap) => list.endQuery(heap, 0)],
])('what %s makes must be resident itself (RES-1)', async (create, commands) => {
  const { device, run } = await testQueue();
  const heap = device[create]({ count: 1, name: 'table' });
  device.evict([heap]);
  expect(() => run((list) => commands(list, heap))).toThrow(
    coded('DXGI_ERROR_DEVICE_REMOVED', /heap 'table', which was evicted/),
  );
});

it('enqueueMakeResident takes its reference at once, and signals in order when the bytes are in (RES-14)', async () => {
  const { device, queue, record, finish, buffer } = await testQueue();
  const [stored, target, paged] = [buffer(3 * MiB, 1), buffer(3 * MiB), device.createFence()];
  device.evict([stored]);
  pageEverythingOut(device);
  const list = record((copies) => copies.copyResource(target, stored));
  device.enqueueMakeResident([stored, stored], paged, 1);
  device.enqueueMakeResident([], paged, 2);
  device.evict([stored]);
  expect([stored.residency.residencyCount, device.queryVideoMemoryInfo().currentUsage]).toEqual([1, 6 * MiB]);
  device.validate();
  await until(() => paged.completedValue > 0n);
  expect(device.stats().bytesPagedIn).toBe(3 * MiB);
  queue.wait(paged, 2);
  queue.executeCommandLists([list]);
  finish();
  expect([differenceFromPattern(target, 1), stored.residency.residencyCount, paged.completedValue]).toEqual([
    -1,
    1,
    2n,
  ]);
});

it('an enqueued object may be destroyed before it is in (RES-14)', async () => {
  const { device, fence, buffer } = await testQueue();
  const objects = [1, 2, 3].map((seed) => buffer(MiB, seed, { resident: false }));
  pageEverythingOut(device);
  device.enqueueMakeResident(objects, fence, 1);
  objects[1].destroy();
  fence.wait(1);
  expect([objects[2].residency.location, device.queryVideoMemoryInfo().currentUsage]).toEqual(['memory', 2 * MiB]);
});

it('enqueueMakeResident passes the budget unless denied, and a refusal changes nothing (RES-15)', async () => {
  const { device, fence, buffer } = await testQueue({}, { maxMemory: 16 * MiB });
  const objects = [5, 3, 1, 8].map((size) => buffer(size * MiB, undefined, { resident: false }));
  const deny = { denyOverBudget: true };
  expect(() => device.enqueueMakeResident(objects.slice(0, 3), fence, 9, deny)).toThrow(
    coded('E_OUTOFMEMORY', /budget/),
  );
  device.enqueueMakeResident(objects.slice(0, 2), fence, 1, deny);
  expect(() => device.enqueueMakeResident([objects[2]], fence, 9, deny)).toThrow(coded('E_OUTOFMEMORY', /budget/));
  device.enqueueMakeResident([objects[2]], fence, 2);
  expect(() => device.enqueueMakeResident([objects[3]], fence, 9)).toThrow(coded('E_OUTOFMEMORY', /maxMemory/));
  expect(() => device.enqueueMakeResident([], fence, 9, { deny: true })).toThrow(coded('E_INVALIDARG'));
  await fence.waitAsync(2);
  expect([fence.completedValue, ...countsOf(objects)]).toEqual([2n, 1, 1, 1, 0]);
});

it('paging that fails is reported to whoever waits, and goes on once there is room', async () => {
  const { queue, fence, record, buffer } = await testQueue({}, { maxMemory: 8 * MiB });
  const [source, target] = [buffer(2 * MiB, 1, { resident: false }), buffer(2 * MiB, undefined, { resident: false })];
  const hog = buffer(5 * MiB, undefined, { name: 'hog' });
  queue.executeCommandLists([record((list) => list.copyResource(target, source))], { makeResident: true });
  queue.signal(fence, 1);
  expect(() => fence.wait(1)).toThrow(coded('E_OUTOFMEMORY', /'hog'/));
  await expect(fence.waitAsync(1)).rejects.toEqual(coded('E_OUTOFMEMORY'));
  hog.destroy();
  await until(() => fence.completedValue === 1n);
  expect(differenceFromPattern(target, 1)).toBe(-1);
});

it.each([false, true])(
  'a submit can keep its objects resident until its work is done, even more than memory holds (RES-22, manual: %s)',
  async (manual) => {
    const { device, run, buffer } = await testQueue({ manual }, { maxMemory: 8 * MiB });
    const chain = Array.from({ length: 20 }, (_, index) => buffer(MiB, index, { resident: index === 3 }));
    const [views, viewed] = [
      device.createDescriptorHeap({ count: 1, resident: false }),
      buffer(10, 1, { resident: false }),
    ];
    views.setView(0, viewed);
    run(
      (list) => {
        list.use({ read: [{ heap: views, index: 0 }] });
        chain.slice(1).forEach((target, index) => list.copyResource(target, chain[index]));
      },
      { makeResident: true },
    );
    expect(countsOf([...chain, views, viewed])).toEqual(Array.from({ length: 22 }, (_, index) => Number(index === 3)));
    expect(differenceFromPattern(chain.at(-1), 0)).toBe(-1);
  },
);

it('a slow store holds up only the queue that needs it (RES-14)', async () => {
  const { controls, store } = steeredStore();
  const { device, run, buffer } = await testQueue({}, { store });
  const [stored, a, b, paged] = [buffer(MiB, 1, { resident: false }), buffer(64, 2), buffer(64), device.createFence()];
  pageEverythingOut(device);
  Atomics.store(controls, Slot.IsHeld, 1);
  device.enqueueMakeResident([stored], paged, 1);
  run((list) => list.copyResource(b, a));
  expect(() => paged.wait(1, { timeout: 20 })).toThrow(coded('DXGI_ERROR_WAIT_TIMEOUT'));
  device.validate();
  Atomics.store(controls, Slot.IsHeld, 0);
  paged.wait(1);
  expect([differenceFromPattern(stored, 1), differenceFromPattern(b, 2)]).toEqual([-1, -1]);
});

it('using an enqueued object without waiting for its fence faults if it is not in yet (RES-14)', async () => {
  const { controls, store } = steeredStore();
  const { device, run, buffer } = await testQueue({}, { store });
  const [stored, target] = [buffer(MiB, 1, { resident: false }), buffer(MiB)];
  pageEverythingOut(device);
  Atomics.store(controls, Slot.IsHeld, 1);
  device.enqueueMakeResident([stored], device.createFence(), 1);
  expect(() => run((list) => list.copyResource(target, stored))).toThrow(
    coded('DXGI_ERROR_DEVICE_REMOVED', /was not resident yet/),
  );
  Atomics.store(controls, Slot.IsHeld, 0);
});

it("a store's failure reaches whoever waits for the paging fence, and nothing is lost", async () => {
  const { controls, store } = steeredStore();
  const { device, fence, buffer } = await testQueue({}, { store });
  const stored = buffer(MiB, 1, { resident: false });
  pageEverythingOut(device);
  Atomics.store(controls, Slot.FailsReads, 1);
  device.enqueueMakeResident([stored], fence, 1);
  expect(() => fence.wait(1, { timeout: 10_000 })).toThrow(coded('E_FAIL', /the disk is on fire/));
  await expect(fence.waitAsync(1, { timeout: 10_000 })).rejects.toEqual(coded('E_FAIL', /the disk is on fire/));
  Atomics.store(controls, Slot.FailsReads, 0);
  await until(() => fence.completedValue === 1n);
  expect([differenceFromPattern(stored, 1), stored.residency.residencyCount]).toEqual([-1, 1]);
});
