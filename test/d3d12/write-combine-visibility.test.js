import { describe, expect, it } from 'vitest';
import { testDevice } from '../support/devices.js';
import { inWorker, startWorker } from '../support/workers.js';

/** `seen()` runs a copy that was submitted beforehand, so that looking drains nothing. */
async function setUp() {
  const device = await testDevice();
  const buffer = device.createCommittedResource({ heapType: 'upload', size: 1024 });
  const copy = device.createCommittedResource({ heapType: 'readback', size: 1024 });
  const queue = device.createCommandQueue({ manual: true });
  const list = device.createCommandList();
  buffer.write(0, new Uint8Array(1024).fill(9));
  list.copyResource(copy, buffer);
  list.close();
  queue.executeCommandLists([list]);
  queue.executeCommandLists([list]);
  const seen = () => {
    queue.step();
    return [...copy.read(0, new Uint8Array(3))];
  };
  return { device, buffer, queue, list, seen };
}

describe('bytes in a write-combine buffer', () => {
  it.each(
    Object.entries({
      'a full line': ({ traced }) =>
        traced.write(3, new Uint8Array(61)) ?? traced.setUint8(0, 9) ?? traced.setUint8(2, 9),
      displacement: ({ traced }) => [1, 2, 3, 4, 5, 6, 7, 8].forEach((line) => traced.setUint8(line * 64, 0)),
      'a fence': ({ traced }) => traced.fence(),
      'a read': ({ traced }) => traced.getUint8(500),
      Unmap: ({ buffer }) => buffer.unmap(),
      'a nested Unmap': ({ buffer }) => buffer.map() && buffer.unmap(),
      "another thread's Unmap": ({ device, buffer }) =>
        inWorker(device, (device, handle) => device.open(handle).unmap(), buffer.handle),
      'a submission': ({ queue, list }) => queue.executeCommandLists([list]),
      "a queue's signal": ({ device, queue }) => queue.signal(device.createFence(), 1),
      "the CPU's signal": ({ device }) => device.createFence().signal(1),
    }),
  )('are hidden from the queue until %s', async (_, drain) => {
    const scene = await setUp();
    const traced = scene.buffer.mapTraced();
    traced.setUint8(1, 5);
    expect(scene.seen()).toEqual([9, 9, 9]);
    await drain({ ...scene, traced });
    expect(scene.seen()).toEqual([9, 5, 9]);
  });

  it.each(['is terminated', 'leaves'])('appear when their thread %s', async (end) => {
    const { device, buffer, seen } = await setUp();
    const flag = new Int32Array(new SharedArrayBuffer(4));
    const { worker, said, result } = startWorker(
      device,
      async (device, { handle, flag }, { say }) => {
        device.open(handle).mapTraced().setUint8(1, 5);
        say();
        Atomics.wait(flag, 0, 0);
        await device.close();
      },
      { handle: buffer.handle, flag },
    );
    await said;
    expect(seen()).toEqual([9, 9, 9]);
    if (end === 'leaves') Atomics.notify(flag, Atomics.exchange(flag, 0, 1));
    await (end === 'leaves' ? result : worker.terminate());
    expect(seen()).toEqual([9, 5, 9]);
  });

  it("hide nothing of the object that gets a destroyed one's frame", async () => {
    const { device, buffer, queue } = await setUp();
    const { byteOffset } = buffer.map();
    const { worker, said } = startWorker(
      device,
      (device, handle, { say }) => {
        device.open(handle).mapTraced().setUint8(1, 5);
        say();
        return new Promise(() => setInterval(() => {}, 1000));
      },
      buffer.handle,
    );
    await said;
    queue.step(Infinity);
    buffer.destroy();
    const [next, copy] = ['upload', 'readback'].map((heapType) =>
      device.createCommittedResource({ heapType, size: 1024 }),
    );
    expect(next.map().fill(3).byteOffset).toBe(byteOffset);
    const list = device.createCommandList();
    list.copyResource(copy, next);
    list.close();
    queue.executeCommandLists([list]);
    queue.step();
    expect(copy.map()[1]).toBe(3);
    await worker.terminate();
  });
});
