import { GiB, KiB, MiB } from 'resheap';
import { describe, expect, it } from 'vitest';
import { hostBuffer, pageEverythingOut, statsOf, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { contentsOf, differenceFromPattern, firstDifference, pattern } from '../support/patterns.js';

const INVALID = coded('E_INVALIDARG');
const IMAGE = { dimension: 'texture2d', format: 'R8G8B8A8_UNORM', width: 32, height: 32 };
const TARGET = { ...IMAGE, allowRenderTarget: true };
const hostHeap = (device, size = MiB, more = {}) => device.createHeap({ heapType: 'host', size, ...more });
const usageOf = (device, segment) => device.queryVideoMemoryInfo(segment).currentUsage;

describe('adapters', () => {
  it.each([
    ['discrete', 'not-available L1', 'write-combine L0', 'write-back L0', 'write-combine L1'],
    ['uma', 'not-available L0', 'write-combine L0', 'write-back L0', 'write-combine L0'],
    ['non-coherent-uma', 'not-available L0', 'write-combine L0', 'write-back L0', 'write-combine L0'],
    ['cache-coherent-uma', 'not-available L0', 'write-back L0', 'write-back L0', 'write-back L0'],
  ])('give each heap type its page properties on %s (HEAP-2, WC-1)', async (adapter, ...expected) => {
    const device = await testDevice({ adapter });
    const found = ['default', 'upload', 'readback', 'gpu-upload'].map(
      (heapType) => device.createHeap({ heapType, size: 1 }).heapProperties,
    );
    expect(found.map(({ cpuPage, memoryPool }) => `${cpuPage} ${memoryPool}`)).toEqual(expected);
    expect(device.features).toMatchObject({
      uma: adapter !== 'discrete',
      cacheCoherentUma: adapter === 'cache-coherent-uma',
    });
  });

  it('refuse custom heaps that the adapter does not have (HEAP-3)', async () => {
    const [uma, discrete] = [await testDevice(), await testDevice({ adapter: 'discrete' })];
    const create = (device, cpuPage, memoryPool) => () =>
      device.createHeap({ heapType: { cpuPage, memoryPool }, size: 1 });
    expect(create(uma, undefined, 'L0')).toThrow(INVALID);
    expect(create(uma, 'write-back', undefined)).toThrow(INVALID);
    expect(create(uma, 'not-available', 'L1')).toThrow(INVALID);
    expect(create(discrete, 'write-back', 'L1')).toThrow(INVALID);
    expect(create(discrete, 'write-combine', 'L1')().heapProperties).toEqual({
      type: 'custom',
      cpuPage: 'write-combine',
      memoryPool: 'L1',
    });
    expect(
      create(await testDevice({ adapter: 'discrete', gpuUploadHeapSupported: false }), 'write-combine', 'L1'),
    ).toThrow(INVALID);
  });

  it('map gpu-upload heaps and keep textures in them, where they are supported (HEAP-4)', async () => {
    const device = await testDevice({ adapter: 'discrete' });
    expect(device.createCommittedResource({ heapType: 'gpu-upload', size: 8 }).map()).toHaveLength(8);
    device.createCommittedResource({ heapType: 'gpu-upload', ...IMAGE }).mapOpaque();
    const lesser = await testDevice({ gpuUploadHeapSupported: false });
    expect(() => lesser.createCommittedResource({ heapType: 'gpu-upload', size: 8 })).toThrow(INVALID);
  });

  it('budget video and system memory apart when discrete (RES-18)', async () => {
    const device = await testDevice({ adapter: 'discrete', budget: 2 * MiB, nonLocalBudget: MiB });
    const video = device.createHeap({ heapType: 'default', size: 2 * MiB });
    const system = device.createHeap({ heapType: 'upload', size: MiB });
    expect([usageOf(device, 'local'), usageOf(device, 'non-local')]).toEqual([2 * MiB, MiB]);
    device.evict([video]);
    expect(() => device.acquire({ read: [hostBuffer(device, 1)] })).toThrow(coded('E_OUTOFMEMORY'));
    device.evict([system]);
    device.acquire({ read: [hostBuffer(device, 1)] }).release();
    expect([video.residency.location, system.residency.location]).toEqual(['memory', 'nowhere']);
  });

  it('let a small address space cap the budget, and Evict free none of it (RES-10)', async () => {
    const device = await testDevice({ addressBits: 24, budget: 64 * MiB });
    expect(device.features).toMatchObject({
      maxGpuVirtualAddressBitsPerResource: 24,
      maxGpuVirtualAddressBitsPerProcess: 24,
    });
    expect(device.queryVideoMemoryInfo().budget).toBe(16 * MiB);
    const heap = hostHeap(device, 12 * MiB);
    device.evict([heap]);
    expect(() => hostHeap(device, 8 * MiB)).toThrow(coded('E_OUTOFMEMORY', /addresses/));
    heap.destroy();
    expect(hostHeap(device, 16 * MiB).size).toBe(16 * MiB);
  });

  it('fail makeResident under budget for the calls that the seed picks, changing nothing (RES-6)', async () => {
    const outcomes = async (seed) => {
      const device = await testDevice({ residencyFailures: { rate: 0.25, seed } });
      const buffer = hostBuffer(device, 1);
      const failed = [];
      for (let call = 0; call < 400; call++) {
        try {
          await (call % 2 ? device.makeResident([buffer]) : device.makeResidentAsync([buffer]));
        } catch (error) {
          expect(error).toEqual(coded('E_OUTOFMEMORY', /on purpose/));
          failed.push(call);
        }
      }
      expect(buffer.residency.residencyCount).toBe(400 - failed.length);
      return failed;
    };
    const first = await outcomes(1);
    expect(Math.abs(first.length - 100)).toBeLessThan(30);
    expect(await outcomes(1)).toEqual(first);
    expect(await outcomes(2)).not.toEqual(first);
  });

  it.each([
    { resourceHeapTier: 3 },
    { gpuUploadHeapSupported: 1 },
    { residencyFailures: 0.5 },
    { residencyFailures: { rate: NaN } },
  ])('refuse the option %o', (options) => expect(testDevice(options)).rejects.toEqual(INVALID));
});

describe('heaps', () => {
  it('refuse a size of 0 and odd alignments (HEAP-5)', async () => {
    const device = await testDevice();
    for (const size of [0, -1, 1.5, NaN, '1', undefined])
      expect(() => device.createHeap({ heapType: 'host', size })).toThrow(INVALID);
    for (const alignment of [1, 4 * KiB, 128 * KiB, null])
      expect(() => hostHeap(device, 1, { alignment })).toThrow(INVALID);
    expect([0, 64 * KiB, 4 * MiB].map((alignment) => hostHeap(device, 1, { alignment }).desc.alignment)).toEqual([
      64 * KiB,
      64 * KiB,
      4 * MiB,
    ]);
  });

  it('repeat an unaligned size, and say nothing of how they were created (HEAP-6, HEAP-23)', async () => {
    const device = await testDevice();
    const heap = hostHeap(device, 1000, { resident: false, denyBuffers: true, name: 'h' });
    const desc = {
      size: 1000,
      alignment: 64 * KiB,
      denyBuffers: true,
      denyRtDsTextures: false,
      denyNonRtDsTextures: false,
    };
    expect(heap.desc).toEqual(desc);
    expect(device.open(heap.handle)).toMatchObject({ name: 'h', desc });
  });

  it('keep out what they deny, and need two denials at tier 1 (HEAP-7)', async () => {
    const device = await testDevice();
    const kinds = { denyBuffers: { size: 1 }, denyNonRtDsTextures: IMAGE, denyRtDsTextures: TARGET };
    for (const flag in kinds) {
      const heap = hostHeap(device, MiB, { [flag]: true });
      for (const [denial, desc] of Object.entries(kinds)) {
        if (denial === flag)
          expect(() => device.createPlacedResource(heap, 0, desc)).toThrow(coded('E_INVALIDARG', new RegExp(flag)));
        else device.createPlacedResource(heap, 0, desc);
      }
    }
    const lesser = await testDevice({ resourceHeapTier: 1 });
    expect(() => hostHeap(lesser)).toThrow(INVALID);
    expect(() => hostHeap(lesser, MiB, { denyBuffers: true })).toThrow(INVALID);
    hostHeap(lesser, MiB, { denyBuffers: true, denyRtDsTextures: true });
    lesser.createCommittedResource({ heapType: 'default', ...TARGET });
  });

  it('leave nothing behind when there is no memory (HEAP-8)', async () => {
    const device = await testDevice({ maxMemory: 8 * MiB });
    expect(() => hostHeap(device, 9 * MiB)).toThrow(coded('E_OUTOFMEMORY'));
    expect(() => hostHeap(device, 2 ** 53 - 1)).toThrow(coded('E_OUTOFMEMORY'));
    expect(() => device.createCommittedResource({ heapType: 'host', ...IMAGE, width: 16384, height: 16384 })).toThrow(
      coded('E_OUTOFMEMORY'),
    );
    expect(device.stats().objectCount).toBe(0);
  });

  it('of type upload or readback hold only plain buffers (HEAP-10)', async () => {
    const device = await testDevice();
    for (const heapType of ['upload', 'readback']) {
      const heap = device.createHeap({ heapType, size: MiB });
      for (const desc of [IMAGE, { size: 1, allowRenderTarget: true }, { size: 1, allowUnorderedAccess: true }]) {
        expect(() => device.createCommittedResource({ heapType, ...desc })).toThrow(INVALID);
        expect(() => device.createPlacedResource(heap, 0, desc)).toThrow(INVALID);
      }
    }
  });

  it('start as zeros in reused memory, and placing clears nothing (HEAP-22)', async () => {
    const device = await testDevice();
    for (let round = 0; round < 2; round++) {
      const heap = hostHeap(device);
      const first = device.createPlacedResource(heap, 0, { size: MiB });
      expect(firstDifference(contentsOf(first), new Uint8Array(MiB))).toBe(-1);
      first.write(0, pattern(MiB, 1));
      first.destroy();
      const second = device.createPlacedResource(heap, 0, { size: MiB });
      expect(differenceFromPattern(second, 1)).toBe(-1);
      second.destroy();
      heap.destroy();
    }
  });

  it('start at a high priority if the GPU will write them (RES-17)', async () => {
    const device = await testDevice();
    const priorityOf = (desc) =>
      device.createCommittedResource({ heapType: 'default', resident: false, ...desc }).residency.priority;
    expect([{ size: 1 }, IMAGE].map(priorityOf)).toEqual([0x78000000, 0x78000000]);
    expect([TARGET, { ...IMAGE, format: 'D32_FLOAT', allowDepthStencil: true }].map(priorityOf)).toEqual([
      0xa0010000, 0xa0010000,
    ]);
    expect(priorityOf({ size: 35 * MiB, allowUnorderedAccess: true })).toBe(0xa0010003);
    expect(priorityOf({ size: 700 * GiB, allowUnorderedAccess: true })).toBe(0xa001ffff);
    expect(hostHeap(device).residency.priority).toBe(0x78000000);
    expect(hostHeap(device, MiB, { denyBuffers: true, denyNonRtDsTextures: true }).residency.priority).toBe(0xa0010000);
  });
});

describe('placed resources', () => {
  it('are charged to their heap, and follow its residency (HEAP-1, RES-1, RES-2, RES-20)', async () => {
    const device = await testDevice();
    const heap = hostHeap(device);
    const placed = device.createPlacedResource(heap, 64 * KiB, { size: 100 });
    expect(usageOf(device)).toBe(MiB);
    expect(() => device.evict([placed])).toThrow(INVALID);
    expect(() => device.makeResident([placed])).toThrow(INVALID);
    device.evict([heap]);
    expect(placed.residency.residencyCount).toBe(0);
    device.makeResident([heap]);
    placed.destroy();
    expect(usageOf(device)).toBe(MiB);
    heap.destroy();
    expect(usageOf(device)).toBe(0);
  });

  it('must be aligned and inside the heap, whose size is not rounded (HEAP-18)', async () => {
    const device = await testDevice();
    const heap = hostHeap(device, 64 * KiB + 100);
    device.createPlacedResource(heap, 64 * KiB, { size: 100 });
    device.createPlacedResource(heap, 4 * KiB, { ...IMAGE, alignment: 4 * KiB });
    expect(() => device.createPlacedResource(heap, 64 * KiB, { size: 101 })).toThrow(
      coded('E_INVALIDARG', /passes the end/),
    );
    for (const offset of [256, 4 * KiB, -64 * KiB, 0.5, NaN, '0', 2 ** 52])
      expect(() => device.createPlacedResource(heap, offset, IMAGE)).toThrow(INVALID);
    expect(() => device.createPlacedResource(hostBuffer(device, MiB), 0, { size: 1 })).toThrow(
      coded('E_INVALIDARG', /takes a heap/),
    );
    expect(() => device.createPlacedResource(heap, 0, { ...TARGET, sampleCount: 4 })).toThrow(
      coded('E_INVALIDARG', /multisampled/),
    );
    device.createPlacedResource(hostHeap(device, 5 * MiB, { alignment: 4 * MiB }), 4 * MiB, {
      ...TARGET,
      sampleCount: 4,
    });
    const other = await testDevice();
    expect(() => other.createPlacedResource(heap, 0, { size: 1 })).toThrow(coded('E_INVALIDARG', /another device/));
  });

  it('lie side by side with tight alignment (HEAP-19)', async () => {
    const device = await testDevice();
    const tight = { size: 10, useTightAlignment: true };
    const { resources, sizeInBytes } = device.getResourceAllocationInfo([tight, tight]);
    const heap = hostHeap(device, sizeInBytes);
    const [first, second] = resources.map(({ offset }) => device.createPlacedResource(heap, offset, tight));
    expect(second.gpuAddress - first.gpuAddress).toBe(64);
    expect(device.open(second.handle).desc).toEqual(second.desc);
  });

  it('keep a destroyed heap alive (HEAP-20)', async () => {
    const device = await testDevice();
    const heap = hostHeap(device, MiB, { resident: false });
    const placed = device.createPlacedResource(heap, 0, { size: 1000 });
    placed.write(0, pattern(1000, 1));
    heap.destroy();
    expect(() => device.createPlacedResource(heap, 0, { size: 1 })).toThrow(coded('E_INVALIDARG', /destroyed/));
    pageEverythingOut(device);
    expect(firstDifference(placed.map(), pattern(1000, 1))).toBe(-1);
    placed.destroy();
    expect(device.stats()).toMatchObject({ objectCount: 0, bytesInMemory: 0 });
  });

  it('have the address of their heap plus their offset, unless they are textures (HEAP-21)', async () => {
    const device = await testDevice();
    hostHeap(device, 1);
    const heap = hostHeap(device, MiB, { alignment: 4 * MiB });
    const base = device.createPlacedResource(heap, 0, { size: 1 }).gpuAddress;
    expect(base > 0 && base % (4 * MiB) === 0).toBe(true);
    expect(device.createPlacedResource(heap, 128 * KiB, { size: 1 }).gpuAddress).toBe(base + 128 * KiB);
    expect(device.createPlacedResource(heap, 0, IMAGE).gpuAddress).toBe(0);
  });

  it("may overlap, and inherit one another's data (HEAP-24, HEAP-25)", async () => {
    const device = await testDevice();
    const heap = hostHeap(device);
    const place = (desc, offset = 64 * KiB) => device.createPlacedResource(heap, offset, desc);
    place({ size: MiB }, 0).write(64 * KiB, pattern(100, 1));
    expect(differenceFromPattern(place({ size: 100 }), 1)).toBe(-1);
    place(IMAGE).writeToSubresource(0, null, pattern(4096, 2));
    expect(place(IMAGE).readFromSubresource(0, null, new Uint8Array(4096))).toEqual(pattern(4096, 2));
    place({ size: 64 * KiB }).write(404, Uint32Array.of(77));
    const texel = { left: 5, right: 6, top: 9, bottom: 10 };
    expect(
      place({ ...IMAGE, layout: '64kb-standard-swizzle' }).readFromSubresource(0, texel, new Uint32Array(1))[0],
    ).toBe(77);
  });

  it('count their own maps, which pin the heap until they are destroyed (MAP-10, MAP-23, MAP-24)', async () => {
    const device = await testDevice();
    const heap = hostHeap(device, MiB, { resident: false });
    const [first, second] = [0, 64 * KiB].map((offset) => device.createPlacedResource(heap, offset, { size: 100 }));
    const bytes = second.map();
    expect(second.map().byteOffset).toBe(bytes.byteOffset);
    expect(() => first.unmap()).toThrow(coded('E_INVALIDARG', /not mapped/));
    second.unmap();
    pageEverythingOut(device);
    bytes.set(pattern(100, 1));
    expect([first, second].map(({ residency }) => residency.mapCount)).toEqual([0, 1]);
    second.destroy();
    expect(usageOf(device)).toBe(0);
    pageEverythingOut(device);
    expect(differenceFromPattern(device.createPlacedResource(heap, 64 * KiB, { size: 100 }), 1)).toBe(-1);
  });

  it('are zeroed by an overwrite lease, with no page-in for their own pages and no harm to their neighbours', async () => {
    const device = await testDevice();
    const heap = hostHeap(device, MiB, { resident: false });
    const whole = device.createPlacedResource(heap, 0, { size: MiB });
    const part = device.createPlacedResource(heap, 64, { size: 512 * KiB, useTightAlignment: true });
    const expected = pattern(MiB, 1);
    whole.write(0, expected);
    pageEverythingOut(device);
    expect(statsOf(device, () => device.acquire({ overwrite: [part] }).release()).bytesPagedIn).toBe(2 * 64 * KiB);
    pageEverythingOut(device);
    expect(firstDifference(contentsOf(whole), expected.fill(0, 64, 64 + 512 * KiB))).toBe(-1);
  });
});
