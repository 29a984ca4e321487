// S3 and web servers, with faults from a mock.
import { inspect } from 'node:util';
import { MiB, createDevice } from 'resheap';
import { openGrid, s3Store, saveGrid } from 'resheap/grid';
import { expect, onTestFinished, test } from 'vitest';
import { testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { s3Error, startMockS3 } from '../support/mock-s3.js';
import { sharedDevice } from './shared-device.js';
import { digest, readAll, sampleGrid } from './support.js';

const device = await sharedDevice();

async function setUp() {
  const mock = await startMockS3();
  onTestFinished(mock.close);
  const { grid, cells } = sampleGrid(device, [60, 50]);
  const [url, options] = [`${mock.url}/a b+.zarr`, { s3: mock.s3 }];
  await saveGrid(grid, url, { ...options, chunks: [30, 25] });
  return { mock, grid, cells, url, options };
}

const isChunk = ({ key }) => /\/c[./]1[./]0$/.test(key);

test('opening reads no chunk, and what is transient is tried again', async () => {
  const { mock, cells, url, options } = await setUp();
  mock.requests.length = 0;
  const grid = await openGrid(device, url, { ...options, requestTimeout: 300 });
  expect(mock.requests.map(({ key }) => key)).toEqual(['a b+.zarr/zarr.json']);
  const faults = {
    '0/0': (response) => s3Error(response, 503, 'SlowDown'),
    '0/1': (response) => response.destroy(),
    '1/0': (response) =>
      response.writeHead(200, { 'Content-Length': 99 }).write('cut', () => response.destroy()) || true,
    '1/1': () => 'silence',
  };
  mock.intercept = ({ key }, response) => {
    const fault = faults[key.slice(-3)];
    delete faults[key.slice(-3)];
    return fault?.(response);
  };
  expect([await grid.readAsync(), faults]).toEqual([cells, {}]);
});

test('a 403 or a missing bucket is no missing chunk, and no error or dump has a credential', async () => {
  const { mock, url, options } = await setUp();
  const locations = [
    [url, options],
    [`${mock.http.replace('//', '//user:hidden@')}/a%20b+.zarr?signature=hidden`, { headers: { key: 'hidden' } }],
  ];
  for (const [location, options] of locations) {
    const grid = await openGrid(device, location, options);
    for (const [status, code] of [
      [403, 'AccessDenied'],
      [404, 'NoSuchBucket'],
    ]) {
      mock.intercept = (request, response) => isChunk(request) && s3Error(response, status, code, inspect(request));
      const error = await grid.readAsync().catch((error) => error);
      expect(error).toEqual(coded('E_FAIL', `c/1/0 cannot be read: the server answered ${status} ${code}`));
      expect(inspect([error, grid, { ...grid }, device.dump()], { depth: 20 })).not.toContain('hidden');
    }
  }
  expect(String(mock.requests.at(-1).query)).toBe('signature=hidden');
  for (const bad of [{ s3: { ...mock.s3, sessionToken: 'hidden\n' } }, { ...options, headers: { key: 'hid\nden' } }]) {
    const error = await openGrid(device, url, bad).catch((error) => error);
    expect([error.code, /hid/.test(inspect(error))]).toEqual(['E_INVALIDARG', false]);
  }
});

test('a server that never answers fails the read', async () => {
  const { mock, url, options } = await setUp();
  mock.intercept = isChunk;
  const device = await testDevice({ storeTimeout: 300 });
  await expect(readAll(device, url, options)).rejects.toEqual(coded('E_FAIL', /did not finish/));
});

test('a save that fails at any request leaves the old array or the new', async () => {
  const { mock, cells, url, options } = await setUp();
  const next = sampleGrid(device, [60, 50], { seed: 1 });
  const old = new Map(mock.objects);
  for (let allowed = 0, isCut = true; isCut; allowed++) {
    mock.objects = new Map(old);
    let left = allowed;
    mock.intercept = (_, response) => left-- <= 0 && s3Error(response, 403, 'AccessDenied');
    const isSaved = await saveGrid(next.grid, url, { ...options, chunks: [30, 50] }).then(
      () => true,
      () => false,
    );
    [isCut, mock.intercept] = [left < 0, undefined];
    expect(digest(await readAll(device, url, options))).toBe(digest(isSaved ? next.cells : cells));
  }
  expect([...mock.objects.keys()].map((key) => key.split('/')[1]).sort()).toEqual(['c.0.0', 'c.1.0', 'zarr.json']);
});

test('a first save that was cut off can be repeated, and other keys are not replaced', async () => {
  const { mock, grid, cells, options } = await setUp();
  mock.intercept = ({ method, key }, response) =>
    method !== 'GET' && /zarr.json|^$/.test(key) && s3Error(response, 403, 'AccessDenied');
  await expect(saveGrid(grid, `${mock.url}/b.zarr`, { ...options, chunks: [6, 5] })).rejects.toThrow('403');
  mock.intercept = undefined;
  await expect(openGrid(device, `${mock.url}/b.zarr`, options)).rejects.toThrow('no such file');
  await saveGrid(grid, `${mock.url}/b.zarr`, options);
  expect(await readAll(device, `${mock.url}/b.zarr`, options)).toEqual(cells);
  expect([...mock.objects.keys()].filter((key) => key.startsWith('b.zarr'))).toHaveLength(2);
  await expect(saveGrid(grid, mock.url, { ...options, format: 'zarr' })).rejects.toThrow('not replaced');
});

test('an array that is replaced by one with chunks of the same size and keys is noticed at the next chunk', async () => {
  const { mock, options } = await setUp();
  const save = (type, seed) => {
    mock.objects.clear();
    const { grid } = sampleGrid(device, [6], { type, seed });
    return saveGrid(grid, `${mock.url}/a.zarr`, { ...options, chunks: [2], compression: 'none' });
  };
  for (const type of [Int32Array, Float32Array]) {
    mock.backdateMs = 5000;
    await save(Float32Array, 0);
    const open = (root) => openGrid(device, `${root}/a.zarr`, { ...options, tile: [2] });
    const grids = [await open(mock.url), await open(mock.http)];
    // On S3, a chunk that is older than the opening needs no second request.
    mock.requests.length = 0;
    expect([...(await grids[0].readAsync({ shape: [2] })), mock.requests.length]).toEqual([1, 2, 1]);
    mock.backdateMs = 0;
    await save(type, 1);
    for (const grid of grids) await expect(grid.readAsync()).rejects.toThrow('deleted or replaced');
  }
});

test('a .npy is read by ranges or without, and never as two versions', async () => {
  const { mock, grid, cells, options } = await setUp();
  await saveGrid(grid, `${mock.url}/a.npy`, options);
  const opened = await openGrid(device, `${mock.http}/a.npy`, { tile: [30, 50] });
  expect(await opened.readAsync({ shape: [30, 50] })).toEqual(cells.slice(0, 1500));
  await saveGrid(grid, `${mock.url}/a.npy`, options);
  await expect(opened.readAsync()).rejects.toThrow('has changed');
  mock.intercept = ({ key }, response) => response.end(mock.objects.get(key));
  expect(await readAll(device, `${mock.http}/a.npy`)).toEqual(cells);
});

test('a device keeps its pages on S3, and its close removes them', async () => {
  const { mock, options } = await setUp();
  await expect(s3Store('s3://other/pages', options)).rejects.toEqual(coded('E_FAIL', 'NoSuchBucket'));
  const pageKeys = () => [...mock.objects.keys()].filter((key) => key.startsWith('pages/'));
  const device = await createDevice({ budget: MiB / 4, store: await s3Store(`${mock.url}/pages`, options) });
  const array = device.createPagedArray(Uint32Array, MiB / 4);
  for (let pass = 0; pass < 4; pass++) {
    const cells = new Uint32Array(array.length).map((_, i) => i + pass);
    await array.writeAsync(0, cells);
    expect(digest(await array.readAsync(0, new Uint32Array(array.length)))).toBe(digest(cells));
  }
  expect(pageKeys().length).toSatisfy((count) => count > 0 && count < 3 * 16);
  expect(JSON.stringify(device.dump())).not.toContain('hidden');
  await device.close();
  expect(pageKeys()).toEqual([]);
});
