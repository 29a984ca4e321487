import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { saveGrid } from 'resheap/grid';
import * as vite from 'vite';
import { describe, expect, test } from 'vitest';
import { ISOLATION } from '../../examples/web/server.js';
import { sampleGrid } from '../formats/support.js';
import { testDevice } from '../support/devices.js';
import { temporaryDirectory } from '../support/workers.js';
import { BROWSERS } from './support/browsers.js';
import { useBrowser } from './support/pages.js';

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));
const alias = { 'resheap/grid': pathOf('../../dist/browser/grid.js'), resheap: pathOf('../../dist/browser/index.js') };

describe.each(BROWSERS)('%s', (_, launch) => {
  const { open } = useBrowser(launch);

  test.each([
    ['isolated', ISOLATION],
    ['not isolated', {}],
  ])('after a production build by Vite, a page that is %s opens, saves and checkpoints grids', async (_, headers) => {
    const outDir = temporaryDirectory();
    const root = pathOf('formats-app');
    await vite.build({ root, configFile: false, logLevel: 'error', resolve: { alias }, build: { outDir } });
    await saveGrid(sampleGrid(await testDevice(), [4]).grid, join(outDir, 'served.zarr'), { compression: 'blosc' });
    const { page } = await open({ headers, directory: pathToFileURL(`${outDir}/`) });
    expect(await page.evaluate(() => globalThis.result)).toEqual({
      wrong: { gzip: 0, zstd: 0, stencil: 0, file: 0, below: 0, checkpoint: 0 },
      second: expect.stringContaining('open for writing'),
      resumedAt: [0, 3],
      served: [1, 2, 3, 4],
      blocking: expect.stringContaining('such as readAsync'),
    });
  });
});
