// Each program runs twice: with its fault, when it must raise just that message, and without, when it must raise none.
import { KiB } from 'resheap';
import { describe, expect, it } from 'vitest';
import { NOTHING, rig } from './debug-support.js';

const error = (id, details) => ({ id, severity: 'error', objectName: 'suspect', ...details });
const warning = (id, details) => ({ ...error(id, details), severity: 'warning' });

const PROGRAMS = {
  'a traced read of write-combined memory': [
    warning('read-from-write-combined', { offset: 8 }),
    ({ buffer }, faulty) => {
      const upload = buffer('upload');
      const traced = upload.mapTraced(0, NOTHING);
      for (let i = 0; i < 3; i++) traced.setUint32(8, faulty ? traced.getUint32(8) + 1 : i);
      upload.unmap();
    },
  ],
  'a read range on write-combined memory': [
    warning('read-from-write-combined', { offset: 4 }),
    ({ buffer }, faulty) => {
      buffer('upload').map(0, faulty ? { begin: 4, end: 8 } : NOTHING);
    },
  ],
  'read() of write-combined memory': [
    warning('read-from-write-combined', { offset: 12 }),
    ({ buffer }, faulty) => {
      buffer(faulty ? 'upload' : 'host').read(12, new Uint8Array(4));
    },
  ],
  'a write outside the written range': [
    error('write-outside-range', { offset: 70_001 }),
    ({ buffer }, faulty) => {
      const upload = buffer('upload');
      upload.map(0, NOTHING).fill(1, 69_990, 70_002);
      upload.unmap(0, { begin: 69_990, end: faulty ? 70_001 : 70_002 });
    },
  ],
  'a write outside the ranges of nested maps': [
    error('write-outside-range', { offset: 50 }),
    ({ buffer }, faulty) => {
      const upload = buffer('upload');
      upload.map(0, NOTHING)[0] = 1;
      upload.map(0, NOTHING)[faulty ? 50 : 100] = 1;
      upload.unmap(0, { begin: 0, end: 1 });
      upload.unmap(0, { begin: 100, end: 101 });
    },
  ],
  'a write outside the range, beside a mapped neighbour': [
    error('write-outside-range', { offset: 9 }),
    ({ device }, faulty) => {
      const heap = device.createHeap({ heapType: 'upload', size: 128 * KiB });
      const neighbour = device.createPlacedResource(heap, 0, { size: 64 }).map(0, NOTHING);
      const placed = device.createPlacedResource(heap, 64 * KiB, { size: 64, name: 'suspect' });
      placed.map(0, NOTHING)[9] = neighbour[0] = 1;
      placed.unmap(0, { begin: 0, end: faulty ? 9 : 10 });
    },
  ],
  'a written range past the end': [
    error('bad-written-range'),
    ({ buffer }, faulty) => {
      const upload = buffer('upload', 'suspect', 100);
      upload.map(0, NOTHING).fill(1);
      upload.unmap(0, { begin: 0, end: faulty ? 101 : 100 });
    },
  ],
  'a write after the last unmap': [
    error('write-after-unmap', { offset: 1500 }),
    ({ buffer, copy }, faulty) => {
      const upload = buffer('upload');
      const bytes = upload.map(0, NOTHING);
      if (!faulty) upload.map(0, NOTHING);
      upload.unmap();
      bytes[1500] = 1;
      copy(buffer('default', 'target'), upload);
    },
  ],
  'a write after release': [
    error('write-after-release', { offset: 8, objectName: 'grid[1]' }),
    ({ device }, faulty) => {
      let last;
      for (const { data } of device
        .createPagedArray(Float64Array, 2 ** 15, { chunkLength: 2 ** 14, name: 'grid' })
        .chunks())
        (last = data).fill(1);
      if (faulty) last[1] = 1 + Number.EPSILON;
      device.validate();
    },
  ],
  'a write after destroy': [
    error('write-after-destroy', { offset: 5 }),
    ({ device, buffer }, faulty) => {
      const host = buffer('host');
      const bytes = host.map();
      if (!faulty) bytes[5] = 1;
      host.destroy();
      const next = buffer('host', 'next').map();
      if (faulty) bytes[5] = 1;
      expect([next[5], bytes[6]]).toEqual([0, 0xdd]);
      device.validate();
    },
  ],
  'a write after destroying a placed resource': [
    error('write-after-destroy', { offset: 5 }),
    ({ device }, faulty) => {
      const placed = device.createPlacedResource(device.createHeap({ heapType: 'host', size: 128 * KiB }), 64 * KiB, {
        size: 64,
        name: 'suspect',
      });
      const bytes = placed.map();
      if (faulty) placed.destroy();
      bytes[5] = 1;
      device.validate();
    },
  ],
  'a write through a read lease': [
    error('write-through-read-lease', { offset: 200_003 }),
    ({ device, buffer }, faulty) => {
      const host = buffer('host');
      const lease = device.acquire({ [faulty ? 'read' : 'write']: [host] });
      lease.view(host)[200_003] = 1;
      lease.release();
    },
  ],
  'write() under a queued read': [
    error('write-under-queued-read', { offset: 1000, fenceValue: 7n }),
    ({ buffer, copy, fence }, faulty) => {
      const upload = buffer('upload');
      copy(buffer('default', 'target'), upload);
      upload.write(faulty ? 999 : 998, Uint8Array.of(1, 2));
      fence.wait(7);
    },
  ],
  'a mapped slot reused a frame early': [
    error('write-under-queued-read', { offset: 1000, fenceValue: 2n }),
    ({ buffer, copy, fence }, faulty) => {
      const [upload, target] = [buffer('upload'), buffer('default', 'target')];
      const bytes = upload.map(0, NOTHING);
      copy(target, buffer('upload', 'other'), 1);
      copy(target, upload, 2);
      fence.wait(faulty ? 1 : 2);
      bytes[1999] = 1;
      fence.wait(2);
    },
  ],
  'MAP-22 a write after the gate has opened': [
    error('write-under-queued-read', { fenceValue: 7n }),
    ({ device, buffer, copy, queue, fence }, faulty) => {
      const [upload, gate] = [buffer('upload'), device.createFence()];
      const bytes = upload.map(0, NOTHING);
      queue.wait(gate, 1);
      copy(buffer('default', 'target'), upload);
      upload.write(1001, Uint8Array.of(1));
      if (!faulty) bytes[1000] = 1;
      gate.signal(1);
      bytes[1000] = 1;
      fence.wait(7);
    },
  ],
  'a map before the fence': [
    error('read-before-fence', { offset: 1000, fenceValue: 7n }),
    async ({ buffer, copy, fence }, faulty) => {
      const readback = buffer('readback');
      copy(readback, buffer('default', 'source'));
      // Time enough for the copy, but no proof.
      await (faulty ? new Promise((resolve) => setTimeout(resolve, 50)) : fence.waitAsync(7));
      readback.map(0, { begin: 0, end: 1001 });
    },
  ],
  'read() before polling the fence': [
    error('read-before-fence', { offset: 1500, fenceValue: 7n }),
    async ({ buffer, copy, fence }, faulty) => {
      const readback = buffer('readback');
      copy(readback, buffer('default', 'source'));
      while (!faulty && fence.completedValue < 7n) await new Promise(setImmediate);
      readback.read(1500, new Uint8Array(1));
    },
  ],
  'a read after waiting for another queue only': [
    error('read-before-fence', { fenceValue: 7n }),
    ({ device, buffer, copy, fence }, faulty) => {
      const [host, second, done] = [buffer('host'), device.createCommandQueue(), device.createFence()];
      copy(host, buffer('default', 'source'));
      if (!faulty) second.wait(fence, 7);
      second.signal(done, 1);
      device.waitForFences([done], [1]);
      device.acquire({ read: [host] }).view(host);
    },
  ],
  'RES-12 evict under queued work': [
    error('evict-under-queued-work', { fenceValue: 7n }),
    ({ device, buffer, copy, queue }, faulty) => {
      const source = buffer('default');
      copy(buffer('default', 'target'), source);
      if (!faulty) queue.step();
      device.evict([source]);
    },
    { manual: true },
  ],
  'destroy under queued work': [
    error('destroy-under-queued-work', { fenceValue: 7n }),
    ({ buffer, copy, queue }, faulty) => {
      const source = buffer('upload');
      copy(buffer('default', 'target'), source);
      if (!faulty) queue.step(Infinity);
      source.destroy();
    },
    { manual: true },
  ],
  'destroy of an array under queued work': [
    error('destroy-under-queued-work'),
    ({ device, submit, queue }, faulty) => {
      const array = device.createPagedArray(Uint8Array, 100, { name: 'suspect' });
      submit((list) => list.use({ read: [array.chunk(0)] }), { makeResident: true });
      if (!faulty) queue.step();
      array.destroy();
    },
    { manual: true },
  ],
  ...Object.fromEntries(
    [
      ['writeToSubresource', 'read', 'write-under-queued-read'],
      ['readFromSubresource', 'write', 'read-before-fence'],
    ].map(([method, access, id]) => [
      `${method} under queued work`,
      [
        error(id),
        ({ device, submit, queue }, faulty) => {
          const texture = device.createCommittedResource({
            heapType: 'host',
            dimension: 'texture2d',
            format: 'R8_UNORM',
            width: 512,
            height: 512,
            mipLevels: 1,
            name: 'suspect',
          });
          submit((list) => list.use({ [access]: [texture] }));
          if (!faulty) queue.step();
          texture[method](0, null, new Uint8Array(512 * 512));
        },
        { manual: true },
      ],
    ]),
  ),
  'RES-13 an evicted buffer at submit': [
    error('not-resident-at-submit', { offset: 0 }),
    ({ buffer, submit }, faulty) => {
      submit((list) => list.use({ read: [buffer('default', 'suspect', 64, { resident: false })] }), {
        makeResident: !faulty,
      });
    },
    { manual: true },
  ],
  'an evicted buffer behind a view': [
    error('not-resident-at-submit', { offset: 16 }),
    ({ device, buffer, submit }, faulty) => {
      const heap = device.createDescriptorHeap({ count: 2 });
      heap.setView(1, { resource: buffer('default', 'suspect', 64, { resident: !faulty }), offset: 16 });
      submit((list) => list.use({ read: [{ heap, index: 0, count: 2 }] }));
    },
    { manual: true },
  ],
  'an evicted heap behind a tile': [
    error('not-resident-at-submit'),
    ({ device, queue, submit }, faulty) => {
      const heap = device.createHeap({ heapType: 'default', size: 64 * KiB, name: 'suspect', resident: !faulty });
      const sparse = device.createReservedResource({ size: 128 * KiB });
      queue.updateTileMappings(sparse, { coordinates: [{ x: 1 }], heap, ranges: [{ heapOffset: 0 }] });
      queue.step();
      submit((list) => list.use({ read: [sparse] }));
    },
    { manual: true },
  ],
  'a destroyed buffer at submit': [
    error('destroyed-at-submit'),
    ({ buffer, submit }, faulty) => {
      const source = buffer('default');
      submit((list) => {
        list.use({ read: [source] });
        if (faulty) source.destroy();
      });
    },
    { manual: true },
  ],
  'MAP-20 no read range on a readback buffer': [
    warning('wide-read-range'),
    ({ buffer }, faulty) => {
      buffer('readback').map(0, faulty ? null : { begin: 0, end: 16 });
    },
  ],
  'MAP-20 a written range on a readback buffer': [
    warning('wide-written-range'),
    ({ buffer }, faulty) => {
      const readback = buffer('readback');
      readback.map(0, { begin: 0, end: 16 });
      readback.unmap(0, faulty ? null : NOTHING);
    },
  ],
  'a written range far wider than the writes': [
    warning('wide-written-range', { offset: 0 }),
    ({ buffer }, faulty) => {
      const upload = buffer('upload');
      upload.map(0, NOTHING).fill(1, 0, 64);
      upload.unmap(0, { begin: 0, end: faulty ? upload.size : 64 });
    },
  ],
};

describe.each(Object.entries(PROGRAMS))('%s', (_, [expected, program, options]) => {
  it(`raises ${expected.id}`, async () => {
    const tools = await rig(options);
    await program(tools, true);
    expect(tools.messages).toMatchObject([
      { ...expected, callSite: expect.stringMatching(/test.device.debug-(messages\.test|support)\.js:\d+/) },
    ]);
    expect(tools.messages[0].text).toContain(expected.objectName);
    tools.device.validate();
  });

  it.each(['uma', 'non-coherent-uma', 'discrete'])('raises nothing once corrected, on %s', async (adapter) => {
    const tools = await rig({ ...options, adapter });
    await program(tools, false);
    tools.device.validate();
    expect(tools.messages).toEqual([]);
  });
});

it.each([true, false])('lists what is live at close (tidied up: %s)', async (tidies) => {
  const { device, buffer, queue, fence, messages } = await rig();
  const [host, grid, pool] = [
    buffer('host'),
    device.createPagedArray(Uint8Array, 10, { name: 'grid' }),
    device.createPool({ heapType: 'host' }),
  ];
  host.map();
  const lease = device.acquire({ read: [grid.chunk(0)] });
  pool.allocate(16);
  if (tidies) lease.release();
  for (const object of [queue, fence, pool, ...(tidies ? [host, grid] : [])]) object.destroy();
  await device.close();
  const leaks = ['live-lease grid[0]', 'live-map suspect', 'live-object grid', 'live-object suspect'];
  expect(messages.map(({ id, objectName }) => `${id} ${objectName}`).sort()).toEqual(tidies ? [] : leaks);
});
