/**
 * Throws unless the `{ offset, size, alignment }` ranges are aligned, disjoint and within `size`. Returns the gaps
 * between them.
 */
export function gapsBetween(ranges, size) {
  const gaps = [];
  let end = 0;
  for (const range of [...ranges].sort((a, b) => a.offset - b.offset).concat({ offset: size, size: 0, alignment: 1 })) {
    if (range.offset < end || range.offset % range.alignment !== 0)
      throw new Error(`Misplaced after ${end}: ${JSON.stringify(range)}`);
    if (range.offset > end) gaps.push({ begin: end, end: range.offset });
    end = range.offset + range.size;
  }
  return gaps;
}

export const fits = (gap, size, alignment) => Math.ceil(gap.begin / alignment) * alignment + size <= gap.end;

/** Allocates, and returns all that is known of the allocation, or undefined. */
export function place(block, size, alignment) {
  const allocation = block.tryAllocate(size, alignment);
  return allocation && { allocation, offset: block.offsetOf(allocation), size, alignment };
}

export const takeRandom = (random, items) => items.splice(random.int(items.length), 1)[0];

/** Frees enough for the block to start deferring frees. */
export function warmUp(block) {
  for (let i = 0; i < 5000; i++) block.free(block.allocate(1));
}
