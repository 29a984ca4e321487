import { KiB } from 'resheap';
import { expect, it } from 'vitest';
import { pageEverythingOut } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { contentsOf, differenceFromPattern, firstDifference, pattern } from '../support/patterns.js';
import { testQueue, thrownBy } from './queue-support.js';

const INVALID = coded('E_INVALIDARG');

it('a list starts open, and closing or resetting it twice fails harmlessly (QUEUE-8, QUEUE-10)', async () => {
  const { device, queue, finish, buffer } = await testQueue();
  const [source, target, list] = [buffer(64, 1), buffer(64), device.createCommandList()];
  list.copyResource(target, source);
  expect(() => list.reset()).toThrow(coded('E_FAIL', /is open/));
  list.close();
  expect(() => list.close()).toThrow(coded('E_FAIL', /closed already/));
  expect(() => list.copyResource(source, target)).toThrow(coded('E_INVALIDARG', /is closed/));
  queue.executeCommandLists([list]);
  finish();
  expect(differenceFromPattern(target, 1)).toBe(-1);
});

it('recording returns nothing; close and every later reset report the first error (QUEUE-9)', async () => {
  const { device, buffer, record } = await testQueue();
  const [a, b, list] = [buffer(64, 1, { name: 'a' }), buffer(64), device.createCommandList({ name: 'uploads' })];
  list.copyResource(a, b);
  expect(list.copyBufferRegion(a, 1, b, 0, 64)).toBeUndefined();
  list.copyResource(a, a);
  list.copyResource(a, b);
  const first = coded(
    'E_INVALIDARG',
    /copyBufferRegion \(command 1 of command list 'uploads'\).*64 bytes at target offset 1 pass the end of buffer 'a'/,
  );
  for (const call of ['close', 'reset', 'reset']) expect(() => list[call]()).toThrow(first);
  expect(() => record((copies) => copies.use({ read: [a] }), { type: 'copy' })).toThrow(coded('E_FAIL'));
});

it('resetting or destroying a submitted list does not alter the submitted work (QUEUE-10)', async () => {
  const { queue, record, finish, buffer } = await testQueue({ manual: true });
  const [a, b, c, d] = [buffer(64, 1), buffer(64), buffer(64, 2), buffer(64)];
  const list = record((first) => first.copyResource(b, a));
  queue.executeCommandLists([list]);
  list.reset();
  list.copyResource(d, c);
  list.close();
  queue.executeCommandLists([list]);
  list.destroy();
  finish();
  expect([differenceFromPattern(b, 1), differenceFromPattern(d, 2)]).toEqual([-1, -1]);
});

it.each([
  ['open-list', (device) => device.createCommandList({ name: 'bad' })],
  ['wrong-type', (device, record) => record(() => {}, { type: 'copy', name: 'bad' })],
  [
    'failed-list',
    (device) => {
      const list = device.createCommandList({ name: 'bad' });
      list.copyResource(null, null);
      thrownBy(() => list.close());
      return list;
    },
  ],
])('submitting a list that cannot run removes the device: %s (QUEUE-12)', async (cause, makeList) => {
  const { device, queue, record } = await testQueue();
  queue.executeCommandLists([record(() => {}), makeList(device, record)]);
  expect(device.removedReason).toMatchObject({
    code: 'DXGI_ERROR_INVALID_CALL',
    hresult: 0x887a0001,
    fault: { cause, list: 'bad', queue: 'main' },
  });
});

it('a recording runs each time that it is submitted, on the memory as it is then (QUEUE-13, MAP-22)', async () => {
  const { queue, record, finish, buffer } = await testQueue({ manual: true });
  const [source, target] = [buffer(64, 0, { heapType: 'upload' }), buffer(64)];
  const list = record((copies) => copies.copyResource(target, source));
  const bytes = source.map();
  for (const seed of [1, 2]) {
    bytes.set(pattern(64, seed));
    queue.executeCommandLists([list, list]);
    queue.executeCommandLists([list]);
    finish();
    expect(differenceFromPattern(target, seed)).toBe(-1);
  }
});

it('submissions finish in order, and queues are ordered only by fences (QUEUE-14)', async () => {
  const { device, queue, record, finish, buffer } = await testQueue();
  const chain = Array.from({ length: 20 }, (_, index) => buffer(200 * KiB, index));
  const [copier, copied] = [device.createCommandQueue({ type: 'copy', manual: true }), device.createFence()];
  queue.wait(copied, 1);
  for (let i = 2; i < chain.length; i++)
    queue.executeCommandLists([record((list) => list.copyResource(chain[i], chain[i - 1]))]);
  copier.executeCommandLists([record((list) => list.copyResource(chain[1], chain[0]), { type: 'copy' })]);
  copier.signal(copied, 1);
  copier.step(2);
  finish();
  expect(differenceFromPattern(chain.at(-1), 0)).toBe(-1);
});

it('copies to one destination take effect in recorded order (QUEUE-15)', async () => {
  const { run, buffer } = await testQueue();
  const [source, target, expected] = [buffer(4096, 1), buffer(4096), new Uint8Array(4096)];
  run((list) => {
    for (let i = 0; i < 1000; i++) {
      list.copyBufferRegion(target, (i * 37) % 3000, source, i, 500);
      expected.set(pattern(4096, 1).subarray(i, i + 500), (i * 37) % 3000);
    }
  });
  expect(firstDifference(contentsOf(target), expected)).toBe(-1);
});

it('a copy list stores 32-bit values at the addresses of committed, placed and reserved buffers (QUEUE-16)', async () => {
  const { device, queue, record, finish, buffer } = await testQueue({ type: 'copy' });
  const heap = device.createHeap({ heapType: 'default', size: 256 * KiB });
  const [committed, placed, reserved] = [
    buffer(5000 * KiB),
    device.createPlacedResource(heap, 64 * KiB, { size: 64 }),
    device.createReservedResource({ size: 2 ** 36 }),
  ];
  queue.updateTileMappings(reserved, { coordinates: [{ x: 2 ** 20 - 1 }], heap, ranges: [{ heapOffset: 1 }] });
  const addresses = [
    committed.gpuAddress + 5000 * KiB - 4,
    placed.gpuAddress + 4,
    reserved.gpuAddress + 2 ** 36 - 64 * KiB + 8,
  ];
  queue.executeCommandLists([
    record(
      (list) => list.writeBufferImmediate(addresses.map((gpuAddress, i) => ({ gpuAddress, value: 0xfffffff0 + i }))),
      { type: 'copy' },
    ),
  ]);
  finish();
  expect([...committed.read(5000 * KiB - 4, new Uint32Array(1)), ...placed.read(0, new Uint32Array(4))]).toEqual([
    0xfffffff0, 0, 0xfffffff1, 0xfffffff2, 0,
  ]);
  for (const write of [
    { gpuAddress: addresses[1] + 2, value: 0 },
    { gpuAddress: addresses[1], value: 2 ** 32 },
    { value: 1 },
    null,
  ]) {
    expect(() => record((list) => list.writeBufferImmediate([write]))).toThrow(INVALID);
  }
});

it('a buffer copy must stay inside two distinct buffers, and may be empty (QUEUE-17)', async () => {
  const { record, run, buffer, texture } = await testQueue();
  const [a, b] = [buffer(100, 1), buffer(100, 2)];
  const bad = [
    [a, 0, a, 50, 10],
    [a, 91, b, 0, 10],
    [a, 0, b, 91, 10],
    [a, -1, b, 0, 1],
    [a, 0, b, 0, NaN],
    [a, 0, texture({ width: 8, height: 8 }), 0, 4],
  ];
  for (const copy of bad) expect(() => record((list) => list.copyBufferRegion(...copy))).toThrow(INVALID);
  run((list) => list.copyBufferRegion(a, 100, b, 100, 0));
  expect(differenceFromPattern(a, 1)).toBe(-1);
});

it('timestamps rise through a list, and survive the paging of their heap (RES-1)', async () => {
  const { device, queue, record, run, buffer } = await testQueue();
  const [heap, results, a, b] = [
    device.createQueryHeap({ type: 'timestamp', count: 3 }),
    buffer(32),
    buffer(2048 * KiB, 1),
    buffer(2048 * KiB),
  ];
  run((list) => {
    list.endQuery(heap, 0);
    list.copyResource(b, a);
    list.endQuery(heap, 1);
  });
  device.evict([heap]);
  pageEverythingOut(device);
  expect(heap.residency.location).toBe('store');
  device.makeResident([device.open(heap.handle)]);
  run((list) => list.resolveQueryData(heap, 0, 3, results, 8));
  const [, start, end, unused] = results.read(0, new BigUint64Array(4));
  expect([end > start, unused]).toEqual([true, 0n]);
  expect(Number(start) / queue.timestampFrequency).toBeCloseTo(Date.now() / 1000, -3);
  for (const bad of [
    [heap, 2, 2, results, 0],
    [heap, 0, 1, results, 4],
    [heap, 0, 3, results, 16],
    [a, 0, 1, results, 0],
  ]) {
    expect(() => record((list) => list.resolveQueryData(...bad))).toThrow(INVALID);
  }
});

it('what a destroyed queue was given still runs, and then nothing of it is left', async () => {
  const { device, fence, record, buffer } = await testQueue();
  const [source, target] = [buffer(64, 1), buffer(64)];
  const list = record((copies) => copies.copyResource(target, source));
  const { objectCount } = device.stats();
  const doomed = device.createCommandQueue({ manual: true });
  doomed.executeCommandLists([list]);
  doomed.signal(fence, 1);
  doomed.destroy();
  fence.wait(1);
  expect([differenceFromPattern(target, 1), device.stats().objectCount]).toEqual([-1, objectCount]);
  expect(() => doomed.signal(fence, 2)).toThrow(coded('E_INVALIDARG', /destroyed/));
});

it('bad arguments to a queue are refused, and leave the device alone', async () => {
  const { device, queue, fence, record, finish } = await testQueue();
  const other = await testQueue();
  const dead = record(() => {});
  dead.destroy();
  for (const call of [
    () => queue.executeCommandLists(record(() => {})),
    () => queue.executeCommandLists([fence]),
    () => queue.executeCommandLists([dead]),
    () => queue.executeCommandLists([other.record(() => {})]),
    () => queue.executeCommandLists(Array(1025).fill(record(() => {}))),
    () => queue.signal(other.fence, 1),
    () => queue.step(),
    () => device.createCommandQueue({ type: 'bundle' }),
    () => device.createQueryHeap({ count: 0 }),
    () => record((list) => list.use([fence])),
    () => record((list) => list.use({ reads: [] })),
    () => record((list) => list.use({ read: [fence] })),
  ])
    expect(call).toThrow(INVALID);
  queue.executeCommandLists(Array(1024).fill(record(() => {})));
  finish();
});
