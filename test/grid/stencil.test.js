import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { KiB, MemoryError, MiB } from 'resheap';
import { StencilError, createGrid, runStencil } from 'resheap/grid';
import { describe, expect, test } from 'vitest';
import { testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { runProgram } from '../support/workers.js';
import count from './kernels/count.js';
import * as wasm from './kernels/wasm.js';

const COUNT = new URL('kernels/count.js', import.meta.url);
const valuesOf = (grid) => [...new Set(grid.read())];
const failureOf = (run) => run.then(expect.unreachable, (error) => error);

/** By default its fields and their twins do not fit the budget. */
async function counting(deviceOptions = { budget: MiB }, shape = [300, 700]) {
  const device = await testDevice(deviceOptions);
  const u = createGrid(device, Float32Array, shape, { name: 'u' });
  const { objectCount } = device.stats();
  const run = (options) => runStencil({ fields: { u }, kernel: COUNT, radius: 1, steps: 10, ...options });
  const expectNoLeak = () =>
    expect([device.queryVideoMemoryInfo().currentUsage, device.stats().objectCount]).toEqual([0, objectCount]);
  return { device, u, run, expectNoLeak };
}

describe.each([1, 2])('with threads: %i', (threads) => {
  test('data of ten times the budget advances many steps a pass, within the budget', async () => {
    const { device, u, run, expectNoLeak } = await counting({ budget: 2 * MiB }, [2100, 2500]);
    const kernel = '1 + min(u[-1,0], u[0,1])';
    expect(await run({ kernel, threads, steps: 33 })).toMatchObject({ step: 33, resumedAt: 0, threads });
    const { peakBytesInMemory, bytesPagedOut } = device.stats();
    expect(peakBytesInMemory).toBeLessThanOrEqual(2 * MiB);
    expect(bytesPagedOut).toBeLessThan(8 * u.array.length * 4);
    expect(u.read().every((cell) => cell === 33)).toBe(true);
    expectNoLeak();
  });

  test('every sees whole fields, and may change them or stop the run', async () => {
    const { u, run } = await counting();
    const seen = [];
    async function look(step) {
      seen.push([step, ...new Set(await u.readAsync())]);
      if (step === 3) u.write({}, u.read().fill(100));
      return step < 9;
    }
    expect(await run({ threads, steps: 50, every: { steps: 3, run: look } })).toMatchObject({ step: 9 });
    expect(seen).toEqual([
      [3, 3],
      [6, 103],
      [9, 106],
    ]);
    const thrown = new Error('mine');
    expect(await failureOf(run({ threads, every: { steps: 1, run: () => Promise.reject(thrown) } }))).toBe(thrown);
    expect(valuesOf(u)).toEqual([107]);
  });

  test('after an abort the fields hold the whole step that the error names', async () => {
    const { u, run, expectNoLeak } = await counting();
    const [controller, reports] = [new AbortController(), []];
    function onProgress(progress) {
      expect(() => u.read()).toThrow(coded('E_FAIL', /runStencil is advancing it/));
      if (reports.push(progress) > 1 && progress.step) controller.abort('enough');
    }
    const error = await failureOf(run({ threads, steps: 1e6, signal: controller.signal, onProgress }));
    expect(error).toMatchObject({ code: 'E_ABORT', cause: 'enough', step: expect.any(Number) });
    expect(error.message).toContain(`The fields hold step ${error.step}.`);
    expect(valuesOf(u)).toEqual([error.step]);
    expect(reports.at(-1).fraction).toBeGreaterThan(reports[0].fraction);
    expect(reports.at(-1).secondsLeft).toBeGreaterThan(reports.at(-1).seconds);
    expect(await failureOf(run({ threads, signal: controller.signal }))).toMatchObject({ code: 'E_ABORT', step: 0 });
    expectNoLeak();
  });

  test.each([1, 9])('a kernel that throws in step %i leaves a whole step, and its own stack', async (at) => {
    const { u, run, expectNoLeak } = await counting();
    const error = await failureOf(run({ threads, params: { mishap: 'throw', at } }));
    expect([error instanceof StencilError, error instanceof MemoryError]).toEqual([true, true]);
    expect(error).toEqual(coded('E_FAIL', new RegExp(`kernel threw in step ${at}: too hot`)));
    for (const { stack } of [error, error.cause]) expect(stack).toMatch(/RangeError: too hot\n.*count\.js:\d+/);
    expect([error.step > 0, valuesOf(u)]).toEqual([at === 9, [error.step]]);
    expectNoLeak();
  });

  test("the user's own Wasm computes through setup, under the debug layer", async () => {
    const { u, run } = await counting({ budget: 2 * MiB, debug: true }, [40, 50]);
    u.write(
      {},
      u.read().map((_, i) => i),
    );
    const kernel = threads > 1 ? new URL('kernels/wasm.js', import.meta.url) : wasm;
    await run({ threads, kernel, radius: [0, 1], boundary: 'wrap', steps: 57 });
    expect(u.read()).toEqual(u.read().map((_, i) => i - (i % 50) + (((i % 50) + 43) % 50)));
    u.destroy();
  });
});

test.each([
  ['exits', 'exit', /worker died: it exited with code 3/],
  ['hangs, and the run is aborted', 'hang', /aborted/],
])('a worker that %s leaves a whole step', async (_, mishap, message) => {
  const { u, run, expectNoLeak } = await counting();
  const controller = new AbortController();
  const onProgress = ({ step }) => mishap === 'hang' && step && controller.abort();
  const error = await failureOf(run({ threads: 2, params: { mishap, at: 9 }, signal: controller.signal, onProgress }));
  expect([error.message, error.step > 0, valuesOf(u)]).toEqual([expect.stringMatching(message), true, [error.step]]);
  await run({ threads: 2, steps: 1 });
  expect(valuesOf(u)).toEqual([error.step + 1]);
  expectNoLeak();
});

test('fields that cannot be made whole refuse to be read, until all of them is written', async () => {
  const { device, u, run } = await counting();
  // The last pass writes to the fields, and the twin that they would be restored from is then lost.
  function kernel(call) {
    if (call.step < 9 || call.position[0] < 290) return count(call);
    made.find(({ name }) => name.startsWith('u')).destroy();
    throw new Error('lost');
  }
  const createPagedArray = device.createPagedArray.bind(device);
  const made = [];
  device.createPagedArray = (...given) => made[made.push(createPagedArray(...given)) - 1];
  const error = await failureOf(run({ kernel }));
  expect(error).toMatchObject({ step: undefined, message: expect.stringMatching(/between two steps/) });
  for (const use of [() => u.read(), () => u.gather([0]), () => u.tiles()])
    expect(use).toThrow(coded('E_FAIL', /between two steps/));
  u.write({}, new Float32Array(300 * 700).fill(4));
  expect(valuesOf(u)).toEqual([4]);
});

test('a function runs on the calling thread, and on workers that serve it', async () => {
  const { u, run } = await counting();
  expect(await run({ kernel: count, threads: 2 })).toMatchObject({ threads: 1 });
  const worker = () => new Worker(new URL('kernels/count-worker.js', import.meta.url));
  expect(await run({ kernel: count, worker, threads: 2 })).toMatchObject({ threads: 2 });
  expect(valuesOf(u)).toEqual([20]);
});

test.skipIf(availableParallelism() < 2)('a short run starts no worker, unless it turns out to be long', async () => {
  const { u, run } = await counting({ budget: 64 * MiB }, [200, 30]);
  const reports = [];
  expect(await run({ steps: 1, onProgress: (progress) => reports.push(progress) })).toMatchObject({ threads: 1 });
  expect(reports.at(-1)).toMatchObject({ step: 1, fraction: 1, secondsLeft: 0 });
  expect((await run({ steps: 100, params: { isSlowAlone: true } })).threads).toBeGreaterThan(1);
  expect(valuesOf(u)).toEqual([101]);
});

test('workers keep no program alive', async () => {
  const { code, stdout } = await runProgram(`
    import { createDevice } from 'resheap';
    import { createGrid, runStencil } from 'resheap/grid';
    const u = createGrid(await createDevice(), Float32Array, [200, 200]);
    await runStencil({ fields: { u }, kernel: new URL('${COUNT}'), radius: 1, steps: 5, threads: 2 });
    setTimeout(() => process.exit(1), 1500).unref();
    console.log(u.gather([7])[0]);`);
  expect([code, stdout]).toEqual([0, '5\n']);
});

describe('the trial names a kernel that', () => {
  const each = (value) => (call) => {
    for (let i = call.begin; i < call.end; i++) call.next.u[i] = value(call.now.u, i, call);
    for (let i = call.begin; i < call.end; i++) call.next.v[i] = call.now.v[i];
  };
  let calls = 0;
  test.each([
    ['reads past its radius along a row', each((u, i) => u[i + 2]), /reads 'u' past its radius of \[1, 1\]/],
    ['reads past it across rows', each((u, i, { strides }) => u[i - 2 * strides[0]]), /reads 'u' past/],
    ['compares what is past it', each((u, i, { now }) => +(now.v[i - 3] > 0)), /reads 'v' past/],
    ["takes the grid's width for the stride", each((u, i) => u[i + 5000]), /past its radius/],
    ['counts its calls', each(() => calls++), /keeps state/],
    ['is random', each(Math.random), /keeps state/],
    ['takes an index for a coordinate', each((u, i, { begin }) => i - begin), /depends on where its run begins/],
    ['adds to next', each((u, i, { next }) => next.u[i] + 1), /next.u unwritten, or reads it/],
    ['forgets a field', ({ next, begin, end }) => next.u.fill(1, begin, end), /next.v unwritten/],
    ['skips an edge', (call) => call.position[0] && each(() => 1)(call), /unwritten.*at \[0, 0\]/],
    ['writes in place', each((u, i) => (u[i] = 5)), /writes to now.u/],
    ['writes past its run', each((u, i, { next }) => (next.u[i + 1] = 5)), /writes to next.u outside its run/],
  ])('%s', async (_, kernel, message) => {
    const { device, u, run } = await counting({ budget: 8 * MiB }, [30, 5000]);
    const v = createGrid(device, Int8Array, u.shape);
    await expect(run({ fields: { u, v }, kernel })).rejects.toEqual(coded('E_INVALIDARG', message));
    expect(valuesOf(u)).toEqual([0]);
  });
});

test('a mistake in the options is a coded error that changes nothing', async () => {
  const { device, u, run, expectNoLeak } = await counting();
  const other = createGrid(device, Float32Array, [300, 701]);
  for (const [options, message] of [
    [{ constants: { other } }, /constants.other has the shape \[300, 701\], but grid 'u' has \[300, 700\]/],
    [{ constants: { again: u } }, /'again' repeats the field 'u'/],
    [{ fields: u }, /by name/],
    [{ radius: undefined }, /radius must say/],
    [{ radius: [1] }, /2 numbers/],
    [{ kernel: 'u[2,0]' }, /past its radius/],
    [{ boundary: 'mirror' }, /'nearest', 'wrap', 'reflect' or \{ constant \}/],
    [{ steps: -1 }, /steps/],
    [{ step: 1 }, /not 'step'/],
    [{ kernel: new URL('kernels/missing.js', import.meta.url) }, /missing.js did not load/],
    [{ kernel: new URL('reference.js', import.meta.url) }, /must export a function/],
    [{ kernel: './heat.js' }, /give new URL\('.\/heat.js', import.meta.url\)/],
    [{ params: { log() {} }, threads: 2 }, /params cannot be sent/],
  ]) {
    await expect(run(options)).rejects.toEqual(coded('E_INVALIDARG', message));
  }
  device.setBudget(128 * KiB);
  await expect(run()).rejects.toEqual(coded('E_OUTOFMEMORY', /needs a budget of at least \d+ bytes.*is 128 KiB/));
  other.destroy();
  expect(await run({ steps: 0 })).toMatchObject({ step: 0 });
  expect(valuesOf(u)).toEqual([0]);
  expectNoLeak();
});
