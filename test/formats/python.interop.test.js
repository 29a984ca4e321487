// NumPy and zarr-python read what the library writes, and the reverse.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createGrid, openGrid, saveGrid } from 'resheap/grid';
import { describe, expect, test } from 'vitest';
import { testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { hasPython, python } from '../support/python.js';
import { temporaryDirectory } from '../support/workers.js';
import { digest, sampleGrid, storedCells } from './support.js';

const TYPES = [
  Int8Array,
  Uint8Array,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  BigInt64Array,
  BigUint64Array,
  Float32Array,
  Float64Array,
];

const READ = `
import hashlib, json, sys, warnings, numpy as np, zarr
warnings.simplefilter('ignore')
def read(name):
    cells = np.load(name) if name.endswith('.npy') else zarr.open_array(name)[...]
    return hashlib.sha256(np.ascontiguousarray(cells, cells.dtype.newbyteorder('<'))).hexdigest()
print(json.dumps({name: read(name) for name in json.load(sys.stdin)}))`;

const expectPythonToRead = (cwd, digests) =>
  expect(JSON.parse(python(READ, { cwd, input: JSON.stringify(Object.keys(digests)) }))).toEqual(digests);

describe.skipIf(!hasPython)('Python', () => {
  test('what it writes is read, and changed in place so that it reads the change', async () => {
    const [device, cwd] = [await testDevice(), temporaryDirectory()];
    const script = readFileSync(new URL('write-arrays.py', import.meta.url), 'utf8');
    const changed = {};
    for (const [name, { writable, ...expected }] of Object.entries(JSON.parse(python(script, { cwd })))) {
      const grid = await openGrid(device, join(cwd, name));
      const cells = storedCells(grid);
      expect.soft({ shape: grid.shape, dtype: grid.dataType, sha256: digest(cells) }, name).toEqual(expected);
      await grid.close();
      const opening = openGrid(device, join(cwd, name), { access: 'read-write' });
      if (!writable) {
        await expect(opening, name).rejects.toEqual(coded('E_NOTIMPL'));
        continue;
      }
      const target = await opening;
      target.write({}, cells.reverse());
      await target.close();
      changed[name] = digest(cells);
    }
    expectPythonToRead(cwd, changed);
  }, 180_000);

  test('it reads what is saved', async () => {
    const [device, cwd] = [await testDevice(), temporaryDirectory()];
    const saved = {};
    for (const type of TYPES) {
      const { grid, cells } = sampleGrid(device, [3, 150, 401], { type });
      for (const compression of [undefined, 'none', 'zstd', 'gzip', 'blosc']) {
        const name = compression ? `${type.name}-${compression}.zarr` : `${type.name}.npy`;
        await saveGrid(grid, join(cwd, name), compression && { compression, chunks: [2, 150, 300] });
        saved[name] = digest(cells);
      }
      grid.destroy();
    }
    expectPythonToRead(cwd, saved);
  });

  test('labels go there and back', async () => {
    const [device, cwd] = [await testDevice(), temporaryDirectory()];
    const labels = {
      attributes: { id: 2n ** 60n + 1n, top: NaN, é: ['x'] },
      dimensionNames: ['y', 'x'],
      fillValue: 2n ** 64n - 1n,
    };
    await saveGrid(createGrid(device, BigUint64Array, [2, 3]), join(cwd, 'a.zarr'), labels);
    const copy = `
import zarr
a = zarr.open_array('a.zarr')
zarr.create_array('b.zarr', shape=a.shape, dtype=a.dtype, fill_value=a.fill_value, zarr_format=2,
                  attributes={**a.attrs, '_ARRAY_DIMENSIONS': a.metadata.dimension_names})`;
    python(copy, { cwd });
    expect({ ...(await openGrid(device, join(cwd, 'b.zarr'))) }).toMatchObject(labels);
  });
});
