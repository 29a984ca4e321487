import { KiB, MiB } from 'resheap';
import { expect, test } from 'vitest';
import { pageEverythingOut, testDevice } from '../support/devices.js';
import { contentsOf } from '../support/patterns.js';

const pins = {
  mapped: (device, buffer) => (buffer.map(), () => buffer.unmap()),
  leased:
    (device, buffer, lease = device.acquire({ read: [buffer] })) =>
    () =>
      lease.release(),
};
const valuesIn = (buffer) => [...new Set(contentsOf(buffer))];

test.each(Object.keys(pins))(
  'an overwrite gives zeros though a neighbour in its heap is %s, but not if it is itself',
  async (how) => {
    const device = await testDevice();
    const pool = device.createPool({ heapType: 'host', heapSize: MiB, resident: false });
    const [pinned, free] = [pool.allocate(100), pool.allocate(200 * KiB)];
    for (const buffer of [pinned, free]) buffer.write(0, new Uint8Array(buffer.size).fill(7));
    pageEverythingOut(device);
    const unpin = pins[how](device, pinned);
    device.acquire({ overwrite: [pinned, free] }).release();
    unpin();
    pageEverythingOut(device);
    expect([pinned, free].map(valuesIn)).toEqual([[7], [0]]);
  },
);
