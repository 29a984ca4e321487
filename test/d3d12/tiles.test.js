import { KiB, getCopyableFootprints, getResourceTiling } from 'resheap';
import { expect, it } from 'vitest';
import { testQueue } from './queue-support.js';
import { coded } from '../support/errors.js';
import { contentsOf, firstDifference, pattern } from '../support/patterns.js';

const TILE = 64 * KiB;
const INVALID = coded('E_INVALIDARG');
const REMOVED = coded('DXGI_ERROR_DEVICE_REMOVED');
const IMAGE = { dimension: 'texture2d', format: 'R32_UINT', width: 512, height: 384, mipLevels: 1 };

async function testTiles(queueOptions) {
  const tools = await testQueue(queueOptions);
  const { device, queue, run, buffer } = tools;
  /** A heap whose tile i is full of the byte `first + i`. */
  const numberedHeap = (count, first = 1, name) => {
    const heap = device.createHeap({ heapType: 'default', size: count * TILE, name });
    const bytes = device.createPlacedResource(heap, 0, { size: heap.size });
    for (let tile = 0; tile < count; tile++) bytes.write(tile * TILE, new Uint8Array(TILE).fill(first + tile));
    bytes.destroy();
    return heap;
  };
  const reserve = (tiles) => device.createReservedResource({ size: tiles * TILE });
  /** The first byte of each tile. */
  const numbersOf = (resource) => {
    const count = resource.size / TILE;
    const [alias, result] = [reserve(count), buffer(count, 1)];
    queue.copyTileMappings(alias, {}, resource, {}, count);
    run((list) =>
      Array.from({ length: count }, (_, tile) => list.copyBufferRegion(result, tile, alias, tile * TILE, 1)),
    );
    return [...contentsOf(result)];
  };
  return { ...tools, numberedHeap, reserve, numbersOf };
}

it('a reserved resource starts null, draws on several heaps and has no memory of its own (TILE-1, MAP-3, RES-2, RES-20)', async () => {
  const { device, queue, numberedHeap, reserve, numbersOf } = await testTiles();
  const resource = reserve(3);
  expect([
    device.queryVideoMemoryInfo().currentUsage,
    resource.gpuAddress > 0,
    device.createReservedResource(IMAGE).gpuAddress,
  ]).toEqual([0, true, 0]);
  expect(numbersOf(resource)).toEqual([0, 0, 0]);
  queue.updateTileMappings(resource, { coordinates: [{ x: 0 }], heap: numberedHeap(1, 10) });
  queue.updateTileMappings(device.open(resource.handle), { coordinates: [{ x: 2 }], heap: numberedHeap(1, 20) });
  expect(numbersOf(resource)).toEqual([10, 0, 20]);
  for (const call of [
    () => resource.heapProperties,
    () => resource.map(),
    () => device.evict([resource]),
    () => resource.read(0, new Uint8Array(1)),
  ]) {
    expect(call).toThrow(INVALID);
  }
});

it('only buffers and textures with a 64 KiB layout can be reserved (TILE-2)', async () => {
  const { device } = await testTiles();
  expect(device.open(device.createReservedResource(IMAGE).handle).desc.layout).toBe('64kb-undefined-swizzle');
  for (const desc of [
    { size: TILE, layout: '64kb-undefined-swizzle' },
    { ...IMAGE, layout: 'row-major' },
    { ...IMAGE, layout: 'unknown' },
    { ...IMAGE, dimension: 'texture1d', height: 1 },
    { ...IMAGE, format: 'D32_FLOAT_S8X24_UINT' },
  ])
    expect(() => device.createReservedResource(desc)).toThrow(INVALID);
  expect(() => device.createReservedResource({ size: 2 ** 42 })).toThrow(coded('E_OUTOFMEMORY'));
});

it('standard mips come first, and smaller ones are packed after them (TILE-3, TILE-4, TILE-5, TILE-6)', () => {
  const desc = { ...IMAGE, mipLevels: 4, depthOrArraySize: 2 };
  const tilingOf = (widthInTiles, heightInTiles, depthInTiles, startTileIndex) => ({
    widthInTiles,
    heightInTiles,
    depthInTiles,
    startTileIndex,
  });
  expect(getResourceTiling(desc, 1, 4)).toEqual({
    numTiles: 34,
    tileShape: { width: 128, height: 128, depth: 1 },
    packedMipInfo: { numStandardMips: 2, numPackedMips: 2, numTilesForPackedMips: 1, startTileIndex: 16 },
    subresources: [
      tilingOf(2, 2, 1, 12),
      tilingOf(0, 0, 0, 0xffffffff),
      tilingOf(0, 0, 0, 0xffffffff),
      tilingOf(4, 3, 1, 17),
    ],
  });
  expect(getResourceTiling(desc, 8).subresources).toEqual([]);
  expect(getResourceTiling({ size: TILE + 1 })).toMatchObject({
    numTiles: 2,
    tileShape: { width: TILE, height: 1, depth: 1 },
    packedMipInfo: { numPackedMips: 0 },
  });
});

it('a region walks across subresources, and a box through array slices or depth (TILE-3, TILE-7)', async () => {
  const { device, queue, numberedHeap, numbersOf } = await testTiles();
  const heap = numberedHeap(9);
  const mapped = (desc, coordinates, sizes) => {
    const resource = device.createReservedResource(desc);
    queue.updateTileMappings(resource, { coordinates, sizes, heap });
    return Object.fromEntries([...numbersOf(resource).entries()].filter(([, number]) => number));
  };
  const array = { ...IMAGE, mipLevels: 4, depthOrArraySize: 2 };
  expect(mapped(array, [{ x: 1, y: 1, subresource: 1 }], [3])).toEqual({ 15: 1, 16: 2, 17: 3 });
  expect(mapped(array, [{ subresource: 7 }, { subresource: 2 }])).toEqual({ 33: 1, 16: 2 });
  expect(mapped(array, [{ x: 2, y: 1 }], [{ width: 2, height: 2, depth: 2, numTiles: 8 }])).toEqual({
    6: 1,
    7: 2,
    10: 3,
    11: 4,
    23: 5,
    24: 6,
    27: 7,
    28: 8,
  });
  expect(
    mapped(
      { ...IMAGE, dimension: 'texture3d', width: 64, height: 64, depthOrArraySize: 48 },
      [{ x: 1, z: 1 }],
      [{ depth: 2 }],
    ),
  ).toEqual({ 5: 1, 9: 2 });
  for (const [coordinate, size] of [
    [{}, { width: 2, height: 2, numTiles: 3 }],
    [{ subresource: 2 }, { width: 1 }],
    [{ subresource: 2, x: 1 }, 1],
    [{ subresource: 2, y: 1 }, 1],
    [{ x: 3 }, { width: 2 }],
    [{ subresource: 4 }, { depth: 2 }],
    [{ subresource: 7 }, 2],
    [{ subresource: 8 }, 1],
  ])
    expect(() => mapped(array, [coordinate], [size])).toThrow(INVALID);
});

it('mappings change in queue order, and a call with a bad argument changes none (TILE-8)', async () => {
  const { device, queue, record, finish, buffer, numberedHeap, reserve, numbersOf } = await testTiles({ manual: true });
  const [resource, heap, seen] = [reserve(2), numberedHeap(2), buffer(2, 1)];
  queue.executeCommandLists([record((list) => list.copyBufferRegion(seen, 0, resource, 0, 1))]);
  queue.updateTileMappings(resource, { heap });
  queue.executeCommandLists([record((list) => list.copyBufferRegion(seen, 1, resource, 0, 1))]);
  finish();
  expect([...contentsOf(seen)]).toEqual([0, 1]);
  const { objectCount } = device.stats();
  for (const bad of [
    { heap, ranges: [{ flag: 'null' }, { heapOffset: 2 }] },
    { heap, ranges: [{ heapOffset: 1 }] },
    { ranges: [{}] },
    { heap, ranges: [{ count: 1 }] },
    { heap: seen },
    { heap, ranges: [{ flag: 'zero' }] },
    { heap, sizes: [1, 1] },
    { heap, ranges: [] },
    undefined,
  ])
    expect(() => queue.updateTileMappings(resource, bad)).toThrow(INVALID);
  expect(device.stats().objectCount).toBe(objectCount);
  expect(() => queue.updateTileMappings(seen, { heap })).toThrow(INVALID);
  expect(() =>
    queue.updateTileMappings(resource, {
      heap: device.createHeap({ heapType: 'default', size: 2 * TILE, denyBuffers: true }),
    }),
  ).toThrow(INVALID);
  expect(numbersOf(resource)).toEqual([1, 2]);
});

it('running out of room for mappings removes the device (TILE-8)', async () => {
  const { device, queue, finish } = await testQueue({}, { maxObjects: 64 });
  const resource = device.createReservedResource({ size: 2 ** 40, name: 'world' });
  queue.copyTileMappings(resource, {}, resource, {}, 2 ** 24);
  expect(finish).toThrow(REMOVED);
  expect(device.removedReason.fault).toMatchObject({
    cause: 'out-of-memory',
    owner: 'world',
    command: 'copyTileMappings',
  });
});

it('the room for mappings comes back when their resource is destroyed', async () => {
  const { device, queue, finish } = await testQueue({}, { maxObjects: 64 });
  const heap = device.createHeap({ heapType: 'default', size: TILE });
  for (let round = 0; round < 8; round++) {
    const resource = device.createReservedResource({ size: 2 ** 35 });
    queue.updateTileMappings(resource, { heap, ranges: [{ flag: 'reuse-single-tile' }] });
    queue.copyTileMappings(resource, { x: 1 }, resource, {}, 2 ** 19 - 1);
    finish();
    resource.destroy();
  }
  expect(device.removedReason).toBeUndefined();
});

it('region tiles pair with range tiles in order, a later entry wins, and spare range tiles are ignored (TILE-9, TILE-10)', async () => {
  const { queue, numberedHeap, reserve, numbersOf } = await testTiles();
  const [resource, heap] = [reserve(8), numberedHeap(8)];
  queue.updateTileMappings(resource, { heap });
  queue.updateTileMappings(resource, {
    coordinates: [{ x: 4 }, { x: 0 }, { x: 7 }],
    sizes: [4, { numTiles: 4 }, 1],
    heap,
    ranges: [
      { flag: 'reuse-single-tile', heapOffset: 1, count: 3 },
      { heapOffset: 5, count: 2 },
      { flag: 'skip', heapOffset: 99, count: 2 },
      { flag: 'null', heapOffset: 99 },
      { heapOffset: 0, count: 5 },
      { heapOffset: 3 },
    ],
  });
  expect(numbersOf(resource)).toEqual([7, 2, 3, 0, 2, 2, 2, 1]);
});

it('what is left out of a mapping call has its default (TILE-11)', async () => {
  const { queue, numberedHeap, reserve, numbersOf } = await testTiles();
  const [resource, heap] = [reserve(4), numberedHeap(6)];
  for (const [mappings, expected] of [
    [{ heap }, [1, 2, 3, 4]],
    [{ heap, sizes: [2], ranges: [{ heapOffset: 4 }] }, [5, 6, 3, 4]],
    [{ heap, coordinates: [{ x: 3 }, { x: 1 }], ranges: [{ heapOffset: 5 }, {}] }, [5, 1, 3, 6]],
    [{ ranges: [{ flag: 'null' }] }, [0, 0, 0, 0]],
  ]) {
    queue.updateTileMappings(resource, mappings);
    expect(numbersOf(resource)).toEqual(expected);
  }
});

it('copyTileMappings copies mappings as if from a snapshot (TILE-12)', async () => {
  const { device, queue, numberedHeap, reserve, numbersOf } = await testTiles();
  const [resource, image, heap] = [reserve(6), device.createReservedResource(IMAGE), numberedHeap(12)];
  queue.updateTileMappings(resource, { heap, sizes: [4] });
  queue.copyTileMappings(resource, { x: 1 }, resource, {}, 4);
  expect(numbersOf(resource)).toEqual([1, 1, 2, 3, 4, 0]);
  queue.copyTileMappings(resource, { x: 1 }, resource, { x: 2 }, 4);
  expect(numbersOf(resource)).toEqual([1, 2, 3, 4, 0, 0]);
  queue.updateTileMappings(image, { heap });
  queue.copyTileMappings(image, { x: 1, y: 1 }, image, {}, { width: 2, height: 2 });
  expect(numbersOf(image)).toEqual([1, 2, 3, 4, 5, 1, 2, 8, 9, 5, 6, 12]);
  expect(() => queue.copyTileMappings(resource, { x: 3 }, image, {}, 4)).toThrow(INVALID);
});

it.each(['64kb-undefined-swizzle', '64kb-standard-swizzle'])(
  'a null tile reads as zeros and drops writes: %s (TILE-13)',
  async (layout) => {
    const { device, queue, run, buffer, numberedHeap } = await testTiles();
    const image = device.createReservedResource({ ...IMAGE, width: 256, height: 128, layout });
    const {
      totalBytes,
      subresources: [footprint],
    } = getCopyableFootprints(image.desc);
    const [source, target] = [buffer(totalBytes, 1), buffer(totalBytes, 2)];
    queue.updateTileMappings(image, { coordinates: [{ x: 1 }], heap: numberedHeap(1) });
    run((list) => {
      list.copyTextureRegion(image, 0, 0, 0, { resource: source, footprint });
      list.use({ read: [image] });
      list.copyTextureRegion({ resource: target, footprint }, 0, 0, 0, image);
    });
    expect(
      firstDifference(
        contentsOf(target),
        pattern(totalBytes, 1).map((byte, at) => (at % 1024 < 512 ? 0 : byte)),
      ),
    ).toBe(-1);
  },
);

it.each([
  ['destroyed', (device, heap) => heap.destroy()],
  ['not-resident', (device, heap) => device.evict([heap])],
])('a tile whose heap is %s faults, and its neighbours do not (TILE-14)', async (cause, takeAway) => {
  const { device, queue, run, finish, numberedHeap, reserve } = await testTiles();
  const [resource, heap] = [reserve(100_000), numberedHeap(1, 1, 'pool')];
  queue.updateTileMappings(resource, { coordinates: [{ x: 70_000 }], heap });
  finish();
  takeAway(device, heap);
  numberedHeap(1);
  run((list) =>
    list.use({
      read: [
        { resource, size: 70_000 * TILE },
        { resource, offset: 70_001 * TILE },
      ],
    }),
  );
  expect(() => run((list) => list.use({ read: [resource] }))).toThrow(REMOVED);
  expect(device.removedReason.fault).toMatchObject({ cause, owner: 'pool', goneAfter: 2 });
});

it.each(['64kb-undefined-swizzle', '64kb-standard-swizzle'])(
  'copyTiles gives each tile 64 KiB of rows, at any offset: %s (TILE-15)',
  async (layout) => {
    const { device, queue, run, buffer, numberedHeap } = await testTiles();
    const image = device.createReservedResource({ ...IMAGE, width: 300, height: 200, layout });
    const {
      totalBytes,
      subresources: [footprint],
    } = getCopyableFootprints(image.desc);
    const [tiles, rows, back] = [buffer(4 * TILE + 3, 1), buffer(totalBytes), buffer(TILE + 5)];
    queue.updateTileMappings(image, {
      heap: numberedHeap(6),
      ranges: [5, 3, 1, 0, 2, 4].map((heapOffset) => ({ heapOffset })),
    });
    run((list) => {
      list.copyTiles(image, { x: 1 }, { width: 2, height: 2 }, tiles, 3, 'buffer-to-tiles');
      list.copyTextureRegion({ resource: rows, footprint }, 0, 0, 0, image);
      list.copyTiles(image, { x: 1, y: 0 }, 1, back, 5);
    });
    const [given, texels] = [pattern(tiles.size, 1).subarray(3), contentsOf(rows)];
    for (const [x, y, tile] of [
      [128, 0, 0],
      [255, 127, 0],
      [299, 5, 1],
      [130, 199, 2],
      [299, 199, 3],
    ]) {
      const [at, from] = [y * footprint.rowPitch + x * 4, tile * TILE + (y % 128) * 512 + (x % 128) * 4];
      expect(texels.subarray(at, at + 4)).toEqual(given.subarray(from, from + 4));
    }
    expect(firstDifference(contentsOf(back).subarray(5), given.subarray(0, TILE))).toBe(-1);
  },
);

it('packed mips are refused by copyTiles, and reached by copyTextureRegion (TILE-16, TILE-4)', async () => {
  const { device, queue, record, run, buffer, numberedHeap } = await testTiles();
  const image = device.createReservedResource({ ...IMAGE, mipLevels: 4 });
  const [source, target] = [buffer(2 * TILE, 1), buffer(256 * 48)];
  for (const region of [
    [{ subresource: 2 }, 1],
    [{ x: 1, y: 1, subresource: 1 }, 2],
  ]) {
    expect(() => record((list) => list.copyTiles(image, ...region, source, 0))).toThrow(
      coded('E_INVALIDARG', /packed/),
    );
  }
  const footprint = { format: 'R32_UINT', width: 64, height: 48, rowPitch: 256 };
  queue.updateTileMappings(image, { coordinates: [{ subresource: 2 }], heap: numberedHeap(1) });
  run((list) => {
    list.copyTextureRegion({ resource: image, subresource: 3 }, 0, 0, 0, { resource: source, footprint });
    list.copyTextureRegion({ resource: target, footprint }, 0, 0, 0, { resource: image, subresource: 3 });
  });
  expect(firstDifference(contentsOf(target), pattern(target.size, 1))).toBe(-1);
});
