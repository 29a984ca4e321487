// The time of one free and one allocate in a virtual block: log-uniform sizes from 256 B to 64 KiB, aligned to 256.
import { playCanvasChurn, resheapChurn, thingChurn, typicalRequest, vmaChurn } from '../support/churn.js';
import { row } from '../support/index.js';
import { churnSteps } from '../support/workloads.js';

for (const [label, live] of [['1k', 1000], ['100k', 100_000]]) {
  await row(`free + allocate, ${label} live`, { unit: 'ns', atLeast: 2 }, async (defer) => {
    const steps = churnSteps(live, typicalRequest);
    return {
      ours: await resheapChurn(steps, live, false, defer),
      'VMA (native)': vmaChurn(steps, live, false),
      'PlayCanvas BlockAllocator': playCanvasChurn(steps, live),
      '@thi.ng/malloc': thingChurn(steps, live),
    };
  });
}

for (const [label, live] of [['1k', 1000], ['100k', 100_000]]) {
  await row(`free + allocate, thread-safe, ${label} live`, { unit: 'ns', atLeast: 2 }, async (defer) => {
    const steps = churnSteps(live, typicalRequest);
    return { ours: await resheapChurn(steps, live, true, defer), 'VMA + mutex (native)': vmaChurn(steps, live, true) };
  });
}
