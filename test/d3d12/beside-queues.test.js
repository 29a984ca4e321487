import { KiB, MiB } from 'resheap';
import { describe, expect, it } from 'vitest';
import { testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';

describe('Map beside a queue', () => {
  it('fails for a reserved resource (MAP-3)', async () => {
    const reserved = (await testDevice()).createReservedResource({ size: MiB });
    for (const call of ['map', 'mapOpaque']) expect(() => reserved[call]()).toThrow(coded('E_INVALIDARG', /reserved/));
  });

  it('neither waits for queued work nor hides later writes from it (MAP-12, MAP-16, MAP-21, MAP-22)', async () => {
    const device = await testDevice();
    const [source, target] = ['upload', 'readback'].map((heapType) =>
      device.createPlacedResource(device.createHeap({ heapType, size: MiB }), 64 * KiB, { size: 4 }),
    );
    const [queue, list, fence] = [device.createCommandQueue(), device.createCommandList(), device.createFence()];
    list.copyBufferRegion(target, 0, source, 0, 4);
    list.close();
    queue.wait(fence, 1);
    queue.executeCommandLists([list]);
    queue.signal(fence, 2);
    const result = target.map(0, { begin: 0, end: 0 });
    source.map().set([1, 2, 3, 4]);
    expect([...result]).toEqual([0, 0, 0, 0]);
    fence.signal(1);
    fence.wait(2);
    expect([...result]).toEqual([1, 2, 3, 4]);
  });
});
