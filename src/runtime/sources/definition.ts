// What a paged array's `source` comes to. It may hold credentials, so it travels only in messages between threads.
import type { SourceInfo } from '../stores/store.js';

export const enum Origin {
  /** `where` is its URL, and `options` are the user's. */
  Module,
  /** `where` is the URL, and `options` are the headers. */
  Http,
  /** `options` is the blob or the handle. */
  Blob,
  Handle,
  /** `where` names the channel to each worker, and `options` are the user's. */
  Workers,
  /** It stays with the thread that sent the definition. */
  Caller,
}

export type Place = readonly [origin: Origin, where: readonly string[], options?: unknown, wholeChunks?: boolean];

export type Definition = readonly [place: Place, info: SourceInfo, timeoutMs: number];
