// What the pager and the drivers of its I/O agree on. Both compilers read this file.

/** The most objects that one pass keeps on their way in. */
export const MAX_DEPTH = 64;

/** What the service thread has room for, beside the I/O that it has under way. */
export const enum Room {
  Any,
  /** Only what somebody waits for. */
  Urgent,
  None,
}

/** What kind of call a latency was measured on. */
export const enum Sample {
  Quiet,
  /** It began among many others. */
  Crowded,
  /** It returned no promise. */
  Blocking,
}

export const enum Transfer {
  /** The job is complete. */
  None,
  Read,
  Write,
  /** No I/O this time; ask again. */
  Pause,
  /** The store has no room for the next page, so the job must fail. */
  Full,
}

/** Positions of the results of `nextTransfer`. */
export const enum TransferField {
  Pointer,
  Length,
  Offset,
  /** The record and generation of the array whose backing to use, or 0 for the device's store. */
  Record,
  Generation,
}
