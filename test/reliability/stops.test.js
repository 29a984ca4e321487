import { expect, test } from 'vitest';
import { runProgram } from '../support/workers.js';
import { stopAtEveryStep, strandLock } from './stops.js';

test('a thread may die at any step', async () => {
  expect((await stopAtEveryStep({ dies: true })).stops).toBeGreaterThan(1000);
});

test('an exception may end a call at the entry of any function', async () => {
  expect((await stopAtEveryStep({ dies: false })).stops).toBeGreaterThan(100);
});

test.each([true, false])('a destroy that is cut short leaves no claim past the device (dies: %s)', async (dies) => {
  expect((await stopAtEveryStep({ dies, only: 'destroying a file array', visits: 2 })).stops).toBeGreaterThan(10);
});

test.each([true, false])('the debug layer may be stopped at any step (dies: %s)', async (dies) => {
  expect((await stopAtEveryStep({ dies, module: 'debug', visits: 1 })).stops).toBeGreaterThan(10);
});

test('a thread whose handlers overflow too gives the lock up from its event loop', async () => {
  expect(await strandLock('creating and destroying')).toBe(1);
});

test('the stack may overflow at any depth of any call', async () => {
  // Node complains on its standard error of each promise that is rejected on a full stack.
  const { stdout, signal } = await runProgram(`
    import { overflowAtEveryDepth } from './test/reliability/stops.js';
    console.log(await overflowAtEveryDepth({ compilesFirst: true, everyFrameUpTo: 100 }).then(({ overflows }) => String(overflows), (error) => error));
  `);
  expect(stdout).toMatch(/^\d{3,}\n$/);
  expect(signal, 'something kept the program alive').toBeNull();
});
