import { expect, test } from 'vitest';
import { stopAtEveryStep } from './stops.js';

test('a thread may die at any step', async () => {
  expect((await stopAtEveryStep({ dies: true })).stops).toBeGreaterThan(1000);
});

test('an exception may end a call at the entry of any function', async () => {
  expect((await stopAtEveryStep({ dies: false })).stops).toBeGreaterThan(100);
});
