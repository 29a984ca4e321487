// Map, creation and destruction beside native Direct3D 12. operations.js times the other calls.
import assert from 'node:assert/strict';
import { KiB, createDevice } from 'resheap';
import { native, row, timed } from '../support/index.js';

const device = await createDevice();
const hostBuffer = (size, more) => device.createCommittedResource({ heapType: 'host', size, ...more });
const isIdle = (buffer) => () => assert.deepEqual([buffer.residency.mapCount, buffer.residency.leaseCount], [0, 0]);

await row('Map + Unmap', { unit: 'ns', atLeast: 2 }, () => {
  const buffer = device.createCommittedResource({ heapType: 'upload', size: 64 * KiB });
  const run = (count) => {
    for (let i = 0; i < count; i++) {
      buffer.map()[0] = i;
      buffer.unmap();
    }
  };
  return { ours: timed(run, isIdle(buffer)), vkd3d: native('vkd3d', 'map') };
});

const [none, written] = [
  { begin: 0, end: 0 },
  { begin: 0, end: 4 },
];

await row('Map + Unmap with ranges', { unit: 'ns', atLeast: 2 }, () => {
  const buffer = hostBuffer(256, { resident: false });
  const run = (count) => {
    for (let i = 0; i < count; i++) {
      buffer.mapAs(Float32Array, 0, none)[0] = i;
      buffer.unmap(0, written);
    }
  };
  return { ours: timed(run, isIdle(buffer)), vkd3d: native('vkd3d', 'map') };
});

await row('Map + Unmap with ranges, over 1000 evicted buffers', { unit: 'ns', atLeast: { vkd3d: 2 } }, () => {
  const buffers = Array.from({ length: 1000 }, () => hostBuffer(256, { resident: false }));
  const run = (count) => {
    for (let i = 0; i < count; i++) {
      const buffer = buffers[i % 1000];
      buffer.mapAs(Float32Array, 0, none)[0] = i;
      buffer.unmap(0, written);
    }
  };
  // vkd3d maps one buffer. A thousand lie 64 KiB apart, so each store misses the caches, and Unmap's atomic waits for it.
  const others = Array.from({ length: 1000 }, () => hostBuffer(256).mapAs(Float32Array));
  const gate = new Int32Array(new SharedArrayBuffer(4));
  const storesAlone = (count) => {
    for (let i = 0; i < count; i++) {
      Atomics.add(gate, 0, 1);
      others[i % 1000][0] = 1;
      Atomics.sub(gate, 0, 1);
    }
  };
  return {
    ours: timed(run, isIdle(buffers[0])),
    vkd3d: native('vkd3d', 'map'),
    'the store between two atomics': timed(storesAlone, () => others[0][0] === 1),
  };
});

await row('garbage of Map + Unmap', { unit: 'bytes', atMost: 0.01, rounds: 3 }, () => {
  const buffer = hostBuffer(256);
  const count = 1_000_000;
  return {
    ours() {
      globalThis.gc();
      const before = process.memoryUsage().heapUsed;
      for (let i = 0; i < count; i++) {
        buffer.map();
        buffer.unmap();
      }
      return Math.max(0, process.memoryUsage().heapUsed - before) / count;
    },
  };
});

for (const [label, more] of [
  ['', {}],
  [', named', { name: 'vertex buffer' }],
]) {
  await row(`create + destroy a committed 64 KiB buffer${label}`, { unit: 'ns', atLeast: 2 }, () => {
    const { objectCount } = device.stats();
    const desc = { heapType: 'default', size: 64 * KiB, ...more };
    const run = (count) => {
      for (let i = 0; i < count; i++) device.createCommittedResource(desc).destroy();
    };
    return {
      ours: timed(run, () => assert.equal(device.stats().objectCount, objectCount)),
      vkd3d: native('vkd3d', 'committed'),
    };
  });
}

await device.close();
