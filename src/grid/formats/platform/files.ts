// What the formats need of a platform. The build chooses node.ts or browser.ts.
import type { Claims } from '../claims/claims.js';
import type { KeyStore, Place } from '../keys/store.js';

export type Deflation = 'gzip' | 'deflate';

export const WORKER_NAME = 'resheap formats';

export interface Files {
  readonly environment: Readonly<Record<string, string | undefined>>;
  /** An absolute path, or in a browser a URL. */
  resolve(path: string): string | URL;
  folderStore(place: Place & { kind: 'folder' }): KeyStore;
  claims?(path: string): Claims;
  /** Returns a function that cancels it. */
  onExit?(action: () => void): () => void;
  /** Throws rather than make more than `limit` bytes. */
  inflate(format: Deflation, bytes: Uint8Array, limit: number): Promise<Uint8Array>;
  deflate(format: Deflation, bytes: Uint8Array, level: number): Promise<Uint8Array>;
  /** These give `undefined` where the platform has no zstd of its own. */
  unpackZstd?(bytes: Uint8Array, limit: number): Uint8Array | undefined;
  packZstd?(bytes: Uint8Array, level: number): Uint8Array | undefined;
  /** A URL from which any thread can import this text. */
  moduleUrl(text: string): string;
  /** Runs such a module on a worker, where `isWorker` is true. */
  spawn(url: string): object;
  isWorker(): boolean;
}
