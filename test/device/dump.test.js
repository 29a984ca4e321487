import { readFileSync } from 'node:fs';
import Ajv from 'ajv/dist/2020.js';
import { KiB, MiB } from 'resheap';
import { describe, expect, it } from 'vitest';
import { hostBuffer, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { hasSharedData, sharedDataPath } from '../support/shared-data.js';

async function busyDevice() {
  const device = await testDevice({ adapter: 'discrete' });
  const heap = device.createHeap({ heapType: 'default', size: MiB, name: 'targets' });
  device.createPlacedResource(heap, 64 * KiB, {
    dimension: 'texture2d',
    format: 'R8_UNORM',
    width: 512,
    height: 256,
    name: 'shadow',
  });
  device.createPlacedResource(heap, 64 * KiB, { size: 100, name: 'inside' });
  device.createPlacedResource(heap, 128 * KiB, { size: 128 * KiB, name: 'jutting' });
  heap.destroy();
  const pool = device.createPool({ heapType: 'upload', heapSize: 64 * KiB, name: 'constants' });
  pool.allocate(100);
  pool.allocate({ size: 256, name: 'camera' });
  device.createPagedArray(Uint8Array, 128 * KiB, { chunkLength: 64 * KiB, name: 'grid' }).write(0, Uint8Array.of(1));
  device.setBudget(0, 'non-local');
  device.trim();
  hostBuffer(device, 10, { name: 'mapped' }).map();
  device.createBarrier(2);
  return device;
}

describe('dump', () => {
  it('covers each heap in order, and lists aliases beside it', async () => {
    const [block] = Object.values((await busyDevice()).dump().DefaultPools.DEFAULT.Blocks);
    expect(block.Suballocations.map(({ Offset, Size, Type, Name }) => [Offset / KiB, Size / KiB, Type, Name])).toEqual([
      [0, 64, 'FREE', undefined],
      [64, 128, 'TEXTURE2D', 'shadow'],
      [192, 64, 'BUFFER', 'jutting'],
      [256, 768, 'FREE', undefined],
    ]);
    expect(block.Aliases.map(({ Name, Size }) => [Name, Size])).toEqual([
      ['inside', 100],
      ['jutting', 128 * KiB],
    ]);
    expect(block).toMatchObject({
      Name: 'targets',
      Residency: 'resident',
      UnusedBytes: 832 * KiB,
      Allocations: 2,
      UnusedRanges: 2,
    });
  });

  it('lists pools, dedicated memory and where it is, under totals that add up', async () => {
    const device = await busyDevice();
    const { Total, MemoryInfo, DefaultPools, CustomPools } = device.dump();
    expect(CustomPools.UPLOAD).toMatchObject([{ Name: 'constants', PreferredBlockSize: 64 * KiB }]);
    expect(Object.values(CustomPools.UPLOAD[0].Blocks)).toMatchObject([
      { Allocations: 2, UnusedBytes: 64 * KiB - 356 },
    ]);
    expect(
      Object.fromEntries(DefaultPools.CUSTOM.DedicatedAllocations.map(({ Name, CustomData }) => [Name, CustomData])),
    ).toEqual({ 'grid[0]': 'stored', 'grid[1]': 'empty', mapped: 'pinned' });
    expect(Total).toEqual({
      BlockCount: 5,
      BlockBytes: MiB + 256 * KiB,
      AllocationCount: 7,
      AllocationBytes: 384 * KiB + 356,
      UnusedRangeCount: 4,
    });
    expect(MemoryInfo.L1).toMatchObject({
      Budget: { BudgetBytes: 8 * MiB, UsageBytes: MiB },
      Stats: { BlockBytes: MiB },
    });
    await device.close();
    expect(() => device.dump()).toThrow(coded('DXGI_ERROR_DEVICE_REMOVED'));
  });

  it('counts padding, as the budget does', async () => {
    const device = await testDevice({ budget: 32 * MiB });
    for (let count = 0; count < 100; count++) device.createCommittedResource({ heapType: 'default', size: 100 });
    device.createHeap({ heapType: 'default', size: 100_000, alignment: 4 * MiB });
    device.createDescriptorHeap({ count: 3 });
    const { Total, DefaultPools } = device.dump();
    expect(Total.BlockBytes).toBe(103 * 64 * KiB);
    expect(device.queryVideoMemoryInfo().currentUsage).toBe(Total.BlockBytes);
    expect(DefaultPools.DEFAULT.Requested.slice(-2)).toEqual([
      { Type: 'BUFFER', Size: 100 },
      { Type: 'DESCRIPTOR_HEAP', Size: 96 },
    ]);
  });

  it("has all that AMD's GpuMemDumpVis.py needs beyond the schema", async () => {
    const device = await busyDevice();
    for (const name of ['', '', 'constants']) device.createPool({ heapType: 'upload', name });
    device.createQueryHeap({ count: 1 });
    const target = { dimension: 'texture2d', format: 'R8_UNORM', width: 4, height: 4, allowRenderTarget: true };
    device.createCommittedResource({ heapType: 'default', ...target });
    const { DefaultPools, CustomPools } = device.dump();
    expect(new Set(CustomPools.UPLOAD.map(({ Name }) => Name).filter(Boolean)).size).toBe(4);
    const pools = [...Object.values(DefaultPools), ...CustomPools.UPLOAD];
    for (const pool of pools)
      expect(Object.keys(pool)).toEqual(expect.arrayContaining(['Blocks', 'DedicatedAllocations']));
    const dedicated = pools.flatMap((pool) => pool.DedicatedAllocations.map(({ Type, Usage }) => `${Type} ${Usage}`));
    expect(new Set(dedicated)).toEqual(new Set(['BUFFER 0', 'UNKNOWN 0', 'TEXTURE2D 1']));
  });

  it.skipIf(!hasSharedData)('is valid against the schema of D3D12MemoryAllocator', async () => {
    const validate = new Ajv().compile(
      JSON.parse(readFileSync(sharedDataPath('dumps/GpuMemDump.schema.json'), 'utf8')),
    );
    for (const device of [await testDevice(), await busyDevice()]) {
      validate(JSON.parse(JSON.stringify(device.dump())));
      expect(validate.errors).toBeNull();
    }
    expect(validate({})).toBe(false);
  });
});
