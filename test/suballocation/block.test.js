import assert from 'node:assert/strict';
import fc from 'fast-check';
import { GiB, KiB, MiB, createVirtualBlock } from 'resheap';
import { describe, expect, test } from 'vitest';
import { coded } from '../support/errors.js';
import { seededRandom } from '../support/random.js';
import { fits, gapsBetween, place, takeRandom, warmUp } from './layout.js';

function fill(block, size, alignment) {
  const allocations = [];
  for (let allocation; (allocation = block.tryAllocate(size, alignment));) allocations.push(allocation);
  return allocations;
}

describe.each([false, true])('a virtual block with shared: %s', (shared) => {
  test('never overlaps, honours alignments, refuses only what fits nowhere, and is whole again when all is freed', async () => {
    const scenario = fc.record({
      seed: fc.nat(),
      sizeLog: fc.integer({ min: 14, max: 48 }),
      requestShift: fc.integer({ min: 6, max: 12 }),
      octaves: fc.constantFrom(0.1, 2, 12),
      alignments: fc.integer({ min: 1, max: 12 }),
    });
    await fc.assert(
      fc.asyncProperty(scenario, async ({ seed, sizeLog, requestShift, octaves, alignments }) => {
        const random = seededRandom(seed),
          size = 2 ** sizeLog - random.int(3),
          live = [],
          requestLog = sizeLog - requestShift;
        const block = await createVirtualBlock({ size, shared });
        const request = (bytes, alignment) => {
          const placed = place(block, bytes, alignment);
          if (placed) live.push(placed);
          else
            assert.equal(
              gapsBetween(live, size).find((gap) => fits(gap, bytes, alignment)),
              undefined,
            );
        };
        for (let phase = 0; phase < 3; phase++) {
          warmUp(block);
          const count = 40 + random.int(300);
          for (let step = 0; step < 1500; step++) {
            if (live.length * random() > count / 2) block.free(takeRandom(random, live).allocation);
            else
              request(
                Math.ceil(2 ** (requestLog - random() * octaves)),
                2 ** Math.max(0, requestLog - 1 - random.int(alignments)),
              );
          }
          // Exactly filling the largest gaps fails if anything freed, or any rounding, still holds a byte.
          const gaps = gapsBetween(live, size)
            .map(({ begin, end }) => end - begin)
            .sort((a, b) => b - a);
          const plugs = gaps.map((bytes) => block.allocate(bytes));
          expect(block.stats()).toEqual({
            size,
            usedBytes: size,
            freeBytes: 0,
            allocationCount: live.length + plugs.length,
          });
          expect(
            live.filter(
              (each) => block.offsetOf(each.allocation) !== each.offset || block.sizeOf(each.allocation) !== each.size,
            ),
          ).toEqual([]);
          for (const plug of plugs) block.free(plug);
          if (plugs.length === 0) block.free(live.pop().allocation);
        }
        for (const { allocation } of live) block.free(allocation);
        expect(block.offsetOf(block.allocate(size))).toBe(0);
        block.destroy();
      }),
      { seed: 1, numRuns: 60 },
    );
  });

  test('throws on a double free, also after the slot is reused and the tables have grown', async () => {
    const block = await createVirtualBlock({ size: GiB, shared });
    const stale = new Set();
    for (let i = 0; i < 3000; i++) {
      const allocation = block.allocate(64);
      expect(stale.has(allocation)).toBe(false);
      if (i % 3 === 0) continue;
      block.free(allocation);
      stale.add(allocation);
    }
    for (const allocation of stale) expect(() => block.free(allocation)).toThrow(coded('E_INVALIDARG', /was freed/));
    expect(block.stats().allocationCount).toBe(1000);
  });

  test("throws on another block's allocation", async () => {
    const [first, second] = await Promise.all(
      ['first', 'second'].map((name) => createVirtualBlock({ size: 200, shared, name })),
    );
    fill(second, 1);
    for (const allocation of fill(first, 1)) {
      for (const call of ['free', 'offsetOf', 'sizeOf'])
        expect(() => second[call](allocation)).toThrow(coded('E_INVALIDARG', /'second'/));
    }
  });

  test('tells running out of handles from running out of bytes', async () => {
    const block = await createVirtualBlock({ size: 1000, maxAllocations: 100, shared });
    expect(block.tryAllocate(1001)).toBeUndefined();
    expect(() => block.allocate(1001)).toThrow(expect.objectContaining({ code: 'E_OUTOFMEMORY', cause: 'bytes' }));
    warmUp(block);
    const allocations = Array.from({ length: 100 }, () => block.allocate(1));
    expect(() => block.tryAllocate(1)).toThrow(expect.objectContaining({ code: 'E_OUTOFMEMORY', cause: 'handles' }));
    for (let size = 2; size < 9; size++) {
      for (const [i, allocation] of allocations.entries()) {
        block.free(allocation);
        allocations[i] = block.allocate(size);
      }
    }
    expect(block.stats().usedBytes).toBe(800);
  });

  test('clear frees everything and makes old allocations stale', async () => {
    const block = await createVirtualBlock({ size: MiB, shared });
    const [old] = fill(block, KiB);
    block.clear();
    expect(block.stats()).toEqual({ size: MiB, usedBytes: 0, freeBytes: MiB, allocationCount: 0 });
    expect(fill(block, KiB)).toHaveLength(1024);
    expect(() => block.offsetOf(old)).toThrow(coded('E_INVALIDARG'));
  });

  test('once destroyed, refuses every call and cannot harm the block that takes its place', async () => {
    const block = await createVirtualBlock({ size: MiB, shared });
    const allocation = block.allocate(1);
    block[Symbol.dispose]();
    const next = await createVirtualBlock({ size: MiB, shared });
    for (const call of ['allocate', 'tryAllocate', 'free', 'offsetOf', 'sizeOf', 'stats', 'clear', 'share']) {
      expect(() => block[call](allocation)).toThrow(coded('E_INVALIDARG', /destroyed/));
    }
    block.destroy();
    expect(next.sizeOf(next.allocate(MiB))).toBe(MiB);
  });

  test('gives bad arguments a coded error and changes nothing', async () => {
    const block = await createVirtualBlock({ size: MiB, shared });
    const allocation = block.allocate(16);
    for (const bad of [NaN, -1, 0, 1.5, Infinity, 2 ** 49, '16', 16n, null, {}, Symbol('x')]) {
      expect(() => block.tryAllocate(bad)).toThrow(coded('E_INVALIDARG', /size/));
      expect(() => block.tryAllocate(1, bad)).toThrow(coded('E_INVALIDARG', /alignment/));
      expect(() => block.free(bad)).toThrow(coded('E_INVALIDARG'));
      await expect(block.allocateAsync(bad)).rejects.toEqual(coded('E_INVALIDARG'));
      await expect(createVirtualBlock({ size: bad, shared })).rejects.toEqual(coded('E_INVALIDARG', /size/));
    }
    for (const bad of [3, 2 ** 32 + 1, -(2 ** 31)]) expect(() => block.allocate(1, bad)).toThrow(coded('E_INVALIDARG'));
    for (const bad of [allocation + 0.5, allocation + 2 ** 32, `${allocation}`])
      expect(() => block.free(bad)).toThrow(coded('E_INVALIDARG'));
    await expect(createVirtualBlock()).rejects.toEqual(coded('E_INVALIDARG'));
    expect(block.stats()).toMatchObject({ usedBytes: 16, allocationCount: 1 });
  });

  test('lives beside thousands of others, and the memory of destroyed ones is reused', async () => {
    const blocks = await Promise.all(Array.from({ length: 2000 }, () => createVirtualBlock({ size: 100, shared })));
    expect(blocks.filter((block) => fill(block, 1).length === 100)).toHaveLength(2000);
    for (const block of blocks) block.destroy();
    const before = process.memoryUsage.rss();
    for (let i = 0; i < 40_000; i++) (await createVirtualBlock({ size: 100, shared })).destroy();
    expect(process.memoryUsage.rss() - before).toBeLessThan(100 * MiB);
  });
});

describe('equal sizes', () => {
  test.each([
    [GiB, 1536, 699_050],
    [513 * 1000, 1000, 513],
    [513, 1, 513],
  ])('fill %i bytes by %i to the last place', async (size, each, count) => {
    const block = await createVirtualBlock({ size });
    const allocations = fill(block, each);
    expect(allocations.length).toBe(count);
    // Each hole now fits exactly, and no larger one exists.
    for (let i = 0; i < count; i += 2) block.free(allocations[i]);
    expect(fill(block, each).length).toBe(Math.ceil(count / 2));
    block.destroy();
  });

  test('still fill the block after a long churn', async () => {
    const block = await createVirtualBlock({ size: 1000 * 1000 }),
      random = seededRandom(1),
      live = [];
    for (let i = 0; i < 30_000; i++) {
      if (live.length * random() > 100) block.free(takeRandom(random, live));
      else live.push(block.allocate(1000));
    }
    expect(live.length + fill(block, 1000).length).toBe(1000);
  });
});

test('the one hole with the right alignment is found among many of its size', async () => {
  const block = await createVirtualBlock({ size: 64 * KiB });
  const allocations = fill(block, 64);
  block.free(allocations[512]);
  for (let i = 1; i < 500; i += 2) block.free(allocations[i]);
  expect(block.offsetOf(block.allocate(64, 4 * KiB))).toBe(32 * KiB);
});

test('a block that stays about 85% full keeps room in one piece, although it defers frees', async () => {
  const random = seededRandom(85);
  const anySize = () => Math.ceil(256 ** random()) * 256;
  const sizes = Array.from({ length: 10_000 }, anySize);
  const block = await createVirtualBlock({ size: Math.ceil(sizes.reduce((sum, size) => sum + size) / 0.85) });
  const live = sizes.map((size) => block.allocate(size, 256));
  for (let step = 0; step < 500_000; step++) {
    const slot = random.int(live.length);
    block.free(live[slot]);
    live[slot] = block.allocate(anySize(), 256);
  }
  live.push(block.allocate(MiB));
  for (const allocation of live) block.free(allocation);
  expect(block.offsetOf(block.allocate(block.size))).toBe(0);
});
