// What the block module and its TypeScript binding must agree on. Both import this file.

/** What a call returns in place of a result. Results are never negative. */
export const enum Status {
  NoRoom = -1,
  TooManyAllocations = -2,
  ArenaFull = -3,
  NotAllocated = -4,
  Destroyed = -5,
  /** Another thread holds a lock. Nothing has changed, so the call can be repeated. */
  Busy = -6,
}

/** Handles have 30 bits, which every JavaScript engine keeps unboxed. */
export const HANDLE_MASK = 0x3fffffff;
/** In place of a token in a lock: its holder is gone, or was thrown out of a change. */
export const ABANDONED = 1;
/** The addresses of the arena's lock, and of the word that a thread notifies when it has waited long for any lock. */
export const ARENA_LOCK = 0;
export const STALLED = 8;
/** Blocks in one arena. */
export const MAX_BLOCKS = 32768;
