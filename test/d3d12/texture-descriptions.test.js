import {
  getCopyableFootprints,
  getFormatInfo,
  getResourceAllocationInfo,
  getResourceTiling,
  getSubresourceIndex,
  GiB,
  KiB,
  MiB,
} from 'resheap';
import { describe, expect, it } from 'vitest';
import { coded } from '../support/errors.js';

const texture = (fields) => ({ dimension: 'texture2d', format: 'R8G8B8A8_UNORM', width: 64, height: 64, ...fields });
const invalid = (message) => coded('E_INVALIDARG', message);
const STANDARD = '64kb-standard-swizzle',
  UNDEFINED = '64kb-undefined-swizzle';

describe('a resource description', () => {
  it.each([
    ['no object', null, /must be an object/],
    ['a buffer with no size', {}, /size/],
    ...[0, -1, 1.5, NaN, Infinity, 2 ** 53, '4', 4n].map((size) => [
      `a size of ${typeof size} ${size} [HEAP-9]`,
      { size },
      /size/,
    ]),
    ['a size that differs from the width', { size: 4, width: 8 }, /only one/],
    ...Object.entries({
      height: 2,
      depthOrArraySize: 2,
      mipLevels: 0,
      sampleCount: 2,
      format: 'R8_UNORM',
      layout: 'unknown',
      alignment: 4096,
      allowSimultaneousAccess: true,
      allowDepthStencil: true,
    }).map(([field, value]) => [
      `a buffer with ${field} ${value} [HEAP-9]`,
      { size: 4, [field]: value },
      new RegExp(field),
    ]),
    ['a flag that is no boolean', { size: 4, allowUnorderedAccess: 1 }, /true or false/],
    ['an unknown dimension', texture({ dimension: 'cube' }), /dimension/],
    ['an unknown format', texture({ format: 'constructor' }), /DXGI format/],
    ['an unknown layout', texture({ layout: 'linear' }), /layout/],
    ['a texture with no format', texture({ format: undefined }), /needs a format/],
    ['a texture with a size', texture({ size: 64 }), /for buffers/],
    ['a texture wider than 16,384', texture({ width: 16385 }), /width/],
    ['a 3D texture taller than 2,048', texture({ dimension: 'texture3d', height: 2049 }), /height/],
    ['more than 2,048 slices', texture({ depthOrArraySize: 2049 }), /depthOrArraySize/],
    ['more than 15 mips', texture({ mipLevels: 16 }), /mipLevels/],
    ['a 1D texture with a height', texture({ dimension: 'texture1d' }), /height/],
    ['no samples [HEAP-12]', texture({ sampleCount: 0 }), /sampleCount/],
    [
      'a compressed 1D texture [HEAP-12]',
      texture({ dimension: 'texture1d', height: 1, format: 'BC1_UNORM' }),
      /texture2d/,
    ],
    ['a 3D depth texture', texture({ dimension: 'texture3d', format: 'D32_FLOAT' }), /texture2d/],
    ['multisampled mips', texture({ sampleCount: 4, mipLevels: 2 }), /multisampling/],
    ['a compressed render target', texture({ format: 'BC1_UNORM', allowRenderTarget: true }), /allowRenderTarget/],
    ['a colour format as depth', texture({ allowDepthStencil: true }), /depth format/],
    [
      'depth with unordered access',
      texture({ format: 'D32_FLOAT', allowDepthStencil: true, allowUnorderedAccess: true }),
      /excludes/,
    ],
    ['a row-major texture [HEAP-14]', texture({ layout: 'row-major' }), /cross-adapter/],
    [
      '4 KiB alignment past 16 small tiles [HEAP-15]',
      texture({ width: 129, height: 100, alignment: 4096 }),
      /alignment/,
    ],
    [
      '4 KiB alignment of a render target [HEAP-15]',
      texture({ allowRenderTarget: true, alignment: 4096 }),
      /alignment/,
    ],
    ['4 KiB alignment of tiles [HEAP-15]', texture({ layout: STANDARD, alignment: 4096 }), /alignment/],
    ['4 KiB alignment with samples [HEAP-15]', texture({ sampleCount: 2, alignment: 4096 }), /alignment/],
    [
      '64 KiB alignment of over 4 MiB of samples [HEAP-15]',
      texture({ width: 513, height: 512, sampleCount: 4, alignment: 65536 }),
      /alignment/,
    ],
    [
      'tight alignment of tiles [HEAP-19]',
      texture({ layout: UNDEFINED, useTightAlignment: true }),
      /useTightAlignment/,
    ],
    ['tight alignment beside another [HEAP-19]', { size: 4, alignment: 65536, useTightAlignment: true }, /must be 0/],
    [
      'standard swizzle in 1D [TEX-12]',
      texture({ layout: STANDARD, dimension: 'texture1d', height: 1 }),
      /no 64 KiB layout/,
    ],
    [
      'standard swizzle of 96 bits [TEX-12]',
      texture({ layout: STANDARD, format: 'R32G32B32_FLOAT' }),
      /no 64 KiB layout/,
    ],
    ['standard swizzle of samples [TEX-12]', texture({ layout: STANDARD, sampleCount: 4 }), /standard swizzle/],
    ['standard swizzle of depth [TEX-12]', texture({ layout: STANDARD, format: 'D16_UNORM' }), /standard swizzle/],
  ])('is refused with %s', (_, desc, message) => {
    expect(() => getResourceAllocationInfo(desc)).toThrow(invalid(message));
    expect(() => getCopyableFootprints(desc)).toThrow(invalid(message));
  });

  it('takes 0 mips as the full chain, and keeps mips past its end [HEAP-13, TEX-1]', () => {
    const widths = (fields) => getCopyableFootprints(texture(fields)).subresources.map(({ width }) => width);
    expect(widths({ width: 5, height: 9, mipLevels: 0 })).toEqual([5, 2, 1, 1]);
    expect(widths({ width: 2, height: 2, mipLevels: 4 })).toEqual([2, 1, 1, 1]);
  });
});

describe('getFormatInfo', () => {
  it('returns facts that no caller can change for the others', () => {
    expect(() => (getFormatInfo('NV12').planes[1].bytesPerBlock = 9)).toThrow(TypeError);
    expect(getFormatInfo('NV12').planes[1]).toEqual({
      copyFormat: 'R8G8_TYPELESS',
      bytesPerBlock: 2,
      subsampleX: 2,
      subsampleY: 2,
    });
  });
});

describe('getSubresourceIndex', () => {
  const desc = texture({ format: 'D24_UNORM_S8_UINT', mipLevels: 3, depthOrArraySize: 5 });

  it('counts mips, then slices, then planes [TEX-1]', () => {
    expect([[2], [0, 1], [1, 2, 1]].map((place) => getSubresourceIndex(desc, ...place))).toEqual([2, 3, 22]);
  });

  it('refuses a mip, slice or plane that the texture lacks [TEX-1]', () => {
    for (const place of [[3], [0, 5], [0, 0, 2], [-1]])
      expect(() => getSubresourceIndex(desc, ...place)).toThrow(invalid());
    expect(() => getSubresourceIndex(texture({ dimension: 'texture3d', depthOrArraySize: 4 }), 0, 1)).toThrow(
      invalid(/arraySlice/),
    );
  });
});

describe('getCopyableFootprints', () => {
  it('counts compressed rows in blocks, from the first subresource asked for [TEX-2, TEX-4, TEX-5]', () => {
    expect(
      getCopyableFootprints(texture({ format: 'BC1_UNORM', width: 20, height: 12, mipLevels: 3 }), 1, undefined, 7),
    ).toEqual({
      totalBytes: 528,
      subresources: [
        {
          offset: 7,
          format: 'BC1_UNORM',
          width: 12,
          height: 8,
          depth: 1,
          rowPitch: 256,
          numRows: 2,
          rowSizeInBytes: 24,
        },
        {
          offset: 519,
          format: 'BC1_UNORM',
          width: 8,
          height: 4,
          depth: 1,
          rowPitch: 256,
          numRows: 1,
          rowSizeInBytes: 16,
        },
      ],
    });
  });

  it('does not wrap at 4 GiB', () => {
    const large = getCopyableFootprints(
      texture({ format: 'R32G32B32A32_FLOAT', width: 16384, height: 16384, depthOrArraySize: 2 }),
    );
    expect([large.totalBytes, large.subresources[1].offset]).toEqual([8 * GiB, 4 * GiB]);
    expect(getCopyableFootprints({ size: 8 * GiB + 1 }).subresources[0]).toMatchObject({
      width: 8 * GiB + 1,
      rowPitch: 8 * GiB + 256,
    });
  });

  it('refuses a range outside the subresources, and offsets that a number cannot hold [TEX-6]', () => {
    for (const range of [
      [2],
      [-1],
      [0, 3],
      [1, 2],
      [0, 0.5],
      [0, 1, -1],
      [0, 1, NaN],
      [0, 1, Number.MAX_SAFE_INTEGER],
    ]) {
      expect(() => getCopyableFootprints(texture({ mipLevels: 2 }), ...range)).toThrow(invalid());
    }
  });
});

describe('getResourceAllocationInfo', () => {
  it.each([
    ['rounds a buffer up to 64 KiB [HEAP-16]', { size: 65537 }, 128 * KiB, 64 * KiB],
    ['gives nothing for no descriptions [HEAP-16]', [], 0, 1],
    ['aligns a texture to 64 KiB [HEAP-13]', texture(), 64 * KiB, 64 * KiB],
    ['aligns a multisampled texture to 4 MiB [HEAP-13]', texture({ sampleCount: 4 }), 4 * MiB, 4 * MiB],
    [
      'lets a small texture have 4 KiB [HEAP-15]',
      texture({ width: 32, height: 32, alignment: 4096 }),
      4 * KiB,
      4 * KiB,
    ],
    [
      'judges smallness by one slice [HEAP-15]',
      texture({ width: 128, height: 128, depthOrArraySize: 3, alignment: 4096 }),
      192 * KiB,
      4 * KiB,
    ],
    [
      'lets 4 MiB of samples have 64 KiB [HEAP-15]',
      texture({ width: 512, height: 512, sampleCount: 4, alignment: 65536 }),
      4 * MiB,
      64 * KiB,
    ],
    ['packs a tight buffer to a cache line [HEAP-19]', { size: 65, useTightAlignment: true }, 128, 64],
    ['gives a tight texture its least alignment [HEAP-19]', texture({ useTightAlignment: true }), 16 * KiB, 4 * KiB],
    ['counts every plane', texture({ format: 'NV12', width: 1024, height: 1024 }), 1.5 * MiB, 64 * KiB],
    ['stores whole tiles [TEX-12]', texture({ width: 129, height: 129, layout: STANDARD }), 256 * KiB, 64 * KiB],
  ])('%s', (_, desc, sizeInBytes, alignment) => {
    expect(getResourceAllocationInfo(desc)).toMatchObject({ sizeInBytes, alignment });
  });

  it.each([
    ['R8_UNORM', 16, 16, 16],
    ['R16_UINT', 16, 16, 8],
    ['R32_UINT', 16, 8, 8],
    ['R32G32_UINT', 8, 8, 8],
    ['R32G32B32A32_UINT', 8, 8, 4],
    ['BC1_UNORM', 32, 32, 8],
    ['BC7_UNORM', 32, 32, 4],
  ])('takes a 3D %s texture as small up to 16 tiles of %ix%ix%i [HEAP-15]', (format, width, height, depth) => {
    const desc = { dimension: 'texture3d', format, width, height, depthOrArraySize: 16 * depth, alignment: 4096 };
    expect(getResourceAllocationInfo(desc).sizeInBytes).toBe(64 * KiB);
    for (const axis of ['width', 'height', 'depthOrArraySize']) {
      expect(() => getResourceAllocationInfo({ ...desc, [axis]: desc[axis] + 1 })).toThrow(invalid(/alignment/));
    }
  });

  it('packs several in order and rounds the total to the largest alignment [HEAP-17]', () => {
    const small = texture({ width: 8, height: 8, alignment: 4096 });
    const { sizeInBytes, alignment, resources } = getResourceAllocationInfo([small, small, { size: 1 }, small]);
    expect(resources.map(({ offset }) => offset / KiB)).toEqual([0, 4, 64, 128]);
    expect([sizeInBytes, alignment]).toEqual([192 * KiB, 64 * KiB]);
  });
});

describe('getResourceTiling', () => {
  const rows = ({ subresources }) => subresources.map((tiling) => Object.values(tiling));
  const PACKED = [0, 0, 0, 0xffffffff];

  it('makes a buffer one row of tiles [TILE-5]', () => {
    const tiling = getResourceTiling({ size: 8 * GiB + 1 });
    expect(tiling).toMatchObject({
      numTiles: 131073,
      tileShape: { width: 65536, height: 1, depth: 1 },
      packedMipInfo: { numPackedMips: 0 },
    });
    expect(rows(tiling)).toEqual([[131073, 1, 1, 0]]);
  });

  it("numbers each slice's standard tiles, then its packed ones [TILE-3, TILE-4, TILE-5]", () => {
    const tiling = getResourceTiling(texture({ width: 300, height: 256, mipLevels: 4, depthOrArraySize: 2 }));
    expect(rows(tiling)).toEqual([
      [3, 2, 1, 0],
      [2, 1, 1, 6],
      PACKED,
      PACKED,
      [3, 2, 1, 9],
      [2, 1, 1, 15],
      PACKED,
      PACKED,
    ]);
    expect(tiling.packedMipInfo).toEqual({
      numStandardMips: 2,
      numPackedMips: 2,
      numTilesForPackedMips: 1,
      startTileIndex: 8,
    });
    expect(tiling.numTiles).toBe(18);
  });

  it('tiles a volume along all three axes [TILE-3, TILE-5]', () => {
    const tiling = getResourceTiling(texture({ dimension: 'texture3d', depthOrArraySize: 48, mipLevels: 2 }));
    expect(rows(tiling)).toEqual([
      [2, 2, 3, 0],
      [1, 1, 2, 12],
    ]);
    expect(tiling.packedMipInfo).toEqual({
      numStandardMips: 2,
      numPackedMips: 0,
      numTilesForPackedMips: 0,
      startTileIndex: 0,
    });
  });

  it('lists no more subresources than there are, and gives the shape even if all are packed [TILE-6]', () => {
    const desc = texture({ mipLevels: 3 });
    expect(
      [[1], [1, 1], [2, 9], [3], [9, 1]].map((range) => getResourceTiling(desc, ...range).subresources.length),
    ).toEqual([2, 1, 1, 0, 0]);
    expect(getResourceTiling(desc)).toMatchObject({
      numTiles: 1,
      tileShape: { width: 128 },
      packedMipInfo: { numStandardMips: 0 },
    });
  });

  it('never packs the top mip of a standard-swizzle texture [TEX-12]', () => {
    expect(rows(getResourceTiling(texture({ layout: STANDARD, mipLevels: 2 })))).toEqual([[1, 1, 1, 0], PACKED]);
  });

  it('refuses what cannot be reserved [TILE-2]', () => {
    for (const fields of [
      { layout: 'unknown' },
      { dimension: 'texture1d', height: 1 },
      { format: 'D32_FLOAT_S8X24_UINT' },
    ]) {
      expect(() => getResourceTiling(texture(fields))).toThrow(invalid());
    }
  });
});
