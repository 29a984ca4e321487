import { join } from 'node:path';
import { KiB } from 'resheap';
import { describe, expect, test } from 'vitest';
import { hostBuffer, pageEverythingOut, testDevice } from '../support/devices.js';
import { temporaryDirectory } from '../support/workers.js';

const SIZE = 64 * KiB;

function placed(device, ...offsets) {
  const heap = device.createHeap({ heapType: 'host', size: 2 * SIZE, resident: false });
  return [...offsets.map((offset) => device.createPlacedResource(heap, offset, { size: SIZE })), heap];
}

/** Each makes a buffer and its neighbour. */
const KINDS = {
  committed: (device) => [hostBuffer(device, SIZE), hostBuffer(device, SIZE)],
  placed: (device) => placed(device, 0, SIZE),
  pooled(device) {
    const pool = device.createPool({ heapType: 'host', heapSize: SIZE, resident: false });
    return [pool.allocate({ size: 256 }), pool.allocate({ size: 256 })];
  },
};

const WRITES = {
  write: (device, buffer) => buffer.write(1, Uint8Array.of(1)),
  'a write of all of it': (device, buffer) => buffer.write(0, new Uint8Array(buffer.size)),
  map: (device, buffer) => (buffer.map(), buffer.unmap()),
  lease: (device, buffer) => device.acquire({ write: [buffer] }).release(),
  overwrite: (device, buffer) => device.acquire({ overwrite: [buffer] }).release(),
  queue(device, buffer) {
    const [queue, list, fence] = [device.createCommandQueue(), device.createCommandList(), device.createFence()];
    list.copyBufferRegion(buffer, 0, hostBuffer(device, 4), 0, 4);
    list.close();
    queue.executeCommandLists([list], { makeResident: true });
    queue.signal(fence, 1);
    fence.wait(1);
  },
};

/** Returns a function that tells which of the buffers' versions have changed since it was last called. */
function watch(device, ...buffers) {
  let seen = device.version;
  let last = buffers.map(({ version }) => version);
  return () => {
    const before = last;
    if (seen === device.version) return buffers.map(() => false);
    seen = device.version;
    last = buffers.map(({ version }) => version);
    return last.map((version, index) => version !== before[index]);
  };
}

describe.each(Object.keys(KINDS))('the version of a %s buffer', (kind) => {
  test.each(Object.keys(WRITES))('tells of %s, in memory or not, and of nothing else', async (way) => {
    const device = await testDevice();
    const [buffer, neighbour] = KINDS[kind](device);
    const changes = watch(device, buffer, neighbour);
    for (const pagesOut of [false, false, true, true]) {
      WRITES[way](device, buffer);
      if (pagesOut) pageEverythingOut(device);
      const reading = device.acquire({ read: [buffer, neighbour] });
      expect(changes()).toEqual([true, false]);
      buffer.read(0, new Uint8Array(4));
      reading.release();
      if (pagesOut) pageEverythingOut(device);
      expect(changes()).toEqual([false, false]);
    }
  });

  test('keeps changing while a map or a lease may write, and is -1 in the end', async () => {
    const device = await testDevice();
    const [buffer, neighbour] = KINDS[kind](device);
    const changes = watch(device, buffer, neighbour);
    for (const hold of [
      () => (buffer.map(), { release: () => buffer.unmap() }),
      () => device.acquire({ write: [buffer] }),
    ]) {
      const held = hold();
      const seen = [changes(), changes()];
      held.release();
      expect([...seen, changes(), changes()].join(' ')).toBe('true,false true,false true,false false,false');
    }
    buffer.destroy();
    expect([changes()[0], buffer.version]).toEqual([true, -1]);
  });
});

test.each(Object.keys(WRITES))('a version tells of %s through what overlaps the buffer', async (way) => {
  const device = await testDevice();
  const [buffer, alias, neighbour, heap] = placed(device, 0, 0, SIZE);
  const changes = watch(device, buffer, neighbour);
  WRITES[way](device, alias);
  expect([changes(), changes()].join(' ')).toBe('true,false false,false');
  WRITES.lease(device, heap);
  expect([changes(), changes()].join(' ')).toBe('true,true false,false');
});

test('a version tells of a write through another array on the same file', async () => {
  const file = join(temporaryDirectory(), 'shared.bin');
  const device = await testDevice();
  const [one, other] = [0, 1].map(() =>
    device.createPagedArray(Uint8Array, 2 * SIZE, { file, access: 'read-write', chunkLength: SIZE }),
  );
  const changes = watch(device, one.chunk(0), one.chunk(1));
  other.write(5, Uint8Array.of(1));
  expect([changes(), changes()].join(' ')).toBe('true,false false,false');
});
