// The time of one free and one allocate in a virtual block: log-uniform sizes from 256 B to 64 KiB, aligned to 256.
import { churn, playCanvasChurn, resheapChurn, thingChurn, typicalRequest, vmaChurn } from '../support/churn.js';
import { row } from '../support/index.js';

for (const [label, live] of [
  ['1k', 1000],
  ['100k', 100_000],
]) {
  await row(`free + allocate, ${label} live`, { unit: 'ns', atLeast: 2 }, async (defer) => {
    const run = churn(live, typicalRequest);
    return {
      ours: await resheapChurn(run, defer),
      'VMA (native)': vmaChurn(run),
      'PlayCanvas BlockAllocator': playCanvasChurn(run),
      '@thi.ng/malloc': thingChurn(run),
    };
  });
}

for (const [label, live] of [
  ['1k', 1000],
  ['100k', 100_000],
]) {
  await row(`free + allocate, thread-safe, ${label} live`, { unit: 'ns', atLeast: 2 }, async (defer) => {
    const run = churn(live, typicalRequest, { shared: true });
    return { ours: await resheapChurn(run, defer), 'VMA + mutex (native)': vmaChurn(run) };
  });
}
