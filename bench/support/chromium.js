// One Chromium for a suite, started when the first row wants it, on the pages in bench/pages/.
import { fileURLToPath } from 'node:url';
import { serve } from '../../examples/web/server.js';
import { MissingBrowser, launchChromium } from '../../test/browser/support/browsers.js';

const PAGES = new URL('../pages/', import.meta.url);

/** Lets pages share the timing loops of the Node suites, with stand-ins for two imports. They never call the others. */
const withoutNode = {
  name: 'without-node',
  setup(build) {
    build.onResolve({ filter: /^node:assert/ }, () => ({ path: fileURLToPath(new URL('assert.js', PAGES)) }));
    build.initialOptions.define = { global: 'globalThis' };
    build.onResolve({ filter: /^benchmark$/ }, () => ({ path: fileURLToPath(new URL('benchmark.js', PAGES)) }));
    build.onResolve({ filter: /^(node:|csv-parse|\.\/native\.js$)/ }, ({ path }) => ({ path, namespace: 'empty' }));
    build.onLoad({ filter: /./, namespace: 'empty' }, () => ({ contents: 'module.exports = {};' }));
  },
};

/** Calls `rows(openPage)`, unless Chromium is not installed. */
export async function inChromium(rows) {
  const server = await serve(PAGES, { plugins: [withoutNode] });
  let browser;
  try {
    await rows(async () => {
      browser ??= await launchChromium({ webgpu: true });
      const page = await browser.newPage();
      await page.goto(server.url);
      return page;
    });
  } catch (error) {
    if (!(error instanceof MissingBrowser)) throw error;
    console.log(`The rows in Chromium are not run: ${error.message}.`);
  } finally {
    await browser?.close();
    server.close();
  }
}
