// Calls that run out of stack, in a program that catches that and goes on.
import { KiB } from 'resheap';
import { expect, test } from 'vitest';
import { testDevice } from '../support/devices.js';
import { inWorker } from '../support/workers.js';

/** Maps with more and more room on the stack until that fits. Returns the map counts that the failures have left. */
function mapAtEveryDepth(device, { size, isPlaced, isLoaded, isCompiled }) {
  const heap = device.createHeap({ heapType: 'host', size, resident: false });
  const create = () =>
    isPlaced
      ? device.createPlacedResource(heap, 0, { size })
      : device.createCommittedResource({ heapType: 'host', size, resident: false });
  const left = new Set();
  for (let spare = isCompiled ? -1 : 0, fits = false; !fits || spare < 1; spare++) {
    const buffer = create();
    if (isLoaded) buffer.write(0, new Uint8Array(size));
    // This takes the lock, so the map has to tell of its use afresh.
    device.stats();
    let above = spare;
    const dive = () => {
      try {
        dive();
      } catch {
        // This is the end of the stack.
      }
      if (above-- === 0) fits = !!buffer.map();
    };
    fits = false;
    if (spare < 0) buffer.map();
    else dive();
    if (spare >= 0 && !fits) left.add(buffer.residency.mapCount);
    buffer.destroy();
  }
  return [...left];
}

test.each([
  { isPlaced: false, isLoaded: false, isCompiled: true },
  { isPlaced: true, isLoaded: false, isCompiled: true },
  { isPlaced: false, isLoaded: true, isCompiled: true },
  { isPlaced: true, isLoaded: true, isCompiled: true },
  { isPlaced: false, isLoaded: true, isCompiled: false },
])('a map that overflows the stack leaves no count: %o', async (options) => {
  expect(await inWorker(await testDevice(), mapAtEveryDepth, { size: 64 * KiB, ...options })).toEqual([0]);
});
