import { MiB, createDevice } from 'resheap';
import { onTestFinished } from 'vitest';

/** A device that is validated and closed when the test ends. */
export async function testDevice(options = {}) {
  const device = await createDevice({ budget: 8 * MiB, ...options });
  onTestFinished(async () => {
    try {
      if (!device.removedReason) device.validate();
    } finally {
      await device.close();
    }
  });
  return device;
}

/** A host buffer that is born evicted, unless `more` says otherwise. */
export const hostBuffer = (device, size, more = {}) =>
  device.createCommittedResource({ heapType: 'host', size, resident: false, ...more });

export const hostBuffers = (device, count, size, more) =>
  Array.from({ length: count }, (_, index) => hostBuffer(device, size, { name: `b${index}`, ...more }));

/** Sends all that is evicted to the store, and restores the budget. */
export function pageEverythingOut(device) {
  const { budget } = device.queryVideoMemoryInfo();
  device.setBudget(0);
  device.trim();
  device.setBudget(budget);
}

/** The stats that `action` adds. */
export function statsOf(device, action) {
  const before = device.stats();
  action();
  return Object.fromEntries(Object.entries(device.stats()).map(([name, value]) => [name, value - before[name]]));
}

/** Resolves once `condition` holds. */
export async function until(condition) {
  while (!condition()) await new Promise((resolve) => setTimeout(resolve, 2));
}
