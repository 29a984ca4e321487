// What the debug layer's Wasm and its TypeScript agree on. Both compilers read this file.

/**
 * Values of a frame's mark besides the core's 0 and 1. The core stores 1 before it puts a page in a frame, which ends
 * these.
 */
export const enum Mark {
  Watched = 2,
  Quarantined = 3,
}

/** What the bytes of a destroyed resource become. */
export const POISON = 0xdd;

/** The checksum of bytes that are not at hand. */
export const NO_CHECKSUM = -1;
