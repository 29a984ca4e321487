import { setImmediate } from 'node:timers/promises';
import { createUploadRing } from 'resheap';
import { expect, test } from 'vitest';
import { coded } from '../support/errors.js';
import { seededRandom } from '../support/random.js';
import { gapsBetween } from './layout.js';

function deferred() {
  const handles = {};
  handles.promise = new Promise((resolve, reject) => Object.assign(handles, { resolve, reject }));
  return handles;
}

test('never hands out bytes that a fence has not passed, in a loop that never yields', () => {
  const ring = createUploadRing({ size: 10_000 }),
    random = seededRandom(1),
    fence = { completedValue: 0n, async waitAsync() {} };
  let live = [],
    refusals = 0;
  for (let frame = 1; frame <= 2000; frame++) {
    for (let i = random.int(6); i > 0; i--) {
      const size = 1 + random.int(1500),
        alignment = 1 << random.int(9),
        offset = ring.tryAllocate(size, alignment);
      if (offset === undefined) refusals++;
      else live.push({ offset, size, alignment, frame });
    }
    gapsBetween(live, 10_000);
    ring.retire(fence, frame);
    if (random() < 0.6) fence.completedValue = BigInt(frame - 1);
    live = live.filter((each) => each.frame > fence.completedValue);
  }
  expect(refusals).toBeGreaterThan(0);
  expect(refusals).toBeLessThan(1500);
  fence.completedValue = 2000n;
  expect(ring.allocate(10_000)).toBe(0);
});

test('batches come back in order, whether their promises resolve or reject', async () => {
  const ring = createUploadRing({ size: 100 }),
    first = deferred(),
    second = deferred();
  for (const { promise } of [first, second]) {
    ring.allocate(50);
    ring.retire(promise);
  }
  second.resolve();
  await setImmediate();
  expect(() => ring.allocate(1)).toThrow(coded('E_OUTOFMEMORY', /allocateAsync/));
  const waiting = ring.allocateAsync(100);
  first.reject(new Error('lost'));
  expect(await waiting).toBe(0);
});

test("allocateAsync waits for a fence, and passes on the fence's failure", async () => {
  const ring = createUploadRing({ size: 100 });
  const fence = { completedValue: 0n, waitAsync: async (value) => void (fence.completedValue = value) };
  ring.allocate(100);
  ring.retire(fence, 7);
  expect(await ring.allocateAsync(100)).toBe(0);
  expect(fence.completedValue).toBe(7n);
  ring.retire({ completedValue: 0n, waitAsync: () => Promise.reject(new Error('removed')) }, 1n);
  await expect(ring.allocateAsync(1)).rejects.toThrow('removed');
});

test('allocateAsync fails at once when waiting cannot help', async () => {
  const ring = createUploadRing({ size: 100, name: 'uniforms' });
  ring.allocate(10);
  ring.retire(deferred().promise);
  ring.allocate(60);
  await expect(ring.allocateAsync(50)).rejects.toEqual(coded('E_OUTOFMEMORY', /'uniforms'.*60 of them not retired/));
});

test('bad arguments get a coded error and change nothing', () => {
  const ring = createUploadRing({ size: 100 }),
    fence = { completedValue: 5n, async waitAsync() {} };
  ring.allocate(10);
  for (const bad of [undefined, null, NaN, -1, -1n, 1.5, '1', {}]) {
    for (const call of [
      () => ring.allocate(bad),
      () => ring.retire(bad),
      () => ring.retire(fence, bad),
      () => createUploadRing({ size: bad }),
    ]) {
      expect(call).toThrow(coded('E_INVALIDARG'));
    }
  }
  expect(ring.usedBytes).toBe(10);
});
