// Keeps a second writer from a file that is decoded into tiles, and whose tiles it would overwrite. The core does this
// for a file that is paged in place.
import type { ByteRange } from '../keys/store.js';

/** Plain data, which any thread can keep or release. */
export type Claim = readonly string[];

export interface Keeper {
  /** Call before a write. A process that was suspended may have passed for dead, and has a successor. */
  confirm(): void | Promise<void>;
  release(): void | Promise<void>;
}

/** Of one file or array. */
export interface Claims {
  /** Throws if another writer has any of these bytes, or by default any at all. */
  take(range?: ByteRange, signal?: AbortSignal): Promise<Claim>;
  /** Throws as `take` would. */
  checkFree(signal?: AbortSignal): Promise<void>;
  /** For the service thread: shows other machines that the writer lives, however long the program computes. */
  keep(claim: Claim): Keeper;
  /** It may be called more than once. */
  release(claim: Claim): void | Promise<void>;
}
