import { KiB, MiB } from 'resheap';
import { expect, test } from 'vitest';
import { hostBuffer, pageEverythingOut, testDevice } from '../support/devices.js';
import { Slot, steeredStore } from '../support/stores/steered.js';

test.each([false, true])('a list that the store has failed keeps no room from leases (manual: %s)', async (manual) => {
  const { controls, store } = steeredStore();
  const device = await testDevice({ budget: MiB, store });
  const [source, target, other] = [768 * KiB, 1, 512 * KiB].map((size) => hostBuffer(device, size));
  const [queue, list, fence] = [device.createCommandQueue({ manual }), device.createCommandList(), device.createFence()];
  const finish = () => (manual ? queue.step() : fence.wait(1));
  source.write(0, Uint8Array.of(7));
  pageEverythingOut(device);
  list.copyBufferRegion(target, 0, source, 0, 1);
  list.close();
  Atomics.store(controls, Slot.FailsReads, 1);
  queue.executeCommandLists([list], { makeResident: true });
  queue.signal(fence, 1);
  expect(finish).toThrow(/on fire/);
  device.acquire({ read: [other] }, { timeout: 10_000 }).release();

  Atomics.store(controls, Slot.FailsReads, 0);
  try {
    finish();
  } catch {
    // A read that failed before the store was mended is still reported.
    finish();
  }
  expect([...target.read(0, new Uint8Array(1))]).toEqual([7]);
});
