// What a program may do between the steps of an async call.
import { KiB } from 'resheap';
import { expect, onTestFinished, test } from 'vitest';
import { pageEverythingOut, testDevice } from '../support/devices.js';
import { Slot, steeredStore } from '../support/stores/steered.js';

const CHUNK = 64 * KiB;

test.each(['writeAsync', 'readAsync'])('%s fails if its array is given away between two chunks', async (method) => {
  const device = await testDevice();
  const array = device.createPagedArray(Uint8Array, 4 * CHUNK, { chunkLength: CHUNK });
  const bytes = new Uint8Array(array.length).fill(7);
  const pending = array[method](0, bytes);
  structuredClone(bytes, { transfer: [bytes.buffer] });
  await expect(pending).rejects.toThrow(/detached/);
});

test('a signal that is aborted between two chunks ends the next wait', async () => {
  const { controls, store } = steeredStore();
  const device = await testDevice({ store });
  const array = device.createPagedArray(Uint8Array, 2 * CHUNK, { chunkLength: CHUNK });
  array.write(CHUNK, Uint8Array.of(7));
  pageEverythingOut(device);
  Atomics.store(controls, Slot.IsHeld, 1);
  onTestFinished(() => Atomics.store(controls, Slot.IsHeld, 0));
  const controller = new AbortController();
  const pending = array.readAsync(0, new Uint8Array(array.length), { signal: controller.signal });
  controller.abort();
  await expect(pending).rejects.toMatchObject({ code: 'E_ABORT' });
}, 5000);
