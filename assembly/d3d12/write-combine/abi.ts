// What the write-combine model and its TypeScript binding agree on. Both compilers read this file.

export const MAX_BUFFERS = 32;
/** How many of a thread's accessors count in shared memory at one time. */
export const METER_COUNT = 32;

/** Positions of the u64 counts that a meter starts with. Offsets are from the start of the subresource. */
export const enum Count {
  Stores,
  Loads,
  FullLines,
  /** Full lines cross the bus in aligned pairs, and a lone one takes as long as a pair. */
  Bursts,
  PartialLines,
  /** The stores that went into partial lines. */
  PartialStores,
  /** Lines that were written again soon after being displaced. */
  ReopenedLines,
  /** Fences that had stores to wait for. */
  Fences,
  FirstGap,
  FirstReopened,
  FirstFenced,
  FirstLoad,
  Length,
}
