// An allocator's bookkeeping holds no pointer, so it can be copied elsewhere:
//
//   0         WORDS              HEADS                  RANGES
//   | fields  | one bit per bin  | first hole of a bin  | EDGE | TAIL | range 2 | range 3 | ...
//
// A range is used, a hole (free, and listed in the bin of its size), the tail (free, at the end, in no bin) or spare.

/** Each power of two is cut into 2^BIN_BITS bins. With 8 bins, a block fills 2.5 points less. */
const BIN_BITS: u32 = 5;
/** Room for sizes below 2^50: a size and an alignment of 2^48 each. */
export const WORD_COUNT: u32 = 23;
export const BIN_COUNT: u32 = WORD_COUNT * 64;
export const MAX_SIZE: u64 = 1 << 48;

export const WORDS: u32 = 64;
export const HEADS: u32 = 256;
export const RANGES: u32 = HEADS + BIN_COUNT * 4;
export const RANGE_BYTES: u32 = 32;

/** Closes the address list into a ring and counts as used. It absorbs writes to "no range", which saves branches. */
export const EDGE: u32 = 0;
/** Always last and always there, even when empty. */
export const TAIL: u32 = 1;

@unmanaged
export class Range {
  offset: u64;
  /** 0 for a spare range. */
  size: u64;
  /** Neighbours by address: offset + size = after.offset. */
  before: u32;
  after: u32;
  /** The next hole in the bin, the next spare range, or a used range's tag. */
  binNext: u32;
  /** Where in the bookkeeping this hole's id is stored: a bin's head or another hole's `binNext`. 0 unless a hole. */
  binLink: u32;

  /** Sizes below 64 have a bin each. */
  @inline static binOf(size: u64): u32 {
    const shift = 63 - BIN_BITS - <u32>clz(size | (1 << BIN_BITS));
    return (shift << BIN_BITS) + <u32>(size >> shift);
  }

  @inline static binNextLink(range: u32): u32 {
    return RANGES + range * RANGE_BYTES + <u32>offsetof<Range>('binNext');
  }
}

/** A hole is followed by a used range, so there are never more holes than allocations. */
export function allocatorBytes(maxAllocations: u32): usize {
  return <usize>RANGES + (<usize>maxAllocations + 1) * 2 * RANGE_BYTES;
}

if (offsetof<Range>() > RANGE_BYTES) ERROR('Range has outgrown RANGE_BYTES');
