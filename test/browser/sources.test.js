import { readFileSync } from 'node:fs';
import { fileURLToPath, pathToFileURL } from 'node:url';
import * as vite from 'vite';
import { describe, expect, test } from 'vitest';
import { ISOLATION } from '../../examples/web/server.js';
import { temporaryDirectory } from '../support/workers.js';
import { BROWSERS } from './support/browsers.js';
import { useBrowser } from './support/pages.js';

const SITES = [
  ['isolated', { headers: ISOLATION }],
  ['not isolated', { headers: {} }],
];

describe.each(BROWSERS)('%s', (_, launch) => {
  const { open, runNested } = useBrowser(launch);

  describe.each(SITES)('%s', (_, options) => {
    test('a File, a function, a worker and a URL are sources', async () => {
      const { run } = await open(options);
      for (const kind of ['blob', 'function', 'worker'])
        expect([kind, await run('readSource', kind)]).toEqual([kind, 0]);
      const page = readFileSync(new URL('pages/index.html', import.meta.url), 'latin1');
      expect(await run('readUrl', 'index.html', 10)).toBe(page.slice(10, 14));
    });

    test('every read of a File ends, also while garbage is collected', async () => {
      const { page, run } = await open(options);
      await page.evaluate(() =>
        setInterval(() => (globalThis.garbage = Array.from({ length: 20 }, () => new ArrayBuffer(4e6))), 20),
      );
      for (let i = 0; i < 15; i++) expect(await run('readSource', 'blob')).toBe(0);
    });

    test('a call that fails leaves a read that is under way alone', async () => {
      const { run } = await open(options);
      expect(await run('failBesideRead')).toEqual({ code: 'DXGI_ERROR_WAS_STILL_DRAWING', byte: 7, reads: 1 });
    });

    test('a file in OPFS has what was flushed after a reload', async () => {
      const { page, run } = await open(options);
      expect(await run('writeHandle', 7)).toBe(0);
      await page.reload();
      expect(await run('readSource', 'handle', { seed: 7 })).toBe(0);
    });

    test('a source in TypeScript survives a production build by Vite', async () => {
      const outDir = temporaryDirectory();
      const root = fileURLToPath(new URL('typescript-app', import.meta.url));
      const alias = { resheap: fileURLToPath(new URL('../../dist/browser/index.js', import.meta.url)) };
      await vite.build({ root, configFile: false, logLevel: 'error', resolve: { alias }, build: { outDir } });
      const { page } = await open({ ...options, directory: pathToFileURL(`${outDir}/`) });
      expect(await page.evaluate(() => globalThis.result)).toBe(42);
    });
  });

  test('a worker blocks on a File and on a file in OPFS', async () => {
    const calls = [
      ['inWorker', 'readSource', 'blob', { isSync: true }],
      ['inWorker', 'writeHandle', 3, true],
      ['readSource', 'handle', { seed: 3 }],
    ];
    expect(await runNested({}, ...calls)).toEqual([0, 0, 0]);
  });
});
