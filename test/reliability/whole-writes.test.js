// A write happens whole or not at all, whichever call of the store fails; or else its error says what it wrote.
import { KiB, MiB } from 'resheap';
import { expect, test } from 'vitest';
import { pageEverythingOut, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { firstDifference, pattern } from '../support/patterns.js';

const SIZE = 3 * MiB;

/** An array whose store's reads and writes all fail once `fault.after` of them have been made. */
async function failingArray(options, chunkLength) {
  const device = await testDevice({ budget: 512 * KiB, ...options });
  const array = device.createPagedArray(Uint8Array, SIZE, { chunkLength });
  const { driver } = device.connection;
  const transfer = driver.transfer.bind(driver);
  const fault = { after: Infinity };
  driver.transfer = (...given) => {
    if (fault.after-- <= 0) throw new Error('the disk is gone');
    return transfer(...given);
  };
  return { device, array, fault };
}

test.each([
  ['chunks that fit the budget', 128 * KiB, {}, false],
  ['one chunk above the budget', SIZE, {}, true],
  ['no memory to spare', 128 * KiB, { maxMemory: MiB }, true],
])('a write to %s', async (_, chunkLength, options, mayStop) => {
  const { device, array, fault } = await failingArray(options, chunkLength);
  const [begin, source] = [1000, pattern(SIZE - 2000, 2)];
  const outcomes = new Set();
  for (let after = 0; after < 7; after++) {
    const expected = pattern(SIZE, 1);
    array.write(0, expected);
    pageEverythingOut(device);
    fault.after = after;
    try {
      array.write(begin, source);
      expected.set(source, begin);
      outcomes.add('whole');
    } catch ({ message }) {
      const parts = [...message.matchAll(/\[(\d+), (\d+)\)/g)];
      for (const [, from, to] of parts) expected.set(source.subarray(+from, +to), begin + +from);
      outcomes.add(parts.length ? 'part' : 'nothing');
    }
    fault.after = Infinity;
    try {
      pageEverythingOut(device);
    } catch (error) {
      expect(error).toEqual(coded('E_FAIL', /the disk is gone/));
      device.setBudget(512 * KiB);
    }
    expect(firstDifference(array.read(0, new Uint8Array(SIZE)), expected)).toBe(-1);
  }
  expect(outcomes).toContain('nothing');
  expect(outcomes).toContain(options.maxMemory ? 'part' : 'whole');
  if (!mayStop) expect(outcomes).not.toContain('part');
});

test('a sweep of chunks above the budget names chunkLength', async () => {
  const { array } = await failingArray({}, SIZE);
  expect(() => [...array.chunks()]).toThrow(coded('E_OUTOFMEMORY', /^chunks needs .*chunkLength is 3145728/));
  await expect(array.chunksAsync().next()).rejects.toEqual(coded('E_OUTOFMEMORY', /^chunksAsync needs .*chunkLength/));
});
