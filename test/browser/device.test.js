import { describe, expect, test } from 'vitest';
import { ISOLATION } from '../../examples/web/server.js';
import { BROWSERS, launchChromium } from './support/browsers.js';
import { useBrowser } from './support/pages.js';

const INTACT = { wrong: 0, didPage: true, keptBudget: true };
const POLL = { timeout: 15_000 };
const NOT_ISOLATED = { headers: {} };
const MEMORY_STORE = { store: { type: 'memory', size: 2 ** 25 } };
const policy = (text) => ({ headers: { ...ISOLATION, 'Content-Security-Policy': text } });
const failure = (code, words) => ({ code, message: expect.stringMatching(words) });

describe.each(BROWSERS)('%s', (name, launch) => {
  const { site, open, runNested } = useBrowser(launch);

  describe('paging', () => {
    test('the main thread pages six times the budget through one file, which closing removes', async () => {
      const { run } = await open();
      expect(await run('roundTrip')).toEqual({ ...INTACT, fileCount: 1 });
      expect(await run('storeFiles')).toEqual([]);
    });

    test('so does a worker that creates a device, with blocking calls', async () => {
      expect(await runNested({}, ['inWorker', 'roundTrip', { isSync: true }], ['storeFiles'])).toEqual([
        { ...INTACT, fileCount: 1 },
        [],
      ]);
    });

    test('a sync call on the main thread throws, naming its twin, only if it needs the store', async () => {
      const { run } = await open();
      const inStore = failure('DXGI_ERROR_WAS_STILL_DRAWING', /mapAsync/);
      expect(await run('syncCalls')).toEqual({ fresh: null, inMemory: null, inStore, first: 42 });
    });

    test('the store outlives its service thread', { timeout: 60_000 }, async () => {
      const { run } = await open();
      expect(await run('outliveService')).toEqual({ results: [INTACT, INTACT], starts: 3, fileCounts: [1, 0] });
    });

    test('the file that a reload leaves behind is removed', async () => {
      const { page, run } = await open();
      await run('write');
      const [abandoned] = await run('storeFiles');
      await page.reload();
      await run('write', { seed: 2 });
      await expect.poll(() => run('storeFiles'), POLL).toEqual([expect.not.stringContaining(abandoned)]);
      expect(await run('check')).toEqual(INTACT);
    });

    test('two tabs keep their own data, and the one that stays removes the file of the one that closes', async () => {
      const openTab = await site();
      const [first, second] = [await openTab(), await openTab()];
      await first.run('write', { seed: 1 });
      await second.run('write', { seed: 2 });
      expect(await second.run('storeFiles')).toHaveLength(2);
      expect(await first.run('check')).toEqual(INTACT);
      await first.page.close();
      await expect.poll(() => second.run('storeFiles'), POLL).toHaveLength(1);
      expect(await second.run('check')).toEqual(INTACT);
    });

    test('a store module and a memory store serve in place of OPFS', async () => {
      const { run } = await open();
      expect(await run('roundTrip', { store: { type: 'module', url: 'store-module.js' } })).toEqual({
        ...INTACT,
        fileCount: 0,
      });
      expect(await run('roundTrip', { ...MEMORY_STORE, isSync: true })).toMatchObject({ wrong: 0, didPage: true });
      expect(await run('creationFailure', { store: { type: 'module', url: 'missing.js' } })).toEqual(
        failure('E_FAIL', /did not start/),
      );
    });
  });

  describe('workers', () => {
    test('three update one array of four times the budget', async () => {
      const { run } = await open();
      expect(await run('workersShare', 3, 4)).toEqual({ totals: [12], didPage: true, threadsLost: 0 });
    });

    test('the main thread neither traps nor throws while they contend for the device', async () => {
      const { run } = await open();
      expect(await run('contend', 20_000)).toEqual({ failure: null, objectCount: 1 });
    });

    test('the lease of one that is terminated ends, and its writes are kept', async () => {
      const { run } = await open();
      expect(await run('deadLeaseHolder')).toEqual({ wasServedEarly: false, byte: 7, threadsLost: 1 });
    });

    test('one that is terminated holding the lock does not stop the others', async () => {
      const { run } = await open();
      // Chromium lets a busy worker run on for two seconds, and then ends it from the main thread.
      expect(await run('deadLockHolder', name === 'Chromium' ? 2010 : 0)).toEqual({ threadsLost: 1 });
    });

    test('one that is blocked wakes when the worker that created the device is terminated', async () => {
      expect(await runNested({}, ['deadOwner'])).toMatchObject([{ code: 'DXGI_ERROR_DEVICE_REMOVED' }]);
    });
  });

  describe('queues', () => {
    test.each([
      ['isolated', {}],
      ['not isolated', NOT_ISOLATED],
    ])('polling a fence ends on any thread (%s)', async (_, options) => {
      expect(
        await runNested(options, ['pollCopy'], ['inWorker', 'pollCopy'], ['inWorker', 'pollCopy', MEMORY_STORE]),
      ).toEqual([9, 9, 9]);
    });

    test('the main thread awaits a copy', async () => {
      const { run } = await open();
      expect(await run('awaitCopy')).toBe(9);
    });
  });

  describe('without isolation', () => {
    test('share() names the two headers', async () => {
      const { run } = await open(NOT_ISOLATED);
      const headers = /Cross-Origin-Opener-Policy: same-origin.*Cross-Origin-Embedder-Policy: require-corp/;
      expect(await run('shareFailure')).toEqual(failure('DXGI_ERROR_INVALID_CALL', headers));
    });

    test.each([true, false])('the main thread and a worker still page (sync: %s)', async (isSync) => {
      const { run, runInWorker } = await open(NOT_ISOLATED);
      expect(await run('roundTrip', { isSync })).toMatchObject(INTACT);
      expect(await runInWorker('roundTrip', { isSync })).toEqual({ ...INTACT, fileCount: 1 });
    });

    test("past 512 MiB the main thread's store goes on in OPFS, where only async calls reach", async () => {
      const { run } = await open(NOT_ISOLATED);
      await run('write', { times: 160 });
      expect(await run('storeFiles')).toHaveLength(1);
      expect(await run('bytesBeyondBudget')).toBeGreaterThanOrEqual(2 ** 29);
      expect(await run('syncReads')).toEqual([null, failure('DXGI_ERROR_WAS_STILL_DRAWING', /readAsync/)]);
      expect(await run('check')).toEqual(INTACT);
      await run('close');
      expect(await run('storeFiles')).toEqual([]);
    });

    test('it stays in memory if workers are forbidden too', async () => {
      const { run } = await open({ headers: { 'Content-Security-Policy': "worker-src 'none'" } });
      expect(await run('roundTrip', { times: 132 })).toEqual({ ...INTACT, fileCount: 0 });
    });

    test('paging works where OPFS refuses', async () => {
      const { runInWorker } = await open(NOT_ISOLATED);
      expect(await runInWorker('withoutOpfs', { isSync: true })).toEqual({ ...INTACT, fileCount: 0 });
    });

    test.each([0, 4294967288, -1])('a write that reports %d bytes is a failure, and loses nothing', async (count) => {
      const { runInWorker } = await open(NOT_ISOLATED);
      const result = await runInWorker('withWriteCount', count);
      expect(result.failure.code).toBe('E_OUTOFMEMORY');
      expect(result.failure.message).toMatch(/at offset \d+ was refused: the storage may be full/);
      expect(result.chunks).toMatch(/^w+0+$/);
    });
  });

  describe('under a Content-Security-Policy', () => {
    test('the documented policy is enough', async () => {
      const { run } = await open(
        policy("default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; worker-src 'self' blob:"),
      );
      expect(await run('roundTrip')).toEqual({ ...INTACT, fileCount: 1 });
    });

    test('with blob workers forbidden, the main thread serves the device', async () => {
      const { run } = await open(policy("worker-src 'self'"));
      expect(await run('roundTrip')).toEqual({ ...INTACT, fileCount: 0 });
      expect(await run('workersShare', 2, 2)).toEqual({ totals: [4], didPage: true, threadsLost: 0 });
    });

    test('and a worker is told what to allow, or does with a memory store', async () => {
      const calls = [['creationFailure'], ['roundTrip', MEMORY_STORE], ['pollCopy', MEMORY_STORE]].map((call) => [
        'inWorker',
        ...call,
      ]);
      const expected = [failure('E_FAIL', /worker-src blob:/), { ...INTACT, fileCount: 0 }, 9];
      expect(await runNested(policy("worker-src 'self'"), ...calls)).toEqual(expected);
    });

    test('with Trusted Types enforced, the main thread serves the device', async () => {
      const { run } = await open(policy("require-trusted-types-for 'script'"));
      expect(await run('roundTrip')).toEqual({ ...INTACT, fileCount: 0 });
    });

    test('with WebAssembly forbidden, the error says what to allow', async () => {
      const { run } = await open(policy("script-src 'self'"));
      expect(await run('creationFailure')).toEqual(failure('E_FAIL', /wasm-unsafe-eval/));
    });
  });

  describe('virtual blocks', () => {
    test('a thousand live at once', async () => {
      const { run } = await open();
      expect(await run('manyBlocks', 1000)).toEqual(Array.from({ length: 1000 }, (_, i) => i + 1));
    });

    test('workers that share one get different offsets', async () => {
      const { run } = await open();
      expect(await run('shareBlock', 10_000)).toBe(20_000);
    });
  });
});

describe('a private window of Chromium', () => {
  const { open } = useBrowser(() => launchChromium({ isPrivate: true }));

  test('pages through OPFS', async () => {
    const { run } = await open();
    expect(await run('roundTrip')).toEqual({ ...INTACT, fileCount: 1 });
  });

  test('a full quota fails the call, and loses nothing', async () => {
    const { page, run } = await open();
    const session = await page.context().newCDPSession(page);
    await session.send('Storage.overrideQuotaForOrigin', {
      origin: new URL(page.url()).origin,
      quotaSize: 10 * 2 ** 20,
    });
    const result = await run('overfill');
    expect(result.failure).toMatchObject({ code: expect.stringMatching(/^E_/) });
    expect(result.chunks).toMatch(/^w{16,}0+$/);
  });
});
