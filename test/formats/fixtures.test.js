// Files that other programs wrote, against what NumPy and zarr-python read in them.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { openGrid } from 'resheap/grid';
import { describe, expect, test } from 'vitest';
import { coded } from '../support/errors.js';
import { hasSharedData, sharedDataPath } from '../support/shared-data.js';
import { temporaryDirectory } from '../support/workers.js';
import { sharedDevice } from './shared-device.js';
import { digest, readAll, storedCells } from './support.js';

const device = await sharedDevice();

const pathOf = (name) => sharedDataPath(`arrays/${name}`);

describe.skipIf(!hasSharedData)('outside arrays', () => {
  test('each has its hash, or is refused for its codec', async () => {
    for (const [name, expected] of Object.entries(JSON.parse(readFileSync(pathOf('expected.json'))))) {
      const [codec] = /bz2|adler32|fletcher32/.exec(name) ?? [];
      if (codec) {
        await expect(openGrid(device, pathOf(name))).rejects.toEqual(coded('E_NOTIMPL', `codec '${codec}'`));
        continue;
      }
      const grid = await (name.endsWith('.nii.gz')
        ? openGrid(device, new Blob([gunzipSync(readFileSync(pathOf(name)))]), {
            type: Uint8Array,
            shape: expected.shape,
            offset: 352,
          })
        : openGrid(device, pathOf(name)));
      expect({ shape: grid.shape, dtype: grid.dataType, sha256: digest(storedCells(grid)) }, name).toEqual(expected);
      await grid.close();
    }
  });

  test.each([
    ['v2/data.zarr/1d.contiguous.lz4.i2', '0'],
    ['v2/data.zarr/1d.contiguous.blosc.i2', '0'],
    ['v2/data.zarr/1d.contiguous.zlib.i2', '0'],
    ['v3/data.zarr/2d.chunked.compressed.sharded.i2', 'c/0/0'],
  ])('%s fails wherever its chunk is cut', async (name, key) => {
    const copy = temporaryDirectory();
    cpSync(pathOf(`zarr/zarrita/${name}`), copy, { recursive: true });
    const bytes = readFileSync(join(copy, key));
    for (let length = 0; length < bytes.length; length += 1 + (length >> 2)) {
      writeFileSync(join(copy, key), bytes.subarray(0, length));
      await expect(readAll(device, copy)).rejects.toEqual(coded('E_FAIL', `chunk ${join(copy, key)}`));
    }
  });
});
