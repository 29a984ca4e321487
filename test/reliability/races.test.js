import { readFileSync } from 'node:fs';
import { createDevice } from 'resheap';
import { beforeAll, expect, test } from 'vitest';
import { steeredStore } from '../support/stores/steered.js';
import { race } from './race.js';
import { PLANTED_BUGS, buildTestCore, useCore } from './test-core.js';

beforeAll(async () => useCore(await buildTestCore(1), createDevice));

test.each([4, 8])('%i workers under a tight budget keep every word', async (workers) => {
  const { bytesPagedIn, bytesMoved } = await race({ seed: workers, workers, operations: 8000 });
  expect(Math.min(bytesPagedIn, bytesMoved)).toBeGreaterThan(0);
});

test('they do so too when one thread does all the I/O', async () => {
  expect(
    (await race({ seed: 3, workers: 4, operations: 6000, store: steeredStore().store })).bytesPagedIn,
  ).toBeGreaterThan(0);
});

test("killing workers, and the library's own thread, at random moments harms nobody else", async () => {
  for (const seed of [0, 1]) expect((await race({ seed, workers: 3, operations: 1000, kills: 20 })).kills).toBe(20);
});

test('the core still has the code that each planted bug replaces', () => {
  for (const [file, sound] of Object.values(PLANTED_BUGS))
    expect(readFileSync(new URL(`../../${file}`, import.meta.url), 'utf8')).toContain(sound);
});
