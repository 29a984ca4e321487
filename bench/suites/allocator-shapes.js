// The time of one free and one allocate on other requests than the headline's.
import { KiB, MiB } from 'resheap';
import { churn, resheapChurn, typicalRequest, vmaChurn } from '../support/churn.js';
import { row } from '../support/index.js';
import { logUniform, roundUp } from '../support/workloads.js';

const SHAPES = [
  ['equal sizes, 1k live', 1000, () => [1536, 256]],
  ['powers of two, 1k live', 1000, (random) => [256 << random.int(9), 256]],
  ['odd sizes, 1k live', 1000, (random) => [logUniform(random, 256, 64 * KiB), 256]],
  ['alignments 4 to 4096, 1k live', 1000, (random) => [logUniform(random, 16, 64 * KiB), 4 << random.int(11)]],
  ['alignments 4 to 4096, 100k live', 100_000, (random) => [logUniform(random, 16, 64 * KiB), 4 << random.int(11)]],
  ['64 KiB to 16 MiB, 1k live', 1000, (random) => [roundUp(logUniform(random, 64 * KiB, 16 * MiB), 256), 256]],
  ['70% full, 10k live', 10_000, typicalRequest, { fullness: 0.7 }],
  ['85% full, 10k live', 10_000, typicalRequest, { fullness: 0.85 }],
  ['16 live', 16, typicalRequest],
  ['1M live', 1_000_000, typicalRequest],
];

for (const [name, live, request, options] of SHAPES) {
  await row(`free + allocate, ${name}`, { unit: 'ns', rounds: 3, ...(options && { atLeast: 2 }) }, async (defer) => {
    const run = churn(live, request, options);
    return { ours: await resheapChurn(run, defer), 'VMA (native)': vmaChurn(run) };
  });
}
