import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { serve } from '../../../examples/web/server.js';
import { launchFirefox } from './browsers.js';
import { runUnattended } from './unattended.js';

const PAGES = new URL('../pages/', import.meta.url);

/**
 * Runs one browser for the enclosing suite. Each site is an origin of its own, with empty storage, and lasts for one
 * test.
 */
export function useBrowser(launch) {
  let browser;
  beforeAll(async () => void (browser = await launch()));
  afterAll(() => browser?.close());

  async function site({ directory = PAGES, headers } = {}) {
    const server = await serve(directory, { headers });
    onTestFinished(server.close);
    return async function openTab(path = '') {
      const page = await browser.newPage();
      const errors = [];
      // Firefox reports what a policy blocks in the same way as an uncaught error.
      page.on('pageerror', ({ message }) => message.startsWith('Content-Security-Policy') || errors.push(message));
      onTestFinished(async () => {
        if (!page.isClosed()) await page.close();
        expect(errors).toEqual([]);
      });
      await page.goto(server.url + path);
      // These call the functions of pages/scenarios.js.
      const run = (...call) => page.evaluate(([name, ...args]) => globalThis.scenarios[name](...args), call);
      return { page, run, runInWorker: (...call) => run('inWorker', ...call) };
    };
  }

  const open = async (options) => (await site(options))(options?.path);

  /** Returns the results of scenarios in which a worker starts workers. */
  async function runNested(options, ...calls) {
    if (launch === launchFirefox) {
      const server = await serve(PAGES, options);
      onTestFinished(server.close);
      return runUnattended(server.url, calls);
    }
    const { run } = await open(options);
    const results = [];
    for (const call of calls) results.push(await run(...call));
    return results;
  }

  return { site, open, runNested };
}
