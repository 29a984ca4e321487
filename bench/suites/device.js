// The device's everyday calls on objects in memory.
import assert from 'node:assert/strict';
import { KiB, MiB, createDevice } from 'resheap';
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

await row('Map + Unmap with ranges, over 1000 evicted buffers', { unit: 'ns', atLeast: 2 }, () => {
  const buffers = Array.from({ length: 1000 }, () => hostBuffer(256, { resident: false }));
  const [none, written] = [{ begin: 0, end: 0 }, { begin: 0, end: 4 }];
  const run = (count) => {
    for (let i = 0; i < count; i++) {
      const buffer = buffers[i % 1000];
      buffer.mapAs(Float32Array, 0, none)[0] = i;
      buffer.unmap(0, written);
    }
  };
  return { ours: timed(run, isIdle(buffers[0])), vkd3d: native('vkd3d', 'map') };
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

for (const [label, more] of [['', {}], [', named', { name: 'vertex buffer' }]]) {
  await row(`create + destroy a committed 64 KiB buffer${label}`, { unit: 'ns', atLeast: 2 }, () => {
    const { objectCount } = device.stats();
    const desc = { heapType: 'default', size: 64 * KiB, ...more };
    const run = (count) => {
      for (let i = 0; i < count; i++) device.createCommittedResource(desc).destroy();
    };
    return { ours: timed(run, () => assert.equal(device.stats().objectCount, objectCount)), vkd3d: native('vkd3d', 'committed') };
  });
}

const CALLS = {
  'acquire + view + release': (buffer) => (count) => {
    for (let i = 0; i < count; i++) {
      const lease = device.acquire({ write: [buffer] });
      lease.view(buffer, Float32Array)[0] = i;
      lease.release();
    }
  },
  'acquireAsync + view + release': (buffer) => async (count) => {
    for (let i = 0; i < count; i++) {
      const lease = await device.acquireAsync({ write: [buffer] });
      lease.view(buffer, Float32Array)[0] = i;
      lease.release();
    }
  },
  'mapAsync + unmap': (buffer) => async (count) => {
    for (let i = 0; i < count; i++) {
      (await buffer.mapAsync())[0] = i;
      buffer.unmap();
    }
  },
  'makeResident + evict': (buffer) => (count) => {
    for (let i = 0; i < count; i++) {
      device.makeResident([buffer]);
      device.evict([buffer]);
    }
  },
  'write 64 B': (buffer, bytes = new Uint8Array(64)) => (count) => {
    for (let i = 0; i < count; i++) buffer.write(i & 1023, bytes);
  },
  'read 16 floats': (buffer, floats = new Float32Array(16)) => (count) => {
    for (let i = 0; i < count; i++) buffer.read(64 * (i & 1023), floats);
  },
  'create + map + destroy 4 KiB': () => (count) => {
    for (let i = 0; i < count; i++) {
      const buffer = hostBuffer(4 * KiB);
      buffer.map()[0] = i;
      buffer.destroy();
    }
  },
  'read 16 floats of a paged array': (_, array = device.createPagedArray(Float32Array, 16 * MiB), floats = new Float32Array(16)) => (count) => {
    for (let i = 0; i < count; i++) array.read((i & 255) * 65_521, floats);
  },
};

for (const [name, prepare] of Object.entries(CALLS)) {
  await row(name, { unit: 'ns', rounds: 3 }, () => {
    const buffer = hostBuffer(MiB, { resident: false });
    return { ours: timed(prepare(buffer), isIdle(buffer)) };
  });
}

await row('acquire + release among 1M live objects', { unit: 'ns', rounds: 3 }, () => {
  const buffers = Array.from({ length: 1_000_000 }, () => hostBuffer(256, { resident: false }));
  return { ours: timed(CALLS['acquire + view + release'](buffers[500_000]), isIdle(buffers[500_000])) };
});

await device.close();
