// The sides of the WebGPU rows, for Node and for a page. `gpuApi` is like `navigator.gpu`.
import assert from 'node:assert/strict';
import { LRUCache } from 'lru-cache';
import { KiB, MiB, createDevice } from 'resheap';
import { createGpuResidency } from 'resheap/webgpu';
import { createRig } from '../../test/webgpu/rig.js';
import { timed } from './measure.js';

const STORAGE_AND_COPIES = 128 | 8 | 4;

async function setUp(gpuApi, defer, budget, count, size) {
  const rig = await createRig(gpuApi);
  const device = await createDevice({ budget: 256 * MiB });
  const gpu = await createGpuResidency(device, rig.gpuDevice, { budget });
  defer(async () => (await gpu.close(), await device.close(), rig.gpuDevice.destroy()));
  const pool = size < 64 * KiB && device.createPool({ heapType: 'host' });
  const buffers = Array.from({ length: count }, (_, index) => {
    const buffer = pool ? pool.allocate({ size }) : device.createCommittedResource({ heapType: 'host', size });
    buffer.write(0, new Uint32Array(size / 4).fill(index + 1));
    return buffer;
  });
  return { rig, gpu, buffers, done: () => rig.gpuDevice.queue.onSubmittedWorkDone() };
}

export const GPU_ROWS = {
  /** A camera sees 20 of 250 tiles, and moves on by one when it has them all. 200 fit. */
  async loop(gpuApi, defer) {
    const [size, count, room, seen, laps] = [16 * KiB, 250, 200, 20, 20];
    const { gpu, buffers, done } = await setUp(gpuApi, defer, room * size, count, size);
    const cache = new LRUCache({ max: room });
    let misses = 0;
    for (let step = 0; step < laps * count; step++) {
      const view = Array.from({ length: seen }, (_, index) => buffers[(step + index) % count]);
      for (const tile of view) if (!cache.get(tile)) cache.set(tile, ++misses);
      do {
        const frame = gpu.beginFrame();
        for (const tile of view) frame.want(tile);
        frame.submit([]);
        await done();
      } while (gpu.stats().missingBytes);
    }
    return { ours: gpu.stats().bytesUploaded / MiB, 'lru-cache': (misses * size) / MiB };
  },

  async want(gpuApi, defer) {
    const { gpu, buffers, done } = await setUp(gpuApi, defer, 16 * MiB, 10_000, 256);
    await gpu.makeResident(buffers);
    const cache = new LRUCache({ max: 2 * buffers.length });
    for (const buffer of buffers) cache.set(buffer, gpu.bindingOf(buffer));
    gpu.evict(buffers);
    function ourFrame() {
      const frame = gpu.beginFrame();
      let bytes = 0;
      for (let i = 0; i < buffers.length; i++) bytes += frame.want(buffers[i]).size;
      frame.submit([]);
      return bytes;
    }
    function theirFrame() {
      let bytes = 0;
      for (let i = 0; i < buffers.length; i++) bytes += cache.get(buffers[i]).size;
      return bytes;
    }
    const microseconds = (frame) => {
      const measure = timed(
        (count) => Array.from({ length: count }, frame).at(-1),
        async (bytes) => (await done(), bytes === 256 * buffers.length),
      );
      return async () => (await measure()) / 1000;
    };
    return { ours: microseconds(ourFrame), 'lru-cache': microseconds(theirFrame) };
  },

  /** Two sets of 32 MiB take turns in room for one. */
  async upload(gpuApi, defer, size) {
    const [bytes, turns] = [32 * MiB, 6];
    const count = bytes / size;
    const { rig, gpu, buffers, done } = await setUp(gpuApi, defer, bytes, 2 * count, size);
    const arrays = buffers.map((buffer) => buffer.read(0, new Uint8Array(size)));
    const buffer = rig.gpuDevice.createBuffer({ size: bytes, usage: STORAGE_AND_COPIES });
    const speed = (send) => async () => {
      let last;
      const start = performance.now();
      for (let turn = 0; turn < turns; turn++) {
        last = await send((turn % 2) * count);
        await done();
      }
      const elapsed = performance.now() - start;
      assert((await rig.wordsAt(last)).at(-1) === 2 * count, 'the last buffer did not arrive');
      return (turns * bytes) / elapsed / 1e6;
    };
    const piece = new Uint8Array(256 * KiB);
    const loopWithCopy = speed((first) => {
      for (let at = 0; at < bytes; at += piece.length) {
        buffers[first + Math.floor(at / size)].read(at % size, piece);
        rig.gpuDevice.queue.writeBuffer(buffer, at, piece);
      }
      return { buffer, offset: bytes - size, size };
    });
    return {
      ours: speed(async (first) => {
        const frame = gpu.beginFrame();
        await frame.require({ read: buffers.slice(first, first + count) });
        frame.submit([]);
        return gpu.bindingOf(buffers[first + count - 1]);
      }),
      'a writeBuffer loop': speed((first) => {
        for (let i = 0; i < count; i++) rig.gpuDevice.queue.writeBuffer(buffer, i * size, arrays[first + i]);
        return { buffer, offset: bytes - size, size };
      }),
      // The limit where writeBuffer cannot take shared memory.
      ...(parseInt(globalThis.process?.versions?.node) < 24 && { 'the loop with one more copy': loopWithCopy }),
    };
  },
};
