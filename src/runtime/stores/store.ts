export interface StoreCall {
  /** Aborted when the call has timed out, or is a read that nobody wants any more. */
  readonly signal: AbortSignal;
}

/**
 * What keeps a device's pages, or the bytes of a paged array. Many calls may be in flight at once, though never for the
 * same bytes. Offsets may pass 2^32.
 */
export interface Store {
  /** Fills `target` from `offset`, and returns the number of bytes read. Any count but `target.length` is a failure. */
  read(offset: number, target: Uint8Array, call: StoreCall): number | Promise<number>;
  /** Keeps `source` at `offset`, and returns the number of bytes written. A read-only source needs no `write`. */
  write?(offset: number, source: Uint8Array, call: StoreCall): number | Promise<number>;
  /** For a source: makes every write that has returned durable, on whichever thread it was made. */
  flush?(call: StoreCall): void | Promise<void>;
  close?(): void | Promise<void>;
  /**
   * Saves a source a copy: `read` and `write` are lent the device's own shared memory, and promise not to touch it
   * once they have settled. They are then waited for even after their signal is aborted.
   */
  readonly borrows?: boolean;
}

/** The array that a source is opened for. */
export interface SourceInfo {
  readonly access: 'read' | 'read-write';
  /** The array's bytes are `[offset, offset + byteLength)` of the source. */
  readonly offset: number;
  readonly byteLength: number;
  /** The size of every chunk but the last, which may be shorter. */
  readonly chunkBytes: number;
  /** It is being opened by `attachSource`, so `read` and `write` must not return promises. */
  readonly isBlocking: boolean;
}

/** Makes a source: the default export of its module, or what is given to `serveSource` or `attachSource`. */
export type OpenSource<Options = never> = (options: Options, info: SourceInfo) => Store | Promise<Store>;

/** A module whose default export makes a {@link Store}. It runs on the device's service thread. */
export interface StoreModule {
  url: string | URL;
  /** Passed to that function. It must survive `structuredClone`. */
  options?: unknown;
}

export interface SourceLayout {
  /** Every `read` and `write` is of exactly one chunk, as a source that encodes its chunks needs. */
  wholeChunks?: boolean;
}

/** A source that runs in workers of your own, each of which calls `serveSource`. Bundlers understand this form. */
export interface SourceWorker {
  /** Such as `() => new Worker(new URL('./source.ts', import.meta.url), { type: 'module' })`. */
  worker: () => { postMessage(message: unknown): void; terminate(): unknown };
  /** How many workers share the calls. By default 1. */
  threads?: number;
  /** It must survive `structuredClone`. */
  options?: unknown;
}

/** A file on a server that answers range requests. */
export interface HttpSource {
  http: string | URL;
  headers?: Record<string, string>;
}

/** Where a paged array's bytes are. */
export type Source =
  /** An `http:` or `https:` URL. */
  | string
  | URL
  | HttpSource
  /** A `Blob` or `File`. */
  | { readonly size: number; arrayBuffer(): Promise<ArrayBuffer> }
  /** A `FileSystemFileHandle`, as of a file in OPFS. */
  | { readonly kind: 'file'; getFile(): Promise<unknown> }
  /** These two stay on the calling thread, which must then use the array through async calls. */
  | Store['read']
  | (Pick<Store, 'read' | 'close'> & SourceLayout)
  | (StoreModule & SourceLayout)
  | (SourceWorker & SourceLayout);

/** Where evicted data goes. */
export type StoreOptions =
  /** The default: a private file that nothing outlives. In Node it is in `directory`; in a browser, in OPFS. */
  | { type: 'file'; directory?: string; /** The most bytes that it may grow to. */ size?: number }
  /** Shared buffers of `size` bytes in all, outside Wasm's 4 GiB. They cost memory only as they fill. */
  | { type: 'memory'; size: number }
  | ({ type: 'module' } & StoreModule);
