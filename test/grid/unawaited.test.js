// Calls that overlap because an await was left out, and a grid that is saved over its own file.
import { join } from 'node:path';
import { MiB } from 'resheap';
import { createGrid, openGrid, runStencil, saveGrid } from 'resheap/grid';
import { expect, test } from 'vitest';
import { testDevice } from '../support/devices.js';
import { temporaryDirectory } from '../support/workers.js';

const SHAPE = [500, 700];
const valuesOf = (cells) => [...new Set(cells)];
const count = (u, options) => runStencil({ fields: { u }, kernel: 'u + 1', steps: 4, threads: 1, ...options });

async function setUp(name = 'u.npy', budget = MiB) {
  const [device, folder] = [await testDevice({ budget }), temporaryDirectory()];
  const pathOf = (prefix = '') => join(folder, prefix + name);
  const saved = async (prefix) => valuesOf((await openGrid(device, pathOf(prefix))).read());
  return { device, u: createGrid(device, Float32Array, SHAPE), pathOf, saved };
}

test.each(['u.npy', 'u.zarr'])('a save to %s that every.run does not await holds that step', async (name) => {
  const { u, pathOf, saved } = await setUp(name);
  const saves = [];
  await count(u, { every: { steps: 2, run: (step) => void saves.push(saveGrid(u, pathOf(step))) } });
  await Promise.all(saves);
  expect([await saved(2), await saved(4)]).toEqual([[2], [4]]);
});

test('a run does not overtake reads and writes that are under way', async () => {
  const { u } = await setUp();
  const reads = [];
  const write = u.writeAsync({}, new Float32Array(SHAPE[0] * SHAPE[1]).fill(10));
  await count(u, { every: { steps: 2, run: () => void reads.push(u.readAsync().then(valuesOf)) } });
  await write;
  expect(await Promise.all(reads)).toEqual([[12], [14]]);
});

test('a grid that is being saved refuses changes', async () => {
  const { u, pathOf, saved } = await setUp('u.zarr');
  const save = saveGrid(u, pathOf());
  expect(() => u.scatter([0], Float32Array.of(1))).toThrow(/Await the save/);
  await expect(count(u)).rejects.toThrow(/Await the save/);
  await save;
  await count(u);
  expect([await saved(), valuesOf(u.read())]).toEqual([[0], [4]]);
});

test('the constants of a run change only in its every.run', async () => {
  const { device, u } = await setUp();
  const v = createGrid(device, Float32Array, SHAPE);
  const run = count(u, { constants: { v }, kernel: 'u + v', every: { steps: 2, run: () => count(v) } });
  await expect(count(v)).rejects.toThrow(/runStencil is reading it/);
  await run;
  await count(v);
  expect([valuesOf(u.read()), valuesOf(v.read())]).toEqual([[8], [12]]);
});

test('a loop over tiles that a run has overtaken fails', async () => {
  const { device, u } = await setUp();
  const tiles = u.tilesAsync({ access: 'read' });
  await tiles.next();
  await count(u);
  await expect(tiles.next()).rejects.toThrow(/Await the loop/);
  expect(device.queryVideoMemoryInfo().currentUsage).toBe(0);
});

test('a file is not flushed or closed between two steps', async () => {
  const { device, u, pathOf, saved } = await setUp();
  await saveGrid(u, pathOf());
  await expect(count(await openGrid(device, pathOf()))).rejects.toThrow(/read-only.*'read-write'.*`from`/);
  const opened = await openGrid(device, pathOf(), { access: 'read-write' });
  const run = count(opened);
  expect(() => opened.flush()).toThrow(/Await the run/);
  await Promise.all([opened.flushAsync(), opened.close()].map((call) => expect(call).rejects.toThrow(/Await the run/)));
  await run;
  await opened.close();
  expect(await saved()).toEqual([4]);
});

test.each(['u.npy', 'u.zarr'])('a changed grid closes after it was saved over its own %s', async (name) => {
  const { device, u, pathOf, saved } = await setUp(name, 16 * MiB);
  await saveGrid(u, pathOf());
  const opened = await openGrid(device, pathOf(), { access: 'read-write' });
  await count(opened);
  await saveGrid(opened, pathOf());
  await opened.close();
  expect(await saved()).toEqual([4]);
});
