// A write that has succeeded reaches the file, whatever else happens around the flush.
import fs from 'node:fs';
import { join } from 'node:path';
import { KiB, MiB, createDevice } from 'resheap';
import { expect, onTestFinished, test, vi } from 'vitest';
import { hostBuffer, testDevice } from '../support/devices.js';
import { startWorker, temporaryDirectory } from '../support/workers.js';

function fileArray(device, length = 256 * KiB, chunkLength = 64 * KiB) {
  const file = join(temporaryDirectory(), 'array.raw');
  return { file, array: device.createPagedArray(Uint8Array, length, { file, access: 'read-write', chunkLength }) };
}

/** Runs `action` once, when a flush has written its chunks and waits for the disk. */
function duringSync(action) {
  const { fsync } = fs;
  const spy = vi
    .spyOn(fs, 'fsync')
    .mockImplementationOnce((descriptor, done) => fsync(descriptor, (error) => (action(), done(error))));
  onTestFinished(() => spy.mockRestore());
}

test.each(['array', 'device'])('a write made while the %s is closing reaches the file', async (which) => {
  const device = await testDevice();
  const { file, array } = fileArray(device);
  duringSync(() => array.write(5, Uint8Array.of(7)));
  await { array, device }[which].close();
  expect(fs.readFileSync(file)[5]).toBe(7);
});

test.each(['array', 'device'])(
  'every write of a worker that succeeds while the %s is closed is in the file',
  async (which) => {
    for (let round = 0; round < 8; round++) {
      const device = await testDevice();
      const { file, array } = fileArray(device);
      const { said, result } = startWorker(
        device,
        (device, handle, { say }) => {
          const array = device.open(handle);
          for (let count = 1; ; count++) {
            try {
              array.write(0, new Uint8Array(Uint32Array.of(count).buffer));
            } catch {
              return count - 1;
            }
            if (count === 100) say();
          }
        },
        array.handle,
      );
      await said;
      await { array, device }[which].close();
      const acknowledged = await result;
      expect(fs.readFileSync(file).readUInt32LE(0)).toBeGreaterThanOrEqual(acknowledged);
    }
  },
);

test('closing the device succeeds though an array is destroyed meanwhile', async () => {
  const device = await testDevice();
  const { file, array } = fileArray(device);
  array.write(5, Uint8Array.of(7));
  const closing = device.close();
  array.destroy();
  await closing;
  expect(fs.readFileSync(file)[5]).toBe(7);
});

test('a device that a queue has removed still flushes when it is closed', async () => {
  const device = await createDevice({ budget: 8 * MiB });
  const { file, array } = fileArray(device);
  array.write(5, Uint8Array.of(7));
  const [queue, list] = [device.createCommandQueue({ manual: true }), device.createCommandList()];
  list.copyResource(hostBuffer(device, 4), hostBuffer(device, 4));
  list.close();
  queue.executeCommandLists([list]);
  expect(() => queue.step()).toThrow(/removed/);
  await device.close();
  expect(fs.readFileSync(file)[5]).toBe(7);
}, 5000);

test('flushAsync does not succeed when its write fails behind a blocking call', async () => {
  const device = await testDevice();
  const { file, array } = fileArray(device);
  const fence = device.createFence();
  array.write(5, Uint8Array.of(7));
  fs.truncateSync(file, 0);
  const flushing = array.flushAsync();
  while (!device.stats().storeFailures) expect(() => fence.wait(1, { timeout: 5 })).toThrow(/timed out/);
  await expect(flushing).rejects.toMatchObject({ code: 'E_FAIL' });
  fs.truncateSync(file, array.length);
  await array.close();
  expect(fs.readFileSync(file)[5]).toBe(7);
});

test('flushAsync writes again what a killed thread left half written', async () => {
  const SIZE = 96 * MiB;
  const device = await testDevice({ budget: 128 * MiB });
  const { file, array } = fileArray(device, SIZE, SIZE);
  const started = new Promise((resolve) => process.once('worker', resolve));
  for (const { data } of array.chunks()) data.fill(7);
  const flushing = array.flushAsync();
  const service = await started;
  const descriptor = fs.openSync(file);
  onTestFinished(() => fs.closeSync(descriptor));
  const byteAt = (position, byte = new Uint8Array(1)) => (fs.readSync(descriptor, byte, 0, 1, position), byte[0]);
  while (!byteAt(0));
  await service.terminate();
  await flushing;
  expect(byteAt(SIZE - 1)).toBe(7);
});

test('a chunk cannot be destroyed apart from its array', async () => {
  const device = await testDevice();
  const { file, array } = fileArray(device);
  array.write(5, Uint8Array.of(7));
  for (const chunk of [array.chunk(0), device.open(array.chunk(0).handle)])
    expect(() => chunk.destroy()).toThrow(/array/);
  await array.close();
  expect(fs.readFileSync(file)[5]).toBe(7);
  array.chunk(0).destroy();
});
