// Grids and stencils where everything fits the budget. disk-stencil.js has the same out of core.
import assert from 'node:assert/strict';
import { GiB, MiB, createDevice } from 'resheap';
import { createGrid, runStencil } from 'resheap/grid';
import { formulaFactory } from '../../build/js/src/grid/formula/prepare.js';
import { readFormula } from '../../build/js/src/grid/formula/read.js';
import { product } from '../../test/grid/reference.js';
import heat from '../support/heat-kernel.js';
import { row, timed } from '../support/index.js';
import { HEAT_2D, HEAT_2D_SCRIPT, HEAT_3D, SPECIES_2D, WAVE_3D } from '../support/stencil-cases.js';
import { inC, shapeOf, timeStencil } from '../support/stencil-cases.js';

const SPEED = { unit: 'Mcell/s', rounds: 2 };
const sizeOf = (stencil) => ({ shape: shapeOf(stencil, 512 * MiB), budget: GiB, threads: 2 });

for (const [name, stencil, steps, atLeast] of [
  ['2-D heat, 5 points', HEAT_2D, 256, 1.5],
  ['3-D heat, 7 points', HEAT_3D, 128],
  ['3-D wave, 25 points, two fields and a constant', WAVE_3D, 32],
  ['2-D reaction-diffusion, three fields', SPECIES_2D, 96],
]) {
  await row(`${name}, in memory, a formula`, { ...SPEED, atLeast }, () => ({
    ours: () => timeStencil(stencil, { ...sizeOf(stencil), steps }),
    'C in RAM': inC(stencil, { ...sizeOf(stencil), steps: 12 }),
  }));
}

await row('2-D heat, in memory, a longer run', { ...SPEED, rounds: 1, atLeast: 1.5 }, () => ({
  ours: () => timeStencil(HEAT_2D, { ...sizeOf(HEAT_2D), steps: 1000 }),
  'C in RAM': inC(HEAT_2D, { ...sizeOf(HEAT_2D), steps: 12 }),
}));

await row('2-D heat, the compiled loop alone on one thread, in the cache', SPEED, async () => {
  const [counts, stride] = [[32, 1024], 1040];
  const memory = new WebAssembly.Memory({ initial: 8, maximum: 8, shared: true });
  const signature = { rank: 2, fields: new Map([['u', Float32Array]]), constants: new Map() };
  const program = await readFormula(HEAT_2D.kernel, signature, {});
  const compute = await formulaFactory(program)({ ...signature, memory, strides: [stride, 1], params: {} });
  const box = { now: [0], next: [2 ** 18 + 832], constants: [], begin: stride + 4, counts, position: [0, 0], step: 0 };
  new Float32Array(memory.buffer, 0, 2 ** 16).fill(1);
  const ns = timed(
    (count) => {
      for (let i = 0; i < count; i++) compute(box);
    },
    () => assert.equal(new Float32Array(memory.buffer, box.next[0])[box.begin], 1),
  );
  return { ours: async () => (1000 * product(counts)) / (await ns()) };
});

await row('2-D heat, in memory, a formula over JavaScript', { ...SPEED, atLeast: 5 }, () => ({
  ours: () => timeStencil(HEAT_2D, { ...sizeOf(HEAT_2D), steps: 128 }),
  JavaScript: () => timeStencil(HEAT_2D_SCRIPT, { ...sizeOf(HEAT_2D), steps: 16 }),
}));

await row('2-D heat, in memory, by the shape of its tiles', SPEED, () => {
  const size = { ...sizeOf(HEAT_2D), steps: 64 };
  const [rows, columns] = size.shape;
  return {
    ours: () => timeStencil(HEAT_2D, size),
    'whole rows': () => timeStencil(HEAT_2D, { ...size, tile: [8, columns] }),
    'whole columns': () => timeStencil(HEAT_2D, { ...size, tile: [rows, 16] }),
  };
});

await row('100 steps of 200 x 300 cells, a JavaScript kernel', { unit: 'ms' }, async (defer) => {
  const [rows, columns, steps] = [200, 300, 100];
  const device = await createDevice();
  defer(() => device.close());
  const u = createGrid(device, Float32Array, [rows, columns]);
  const start = new Float32Array(rows * columns).map((_, i) => i % 251);
  return {
    async ours() {
      u.write({}, start);
      const { seconds } = await runStencil({ fields: { u }, kernel: HEAT_2D_SCRIPT.kernel, radius: 1, steps });
      assert(u.gather([0])[0] > 0);
      return seconds * 1000;
    },
    'a plain loop, with no edges'() {
      let [now, next] = [{ u: start.slice() }, { u: start.slice() }];
      const began = performance.now();
      for (let step = 0; step < steps; step++, [now, next] = [next, now]) {
        for (let y = 1; y < rows - 1; y++)
          heat({ now, next, begin: y * columns + 1, end: (y + 1) * columns - 1, strides: [columns, 1] });
      }
      return performance.now() - began;
    },
  };
});

for (const axis of [0, 1, 2]) {
  await row(
    `paged in for a slice across axis ${axis} of 450 x 500 x 550`,
    { unit: 'MiB', rounds: 1, atMost: { 'its tiles': 1 } },
    async (defer) => {
      const device = await createDevice({ budget: 64 * MiB });
      defer(() => device.close());
      const grid = createGrid(device, Float32Array, [450, 500, 550]);
      for (const { data } of grid.tiles({ access: 'overwrite' })) data.fill(1);
      device.setBudget(0);
      device.trim();
      device.setBudget(64 * MiB);
      const slice = { origin: [0, 0, 0].with(axis, 222), shape: grid.shape.with(axis, 1) };
      assert(grid.read(slice).every((cell) => cell === 1));
      const { bytesPagedIn } = device.stats();
      const tiles = product(slice.shape.map((size, along) => Math.ceil(size / grid.tile[along])));
      return {
        ours: bytesPagedIn / MiB,
        'its tiles': (tiles * product(grid.tile) * 4) / MiB,
        'the grid': (product(grid.shape) * 4) / MiB,
      };
    },
  );
}
