// What it costs to begin: the time of `import` and `createDevice()` in a fresh process or tab, and the bytes that a
// page downloads.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { inChromium } from '../support/chromium.js';
import { row } from '../support/index.js';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));
const START_UP = { unit: 'ms', atMost: 20, rounds: 9, median: true };

async function bundleOf(names) {
  const stdin = { contents: `export ${names} from './dist/browser/index.js';`, resolveDir: ROOT };
  // The debug layer is fetched only by a program that turns it on.
  return (await build({ stdin, external: ['./debug.js'], bundle: true, minify: true, format: 'esm', write: false }))
    .outputFiles[0].text;
}

for (const [names, atMost] of [['{ createDevice }', 85], ['{ createVirtualBlock }'], ['*']]) {
  await row(`browser bundle of ${names}, minified and gzipped`, { unit: 'KB', atMost, rounds: 1 }, async () => ({
    ours: gzipSync(await bundleOf(names), { level: 9 }).length / 1000,
  }));
}

await row('browser bundle of { createDevice }, minified, with Brotli', { unit: 'KB', rounds: 1 }, async () => ({
  ours: brotliCompressSync(await bundleOf('{ createDevice }')).length / 1000,
}));

/** Its text runs in Node, in a page and in a worker. */
async function timeStart(specifier) {
  const start = performance.now();
  const device = await (await import(specifier)).createDevice();
  const ms = performance.now() - start;
  await device.close();
  return ms;
}

await row('import + createDevice() in Node', START_UP, () => {
  const program = `console.log(String(await (${timeStart})('resheap')));`;
  return { ours: () => Number(execFileSync(process.execPath, ['--input-type=module', '-e', program], { cwd: ROOT })) };
});

/** Runs in the page. The bundle comes from a Blob, so that no download is timed. */
async function timeInPage({ bundle, timer, isInWorker }) {
  const urlOf = (code) => URL.createObjectURL(new Blob([code], { type: 'text/javascript' }));
  const timing = `await (${timer})('${urlOf(bundle)}')`;
  if (!isInWorker) return (await import(urlOf(`export default ${timing};`))).default;
  const worker = new Worker(urlOf(`postMessage(${timing});`), { type: 'module' });
  return new Promise((resolve, reject) =>
    Object.assign(worker, { onmessage: ({ data }) => resolve(data), onerror: reject }),
  );
}

await inChromium(async (openPage) => {
  for (const isInWorker of [false, true]) {
    await row(
      `import + createDevice() in Chromium, ${isInWorker ? 'in a worker' : 'on the main thread'}`,
      START_UP,
      async () => {
        const bundle = await bundleOf('{ createDevice }');
        return {
          async ours() {
            const page = await openPage();
            // A new tab keeps the browser busy for a moment.
            await page.waitForTimeout(200);
            return page
              .evaluate(timeInPage, { bundle, timer: String(timeStart), isInWorker })
              .finally(() => page.close());
          },
        };
      },
    );
  }
});
