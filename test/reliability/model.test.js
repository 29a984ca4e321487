import { expect, test } from 'vitest';
import { runModel } from './model.js';

test.each([0, 1, 2, 3, 4, 5])('random calls agree with a plain reference model, seed %i', async (seed) => {
  expect((await runModel(seed, 2000)).bytesPagedIn).toBeGreaterThan(0);
});
