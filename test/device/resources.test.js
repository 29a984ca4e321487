import { GiB, MiB } from 'resheap';
import { expect, onTestFinished, test, vi } from 'vitest';
import { testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { runProgram } from '../support/workers.js';

async function resultOf(source) {
  const { stdout, stderr } = await runProgram(`import { MiB, createDevice } from 'resheap'; ${source}`);
  expect(stderr).toBe('');
  return JSON.parse(stdout);
}

test('closed devices do not pile up, even if they and their arrays are kept', async () => {
  const growth = await resultOf(`
    const start = process.memoryUsage.rss(), kept = [];
    for (let job = 0; job < 16; job++) {
      const device = await createDevice({ budget: 24 * MiB, store: { type: 'memory', size: 64 * MiB } });
      const array = device.createPagedArray(Uint8Array, 48 * MiB);
      for (const { data } of array.chunks()) data.fill(1);
      await device.close();
      kept.push(device, array);
    }
    console.log(process.memoryUsage.rss() - start);`);
  expect(growth).toBeLessThan(8 * 48 * MiB);
});

test('a closed device keeps its figures and handles, and refuses work', async () => {
  const device = await testDevice();
  const array = device.createPagedArray(Uint8Array, 10);
  array.write(0, Uint8Array.of(1));
  const before = [array.handle, device.stats().peakBytesInMemory];
  await device.close();
  expect([array.handle, device.stats().peakBytesInMemory]).toEqual(before);
  expect(() => array.read(0, new Uint8Array(1))).toThrow(coded('DXGI_ERROR_DEVICE_REMOVED'));
});

test.runIf(process.platform === 'linux')(
  'a dropped device gives back its files and thread, but not while an array lives',
  async () => {
    const result = await resultOf(`
    import { readdirSync } from 'node:fs';
    import { setFlagsFromString } from 'node:v8';
    import { runInNewContext } from 'node:vm';
    setFlagsFromString('--expose-gc');
    const gc = runInNewContext('gc'), count = () => readdirSync('/proc/self/fd').length;
    const collect = () => new Promise((resolve) => setTimeout(resolve, 20)).then(() => gc());
    async function use() {
      const device = await createDevice({ budget: MiB });
      const array = device.createPagedArray(Uint8Array, 4 * MiB);
      await array.writeAsync(0, new Uint8Array(4 * MiB).fill(9));
      await device.trimAsync();
      return array;
    }
    const kept = await use(), before = count();
    for (let i = 0; i < 3; i++) await use();
    for (let i = 0; i < 200 && count() > before; i++) await collect();
    console.log(JSON.stringify([count() <= before, (await kept.readAsync(0, new Uint8Array(1)))[0]]));`);
    expect(result).toEqual([true, 9]);
  },
);

test.each([
  [512 * MiB, 128 * MiB],
  [0, GiB],
  [undefined, GiB],
  [2 ** 64, GiB],
])('under a memory limit of %s the default budget is %s', async (limit, budget) => {
  const spy = vi.spyOn(process, 'constrainedMemory').mockReturnValue(limit);
  onTestFinished(() => spy.mockRestore());
  expect((await testDevice({ budget: undefined })).queryVideoMemoryInfo().budget).toBe(budget);
});
