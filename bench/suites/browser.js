// The headline rows in Chromium, each in a fresh worker of a cross-origin isolated page. bench/pages/ has the timed
// code.
import { KiB } from 'resheap';
import { inChromium } from '../support/chromium.js';
import { native, row } from '../support/index.js';

const SET = 'TypedArray.set';
const COPIES = [
  ['64 B', 64, 0, 1],
  ['4 KiB', 4 * KiB, 0, 2],
  ['64 KiB', 64 * KiB, 0, 3],
  ['64 KiB, misaligned', 64 * KiB, 3, 15],
];

/** Runs in the page. */
function tellWorker(order) {
  const worker = (globalThis.worker ??= new Worker('worker.js', { type: 'module' }));
  worker.postMessage(order);
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => (data.failure ? reject(new Error(data.failure)) : resolve(data.value));
    worker.onerror = ({ message = 'the worker did not load' }) => reject(new Error(message));
  });
}

await inChromium(async (openPage) => {
  const pageRow = (name, options, setUp, nativePeers) =>
    row(`Chromium: ${name}`, options, async (defer) => {
      const page = await openPage();
      const tell = (...order) => page.evaluate(tellWorker, order);
      defer(() => tell('cleanUp').finally(() => page.close()));
      const sides = await tell('setUp', ...setUp);
      return { ...Object.fromEntries(sides.map((side) => [side, () => tell('measure', side)])), ...nativePeers };
    });

  await pageRow('Map + Unmap', { unit: 'ns', atLeast: { vkd3d: 2 } }, ['map'], { vkd3d: native('vkd3d', 'map') });
  for (const [label, live] of [
    ['1k', 1000],
    ['100k', 100_000],
  ]) {
    await pageRow(`free + allocate, ${label} live`, { unit: 'ns', atLeast: 2 }, ['allocator', live]);
  }
  for (const [label, size, skew, target] of COPIES) {
    await pageRow(`copy within, ${label}`, { unit: 'GB/s', atLeast: { [SET]: target }, rounds: 3 }, [
      'copy',
      size,
      skew,
    ]);
  }
  for (const ratio of [1.25, 2]) {
    await pageRow(
      `sweep time, ${ratio}x a budget of 128 MiB, chunks of 1 MiB`,
      { unit: 'ms', atLeast: { 'lru-cache + OPFS': 3 }, median: true },
      ['sweep', ratio],
    );
  }
});
