import { KiB, MiB } from 'resheap';
import { describe, expect, test } from 'vitest';
import { hostBuffer, testDevice } from '../support/devices.js';
import { firstDifference, pattern } from '../support/patterns.js';

/** A store that refuses to grow past 4 MiB, with this error code. */
const smallDisk = (code) => ({
  type: 'module',
  url: `data:text/javascript,const pages = new Map();
    const each = (move) => (offset, bytes) => { for (let at = 0; at < bytes.length; at += 65536) move(offset + at, bytes.subarray(at, at + 65536)); return bytes.length; };
    export default () => ({
      read: each((offset, page) => page.set(pages.get(offset))),
      write: each((offset, page) => { if (pages.size === 64 && !pages.has(offset)) throw Object.assign(new Error('full'), { code: '${code}' }); pages.set(offset, page); }),
    })`,
});

const STORES = {
  'a memory store': { type: 'memory', size: 4 * MiB },
  'a file with a cap': { type: 'file', size: 4 * MiB },
  'a full disk': smallDisk('ENOSPC'),
  'a failing disk': smallDisk('EIO'),
};
const PIECE = 128 * KiB;

/** Writes until the store has refused twice, and returns what went in. */
function fill(target) {
  const bytes = pattern(12 * MiB, 1);
  let length = 0;
  for (let refusals = 0; refusals < 2;) {
    try {
      target.write(length, bytes.subarray(length, length + PIECE));
      length += PIECE;
    } catch (error) {
      expect(['E_OUTOFMEMORY', 'E_FAIL']).toContain(error.code);
      refusals++;
    }
  }
  expect(length).toBeGreaterThanOrEqual(4 * MiB);
  return bytes.subarray(0, length);
}

describe('when the store takes no more, all that was written can be read', () => {
  const cases = Object.keys(STORES).flatMap((name) => [
    [name, 2 * MiB],
    [name, 0],
    [name, 2 * MiB, 2 * MiB],
  ]);
  test.each(cases)('by copying from %s, under a budget of %i', async (name, budget, maxMemory) => {
    const device = await testDevice({ budget, maxMemory, store: STORES[name] });
    const array = device.createPagedArray(Uint8Array, 16 * MiB);
    const written = fill(array);
    expect(firstDifference(array.read(0, new Uint8Array(written.length)), written)).toBe(-1);
    expect(firstDifference(await array.readAsync(0, new Uint8Array(written.length)), written)).toBe(-1);
    expect(device.stats().peakBytesInMemory).toBeLessThanOrEqual(budget + MiB);
  });

  test.each(['a memory store', 'a full disk'])('by a sweep of %s', async (name) => {
    const device = await testDevice({ budget: 2 * MiB, store: STORES[name] });
    const array = device.createPagedArray(Uint8Array, 16 * MiB);
    const written = fill(array);
    const [range, copies] = [
      { access: 'read', end: written.length },
      [new Uint8Array(written.length), new Uint8Array(written.length)],
    ];
    for (const { begin, data } of array.chunks(range)) copies[0].set(data, begin);
    for await (const { begin, data } of array.chunksAsync(range)) copies[1].set(data, begin);
    expect(copies.map((copy) => firstDifference(copy, written))).toEqual([-1, -1]);
    expect(device.stats().peakBytesInMemory).toBeLessThanOrEqual(3 * MiB);
  });
});

test('so can a buffer larger than the budget, whose last bytes the disk has refused', async () => {
  const device = await testDevice({ budget: 2 * MiB, store: smallDisk('ENOSPC') });
  const buffer = hostBuffer(device, 16 * MiB);
  const written = fill(buffer);
  expect(firstDifference(buffer.read(0, new Uint8Array(written.length)), written)).toBe(-1);
});
