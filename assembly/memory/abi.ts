// The arguments and results of this folder's calls that only src/memory uses. Both compilers read this file.

export const enum Create {
  Resident = 1,
  NonLocal = 2,
  /** Starts at a multiple of 4 MiB rather than 64 KiB. */
  LargeAlignment = 4,
}

/** Where a paged array's chunks page from. */
export const enum Backing {
  Store,
  /** A file that any thread can read and write. */
  File,
  /** A source, which the service thread reaches. */
  Remote,
  /** Likewise, and it takes whole chunks. */
  RemoteChunks,
}

/** Positions of the results of `nextHolder`. */
export const enum HolderField {
  Generation,
  Bytes,
  ResidencyCount,
  MapCount,
  LeaseCount,
  NextFrame,
}

/** Positions of the results of `endSync`. */
export const enum SyncField {
  LostBegin,
  LostEnd,
  /** The array has been written since its last flush that succeeded. */
  HasNewWrites,
  /** An earlier flush has found that none can succeed. */
  WasDoomed,
}

/** Positions of the results of `describeSegment`. */
export const enum SegmentField {
  Budget,
  Usage,
  Reservation,
  FramedBytes,
}
