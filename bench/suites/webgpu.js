// Residency on a GPU: in Node if RESHEAP_WEBGPU is set (see test/webgpu/install.sh), and on a page in Chromium.
import { KiB, MiB } from 'resheap';
import { NO_DAWN, dawn } from '../../test/webgpu/dawn.js';
import { inChromium } from '../support/chromium.js';
import { GPU_ROWS } from '../support/gpu-rows.js';
import { row } from '../support/index.js';

const UPLOAD = { unit: 'GB/s', atLeast: { 'a writeBuffer loop': 0.9 } };
const ROWS = [
  ['uploads on a looping path, 1.25x the budget', { unit: 'MiB', atMost: 0.35, rounds: 1 }, 'loop'],
  ['a frame that wants 10,000 buffers', { unit: 'µs', atLeast: 2 }, 'want'],
  ['upload speed, buffers of 1 MiB', UPLOAD, 'upload', MiB],
  ['upload speed, buffers of 256 KiB', UPLOAD, 'upload', 256 * KiB],
];

if (dawn) {
  const { device, architecture } = (await dawn.requestAdapter()).info;
  for (const [name, options, key, size] of ROWS) {
    await row(`Node on ${device || architecture}: ${name}`, options, (defer) => GPU_ROWS[key](dawn, defer, size));
  }
} else console.log(`The rows in Node are not run: ${NO_DAWN}.`);

await inChromium(async (openPage) => {
  // What the policy uploads is the same everywhere.
  for (const [name, options, ...setUp] of ROWS.slice(1)) {
    await row(`Chromium on SwiftShader: ${name}`, options, async (defer) => {
      const page = await openPage();
      defer(() => page.close());
      const sides = await page.evaluate(async ([key, size]) => {
        const { GPU_ROWS } = await import('/webgpu.js');
        return Object.keys((globalThis.sides = await GPU_ROWS[key](navigator.gpu, () => {}, size)));
      }, setUp);
      return Object.fromEntries(
        sides.map((side) => [side, () => page.evaluate((side) => globalThis.sides[side](), side)]),
      );
    });
  }
});
// Dawn keeps a process alive.
process.exit();
