import { KiB, MiB, getFormatInfo } from 'resheap';
import { describe, expect, it } from 'vitest';
import { hostBuffer, pageEverythingOut, testDevice } from '../support/devices.js';
import { coded } from '../support/errors.js';
import { contentsOf, firstDifference, pattern } from '../support/patterns.js';
import { seededRandom } from '../support/random.js';

const INVALID = coded('E_INVALIDARG');
const SWIZZLE = '64kb-standard-swizzle';
const LAYOUTS = ['unknown', '64kb-undefined-swizzle', SWIZZLE];
const IMAGE = { dimension: 'texture2d', format: 'R8G8B8A8_UNORM', width: 256, height: 256 };
const texture = (device, more) =>
  device.createCommittedResource({ heapType: 'host', resident: false, ...IMAGE, ...more });

describe('Map of a texture', () => {
  it("gives each subresource's own first byte, whatever the read range (MAP-1, MAP-9, MAP-13, TEX-12)", async () => {
    const image = texture(await testDevice(), { layout: SWIZZLE, mipLevels: 2, depthOrArraySize: 2 });
    const views = [0, 1, 2, 3].map((index) => image.map(index, { begin: 8, end: 16 }));
    expect(views.map(({ byteOffset, length }) => [(byteOffset - views[0].byteOffset) / KiB, length / KiB])).toEqual([
      [0, 256],
      [256, 64],
      [320, 256],
      [576, 64],
    ]);
    expect(image.mapAs(Uint32Array, 3)).toMatchObject({ byteOffset: views[3].byteOffset, length: 16 * KiB });
    expect((await image.mapAsync(1, { begin: 9, end: 2 })).byteOffset).toBe(views[1].byteOffset);
    expect(() => image.map(1, { begin: 0, end: 64 * KiB + 1 })).toThrow(INVALID);
  });

  it('fails where the CPU has no access, even with no pointer (MAP-2)', async () => {
    const device = await testDevice();
    const placed = device.createPlacedResource(device.createHeap({ heapType: 'default', size: MiB }), 0, { size: 1 });
    for (const resource of [texture(device, { heapType: 'default', layout: SWIZZLE }), placed]) {
      for (const call of ['map', 'mapOpaque', 'unmap']) expect(() => resource[call]()).toThrow(INVALID);
    }
  });

  it('counts by subresource, and survives a bad index (MAP-4, MAP-5, MAP-11, MAP-18, MAP-19)', async () => {
    const device = await testDevice();
    const image = texture(device, { mipLevels: 3 });
    image.mapOpaque(1);
    device.open(image.handle).mapOpaque(1);
    image.mapOpaque(2);
    for (const index of [3, -1, 0.5, NaN, '1']) {
      expect(() => image.mapOpaque(index)).toThrow(INVALID);
      expect(() => image.unmap(index)).toThrow(INVALID);
    }
    expect(() => image.unmap(0)).toThrow(coded('E_INVALIDARG', /not mapped/));
    expect(image.residency.mapCount).toBe(3);
    for (const index of [1, 2, 1]) {
      expect(device.queryVideoMemoryInfo().currentUsage).toBeGreaterThan(0);
      image.unmap(index);
    }
    expect(device.queryVideoMemoryInfo().currentUsage).toBe(0);
  });

  it.each(LAYOUTS.slice(0, 2))(
    'discloses no byte of the layout %s by any route (MAP-6, MAP-7, MAP-9, MAP-14)',
    async (layout) => {
      const device = await testDevice();
      const image = texture(device, { layout });
      const lease = device.acquire({ write: [image] });
      const routes = [
        () => image.map(),
        () => image.mapAs(Uint32Array),
        () => lease.view(image),
        () => image.read(0, new Uint8Array(1)),
        () => image.write(0, new Uint8Array(1)),
        () => image.mapOpaque(0, { begin: 0, end: 1 }),
      ];
      for (const route of routes) expect(route).toThrow(coded('E_INVALIDARG', /opaque/));
      for (const route of [image.mapAsync(), image.readAsync(0, new Uint8Array(1))])
        await expect(route).rejects.toEqual(INVALID);
      image.mapOpaque(0, { begin: 0, end: 0 });
      expect(image.residency.mapCount).toBe(1);
    },
  );

  it('fails for a 3D texture of unknown layout with several mips (MAP-8, TEX-8)', async () => {
    const device = await testDevice();
    const volume = { dimension: 'texture3d', width: 8, height: 8, depthOrArraySize: 8 };
    texture(device, volume).mapOpaque();
    expect(() => texture(device, { ...volume, mipLevels: 2 }).mapOpaque()).toThrow(INVALID);
    expect(() =>
      texture(device, { ...volume, mipLevels: 2 }).writeToSubresource(0, null, new Uint8Array(2048)),
    ).toThrow(INVALID);
  });

  it('keeps what was written whatever Unmap is told, and ends with the texture (MAP-17, MAP-23, MAP-24)', async () => {
    const device = await testDevice();
    const image = texture(device, { layout: SWIZZLE, mipLevels: 2 });
    for (const seed of [1, 2]) {
      // The second round finds it in memory and clean.
      image.map(1).set(pattern(64 * KiB, seed));
      image.unmap(1, { begin: 0, end: 0 });
      pageEverythingOut(device);
      const lease = device.acquire({ read: [image] });
      expect(firstDifference(lease.view(image).subarray(256 * KiB), pattern(64 * KiB, seed))).toBe(-1);
      lease.release();
    }
    image.map(0);
    image.destroy();
    expect(() => image.unmap(0)).toThrow(coded('E_INVALIDARG', /destroyed/));
    expect(device.stats().bytesInMemory).toBe(0);
  });

  it('has the same description on every thread (HEAP-13, TEX-1)', async () => {
    const device = await testDevice();
    for (const [more, subresourceCount] of [
      [{ mipLevels: 0, depthOrArraySize: 2 }, 18],
      [{ format: 'D24_UNORM_S8_UINT', allowDepthStencil: true }, 2],
      [{ useTightAlignment: true }, 1],
      [{ sampleCount: 4, allowRenderTarget: true }, 1],
    ]) {
      const { handle, desc, size } = texture(device, more);
      expect(device.open(handle)).toMatchObject({ desc, size, subresourceCount });
    }
  });
});

describe('the standard swizzle', () => {
  const spread = (value, mask) => {
    let result = 0;
    for (let bit = 1; bit <= mask; bit <<= 1) {
      if (!(mask & bit)) continue;
      result |= value & 1 ? bit : 0;
      value >>= 1;
    }
    return result;
  };

  it.each([
    ['R8_UNORM', [256, 256, 1], [0xaa0f, 0x55f0, 0]],
    ['R8_UNORM', [64, 32, 32], [0x900f, 0x4a30, 0x25c0]],
    ['R16_UINT', [256, 128, 1], [0xaa8f, 0x5570, 0]],
    ['R16_UINT', [32, 32, 32], [0x900f, 0x4a30, 0x25c0]],
    ['R32_UINT', [128, 128, 1], [0xaa8f, 0x5570, 0]],
    ['R32_UINT', [32, 32, 16], [0x920f, 0x4930, 0x24c0]],
    ['R32G32_UINT', [128, 64, 1], [0xaacf, 0x5530, 0]],
    ['R32G32_UINT', [32, 16, 16], [0x930f, 0x4830, 0x24c0]],
    ['R32G32B32A32_UINT', [64, 64, 1], [0xaacf, 0x5530, 0]],
    ['R32G32B32A32_UINT', [16, 16, 16], [0x930f, 0x4830, 0x24c0]],
    ['BC1_UNORM', [128, 64, 1], [0xaacf, 0x5530, 0]],
  ])('puts each element of %s in tiles of %j where the masks say (TEX-12, TEX-13)', async (format, shape, masks) => {
    const {
      blockWidth,
      planes: [{ bytesPerBlock }],
    } = getFormatInfo(format);
    // Two tiles along each axis, the second ragged.
    const [width, height, depth] = shape.map((length) => (length > 1 ? length + 7 : 1));
    const image = texture(await testDevice(), {
      dimension: depth > 1 ? 'texture3d' : 'texture2d',
      format,
      layout: SWIZZLE,
      width: width * blockWidth,
      height: height * blockWidth,
      depthOrArraySize: depth,
    });
    const source = pattern(width * height * depth * bytesPerBlock, 1);
    const expected = new Uint8Array(image.size);
    for (let at = 0, z = 0; z < depth; z++) {
      for (let y = 0; y < height; y++) {
        for (let x = 0; x < width * bytesPerBlock; x++) {
          const tile = (x >= shape[0] * bytesPerBlock) + 2 * (y >= shape[1]) + 4 * (z >= shape[2]);
          expected[tile * 65536 + spread(x, masks[0]) + spread(y, masks[1]) + spread(z, masks[2])] = source[at++];
        }
      }
    }
    image.writeToSubresource(0, null, source);
    expect(firstDifference(image.map(), expected)).toBe(-1);
    expect(firstDifference(image.readFromSubresource(0, null, new Uint8Array(source.length)), source)).toBe(-1);
  });
});

describe('writeToSubresource and readFromSubresource', () => {
  it("start at the box's first texel, at the caller's pitches, with no map (TEX-7, TEX-9)", async () => {
    const image = texture(await testDevice(), {
      dimension: 'texture3d',
      format: 'R8_UNORM',
      width: 3,
      height: 3,
      depthOrArraySize: 2,
    });
    image.writeToSubresource(0, { left: 1, top: 1 }, Uint8Array.of(1, 2, 9, 3, 4, 9, 9, 5, 6, 9, 7, 8), 3, 7);
    expect([...image.readFromSubresource(0, null, new Uint8Array(18))]).toEqual([
      0, 0, 0, 0, 1, 2, 0, 3, 4, 0, 0, 0, 0, 5, 6, 0, 7, 8,
    ]);
    expect([...image.readFromSubresource(0, { left: 2, top: 1, front: 1 }, new Uint8Array(4).fill(9), 2)]).toEqual([
      6, 9, 8, 9,
    ]);
  });

  it('refuse buffers, default heaps, and multisampled, depth and 96-bit textures (TEX-8)', async () => {
    const device = await testDevice();
    const kinds = [
      { heapType: 'default' },
      { sampleCount: 4, allowRenderTarget: true },
      { format: 'D32_FLOAT' },
      { format: 'R32G32B32_FLOAT' },
    ];
    for (const resource of [hostBuffer(device, 16), ...kinds.map((more) => texture(device, more))]) {
      for (const call of ['writeToSubresource', 'readFromSubresource'])
        expect(() => resource[call](0, null, new Uint8Array(MiB))).toThrow(INVALID);
    }
  });

  it('refuse a box past the extent even if it is empty, and ignore other empty ones (TEX-10)', async () => {
    const image = texture(await testDevice());
    expect(() => image.writeToSubresource(0, { left: 257, right: 257 }, new Uint8Array(0))).toThrow(INVALID);
    for (const box of [{ left: 9, right: 9 }, { top: 9, bottom: 2 }, { back: 0 }])
      image.writeToSubresource(0, box, new Uint8Array(0));
    expect(image.residency.location).toBe('nowhere');
  });

  it('keep to the block grid, and take a small mip as a whole block (TEX-11)', async () => {
    const image = texture(await testDevice(), { format: 'BC1_UNORM', width: 8, height: 8, mipLevels: 0 });
    for (const box of [{ left: 2 }, { right: 6 }, { top: 1 }])
      expect(() => image.writeToSubresource(0, box, new Uint8Array(32))).toThrow(INVALID);
    image.writeToSubresource(3, { right: 4, bottom: 4 }, pattern(8, 1));
    expect(image.readFromSubresource(3, null, new Uint8Array(8))).toEqual(pattern(8, 1));
  });

  it.each(LAYOUTS)('stream through an evicted %s texture larger than memory, sync and async', async (layout) => {
    const device = await testDevice({ budget: MiB, maxMemory: MiB });
    const [width, height] = [2500, 300];
    const image = texture(device, { layout, width, height });
    const expected = pattern(width * height * 4, 1);
    image.writeToSubresource(0, null, expected);
    const patch = pattern(2400 * 290 * 4, 2);
    await image.writeToSubresourceAsync(0, { left: 3, top: 5, right: 2403, bottom: 295 }, patch);
    for (let y = 0; y < 290; y++) expected.set(patch.subarray(y * 9600, (y + 1) * 9600), ((y + 5) * width + 3) * 4);
    pageEverythingOut(device);
    expect(firstDifference(image.readFromSubresource(0, null, new Uint8Array(expected.length)), expected)).toBe(-1);
    expect(
      firstDifference(await image.readFromSubresourceAsync(0, null, new Uint8Array(expected.length)), expected),
    ).toBe(-1);
  });

  it('never touch a byte outside the box, whatever box, pitch or length they are given', async () => {
    const device = await testDevice({ budget: 32 * MiB });
    const inside = hostBuffer(device, 2 * MiB, { resident: true }).map();
    const random = seededRandom(1);
    const orWild = (value) =>
      random() < 0.03
        ? random.pick([-1, 0.5, NaN, 2 ** 31, 2 ** 32, 2 ** 53, value + 1, value - 1, value * 9, '1', null])
        : value;
    const counts = { copied: 0, refused: 0 };
    for (let round = 0; round < 60; round++) {
      const [format, element] = random.pick([
        ['R8_UNORM', 1],
        ['R16_UINT', 2],
        ['R32_UINT', 4],
        ['R32G32B32A32_UINT', 16],
      ]);
      const is3d = random() < 0.4;
      const extent = is3d
        ? [1 + random.int(70), 1 + random.int(36), 1 + random.int(20)]
        : [1 + random.int(300), 1 + random.int(140), 1];
      const desc = {
        dimension: is3d ? 'texture3d' : 'texture2d',
        format,
        layout: random.pick(LAYOUTS),
        width: extent[0],
        height: extent[1],
        depthOrArraySize: extent[2],
      };
      const heap = device.createHeap({
        heapType: 'host',
        size: device.getResourceAllocationInfo(desc).sizeInBytes + 128 * KiB,
        resident: false,
      });
      const whole = device.createPlacedResource(heap, 0, { size: heap.size });
      whole.write(0, new Uint8Array(heap.size).fill(7));
      const image = device.createPlacedResource(heap, 64 * KiB, desc);
      const model = new Uint8Array(extent[0] * extent[1] * extent[2] * element).fill(7);
      for (let step = 0; step < 12; step++) {
        const [[left, right], [top, bottom], [front, back]] = extent.map((length) => {
          const start = random.int(length);
          return [orWild(start), orWild(start + 1 + random.int(length - start))];
        });
        const rowBytes = (right - left) * element,
          rowPitch = orWild(rowBytes + random.pick([0, 0, 1, 64]));
        const slicePitch = orWild(rowPitch * (bottom - top) + random.pick([0, 0, 5])) ?? 0;
        const length = Math.max(0, Math.min(MiB, orWild(slicePitch * (back - front)) | 0));
        const padded = random() < 0.5 ? inside.subarray(0, length + 6) : new Uint8Array(length + 6);
        padded.set(pattern(padded.length, step));
        const expected = padded.slice(),
          writes = random() < 0.6;
        if (random() < 0.2) pageEverythingOut(device);
        let isRefused = false;
        try {
          image[writes ? 'writeToSubresource' : 'readFromSubresource'](
            0,
            { left, top, front, right, bottom, back },
            padded.subarray(3, 3 + length),
            rowPitch,
            slicePitch,
          );
        } catch (error) {
          expect(error).toEqual(INVALID);
          isRefused = true;
        }
        counts[isRefused ? 'refused' : 'copied']++;
        for (let z = front; !isRefused && rowBytes > 0 && z < back; z++) {
          for (let y = top; y < bottom; y++) {
            const texel = ((z * extent[1] + y) * extent[0] + left) * element,
              at = 3 + (z - front) * slicePitch + (y - top) * rowPitch;
            if (writes) model.set(expected.subarray(at, at + rowBytes), texel);
            else expected.set(model.subarray(texel, texel + rowBytes), at);
          }
        }
        expect(firstDifference(padded, expected)).toBe(-1);
      }
      expect(firstDifference(image.readFromSubresource(0, null, new Uint8Array(model.length)), model)).toBe(-1);
      const bytes = contentsOf(whole).fill(7, 64 * KiB, 64 * KiB + image.size);
      expect(firstDifference(bytes, new Uint8Array(heap.size).fill(7))).toBe(-1);
      for (const object of [image, whole, heap]) object.destroy();
    }
    expect(Math.min(counts.copied, counts.refused)).toBeGreaterThan(100);
  });
});
