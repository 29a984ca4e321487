import { test } from 'vitest';
import { dawn } from './dawn.js';
import { expectSoundRun } from './expectations.js';
import { runModel } from './model.js';
import './support.js';

test.skipIf(!dawn).each([1, 2, 3])('shaders and the CPU write under both budgets, seed %i', async (seed) => {
  expectSoundRun(await runModel(dawn, seed, 500));
});
