import { KiB, MiB, createVirtualBlock } from 'resheap';
import { expect, test } from 'vitest';
import { coded } from '../support/errors.js';
import { seededRandom } from '../support/random.js';
import { fits, gapsBetween, place, takeRandom, warmUp } from './layout.js';

const COPIERS = {
  'in order'(bytes, moves) {
    for (const { sourceOffset, targetOffset, size } of moves)
      bytes.copyWithin(targetOffset, sourceOffset, sourceOffset + size);
  },
  'through scratch space'(bytes, moves) {
    const scratch = moves.map(({ sourceOffset, size }) => bytes.slice(sourceOffset, sourceOffset + size));
    moves.forEach(({ targetOffset }, i) => bytes.set(scratch[i], targetOffset));
  },
};

const cases = Object.keys(COPIERS).flatMap((how) =>
  [{}, { maxBytes: 4 * KiB }, { maxMoves: 3 }].map((limits) => [how, limits]),
);

test.each(cases)('moves carried out %s within %o keep every byte and close every gap', async (how, limits) => {
  for (let seed = 0; seed < 5; seed++) {
    const random = seededRandom(seed),
      block = await createVirtualBlock({ size: MiB }),
      bytes = new Uint8Array(MiB),
      live = [];
    const step = () => {
      if (live.length * random() > 150) return block.free(takeRandom(random, live).allocation);
      const placed = { ...place(block, 1 + random.int(2000), 1 << random.int(9)), mark: 1 + random.int(255) };
      bytes.fill(placed.mark, placed.offset, placed.offset + placed.size);
      live.push(placed);
    };
    warmUp(block);
    for (let i = 0; i < 3000; i++) step();

    let passes = 0;
    for (let moves; (moves = block.defragment(limits)).length > 0; passes++) {
      expect(moves.length).toBeLessThanOrEqual(limits.maxMoves ?? Infinity);
      expect(moves.reduce((total, { size }) => total + size, 0)).toBeLessThanOrEqual(limits.maxBytes ?? Infinity);
      COPIERS[how](bytes, moves);
      if (passes < 10) step();
    }
    expect(passes).toBeGreaterThan(0);

    for (const each of live) each.offset = block.offsetOf(each.allocation);
    expect(
      live.filter(({ offset, size, mark }) => bytes.subarray(offset, offset + size).some((byte) => byte !== mark)),
    ).toEqual([]);
    const alignmentAt = new Map(live.map(({ offset, alignment }) => [offset, alignment]));
    const gaps = gapsBetween(live, MiB),
      rest = gaps.pop();
    expect(gaps.filter((gap) => fits(gap, 1, alignmentAt.get(gap.end)))).toEqual([]);
    expect(block.offsetOf(block.allocate(MiB - rest.begin))).toBe(rest.begin);
  }
});

test('one hole among equal sizes takes one move', async () => {
  const block = await createVirtualBlock({ size: 100 * KiB });
  const allocations = Array.from({ length: 100 }, () => block.allocate(KiB));
  block.free(allocations[3]);
  expect(block.defragment()).toEqual([
    { allocation: allocations[99], sourceOffset: 99 * KiB, targetOffset: 3 * KiB, size: KiB },
  ]);
});

test('an allocation larger than maxBytes stays, and the others still move', async () => {
  const block = await createVirtualBlock({ size: MiB });
  const [first, large, middle, small] = [10, 5000, 100, 100].map((size) => block.allocate(size));
  block.free(first);
  block.free(middle);
  expect(block.defragment({ maxBytes: 1000 })).toMatchObject([{ allocation: small, targetOffset: 5010 }]);
  expect(block.offsetOf(large)).toBe(10);
  expect(() => block.defragment({ maxBytes: 0 })).toThrow(coded('E_INVALIDARG', /maxBytes/));
});
