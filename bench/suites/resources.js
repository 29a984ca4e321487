// Placed and pooled resources, and copies of texels by box.
import assert from 'node:assert/strict';
import { KiB, MiB, createDevice } from 'resheap';
import { native, row, throughput, timed } from '../support/index.js';

async function open(defer) {
  const device = await createDevice();
  defer(() => device.close());
  return device;
}

const times = (operation, check) =>
  timed((count) => {
    for (let i = 0; i < count; i++) operation();
  }, check);

await row('create + destroy, placed 64 KiB buffer', { unit: 'ns', atLeast: 2 }, async (defer) => {
  const device = await open(defer);
  const heap = device.createHeap({ heapType: 'upload', size: MiB });
  return {
    ours: timed(
      (count) => {
        for (let i = 0; i < count; i++) device.createPlacedResource(heap, 0, { size: 64 * KiB }).destroy();
      },
      () => device.stats().objectCount === 1,
    ),
    'vkd3d (native)': native('vkd3d', 'placed'),
  };
});

await row('allocate + destroy, pooled 1 KiB buffer', { unit: 'ns', atLeast: 2 }, async (defer) => {
  const pool = (await open(defer)).createPool({ heapType: 'upload' });
  const live = Array.from({ length: 1000 }, () => pool.allocate(KiB));
  live[0].write(0, new Uint8Array(KiB));
  return {
    ours: timed(
      (count) => {
        for (let i = 0; i < count; i++) {
          live[i % 1000].destroy();
          live[i % 1000] = pool.allocate(KiB);
        }
      },
      () => pool.stats().allocationCount === 1000,
    ),
    'vkd3d placed (native)': native('vkd3d', 'placed'),
  };
});

await row('Map + Unmap, placed buffer', { unit: 'ns', atLeast: 2 }, async (defer) => {
  const device = await open(defer);
  const buffer = device.createPlacedResource(device.createHeap({ heapType: 'upload', size: MiB }), 0, {
    size: 64 * KiB,
  });
  return {
    ours: timed(
      (count) => {
        for (let i = 0; i < count; i++) {
          buffer.map()[0] = 1;
          buffer.unmap();
        }
      },
      () => buffer.residency.mapCount === 0 && buffer.read(0, new Uint8Array(1))[0] === 1,
    ),
    'vkd3d committed (native)': native('vkd3d', 'map'),
  };
});

const PLACES = { 'within the device': true, 'from outside': false };

function sourceOf(device, size, isInside) {
  const bytes = isInside ? device.createCommittedResource({ heapType: 'host', size }).map() : new Uint8Array(size);
  for (let i = 0; i < size; i++) bytes[i] = (i % 251) + 1;
  return bytes;
}

for (const [place, isInside] of Object.entries(PLACES)) {
  for (const rowBytes of [64, 1000, 4096]) {
    const targets = isInside ? { atLeast: { 'JS row loop': 2, 'memcpy rows (native)': 0.85 } } : {};
    await row(`pitched copy ${place}, rows of ${rowBytes} B`, { unit: 'GB/s', ...targets }, async (defer) => {
      const device = await open(defer);
      const rows = Math.floor((256 * KiB) / rowBytes),
        size = rows * rowBytes,
        pitch = Math.ceil((rowBytes + 1) / 256) * 256;
      const source = sourceOf(device, rows * pitch, isInside);
      const texture = device.createCommittedResource({
        heapType: 'host',
        dimension: 'texture2d',
        format: 'R8_UNORM',
        width: rowBytes,
        height: rows,
      });
      const plain = device.createCommittedResource({ heapType: 'host', size }).map();
      const rowLoop = () => {
        for (let y = 0; y < rows; y++) plain.set(source.subarray(y * pitch, y * pitch + rowBytes), y * rowBytes);
      };
      rowLoop();
      const check = () =>
        assert.equal(Buffer.compare(texture.readFromSubresource(0, null, new Uint8Array(size)), plain), 0);
      return {
        ours: throughput(
          size,
          times(() => texture.writeToSubresource(0, null, source, pitch), check),
        ),
        'JS row loop': throughput(size, times(rowLoop, check)),
        'memcpy rows (native)': throughput(size, native('memcpy', 'pitched', rowBytes, rows, pitch, rowBytes)),
      };
    });
  }

  await row(`swizzled copy ${place}, 512 x 512 x 4 B`, { unit: 'GB/s' }, async (defer) => {
    const device = await open(defer);
    const source = sourceOf(device, MiB, isInside);
    const texture = device.createCommittedResource({
      heapType: 'host',
      dimension: 'texture2d',
      format: 'R32_UINT',
      width: 512,
      height: 512,
      layout: '64kb-standard-swizzle',
    });
    const [swizzled, plain] = [texture.map(), device.createCommittedResource({ heapType: 'host', size: MiB }).map()];
    const [from, to] = [source, plain].map(({ buffer, byteOffset }) => new Uint32Array(buffer, byteOffset, MiB / 4));
    // The peer looks up where each column and each row lies, in texels.
    const spread = (value, mask) => (mask ? (value & 1) * (mask & -mask) + spread(value >> 1, mask & (mask - 1)) : 0);
    const columns = Uint32Array.from({ length: 512 }, (_, x) => (x >> 7) * 16384 + spread((x & 127) * 4, 0xaa8f) / 4);
    const rows = Uint32Array.from({ length: 512 }, (_, y) => (y >> 7) * 65536 + spread(y & 127, 0x5570) / 4);
    const tableLoop = () => {
      for (let y = 0; y < 512; y++) {
        for (let x = 0, start = rows[y]; x < 512; x++) to[start + columns[x]] = from[y * 512 + x];
      }
    };
    tableLoop();
    const check = () => assert.equal(Buffer.compare(swizzled, plain), 0);
    return {
      ours: throughput(
        MiB,
        times(() => texture.writeToSubresource(0, null, source), check),
      ),
      'JS loop with tables': throughput(MiB, times(tableLoop, check)),
    };
  });
}
