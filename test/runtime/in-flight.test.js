// How many calls a store is given at once, and in which order.
import { KiB, MiB } from 'resheap';
import { expect, test } from 'vitest';
import { testDevice, until } from '../support/devices.js';
import { firstDifference, pattern } from '../support/patterns.js';
import { Slot, sharedBytes, url } from '../support/stores/shared-bytes.js';
import { inWorkers } from '../support/workers.js';

const CHUNK = 64 * KiB;

/** An array whose reads are listed, and last until they are ended or aborted. */
async function heldArray() {
  const device = await testDevice({ budget: 64 * MiB });
  const calls = [];
  const source = (offset, target, { signal }) =>
    new Promise((resolve) => calls.push({ index: offset / CHUNK, signal, end: () => resolve(target.length) }));
  const array = device.createPagedArray(Uint8Array, 512 * CHUNK, { chunkLength: CHUNK, source });
  const want = (index, options) =>
    device.acquireAsync({ read: [array.chunk(index)] }, options).then(
      (lease) => lease.release(),
      () => {},
    );
  const chunks = (first, count) => Array.from({ length: count }, (_, i) => array.chunk(first + i));
  /** Too many fail the test, where waiting for the exact count would hang it. */
  async function untilCalls(count) {
    await until(() => calls.length >= count);
    expect(calls.length).toBe(count);
  }
  return { device, array, calls, want, chunks, untilCalls };
}

test('loads that nobody wants are aborted or never begun, and one that is still wanted goes on', async () => {
  const { device, calls, want, untilCalls } = await heldArray();
  const [begun, queued] = [new AbortController(), new AbortController()];
  for (let index = 0; index < 96; index++) void want(index, { signal: (index < 32 ? begun : queued).signal });
  const kept = want(3);
  await untilCalls(32);
  // A signal ends its calls one by one, and meanwhile the service thread gives any free place to one that still waits.
  queued.abort();
  begun.abort();
  void want(200);
  await untilCalls(33);
  await until(() => calls.filter(({ signal }) => signal.aborted).length >= 31);
  expect(calls.filter(({ signal }) => !signal.aborted).map(({ index }) => index)).toEqual([3, 200]);
  for (const { end } of calls) end();
  await kept;
  expect([calls.length, device.stats().storeFailures]).toEqual([33, 0]);
});

test('a caller goes before prefetches, and a higher priority before a lower', async () => {
  const { device, array, calls, want, chunks, untilCalls } = await heldArray();
  device.setResidencyPriority([array.chunk(90), array.chunk(450)], 'high');
  device.prefetch(chunks(0, 100));
  await untilCalls(24);
  expect(calls.map(({ index }) => index)).toContain(90);
  for (let index = 100; index < 400; index++) void want(index);
  await untilCalls(32);
  void want(450);
  calls[0].end();
  await until(() => calls.length > 33);
  expect(calls.slice(24, 34).map(({ index }) => index)).toEqual([100, 101, 102, 103, 104, 105, 106, 107, 450, 108]);
});

test('a sweep that is left early takes its prefetches back', async () => {
  const { array, calls } = await heldArray();
  const sweep = array.chunksAsync({ access: 'read' });
  const first = sweep.next();
  await until(() => calls.length);
  calls[0].end();
  await first;
  await until(() => calls.length > 4);
  await sweep.return();
  await until(() => calls.slice(1).every(({ signal }) => signal.aborted));
  expect(calls[0].signal.aborted).toBe(false);
});

const SIZE = 384 * CHUNK;
const CONTENTS = pattern(SIZE, 1);
const PASSES = {
  chunks(array) {
    for (const { data, begin } of array.chunks({ access: 'read' })) expect(data[9]).toBe(CONTENTS[begin + 9]);
  },
  readAsync: async (array) =>
    expect(firstDifference(await array.readAsync(0, new Uint8Array(SIZE)), CONTENTS)).toBe(-1),
  readable: (array) => array.readable().pipeTo(new WritableStream()),
  'a sweep that overwrites': (array) => {
    for (const { data } of array.chunks({ access: 'overwrite' })) data[0] = 1;
  },
  flush(array) {
    array.write(0, CONTENTS.subarray(0, 100 * CHUNK));
    array.flush();
  },
};

test.each(Object.keys(PASSES))('%s keeps dozens of calls to a slow source in flight', async (name) => {
  const device = await testDevice({ budget: 8 * MiB });
  const options = sharedBytes(CONTENTS, { delayMs: 20 });
  const source = { url, options };
  await PASSES[name](device.createPagedArray(Uint8Array, SIZE, { chunkLength: CHUNK, source, access: 'read-write' }));
  expect(options.counts[Slot.MostInFlight]).toBeGreaterThan(25);
  expect(options.counts[Slot.Reads]).toBeLessThanOrEqual(384);
});

test('a loop of leases that repeats is fetched ahead of, also with chunks of a sixteenth of the budget', async () => {
  const device = await testDevice({ budget: 4 * MiB });
  const source = { url, options: sharedBytes(CONTENTS.subarray(0, 12 * MiB), { delayMs: 0 }) };
  const array = device.createPagedArray(Uint8Array, 12 * MiB, { chunkLength: 256 * KiB, source });
  for (let turn = 0; turn < 4 * array.chunkCount; turn++)
    device.acquire({ read: [array.chunk(turn % array.chunkCount)] }).release();
  expect(device.stats().prefetches).toBeGreaterThan(20);
});

test('a chunk that is taken whole is read once and written once, however it is touched', async () => {
  const device = await testDevice({ budget: 64 * MiB });
  const options = sharedBytes(CONTENTS);
  const source = { url, options, wholeChunks: true };
  const array = device.createPagedArray(Uint8Array, SIZE, { chunkLength: 20 * MiB, source, access: 'read-write' });
  for (const page of [5, 300, 17]) array.write(page * CHUNK, CONTENTS.subarray(page * CHUNK, (page + 1) * CHUNK));
  array.write(20 * MiB, CONTENTS.subarray(20 * MiB));
  expect(firstDifference(array.read(0, new Uint8Array(SIZE)), CONTENTS)).toBe(-1);
  array.flush();
  expect([Slot.Reads, Slot.Writes, Slot.PartCalls].map((slot) => options.counts[slot])).toEqual([1, 2, 0]);
  expect(firstDifference(options.durable, CONTENTS)).toBe(-1);
});

test('threads that attach a source do their own reads and writes', async () => {
  const device = await testDevice({ budget: 64 * MiB });
  const options = sharedBytes(new Uint8Array(16 * CHUNK));
  const source = { url, options, wholeChunks: true };
  const array = device.createPagedArray(Uint8Array, 16 * CHUNK, { chunkLength: CHUNK, source, access: 'read-write' });
  const next = new Int32Array(new SharedArrayBuffer(4));
  const touch = async (device, { handle, next }) => {
    const array = device.open(handle);
    await array.attachSource();
    const index = Atomics.add(next, 0, 1);
    array.write(index * array.chunkLength, Uint8Array.of(index + 1));
  };
  await inWorkers(2, device, touch, { handle: array.handle, next });
  expect([options.counts[Slot.Reads], options.counts[Slot.BlockingCalls]]).toEqual([2, 2]);
  array.flush();
  expect([options.durable[0], options.durable[CHUNK]]).toEqual([1, 2]);

  await array.attachSource(() => ({ read: async () => 0, write() {} }));
  expect(() => array.read(5 * CHUNK, new Uint8Array(1))).toThrow(/must not return a promise/);
});
