// A grid's calls beside a plain array's, and one stencil through each interface, on shapes that nothing was tuned to.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createDevice } from 'resheap';
import { createGrid, openGrid, runStencil, saveGrid } from 'resheap/grid';
import { product } from '../../test/grid/reference.js';
import { seededRandom } from '../../test/support/random.js';
import { row, scratchDirectory } from '../support/index.js';

const COMMAND = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const MS = { unit: 'ms', rounds: 3 };

const msOf = (work) => async () => {
  const began = performance.now();
  await work();
  return performance.now() - began;
};

/** Smooths along the first `axes` axes. */
function smoothing(rank, axes = rank) {
  const offsets = (axis, by) => Array(rank).fill(0).with(axis, by);
  const pairs = Array.from({ length: axes }, (_, axis) => `u[${offsets(axis, -1)}] + u[${offsets(axis, 1)}]`);
  return `u + 0.1 * (${pairs.join(' + ')} - ${2 * axes} * u)`;
}

async function setUp(defer, shape) {
  const device = await createDevice();
  defer(() => device.close());
  const [u, cells] = [createGrid(device, Float32Array, shape), new Float32Array(product(shape)).map((_, i) => i % 251)];
  u.write({}, cells);
  return { device, u, cells };
}

for (const shape of [
  [3700, 4300],
  [230, 250, 280],
]) {
  const size = shape.join(' x ');
  await row(`write and read ${size} cells`, MS, async (defer) => {
    const { u, cells } = await setUp(defer, shape);
    const copy = new Float32Array(cells.length);
    defer(() => assert.deepEqual(u.read({}, copy), cells));
    return {
      ours: msOf(() => (u.write({}, cells), u.read({}, copy))),
      async: msOf(() => u.writeAsync({}, cells).then(() => u.readAsync({}, copy))),
      'two plain copies': msOf(() => (copy.set(cells), copy.set(cells))),
    };
  });
  await row(`gather a million random cells of ${size}`, MS, async (defer) => {
    const [{ u, cells }, random] = [await setUp(defer, shape), seededRandom(1)];
    const indices = Uint32Array.from({ length: 1e6 }, () => random.int(cells.length));
    const [ours, plain] = [new Float32Array(1e6), new Float32Array(1e6)];
    defer(() => assert.deepEqual(ours, plain));
    return {
      ours: msOf(() => u.gather(indices, ours)),
      async: msOf(() => u.gatherAsync(indices, ours)),
      'a plain array': msOf(() => {
        for (let i = 0; i < indices.length; i++) plain[i] = cells[indices[i]];
      }),
    };
  });
}

for (const [name, shape, steps, options] of [
  ['a line of 20 million', [2e7], 100],
  ['90 x 70', [90, 70], 20_000],
  ['900 x 1100', [900, 1100], 1000],
  ['900 x 1100, with every.run at each step', [900, 1100], 200, { every: { steps: 1, run() {} } }],
  ['an image of 2100 x 2900 x 3', [2100, 2900, 3], 40, { kernel: smoothing(3, 2) }],
  ['230 x 250 x 280, wrapped', [230, 250, 280], 60, { boundary: 'wrap' }],
  ['four axes, 50 x 60 x 70 x 80', [50, 60, 70, 80], 30],
]) {
  await row(`${steps} steps of ${name}`, { unit: 'Mcell/s', rounds: 2 }, async (defer) => {
    const { u } = await setUp(defer, shape);
    defer(() => assert(u.gather([0])[0] > 0));
    const run = msOf(() => runStencil({ fields: { u }, kernel: smoothing(shape.length), steps, ...options }));
    return { ours: async () => (product(shape) * steps) / (await run()) / 1000 };
  });
}

for (const shape of [
  [300, 200],
  [7000, 9000],
]) {
  await row(`100 steps of ${shape.join(' x ')}, .npy to .npy, by the command`, { ...MS, rounds: 2 }, async (defer) => {
    const [{ device, u }, directory, kernel] = [await setUp(defer, shape), scratchDirectory(), smoothing(2)];
    const [input, ours, theirs] = ['in', 'command', 'program'].map((name) => join(directory, `${name}.npy`));
    await saveGrid(u, input);
    const lastRowOf = async (path) => (await openGrid(device, path)).readAsync({ origin: [shape[0] - 1, 0] });
    defer(async () => assert.deepEqual(await lastRowOf(ours), await lastRowOf(theirs)));
    const words = [COMMAND, 'stencil', input, ours, '--kernel', kernel, '--steps', '100'];
    return {
      ours: msOf(() => execFileSync(process.execPath, words, { stdio: 'pipe' })),
      'a program that is running': msOf(async () => {
        const from = { u: await openGrid(device, input) };
        await runStencil({ fields: { u }, from, kernel, steps: 100 });
        await Promise.all([saveGrid(u, theirs), from.u.close()]);
      }),
    };
  });
}
