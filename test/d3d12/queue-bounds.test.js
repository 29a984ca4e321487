// Resources lie side by side in one heap. Whatever a command is given, it changes nothing outside its target, and no
// byte from outside its source shows up there.
import { KiB, MiB, getResourceAllocationInfo } from 'resheap';
import { expect, it } from 'vitest';
import { seededRandom } from '../support/random.js';
import { testQueue, thrownBy } from './queue-support.js';

const TILE = 64 * KiB;
const [OUTSIDE, TARGET, SOURCE] = [2, 4, 1];
const FORMATS = ['R8_UNORM', 'R8G8B8A8_UNORM', 'R32G32B32A32_FLOAT', 'BC1_UNORM'];
const WILD = [-1, 0.5, NaN, Infinity, 2 ** 31, 2 ** 32, 2 ** 32 + 256, 2 ** 53, '4', null];

it.each([1, 2, 3])('no box, offset, pitch or tile reaches outside its resource (seed %i)', async (seed) => {
  const { device, queue, finish } = await testQueue({ manual: true });
  const random = seededRandom(seed);
  const heap = device.createHeap({ heapType: 'host', size: 6 * MiB });
  const whole = device.createPlacedResource(heap, 0, { size: heap.size }).map();
  /** Mostly from 0 to `limit`, often at that edge or just past it, and now and then absurd. */
  const near = (limit, unit = 1) => {
    const roll = random();
    return roll < 0.02
      ? random.pick(WILD)
      : unit * (roll < 0.2 ? Math.floor(limit / unit) + random.int(3) - 1 : random.int(limit / unit / 2));
  };
  const bufferDesc = () => ({ size: 1 + random.int(8 * TILE) });
  const textureDesc = (format, dimension) => ({
    dimension,
    format,
    width: 4 + random.int(dimension === 'texture3d' ? 28 : 140),
    height: 4 + random.int(dimension === 'texture3d' ? 28 : 140),
    depthOrArraySize: 1 + random.int(2),
    mipLevels: 1 + random.int(2),
    layout: random.pick(['unknown', '64kb-undefined-swizzle', '64kb-standard-swizzle']),
  });
  const place = (desc, offset, fill) => {
    const isReserved = desc.layout !== 'unknown' && random() < 0.4;
    const tight = { ...desc, useTightAlignment: !desc.layout };
    const start =
      offset + (isReserved || desc.layout ? 0 : getResourceAllocationInfo([tight]).alignment * random.int(1000));
    const resource = isReserved ? device.createReservedResource(desc) : device.createPlacedResource(heap, start, tight);
    if (isReserved) queue.updateTileMappings(resource, { heap, ranges: [{ heapOffset: offset / TILE }] });
    whole.fill(fill, start, start + resource.size);
    return { resource, start, end: start + resource.size };
  };
  const locationOf = (resource, format) =>
    resource.desc.dimension !== 'buffer'
      ? { resource, subresource: near(2) }
      : {
          resource,
          footprint: {
            format,
            offset: near(resource.size / 2, 512),
            width: near(160, 4),
            height: near(160, 4),
            depth: 1 + random.int(2),
            rowPitch: near(4096, 256),
          },
        };

  const accepted = [0, 0, 0];
  for (let round = 0; round < 60; round++) {
    const [format, dimension] = [random.pick(FORMATS), random.pick(['texture2d', 'texture3d'])];
    whole.fill(OUTSIDE);
    const [to, from] = [
      [TILE, TARGET],
      [3 * MiB, SOURCE],
    ].map(([offset, fill]) => place(random() < 0.5 ? bufferDesc() : textureDesc(format, dimension), offset, fill));
    const [target, source] = [to.resource, from.resource];
    const expected = Buffer.from(whole);
    const tiles = () => [
      { x: near(3), y: near(1), subresource: near(1) },
      random() < 0.5 ? near(6) : { width: near(4), height: near(3), depth: near(3) },
    ];
    const commands = [
      (list) =>
        list.copyBufferRegion(
          target,
          near(target.size),
          source,
          near(source.size),
          near(Math.min(target.size, source.size)),
        ),
      (list) =>
        list.copyTextureRegion(
          locationOf(target, format),
          near(24, 4),
          near(24, 4),
          near(1),
          locationOf(source, format),
          random() < 0.3
            ? null
            : { left: near(16, 4), top: near(16, 4), right: near(80, 4), bottom: near(80, 4), back: near(4) },
        ),
      (list) =>
        random() < 0.5
          ? list.copyTiles(target, ...tiles(), source, near(source.size), 'buffer-to-tiles')
          : list.copyTiles(source, ...tiles(), target, near(target.size)),
    ];
    for (let attempt = 0; attempt < 300; attempt++) {
      const list = device.createCommandList();
      commands[attempt % 3](list);
      const error = thrownBy(() => list.close());
      if (!error) queue.executeCommandLists([list]);
      else if (error.code !== 'E_INVALIDARG') throw error;
      accepted[attempt % 3] += !error;
      list.destroy();
    }
    finish();
    expect(whole.subarray(to.start, to.end).includes(OUTSIDE)).toBe(false);
    expected.set(whole.subarray(to.start, to.end), to.start);
    expect(expected.equals(whole)).toBe(true);
    for (const resource of [target, source]) resource.destroy();
  }
  for (const count of accepted) expect(count).toBeGreaterThan(50);
});
