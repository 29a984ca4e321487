import { KiB, MiB } from 'resheap';
import { expect, test } from 'vitest';
import { hostBuffer, hostBuffers, pageEverythingOut, testDevice } from '../support/devices.js';
import { Slot, steeredStore } from '../support/stores/steered.js';

test.each([false, true])('a list that the store has failed keeps no room from leases (manual: %s)', async (manual) => {
  const { controls, store } = steeredStore();
  const device = await testDevice({ budget: MiB, store });
  const [source, target, other] = [768 * KiB, 1, 512 * KiB].map((size) => hostBuffer(device, size));
  const [queue, list, fence] = [
    device.createCommandQueue({ manual }),
    device.createCommandList(),
    device.createFence(),
  ];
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

test('a queue can page in more objects than an asynchronous store takes at once', async () => {
  const device = await testDevice({ store: steeredStore().store, storeTimeout: 3000 });
  const buffers = hostBuffers(device, 40, 1);
  for (const buffer of buffers) buffer.write(0, Uint8Array.of(7));
  pageEverythingOut(device);
  const fence = device.createFence();
  device.enqueueMakeResident(buffers, fence, 1);
  await fence.waitAsync(1, { timeout: 5000 });
  expect(buffers.map((buffer) => buffer.map()[0])).toEqual(buffers.map(() => 7));
});
