import { Readable, Writable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { KiB } from 'resheap';
import { expect, test } from 'vitest';
import { pageEverythingOut, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { firstDifference, pattern } from '../support/patterns.js';

test('a range streams in and out, in pieces that split elements and chunks', async () => {
  const device = await testDevice({ budget: 128 * KiB });
  const array = device.createPagedArray(Float64Array, 100_000, { chunkLength: 7001 });
  const range = { begin: 3, end: 99_998 };
  const bytes = pattern(99_995 * 8, 1);
  const cuts = [0, 1, 1, 13, 70_001, 500_003, bytes.length];
  await pipeline(Readable.from(cuts.slice(1).map((cut, i) => bytes.subarray(cuts[i], cut))), array.writable(range));
  const kept = [];
  await pipeline(
    array.readable(range),
    new Writable({ write: (piece, _, done) => (kept.push(piece), setImmediate(done)) }),
  );
  expect(firstDifference(Buffer.concat(kept), bytes)).toBe(-1);
  expect([...array.read(0, new Float64Array(3)), ...array.read(99_998, new Float64Array(2))]).toEqual([0, 0, 0, 0, 0]);
  expect(await buffer(array.readable({ begin: 5, end: 5 }))).toHaveLength(0);
});

test('a reader that stops holds the stream back, and holds no chunk', async () => {
  const device = await testDevice();
  const array = device.createPagedArray(Uint8Array, 1024 * KiB, { chunkLength: 64 * KiB });
  array.write(0, pattern(array.length, 1));
  pageEverythingOut(device);
  await array.readable().getReader().read();
  await new Promise((resolve) => setTimeout(resolve, 30));
  expect(device.stats().bytesPagedIn).toBeLessThanOrEqual(128 * KiB);
  expect(array.chunk(0).residency.leaseCount).toBe(0);
});

test.each([
  [new Uint8Array(41), /at least 41 bytes.*exactly 40/],
  [new Uint8Array(39), /ended after 39 bytes.*exactly 40/],
  [new Float64Array(5), /not a Float64Array/],
  ['text', /must be a typed array/],
])('a stream that does not fit fails its pipeline (%#)', async (piece, message) => {
  const array = (await testDevice()).createPagedArray(Float32Array, 10);
  await expect(pipeline(Readable.from([piece]), array.writable())).rejects.toEqual(coded('E_INVALIDARG', message));
});

test('a signal ends both streams, even if the source is quiet', async () => {
  const array = (await testDevice()).createPagedArray(Uint8Array, 10);
  const controller = new AbortController();
  const reader = array.readable({ signal: controller.signal }).getReader();
  const piping = new ReadableStream().pipeTo(array.writable({ signal: controller.signal }));
  controller.abort();
  await expect(piping).rejects.toEqual(coded('E_ABORT'));
  await expect(reader.read()).rejects.toEqual(coded('E_ABORT'));
});
