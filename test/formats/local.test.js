import { existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MiB } from 'resheap';
import { createGrid, openGrid, runStencil, saveGrid } from 'resheap/grid';
import { describe, expect, test } from 'vitest';
import { testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { inWorker, runProgram, temporaryDirectory } from '../support/workers.js';
import { sharedDevice } from './shared-device.js';
import { digest, npyBytes, readAll, sampleGrid, writeFiles, zarrJson } from './support.js';

const device = await sharedDevice();

const setUp = () => {
  const directory = temporaryDirectory();
  return { directory, at: (name) => join(directory, name) };
};

test('one signal serves all the chunks of a save, with no warning of a leak', async () => {
  const { stderr, stdout } = await runProgram(`
    import { createDevice } from 'resheap';
    import { createGrid, saveGrid } from 'resheap/grid';
    const device = await createDevice();
    const grid = createGrid(device, Float32Array, [4096, 2048]);
    for (const { data } of grid.tiles()) data.fill(1);
    const options = { signal: new AbortController().signal, threads: 2, chunks: [256, 256] };
    for (let i = 0; i < 3; i++) await saveGrid(grid, ${JSON.stringify(setUp().at('a.zarr'))}, options);
    await device.close();
    console.log('saved');`);
  expect({ stderr, stdout }).toEqual({ stderr: '', stdout: 'saved\n' });
});

describe('round trips', () => {
  test.each([
    ['a.npy', Float64Array, [3, 131, 257], {}],
    ['a.npy', Uint8ClampedArray, [5], {}],
    ['a.npy', Int16Array, [4, 0, 3], {}],
    ['a.zarr', Int16Array, [4, 0, 3], {}],
    ['a.zarr', Float32Array, [300, 210], {}],
    ['a.zarr', BigInt64Array, [9, 20, 31], { compression: 'gzip', chunks: [4, 7, 50] }],
    ['a.zarr', Uint16Array, [70_001], { compression: 'blosc', chunks: [30_000], checksum: false }],
    ['a.zarr', Int8Array, [2, 3, 2, 3, 2, 3, 2, 3], { compression: 'none', chunks: [2, 2, 2, 3, 2, 3, 2, 2] }],
  ])('%s, case %#', async (name, type, shape, options) => {
    const { at } = setUp();
    const { grid, cells } = sampleGrid(device, shape, { type });
    await saveGrid(grid, at(name), options);
    const opened = await openGrid(device, at(name));
    expect([opened.shape, opened.isReadOnly, digest(opened.read())]).toEqual([shape, true, digest(cells)]);
  });

  test('labels and the fill value survive a copy, and chunks of fill are not written', async () => {
    const { at } = setUp();
    const grid = createGrid(device, Float32Array, [2, 4]);
    grid.write({}, Float32Array.of(NaN, NaN, NaN, NaN, NaN, NaN, NaN, 0));
    const labels = {
      attributes: { unit: 'K "NaN" é', id: 2n ** 63n, range: [-Infinity, 1.5], none: null },
      dimensionNames: ['y', null],
      fillValue: NaN,
    };
    await saveGrid(grid, at('a.zarr'), { ...labels, chunks: [1, 2] });
    expect(readdirSync(at('a.zarr'), { recursive: true }).sort()).toEqual(['c', 'c/1', 'c/1/1', 'zarr.json']);
    await saveGrid(await openGrid(device, at('a.zarr')), at('b.zarr'));
    const copy = await openGrid(device, at('b.zarr'));
    expect({ ...copy }).toMatchObject(labels);
    expect(copy.read()).toEqual(grid.read());
  });

  test('an array several times the budget is packed and unpacked on workers, each chunk once', async () => {
    const [{ at }, device] = [setUp(), await testDevice({ budget: 4 * MiB })];
    const { grid, cells } = sampleGrid(device, [2048, 2048], { tile: [256, 256] });
    await saveGrid(grid, at('a.zarr'));
    grid.destroy();
    const before = device.stats().bytesPagedIn;
    expect(digest(await readAll(device, at('a.zarr')))).toBe(digest(cells));
    expect(device.stats().bytesPagedIn - before).toBe(cells.byteLength);
  });

  test('tiny chunks share a tile', async () => {
    const { directory } = setUp();
    writeFiles(directory, {
      'zarr.json': zarrJson([30, 30], [2, 2], { fill_value: 9 }),
      'c/14/1': Uint8Array.of(1, 2, 3, 4),
    });
    const grid = await openGrid(device, directory);
    expect(grid.array.chunkCount).toBe(1);
    expect([...grid.read({ origin: [28, 1], shape: [2, 3] })]).toEqual([9, 1, 2, 9, 3, 4]);
  });
});

describe('writing in place', () => {
  const shape = [150, 230];
  const run = (u) => runStencil({ fields: { u }, kernel: 'u[-1,0] + 0.5 * u[0,1]', steps: 3, threads: 1 });

  test.each(['a.npy', 'a.zarr'])('a stencil leaves its result in %s', async (name) => {
    const { at } = setUp();
    const { grid } = sampleGrid(device, shape);
    await saveGrid(grid, at(name));
    const opened = await openGrid(device, at(name), { access: 'read-write' });
    await Promise.all([run(opened), run(grid)]);
    await opened.close();
    expect(digest(await readAll(device, at(name)))).toBe(digest(grid.read()));
  });

  test('a big-endian file in Fortran order stays so', async () => {
    const { at } = setUp();
    const file = (...cells) =>
      npyBytes(
        "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3)}",
        Int16Array.from(cells, (cell) => cell << 8),
      );
    writeFileSync(at('f.npy'), file(1, 4, 2, 5, 3, 6));
    const grid = await openGrid(device, at('f.npy'), { access: 'read-write', tile: [1, 2] });
    expect([...grid.read()]).toEqual([1, 2, 3, 4, 5, 6]);
    grid.write({ origin: [1, 1], shape: [1, 2] }, Int16Array.of(8, 9));
    await grid.close();
    expect(readFileSync(at('f.npy'))).toEqual(file(1, 4, 2, 8, 3, 9));
  });

  test('a chunk that returns to the fill value goes', async () => {
    const { directory, at } = setUp();
    writeFiles(directory, { 'zarr.json': zarrJson([6], [2]), 'c/2': Uint8Array.of(5, 5) });
    const grid = await openGrid(device, directory, { access: 'read-write' });
    grid.write({}, Uint8Array.of(1, 0, 0, 2, 0, 0));
    await grid.close();
    expect([...(await readAll(device, directory))]).toEqual([1, 0, 0, 2, 0, 0]);
    expect(readdirSync(at('c'))).toEqual(['0', '1']);
  });

  test('a worker blocks on a grid that another thread opened, and opens one itself', async () => {
    const { at } = setUp();
    await saveGrid(sampleGrid(device, [4]).grid, at('a.zarr'));
    const { handle } = await openGrid(device, at('a.zarr'));
    const work = async (device, { handle, path, module }) => {
      const { attachGrid, openGrid } = await new Function('url', 'return import(url)')(module);
      return [...attachGrid(device, handle).read(), ...(await openGrid(device, path)).read()];
    };
    const data = { handle, path: at('a.zarr'), module: new URL('../../dist/node/grid.js', import.meta.url).href };
    expect(await inWorker(device, work, data)).toEqual([1, 2, 3, 4, 1, 2, 3, 4]);
  });
});

describe('saving', () => {
  test.each(['a.npy', 'a.zarr'])('%s is the old one after a failure, and can be saved from itself', async (name) => {
    const { directory, at } = setUp();
    const { grid, cells } = sampleGrid(device, [400, 300]);
    await saveGrid(grid, at(name));
    const cancel = new AbortController();
    const saving = saveGrid(sampleGrid(device, [400, 300], { seed: 1 }).grid, at(name), { signal: cancel.signal });
    cancel.abort();
    await expect(saving).rejects.toEqual(coded('E_ABORT'));
    await saveGrid(await openGrid(device, at(name)), at(name));
    expect([digest(await readAll(device, at(name))), readdirSync(directory)]).toEqual([digest(cells), [name]]);
  });

  test('what is not a Zarr array is not replaced', async () => {
    const { directory, at } = setUp();
    const files = {
      'a.zarr/notes': 'x',
      'g.zarr/zarr.json': { zarr_format: 3, node_type: 'group' },
      'f.zarr': 'x',
      'd.npy/notes': 'x',
    };
    writeFiles(directory, files);
    const { grid } = sampleGrid(device, [4]);
    for (const name of Object.keys(files)) {
      await expect(saveGrid(grid, at(name.split('/')[0]))).rejects.toThrow('so it is not replaced');
      expect(existsSync(at(name))).toBe(true);
    }
    await expect(saveGrid(grid, at('a.tif'))).rejects.toEqual(coded('E_INVALIDARG', 'neither .npy nor .zarr'));
    await expect(saveGrid(grid, at('a.npy'), { attributes: {} })).rejects.toEqual(
      coded('E_INVALIDARG', 'no attributes'),
    );
  });
});

describe('nothing silent', () => {
  test.each([
    ['none', false],
    ['none', true],
    ['zstd', false],
    ['gzip', false],
    ['blosc', false],
  ])('a spoilt chunk of %s, with checksum %s, is named', async (compression, checksum) => {
    const { at } = setUp();
    await saveGrid(sampleGrid(device, [2, 500]).grid, at('a.zarr'), { compression, checksum, chunks: [1, 500] });
    await saveGrid(sampleGrid(device, [501]).grid, at('b.zarr'), { compression, checksum });
    const [path, bytes] = [at('a.zarr/c/1/0'), readFileSync(at('a.zarr/c/1/0'))];
    const versions = [bytes.subarray(0, -1), '', readFileSync(at('b.zarr/c/0'))];
    if (compression !== 'gzip') versions.push(Buffer.concat([bytes, Buffer.of(1)]));
    if (checksum) versions.push(bytes.with(99, bytes[99] ^ 1));
    for (const spoilt of versions) {
      writeFileSync(path, spoilt);
      await expect(readAll(device, at('a.zarr'))).rejects.toEqual(coded('E_FAIL', `chunk ${path} cannot be read`));
    }
  });

  test('an array that is deleted or replaced does not read as its fill value', async () => {
    const { at } = setUp();
    const { grid } = sampleGrid(device, [8]);
    await saveGrid(grid, at('a.zarr'), { chunks: [2] });
    const opened = await openGrid(device, at('a.zarr'), { tile: [2] });
    await saveGrid(grid, at('a.zarr'));
    expect(() => opened.read({ origin: [4] })).toThrow('deleted or replaced');
    expect(() => opened.read({ shape: [2] })).toThrow('deleted or replaced');
    rmSync(at('a.zarr'), { recursive: true });
    expect(() => opened.read({ origin: [4] })).toThrow('deleted or replaced');
  });

  test('new attributes are no new array, but one with the same metadata is', async () => {
    const { at } = setUp();
    const save = (seed) => saveGrid(sampleGrid(device, [4], { seed }).grid, at('a.zarr'), { chunks: [2] });
    await save(0);
    const opened = await openGrid(device, at('a.zarr'), { tile: [2] });
    const document = JSON.parse(readFileSync(at('a.zarr/zarr.json')));
    writeFiles(at('a.zarr'), { 'zarr.json': { ...document, attributes: { unit: 'K' } } });
    expect([...opened.read({ shape: [2] })]).toEqual([1, 2]);
    rmSync(at('a.zarr'), { recursive: true });
    await save(1);
    expect(() => opened.read()).toThrow('deleted or replaced');
  });

  const npy = (descr, shape) => ({ x: npyBytes(`{'descr': ${descr}, 'fortran_order': False, 'shape': ${shape}, }`) });
  const zarr = (...args) => ({ 'x/zarr.json': zarrJson(...args) });
  const withCodec = (name, configuration) => zarr([4], [4], { codecs: [{ name, configuration }, 'bytes'] });
  const start = (text) => ({ x: Buffer.from(`${text}........`, 'latin1') });
  const WRITE = { access: 'read-write' };
  const REFUSALS = [
    [{}, 'no such file'],
    [start('II*\0'), 'TIFF.*tifffile'],
    [start('CDF\x02'), 'NetCDF.*xarray'],
    [start('\x89HDF\r\n'), 'HDF5.*h5py', { type: Uint8Array, shape: [2] }],
    [start('PK\x03\x04'), 'npz.*Unzip'],
    [start(''), 'give its type and shape'],
    [start(''), 'has 8 bytes.*need 12', { type: Float32Array, shape: [2], offset: 4 }],
    [start('\x93NUMPY\x02\0\xff\xff\xff\x7f'), 'header claims'],
    [npy("'<c8'", '(1,)'), '<c8.*complex'],
    [npy("[('a', '<i4')]", '(1,)'), 'structured'],
    [npy("'<f4'", '(10,)'), 'cells of float32 need'],
    [npy("'<f4'", '(-1,)'), "no valid 'shape'"],
    [npy("'<f4'", '(99999999999999999999, 0)'), '1 TiB'],
    [npy("'<f4'", '(0,)'), 'not the type and shape given', { type: Int32Array, shape: [0] }],
    [npy("'<f2'", '(0,)'), 'float16 is widened', WRITE],
    [{ 'x/zarr.json': '{"zarr_format": ' }, 'not JSON'],
    [zarr([2 ** 40, 2 ** 40], [1, 1]), '1 TiB'],
    [zarr([2 ** 20, 2 ** 20], [1, 1]), 'too small'],
    [zarr([4], [2 ** 40]), 'limit is 1 GiB'],
    [zarr([3000, 3000], [3000, 3000]), 'budget is 8 MiB'],
    [zarr([4], [0]), 'a chunk is'],
    [zarr([4, 1.5], [1, 1]), 'shape is'],
    [zarr(Array(9).fill(1), Array(9).fill(1)), '9 axes'],
    [zarr([4], [4], { fill_value: 256 }), 'fill_value is 256'],
    [zarr([4], [4], { data_type: 'complex64' }), 'complex64'],
    [zarr([4], [4], { encryption: {} }), "field 'encryption'"],
    [zarr([4], [4], { chunk_key_encoding: { name: 'default', configuration: { separator: '/../../' } } }), 'separator'],
    [zarr([4], [4]), 'not a path within', { array: '../x' }],
    [zarr([4], [2]), 'whole number of its chunks', { tile: [3] }],
    [withCodec('zfpy'), "codec 'zfpy'"],
    [withCodec('transpose', { order: [1] }), 'order is'],
    [withCodec('numcodecs.bitround', { keepbits: 3 }), "'bitround' would not keep", WRITE],
    [{ 'x/.zgroup': { zarr_format: 2 }, 'x/a/.zarray': {}, 'x/g/.zgroup': {}, 'x/g/b/.zarray': {} }, 'group.*: a, g/b'],
  ];

  test('what cannot be opened says why', async () => {
    const { at } = setUp();
    for (const [index, [files, message, options]] of REFUSALS.entries()) {
      const path = join(writeFiles(at(String(index)), files), 'x');
      await expect(openGrid(device, path, options), message).rejects.toEqual(coded(expect.any(String), message));
    }
  });
});

test('the debug layer names the line that opened a grid which was left open', async () => {
  const path = setUp().at('a.npy');
  await saveGrid(sampleGrid(device, [8]).grid, path);
  const { stdout } = await runProgram(`import { createDevice } from 'resheap'; import { openGrid } from 'resheap/grid';
    const device = await createDevice({ debug: ({ createdAt }) => console.log(createdAt) });
    await openGrid(device, ${JSON.stringify(path)});
    await device.close();`);
  expect(stdout).toMatch(/^(.*\[eval1\]:3:\d+\n)+$/);
});
