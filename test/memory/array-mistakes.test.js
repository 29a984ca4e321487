import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { KiB } from 'resheap';
import { describe, expect, test } from 'vitest';
import { testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { inWorker, temporaryDirectory } from '../support/workers.js';

describe('a sweep of a read-only array that names no access', () => {
  const values = Float32Array.from({ length: 50_001 }, (_, i) => i);
  const refusal = coded('E_INVALIDARG', /wrote to .*read-only.*'read-write'/);
  async function onFile(options) {
    const file = join(temporaryDirectory(), 'data.raw');
    writeFileSync(file, values);
    const device = await testDevice(options);
    return { device, array: device.createPagedArray(Float32Array, values.length, { file, chunkLength: 16_384 }) };
  }
  const firstChange = (array) =>
    array.read(0, new Float32Array(array.length)).findIndex((value, i) => !Object.is(value, i));

  test.each([
    ['the last element', ({ index, data }) => index === 3 && data[data.length - 1]++],
    ['a swap', ({ data }) => data.set([data[2], data[1]], 1)],
    ['-0 for 0', ({ index, data }) => index || (data[0] = -0)],
  ])('throws on a write, which changes nothing: %s', async (_, change) => {
    const { device, array } = await onFile();
    const { objectCount } = device.stats();
    expect(() => Array.from(array.chunks(), change)).toThrow(refusal);
    await expect(async () => {
      for await (const chunk of array.chunksAsync()) change(chunk);
    }).rejects.toEqual(refusal);
    expect([firstChange(array), device.stats().objectCount]).toEqual([-1, objectCount]);
  });

  test('hides the write from other threads, however the loop ends', async () => {
    const { device, array } = await onFile();
    const sweep = array.chunks();
    sweep.next().value.data.fill(7);
    expect(
      await inWorker(device, (device, handle) => device.open(handle).read(5, new Float32Array(1))[0], array.handle),
    ).toBe(5);
    expect(() => sweep.return()).toThrow(refusal);
    expect(() => Array.from(array.chunks(), ({ data }) => data.fill(7).missing())).toThrow(TypeError);
    expect(firstChange(array)).toBe(-1);
  });

  test.each([false, true])(
    "reads in the device's memory, with room for one chunk and no store (debug: %s)",
    async (debug) => {
      const { device, array } = await onFile({ budget: 64 * KiB, debug });
      const seen = [];
      for (const { data } of array.chunks({ begin: 3 }))
        seen.push(...new Float32Array(device.memory.buffer, data.byteOffset, data.length));
      expect([seen.length, seen.findIndex((value, i) => value !== i + 3)]).toEqual([values.length - 3, -1]);
      expect(device.stats().bytesPagedOut).toBe(0);
      array.destroy();
    },
  );
});

test("a chunk's data cannot be had after its turn", async () => {
  const array = (await testDevice()).createPagedArray(Uint8Array, 30, { chunkLength: 10 });
  const sweep = array.chunksAsync();
  const [overlapped] = await Promise.all([sweep.next(), sweep.next()]);
  await sweep.return();
  for (const chunk of [...array.chunks(), overlapped.value, ...(await Readable.from(array.chunks()).toArray())]) {
    expect(() => chunk.data).toThrow(coded('E_INVALIDARG', /after its turn/));
  }
});

test('indexes and assignments throw, in sloppy code too', async () => {
  const array = (await testDevice()).createPagedArray(Float32Array, 10);
  for (const code of [
    'a[5] = 99',
    'a[5]',
    'a[-1]',
    'a[2 ** 33] = 1',
    'a.length = 20',
    'a.chunkLength = 1',
    'new Float32Array(a)',
  ]) {
    expect(() => new Function('a', code)(array)).toThrow(coded('E_INVALIDARG', /read\(\), write\(\) and chunks\(\)/));
  }
  for (const code of ['c[5] = 1', 'c[0]', 'c.length', 'c.data = []']) {
    expect(() => Array.from(array.chunks(), new Function('c', code))).toThrow(coded('E_INVALIDARG', /data\[i]/));
  }
  expect(Object.assign(array, { note: 1 })).toMatchObject({ note: 1, length: 10 });
});
