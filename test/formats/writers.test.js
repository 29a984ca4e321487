// One writer at a time, of a file that is decoded into tiles, and what a save does about one.
import { readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createDevice } from 'resheap';
import { openGrid, saveGrid } from 'resheap/grid';
import { describe, expect, onTestFinished, test } from 'vitest';
import { coded } from '../support/errors.js';
import { startMockS3 } from '../support/mock-s3.js';
import { runProgram, temporaryDirectory } from '../support/workers.js';
import { sharedDevice } from './shared-device.js';
import { npyBytes, readAll, sampleGrid } from './support.js';

const device = await sharedDevice();
const WRITE = { access: 'read-write' };
const TAKEN = coded('E_INVALIDARG', 'open for writing');
const save = (location, options) => saveGrid(sampleGrid(device, [2, 2]).grid, location, options);
const FORTRAN = npyBytes("{'descr': '<f4', 'fortran_order': True, 'shape': (2, 2)}", Float32Array.of(1, 3, 2, 4));

describe.each([
  ['a.zarr', save],
  ['fortran.npy', (path) => writeFileSync(path, FORTRAN)],
  ['a.npy', save],
])('%s', (name, make) => {
  async function setUp() {
    const directory = temporaryDirectory();
    const [path, link] = [join(directory, name), join(directory, `link-${name}`)];
    await make(path);
    symlinkSync(path, link);
    return { path, link, strays: () => readdirSync(directory).filter((entry) => !entry.endsWith(name)) };
  }

  test('has one writer, until that is closed or destroyed, or its device is', async () => {
    const { path, link, strays } = await setUp();
    const other = await createDevice();
    const first = await openGrid(other, path, WRITE);
    await expect(openGrid(device, link, WRITE)).rejects.toEqual(TAKEN);
    await expect(save(path)).rejects.toEqual(TAKEN);
    expect([...(await readAll(device, path))]).toEqual([1, 2, 3, 4]);
    await first.close();
    (await openGrid(device, path, WRITE)).destroy();
    expect(strays()).toEqual([]);
    await openGrid(other, path, WRITE);
    await other.close();
    expect(strays()).toEqual([]);
  });

  test('is still written by a grid that was saved to it', async () => {
    const { path, link } = await setUp();
    const grid = await openGrid(device, path, WRITE);
    grid.scatter([0], Float32Array.of(7));
    await saveGrid(grid, link);
    expect([...(await readAll(device, path))]).toEqual([7, 2, 3, 4]);
    await expect(saveGrid(grid, path, { compression: 'gzip' })).rejects.toEqual(coded('E_INVALIDARG', 'compression'));
    grid.scatter([1], Float32Array.of(8));
    await grid.close();
    expect([...(await readAll(device, path))]).toEqual([7, 8, 3, 4]);
  });
});

test("a claim stops another process and its own device, and ends with its process's exit or death", async () => {
  const directory = temporaryDirectory();
  const path = join(directory, 'a.zarr');
  await save(path);
  const inProcess = (rest) =>
    runProgram(`import { createDevice } from 'resheap'; import { openGrid } from 'resheap/grid';
      const grid = await openGrid(await createDevice(), ${JSON.stringify(path)}, { access: 'read-write' }); ${rest}`);
  await inProcess("process.kill(process.pid, 'SIGKILL');");
  const grid = await openGrid(device, path, WRITE);
  await expect(openGrid(device, path, WRITE)).rejects.toEqual(TAKEN);
  expect((await inProcess('')).stderr).toContain(`open for writing, in process ${process.pid}`);
  await grid.close();
  await inProcess('grid.scatter([0], Float32Array.of(7));');
  expect([[...(await readAll(device, path))], readdirSync(directory)]).toEqual([[7, 2, 3, 4], ['a.zarr']]);
});

test('on S3 there is one writer too, and one that has lost its claim writes no more', async () => {
  const mock = await startMockS3();
  onTestFinished(mock.close);
  const [url, s3] = [`${mock.url}/a.zarr`, { s3: mock.s3 }];
  await save(url, s3);
  const claims = () => [...mock.objects].filter(([key]) => key.includes('.resheap'));
  const grid = await openGrid(device, url, { ...s3, ...WRITE });
  await grid.scatterAsync([0], Float32Array.of(7));
  const [[key, value]] = claims();
  mock.objects.delete(key);
  await expect(saveGrid(grid, url, s3)).rejects.toThrow('another writer has taken it over');
  mock.objects.set(key, value);
  const rivals = [openGrid(device, url, { ...s3, ...WRITE }), save(url, s3)];
  await Promise.all(rivals.map((rival) => expect(rival).rejects.toEqual(TAKEN)));
  await grid.close();
  expect([[...(await readAll(device, url, s3))], claims()]).toEqual([[7, 2, 3, 4], []]);
});
