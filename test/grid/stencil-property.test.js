import { MiB } from 'resheap';
import { createGrid, runStencil } from 'resheap/grid';
import { expect, test } from 'vitest';
import { testDevice } from '../support/devices.js';
import { seededRandom } from '../support/random.js';
import scramble from './kernels/scramble.js';
import { bytesOf, mapValues, plainLoop, product } from './reference.js';

const SCRAMBLE = new URL('kernels/scramble.js', import.meta.url);
const TYPES = [Float32Array, Float32Array, Float64Array, Int32Array, Uint8Array, Int16Array, BigInt64Array];
const BOUNDARIES = ['nearest', 'wrap', 'reflect', { constant: 7 }, { constant: 3 }];
const SEEDS = Number(process.env.STENCIL_SEEDS ?? 1);

function randomCase(random, cells, mostSteps) {
  const rank = random.pick(cells > 10_000 ? [1, 2, 2, 3, 3] : [1, 2, 2, 3, 3, 4, 5, 8]);
  const shape = [];
  for (let axis = 0; axis < rank; axis++) {
    const fair = (cells / product(shape)) ** (1 / (rank - axis));
    shape.splice(random.int(axis + 1), 0, random() < 0.2 ? 1 + random.int(3) : Math.ceil(fair * (0.5 + random())));
  }
  const radius = shape.map(() => random.pick(rank > 4 ? [0, 0, 1] : [0, 1, 1, 1, 2, 4]));
  const within = () => radius.map((reach) => random.int(2 * reach + 1) - reach);
  const offsets = [radius, radius.map((reach) => -reach), within(), within()];
  const arrays = (names) =>
    Object.fromEntries(
      names.map((name) => {
        const Type = random.pick(TYPES);
        const value = () => (Type === BigInt64Array ? BigInt(random.int(100)) : random.int(100));
        return [name, new Type(product(shape)).map(value)];
      }),
    );
  return {
    shape,
    fields: arrays(random.pick([['u'], ['u'], ['u', 'v'], ['u', 'v', 'w']])),
    constants: arrays(random.pick([[], ['c']])),
    options: {
      radius,
      boundary: shape.map(() => random.pick(BOUNDARIES)),
      steps: 1 + random.int(mostSteps),
      params: { offsets },
    },
  };
}

function randomTile(random, shape) {
  const tile = shape.map((size) => random.pick([size, 1 + random.int(size), 1 + random.int(size >> 2)]));
  return product(shape) / product(tile) > 60 || random() < 0.2 ? undefined : tile;
}

async function check(device, seed, cells, mostSteps) {
  const random = seededRandom(seed);
  const { shape, fields, constants, options } = randomCase(random, cells, mostSteps);
  device.setBudget(64 * MiB);
  const common = randomTile(random, shape);
  const load = (data) => {
    const grid = createGrid(device, data.constructor, shape, {
      tile: random() < 0.7 ? common : randomTile(random, shape),
    });
    grid.write({}, data);
    return grid;
  };
  const grids = { fields: mapValues(fields, load), constants: mapValues(constants, load) };
  const threads = random.pick([1, 1, 2, 3]);
  const run = () => runStencil({ ...grids, ...options, kernel: SCRAMBLE, threads, trial: seed % 4 === 0 });
  // The smallest budget that the refusal names must do.
  device.setBudget(0);
  const least = Number((await run().catch((error) => error)).message.match(/at least (\d+) bytes/)[1]);
  device.setBudget(Math.min(64 * MiB, least * random.pick([1, 1.5, 2, 4, 8, 100])) & ~1);
  const result = await run();
  const expected = plainLoop({ shape, fields, constants, ...options, kernel: scramble });
  for (const [name, grid] of Object.entries(grids.fields)) {
    const story = JSON.stringify({ seed, shape, tile: grid.tile, ...options, ...result });
    expect(bytesOf(grid.read()).equals(bytesOf(expected[name])), story).toBe(true);
  }
  for (const grid of Object.values({ ...grids.fields, ...grids.constants })) grid.destroy();
  expect(device.stats().objectCount).toBe(0);
}

test.each([
  ['small grids', 40, 600, 20],
  ['grids of many pieces and blocks', 8, 60_000, 9],
])(
  "the bits are the plain loop's for any threads, budget and tiles: %s",
  async (_, count, cells, mostSteps) => {
    const device = await testDevice();
    for (let seed = 0; seed < count * SEEDS; seed++) await check(device, seed, cells, mostSteps);
  },
  60_000 * SEEDS,
);
