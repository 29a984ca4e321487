// The stencils of the grid suites, and how each is timed and checked. bench/native/stencil.cpp has the same in C.
//
// A grid starts as mirror images of one small grid, and every formula adds opposite neighbours first. So with
// reflecting edges it stays mirror images of that small grid, to the bit, and any cell can be checked.
import assert from 'node:assert/strict';
import { MiB, createDevice } from 'resheap';
import { createGrid, runStencil } from 'resheap/grid';
import { cellOf, indexOf, mapValues, product, stridesOf } from '../../test/grid/reference.js';
import { seededRandom } from '../../test/support/random.js';
import { native } from './native.js';

const SMALL = [23, 29, 31];
const flat = (u, k, z = '') => `(${u}[${z}-${k},0] + ${u}[${z}${k},0] + (${u}[${z}0,-${k}] + ${u}[${z}0,${k}]))`;
const solid = (k) => `(${flat('u', k, '0,')} + (u[-${k},0,0] + u[${k},0,0]))`;
const species = (a, b, c) => `${a} + 0.1 * (${flat(a, 1)} - 4 * ${a} + ${a} * (${b} - ${c}))`;
const curvature = `1.6 * ${solid(1)} - 0.2 * ${solid(2)} + 0.0254 * ${solid(3)} - 0.00179 * ${solid(4)} - 8.5417 * u`;

export const HEAT_2D = { c: 'heat2', rank: 2, fields: ['u'], kernel: `u + 0.1 * (${flat('u', 1)} - 4 * u)` };
export const HEAT_2D_SCRIPT = { ...HEAT_2D, kernel: new URL('heat-kernel.js', import.meta.url), radius: 1 };
export const HEAT_3D = { c: 'heat3', rank: 3, fields: ['u'], kernel: `u + 0.1 * (${solid(1)} - 6 * u)` };
export const WAVE_3D = {
  c: 'wave3',
  rank: 3,
  fields: ['u', 'old'],
  constants: ['v'],
  kernel: { u: `2 * u - old + v * (${curvature})`, old: 'u' },
};
export const SPECIES_2D = {
  c: 'species2',
  rank: 2,
  fields: ['a', 'b', 'c'],
  kernel: { a: species('a', 'b', 'c'), b: species('b', 'c', 'a'), c: species('c', 'a', 'b') },
};

/** Nearly a square or a cube, such that the constants and two copies of the fields take about `bytes`. */
export function shapeOf({ rank, fields, constants = [] }, bytes) {
  const side = (bytes / 4 / (2 * fields.length + constants.length)) ** (1 / rank);
  return SMALL.slice(-rank).map((size) => size * Math.max(1, Math.round(side / size)));
}

const mirror = (at, size) => (Math.floor(at / size) % 2 ? size - 1 - (at % size) : at % size);

function mirrorImages(device, small, shape, tile) {
  const [cells, width] = [small.read(), small.shape.at(-1)];
  const lines = Array.from({ length: cells.length / width }, (_, line) =>
    new Float32Array(shape.at(-1)).map((_, x) => cells[line * width + mirror(x, width)]),
  );
  const grid = createGrid(device, Float32Array, shape, { tile });
  for (const { origin, shape: own, strides, data } of grid.tiles({ access: 'overwrite' })) {
    const [[z0 = 0, y0, x0], [planes = 1, rows, columns]] = [origin, own].map((axes) =>
      [-3, -2, -1].map((axis) => axes.at(axis)),
    );
    for (let z = 0; z < planes; z++) {
      for (let y = 0; y < rows; y++) {
        const line = lines[mirror(z0 + z, small.shape.at(-3) ?? 1) * SMALL[1] + mirror(y0 + y, SMALL[1])];
        device.copy(data.subarray(z * strides[0] + y * strides.at(-2)), line.subarray(x0, x0 + columns));
      }
    }
  }
  return grid;
}

/** Returns million cell updates a second, for the whole call, and the call's result. */
export async function timeStencil(stencil, { shape, budget, steps, threads, tile, directory }) {
  const { rank, fields, constants = [], kernel, radius } = stencil;
  const device = await createDevice({ budget, store: { type: 'file', directory } });
  try {
    const random = seededRandom(1);
    const smallGrid = (name) => {
      const grid = createGrid(device, Float32Array, SMALL.slice(-rank));
      grid.write(
        {},
        new Float32Array(product(grid.shape)).map(() => 0.05 + random() / 20),
      );
      return [name, grid];
    };
    const small = mapValues({ fields, constants }, (names) => Object.fromEntries(names.map(smallGrid)));
    const large = mapValues(small, (grids) => mapValues(grids, (grid) => mirrorImages(device, grid, shape, tile)));
    const options = { kernel, radius, boundary: 'reflect', steps };
    const before = device.stats();
    const result = await runStencil({ ...large, ...options, threads });
    const paged = ['bytesPagedIn', 'bytesPagedOut'].map((key) => Math.round((device.stats()[key] - before[key]) / MiB));
    const speed = (product(shape) * steps) / result.seconds / 1e6;
    if (process.env.RESHEAP_BENCH_PLANS) console.error(JSON.stringify({ speed, shape, paged, ...result }));

    await runStencil({ ...small, ...options, threads: 1 });
    const indices = [0, product(shape) - 1, ...Array.from({ length: 200 }, () => random.int(product(shape)))];
    for (const [name, grid] of Object.entries(small.fields)) {
      const imageOf = (index) => cellOf(index, shape).map((at, axis) => mirror(at, grid.shape[axis]));
      const expected = grid.gather(indices.map((index) => indexOf(imageOf(index), stridesOf(grid.shape))));
      assert(expected.every(Number.isFinite) && new Set(expected).size > 20);
      assert.deepEqual(large.fields[name].gather(indices), expected);
    }
    return speed;
  } finally {
    await device.close();
  }
}

/** Measures million cell updates a second in C, in RAM unless there is a `path`. */
export const inC =
  ({ c }, { shape, steps, threads, path = '-' }) =>
  () =>
    1000 / native('stencil', c, path, ...[1, ...shape].slice(-3), steps, threads)();
