import { KiB, MemoryError, MiB } from 'resheap';
import { attachGrid, createGrid } from 'resheap/grid';
import { expect, test } from 'vitest';
import { pageEverythingOut, statsOf, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { seededRandom } from '../support/random.js';
import { inWorkers } from '../support/workers.js';
import { bytesOf, cellOf, indexOf, pad, product, stridesOf } from './reference.js';

const TYPES = [Int8Array, Uint8ClampedArray, Uint16Array, Int32Array, Float32Array, Float64Array, BigUint64Array];
const counting = (Type, length, from = 0) =>
  new Type(length).map((_, i) => (Type === BigUint64Array ? BigInt(from + i) : (from + i) % 120));

/** The flat indices of a box's cells, in C order. */
const indicesOf = ({ origin, shape }, strides) =>
  Array.from({ length: product(shape) }, (_, i) => indexOf(cellOf(i, shape), strides) + indexOf(origin, strides));

function filled(device, Type, shape, options) {
  const grid = createGrid(device, Type, shape, options);
  grid.write({}, counting(Type, product(shape)));
  return grid;
}

test('boxes, gathers and scatters agree with a plain array, for any type, rank and tile', async () => {
  const device = await testDevice({ budget: 512 * KiB });
  for (let seed = 0; seed < 32; seed++) {
    const random = seededRandom(seed);
    const [Type, rank] = [TYPES[seed % TYPES.length], 1 + (seed % 8)];
    const shape = Array.from({ length: rank }, () => 1 + random.int(Math.ceil(4000 ** (1 / rank))));
    const grid = createGrid(device, Type, shape, { tile: shape.map((size) => Math.ceil(size / (1 + 2 * random()))) });
    const model = new Type(product(shape));
    for (let turn = 0; turn < 4; turn++) {
      const [isAsync, origin] = [turn % 2 ? 'Async' : '', shape.map((size) => random.int(size / 2))];
      const box = { origin, shape: shape.map((size, axis) => 1 + random.int(size - origin[axis])) };
      const inBox = indicesOf(box, stridesOf(shape));
      expect(bytesOf(await grid[`read${isAsync}`](box))).toEqual(bytesOf(Type.from(inBox, (at) => model[at])));
      const values = counting(Type, inBox.length, turn + 1);
      await grid[`write${isAsync}`](box, values);
      inBox.forEach((at, i) => (model[at] = values[i]));

      const indices = Array.from({ length: 40 }, () => random.int(model.length));
      expect(await grid[`gather${isAsync}`](indices)).toEqual(Type.from(indices, (at) => model[at]));
      await grid[`scatter${isAsync}`](BigInt64Array.from(indices, BigInt), counting(Type, 40));
      counting(Type, 40).forEach((value, i) => (model[indices[i]] = value));
    }
    expect(bytesOf(grid.read()).equals(bytesOf(model))).toBe(true);
    grid.destroy();
  }
  expect(device.stats().objectCount).toBe(0);
});

test('large boxes of small tiles agree with a plain array, however little room there is to copy them', async () => {
  const device = await testDevice();
  for (let seed = 0; seed < 12; seed++) {
    const random = seededRandom(seed);
    const [Type, rank] = [[Uint8Array, Float32Array, Float64Array][seed % 3], 2 + (seed % 4)];
    const side = (600_000 / Type.BYTES_PER_ELEMENT) ** (1 / rank);
    const shape = Array.from({ length: rank }, () => Math.ceil(side * (0.8 + random() / 2)));
    const tile = shape.map((size) => Math.ceil(size / random.pick(rank > 3 ? [1, 2.2, 3.1] : [1, 3.3, 7])));
    const [grid, model] = [createGrid(device, Type, shape, { tile }), new Type(product(shape))];
    device.setBudget(random.pick([8, 2, 1]) * MiB);
    const origin = shape.map((size) => random.int(size / 4));
    const box = { origin, shape: shape.map((size, axis) => size - origin[axis] - random.int(2)) };
    const inBox = indicesOf(box, stridesOf(shape));
    const values = Type.from(inBox, () => 1 + random.int(250));
    await grid[seed % 2 ? 'write' : 'writeAsync'](box, values);
    inBox.forEach((at, i) => (model[at] = values[i]));
    expect(bytesOf(grid.gather(Uint32Array.from(model.keys()))).equals(bytesOf(model))).toBe(true);
    expect(bytesOf(await grid.readAsync(box)).equals(bytesOf(values))).toBe(true);
    grid.destroy();
  }
  expect(device.stats().objectCount).toBe(0);
});

test('a slice across any axis pages in only the tiles that it cuts, and a gather each tile once', async () => {
  const device = await testDevice({ budget: 2 * MiB });
  const grid = createGrid(device, Float32Array, [100, 130, 150]);
  for (const { data } of grid.tiles({ access: 'overwrite' })) data.fill(1);
  const counts = grid.shape.map((size, axis) => Math.ceil(size / grid.tile[axis]));
  const pagedIn = (action) => (pageEverythingOut(device), statsOf(device, action).bytesPagedIn);
  for (const axis of [0, 1, 2]) {
    const slice = { origin: [0, 0, 0].with(axis, 70), shape: grid.shape.with(axis, 1) };
    const cut = (product(counts) / counts[axis]) * product(grid.tile) * 4;
    expect(pagedIn(() => expect(grid.read(slice).every((cell) => cell === 1)).toBe(true))).toBeLessThanOrEqual(cut);
  }
  const random = seededRandom(1);
  const indices = Uint32Array.from({ length: 20_000 }, () => random.int(product(grid.shape)));
  expect(pagedIn(() => grid.gather(indices))).toBeLessThanOrEqual(grid.array.length * 4);
});

test('tiles that are overwritten are never read, even in an order that the device has learnt', async () => {
  const device = await testDevice({ budget: 4 * MiB });
  const grid = createGrid(device, Float32Array, [2048, 2048], { tile: [256, 256] });
  for (let pass = 0; pass < 3; pass++)
    for await (const { data } of grid.tilesAsync({ access: 'overwrite' })) data.fill(1);
  expect(device.stats().bytesPagedIn).toBe(0);
});

test('a grid of 1 TiB costs nothing until it is written, and an empty one works', async () => {
  const device = await testDevice({ budget: 64 * MiB });
  const grid = createGrid(device, Float32Array, [2 ** 19, 2 ** 19]);
  grid.scatter([2 ** 38 - 1], Float32Array.of(5));
  expect(grid.read({ origin: [2 ** 19 - 1, 2 ** 19 - 2] })).toEqual(Float32Array.of(0, 5));
  expect(() => grid.read()).toThrow(coded('E_OUTOFMEMORY', /smaller box/));
  expect(() => createGrid(device, Float64Array, grid.shape)).toThrow(coded('E_INVALIDARG', /2 TiB.*1 TiB/));
  const empty = createGrid(device, Int8Array, [3, 0]);
  expect([empty.read(), [...empty.tiles()]]).toEqual([new Int8Array(0), []]);
});

test('a mistake is a coded error that changes nothing', async () => {
  const device = await testDevice();
  const grid = filled(device, Float32Array, [6, 8], { name: 'u', tile: [2, 3] });
  const other = createGrid(device, Float32Array, [8, 6]);
  const four = new Float32Array(4);
  for (const [call, message] of [
    [() => grid.write({ origin: [5, 0], shape: [2, 2] }, four), /passes the end of axis 0 of grid 'u'/],
    [() => grid.write({ origin: [-1, 0], shape: [2, 2] }, four), /origin\[0\]/],
    [() => grid.write({ shape: [4] }, four), /2 numbers/],
    [() => grid.write({}, four), /48 cells.*array of 4/],
    [() => grid.write({ shape: [2, 2] }, new Int32Array(4)), /Float32Array, not a Int32Array/],
    [() => grid.write(four), /box first/],
    [() => grid.read({ size: [2, 2] }), /not 'size'/],
    [() => grid.scatter([0, 1, 48, 2], four), /index 48, at 2/],
    [() => grid.scatter([0, 1, 0.5, 2], four), /index 0.5/],
    [() => grid.tiles({ with: { read: { other } } }), /\[8, 6\], but grid 'u' has \[6, 8\]/],
    [() => grid.tiles({ with: { write: { grid } } }), /twice/],
    [() => grid.tiles({ access: 'write', halo: 1 }), /can only be read/],
    [() => grid.tiles({ part: [2, 2] }), /part\[0\]/],
    [() => [...grid.tiles()][0].data, /after its turn/],
    [() => Array.from(grid.tiles({ halo: 1 }), ({ data }) => data.fill(0)), /was changed/],
    [() => createGrid(device, Float32Array, []), /number of axes/],
    [() => createGrid(device, Array, [2]), /typed array class/],
    [() => createGrid(device, Float32Array, [4096, 4096], { tile: [1, 1] }), /limit is \d+ objects/],
    [() => attachGrid(device, 5), /handle/],
  ]) {
    expect(call).toThrow(coded('E_INVALIDARG', message));
    expect(call).toThrow(MemoryError);
  }
  expect(grid.read()).toEqual(counting(Float32Array, 48));
  grid.destroy();
  expect(() => grid.read()).toThrow(coded('E_INVALIDARG', /grid 'u', which has been destroyed/));
});

test.each(['tiles', 'tilesAsync'])('%s lends a box of grids in step, whatever their types and tiles', async (call) => {
  const device = await testDevice({ budget: MiB });
  const shape = [9, 20, 11];
  const u = filled(device, Float32Array, shape, { tile: [4, 8, 5] });
  const mask = filled(device, Int8Array, shape, { tile: [9, 3, 11] });
  const [sum, twice] = [[5, 5, 5], u.tile].map((tile) => filled(device, Float64Array, shape, { tile }));
  const box = { origin: [1, 3, 2], shape: [7, 16, 9] };
  for await (const tile of u[call]({ ...box, with: { read: { mask }, write: { sum }, overwrite: { twice } } })) {
    for (const i of indicesOf({ origin: [0, 0, 0], shape: tile.shape }, tile.strides)) {
      tile.with.sum[i] += tile.with.mask[i];
      tile.with.twice[i] += 2 * tile.data[i]++;
    }
  }
  const inBox = new Set(indicesOf(box, stridesOf(shape)));
  const changed = (Type, change) =>
    counting(Type, product(shape)).map((cell, i) => (inBox.has(i) ? change(cell) : cell));
  expect(u.read()).toEqual(changed(Float32Array, (cell) => cell + 1));
  for (const grid of [sum, twice]) expect(grid.read()).toEqual(changed(Float64Array, (cell) => 2 * cell));
  for await (const tile of u[call]({ with: { write: { sum } } })) if (tile.with.sum.fill(-1)) break;
  expect([sum.gather([0])[0], device.queryVideoMemoryInfo().currentUsage]).toEqual([-1, 0]);
});

test.each([['nearest'], ['wrap'], ['reflect'], [{ constant: 9 }]])('a halo follows %j past the edges', async (edge) => {
  const device = await testDevice();
  const [shape, halo, boundary] = [
    [7, 2, 9],
    [1, 3, 2],
    [edge, edge, 'wrap'],
  ];
  const grid = filled(device, Int16Array, shape, { tile: [3, 2, 4] });
  const whole = pad(grid.read(), shape, halo, boundary);
  const grown = (sizes) => sizes.map((size, axis) => size + 2 * halo[axis]);
  let cells = 0;
  for (const { origin, shape: own, strides, begin, data } of grid.tiles({ access: 'read', halo, boundary })) {
    const seen = indicesOf({ origin: halo.map((reach) => -reach), shape: grown(own) }, strides);
    const expected = indicesOf({ origin, shape: grown(own) }, stridesOf(grown(shape)));
    expect(seen.map((i) => data[begin + i])).toEqual(expected.map((i) => whole[i]));
    cells += product(own);
  }
  expect(cells).toBe(product(shape));
});

test('workers attach to a grid by its handle, and each takes its share of the tiles', async () => {
  const device = await testDevice({ budget: MiB });
  const grid = createGrid(device, Int32Array, [300, 1000]);
  const work = new Function(
    'device',
    '{ handle, index }',
    `return import('resheap/grid').then(({ attachGrid }) => {
      const grid = attachGrid(device, handle);
      for (const { data } of grid.tiles({ part: [index, 3] })) data.forEach((_, i) => data[i]++);
      return grid.close();
    })`,
  );
  await inWorkers(3, device, work, { handle: grid.handle });
  expect(new Set(grid.read())).toEqual(new Set([1]));
});
