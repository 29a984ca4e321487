/**
 * Your own backing store: the default export of a module is a function that takes the `options` given beside its URL
 * and returns one, or a promise of one. It runs on the device's service thread. Offsets are sparse and may pass 2^32.
 */
export interface Store {
  /** Fills `target` from `offset`, and returns the number of bytes read. Any count but `target.length` is a failure. */
  read(offset: number, target: Uint8Array): number | Promise<number>;
  /** Keeps `source` at `offset`, and returns the number of bytes written. A paged array's source needs no `write`. */
  write?(offset: number, source: Uint8Array): number | Promise<number>;
  close?(): void | Promise<void>;
}

/** A module whose default export makes a {@link Store}. */
export interface StoreModule {
  url: string | URL;
  /** Passed to that function. It must survive `structuredClone` and, for a paged array, JSON. */
  options?: unknown;
}

/** Where evicted data goes. */
export type StoreOptions =
  /** The default: a private file that nothing outlives. In Node it is in `directory`; in a browser, in OPFS. */
  | { type: 'file'; directory?: string }
  /** Shared buffers of `size` bytes in all, outside Wasm's 4 GiB. They cost memory only as they fill. */
  | { type: 'memory'; size: number }
  | ({ type: 'module' } & StoreModule);
