import { getCopyableFootprints } from 'resheap';
import { expect, it } from 'vitest';
import { coded } from '../support/errors.js';
import { contentsOf, firstDifference, pattern } from '../support/patterns.js';
import { testQueue } from './queue-support.js';

const INVALID = coded('E_INVALIDARG');
const footprintOf = (resource, more) => ({
  resource,
  footprint: { format: 'R8G8B8A8_UNORM', width: 16, height: 16, rowPitch: 256, ...more },
});

/** `filler`, with the rows of these footprints taken from `texels`. */
function withRows(filler, texels, subresources) {
  for (const { offset, rowPitch, numRows, depth, rowSizeInBytes } of subresources) {
    for (let row = 0, at = offset; row < numRows * depth; row++, at += rowPitch)
      filler.set(texels.subarray(at, at + rowSizeInBytes), at);
  }
  return filler;
}

it.each([
  [{ width: 700, height: 500, mipLevels: 0, depthOrArraySize: 2 }, 'unknown', '64kb-standard-swizzle'],
  [{ width: 300, height: 260, mipLevels: 3, format: 'R8_UNORM' }, '64kb-standard-swizzle', '64kb-undefined-swizzle'],
  [
    { dimension: 'texture3d', width: 40, height: 37, depthOrArraySize: 35, mipLevels: 0 },
    '64kb-undefined-swizzle',
    '64kb-standard-swizzle',
  ],
  [{ width: 600, height: 300, mipLevels: 0, format: 'BC1_UNORM' }, 'unknown', 'unknown'],
  [{ width: 33, height: 9, format: 'D24_UNORM_S8_UINT' }, 'unknown', 'unknown'],
  [{ dimension: 'texture1d', width: 99, format: 'R32G32B32_FLOAT' }, 'unknown', 'unknown'],
])(
  'texels survive upload, copyResource and readback, and row padding is untouched: %j, %s to %s (QUEUE-20, QUEUE-21)',
  async (desc, ...layouts) => {
    const { run, buffer, texture } = await testQueue();
    const [first, second] = layouts.map((layout) => texture({ ...desc, layout }));
    const { totalBytes, subresources } = getCopyableFootprints(first.desc);
    const [upload, readback] = [buffer(totalBytes, 1), buffer(totalBytes, 2)];
    run((list) => {
      subresources.forEach((footprint, subresource) =>
        list.copyTextureRegion({ resource: first, subresource }, 0, 0, 0, { resource: upload, footprint }),
      );
      list.copyResource(second, first);
      subresources.forEach((footprint, subresource) =>
        list.copyTextureRegion({ resource: readback, footprint }, 0, 0, 0, { resource: second, subresource }),
      );
    });
    expect(
      firstDifference(contentsOf(readback), withRows(pattern(totalBytes, 2), pattern(totalBytes, 1), subresources)),
    ).toBe(-1);
  },
);

it('a box goes to its place in another mip of the same texture, or in another format of the family (QUEUE-18)', async () => {
  const { run, texture } = await testQueue();
  const [source, other] = [
    texture({ heapType: 'host', width: 4, height: 4, mipLevels: 2 }),
    texture({ heapType: 'host', width: 3, height: 2, format: 'R8G8B8A8_UINT' }),
  ];
  source.writeToSubresource(
    0,
    null,
    Uint32Array.from({ length: 16 }, (_, index) => index),
  );
  run((list) => {
    list.copyTextureRegion({ resource: source, subresource: 1 }, 1, 0, 0, source, {
      left: 2,
      top: 1,
      right: 3,
      bottom: 3,
    });
    list.copyTextureRegion(other, 1, 1, 0, source, { left: 2, top: 3 });
  });
  expect([...source.readFromSubresource(1, null, new Uint32Array(4))]).toEqual([0, 6, 0, 10]);
  expect([...other.readFromSubresource(0, null, new Uint32Array(6))]).toEqual([0, 0, 0, 0, 14, 15]);
});

it('a texture copy that breaks a rule makes close fail (QUEUE-18)', async () => {
  const { record, buffer, texture } = await testQueue();
  const [a, b, bytes] = [texture({ width: 16, height: 16 }), texture({ width: 16, height: 16 }), buffer(8192)];
  const [depth, otherDepth] = [0, 1].map(() => texture({ width: 16, height: 16, format: 'D32_FLOAT' }));
  const [samples, otherSamples] = [0, 1].map(() =>
    texture({ width: 16, height: 16, sampleCount: 4, allowRenderTarget: true }),
  );
  record((list) =>
    [
      [a, footprintOf(bytes)],
      [depth, otherDepth],
      [samples, otherSamples],
    ].forEach(([to, from]) => list.copyTextureRegion(to, 0, 0, 0, from)),
  );
  for (const [target, x, source, box] of [
    [a, 0, a],
    [a, 0, texture({ width: 16, height: 16, format: 'R32_FLOAT' })],
    [a, 1, b],
    [a, 0, b, { right: 17 }],
    [a, 0, { resource: b, subresource: 1 }],
    [footprintOf(buffer(8192, 0, { heapType: 'upload' })), 0, a],
    [depth, 0, otherDepth, { right: 8 }],
    [samples, 0, otherSamples, { right: 8 }],
    [a, 0, footprintOf(bytes, { offset: 256 })],
    [a, 0, footprintOf(bytes, { offset: 4608 })],
    [a, 0, bytes],
    [a, 0, footprintOf(b)],
    [a, 0, undefined],
  ])
    expect(() => record((list) => list.copyTextureRegion(target, x, 0, 0, source, box))).toThrow(INVALID);
});

it('pitches and BC coordinates must be on their grids, and a small mip is a whole block (QUEUE-19)', async () => {
  const { record, run, buffer, texture } = await testQueue();
  const [blocks, source, target] = [
    texture({ width: 16, height: 16, mipLevels: 0, format: 'BC1_UNORM' }),
    buffer(8192, 1),
    buffer(8),
  ];
  const bc = (resource, more) => footprintOf(resource, { format: 'BC1_UNORM', width: 4, height: 4, ...more });
  for (const [x, from, box] of [
    [0, bc(source, { rowPitch: 100 })],
    [0, bc(source, { rowPitch: 0 })],
    [2, bc(source)],
    [0, bc(source, { width: 2 })],
    [0, bc(source), { right: 2 }],
  ]) {
    expect(() => record((list) => list.copyTextureRegion(blocks, x, 0, 0, from, box))).toThrow(INVALID);
  }
  run((list) => {
    list.copyTextureRegion({ resource: blocks, subresource: 4 }, 0, 0, 0, bc(source));
    list.copyTextureRegion(bc(target), 0, 0, 0, { resource: blocks, subresource: 4 }, { right: 4, bottom: 4 });
  });
  expect(contentsOf(target)).toEqual(pattern(8, 1));
});

it('copyResource needs two distinct resources of one shape and family, which may be mapped (QUEUE-21, MAP-21)', async () => {
  const { record, run, buffer, texture } = await testQueue();
  const [a, image] = [buffer(64, 1), texture({ width: 4, height: 4 })];
  for (const pair of [
    [a, a],
    [a, buffer(65)],
    [a, image],
    [image, texture({ width: 4, height: 5 })],
    [image, texture({ width: 4, height: 4, mipLevels: 2 })],
    [image, texture({ width: 4, height: 4, format: 'R32_UINT' })],
  ])
    expect(() => record((list) => list.copyResource(...pair))).toThrow(INVALID);
  const readback = buffer(64, 2, { heapType: 'readback' });
  const bytes = readback.map();
  run((list) => list.copyResource(readback, a));
  expect(firstDifference(bytes, pattern(64, 1))).toBe(-1);
});
