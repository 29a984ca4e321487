// How tightly a virtual block packs: how full it gets, and how far it reaches on real buffer lifetimes.
import { readdirSync } from 'node:fs';
import { GiB, KiB, MiB, createVirtualBlock } from 'resheap';
import { hasSharedData, sharedDataPath } from '../../test/support/shared-data.js';
import { createPlayCanvas } from '../support/churn.js';
import { nativeFrom, row } from '../support/index.js';
import { fillSteps, lifetimeSteps } from '../support/workloads.js';

const SEEDS = 20;
const FILLS = [
  ['1 GiB block, sizes to 16 MiB', GiB, 16 * MiB],
  ['16 MiB block, sizes to 64 KiB', 16 * MiB, 64 * KiB],
];

/** Runs the steps up to the first failure. */
async function replay(steps, size) {
  const block = await createVirtualBlock({ size }),
    slots = [];
  let end = 0;
  for (let at = 0; at < steps.length; at += 3) {
    const [slot, bytes, alignment] = steps.subarray(at, at + 3);
    if (slots[slot]) block.free(slots[slot]);
    slots[slot] = bytes && block.tryAllocate(bytes, alignment);
    if (slots[slot] === undefined) end = NaN;
    if (Number.isNaN(end)) break;
    if (bytes) end = Math.max(end, block.offsetOf(slots[slot]) + bytes);
  }
  const { usedBytes } = block.stats();
  block.destroy();
  return { usedBytes, end };
}

function playCanvasUsedBytes(steps, size) {
  const allocator = createPlayCanvas(size),
    slots = [];
  for (let at = 0; ; at += 3) {
    if (slots[steps[at]]) allocator.free(slots[steps[at]]);
    slots[steps[at]] = allocator.allocate(steps[at + 1] / 256);
    if (!slots[steps[at]]) return allocator.usedSize * 256;
  }
}

for (const [name, size, maxSize] of FILLS) {
  await row(
    `in use at the first failure, ${name}`,
    { unit: '%', higherIsBetter: true, within: { 'VMA (native)': 1 }, rounds: 1 },
    () => {
      const workloads = Array.from({ length: SEEDS }, (_, seed) => fillSteps(seed, size, maxSize));
      const meanShare = (usedBytes) => async () => {
        let total = 0;
        for (const steps of workloads) total += await usedBytes(steps);
        return (100 * total) / size / SEEDS;
      };
      return {
        ours: meanShare(async (steps) => (await replay(steps, size)).usedBytes),
        'VMA (native)': meanShare((steps) => nativeFrom(steps, 'vma', 'replay', size, 'used')()),
        'PlayCanvas BlockAllocator': meanShare((steps) => playCanvasUsedBytes(steps, size)),
      };
    },
  );
}

for (const file of hasSharedData ? readdirSync(sharedDataPath('lifetimes')) : []) {
  await row(`peak size over the lower bound, ${file}`, { unit: 'x', rounds: 1 }, () => {
    const { steps, lowerBound } = lifetimeSteps(sharedDataPath(`lifetimes/${file}`));
    const size = 1024 * GiB;
    return {
      ours: async () => (await replay(steps, size)).end / lowerBound,
      'VMA (native)': () => nativeFrom(steps, 'vma', 'replay', size, 'end')() / lowerBound,
    };
  });
}
