/** A file by tiles of one shape, in C order. Tiles at the edges keep the full strides. */
export interface TileFile {
  /** Sets every byte of `target`. */
  read(index: number, target: Uint8Array, signal?: AbortSignal): Promise<void>;
  /** Returns the keys that it has changed, for `KeyStore.sync`. */
  write(index: number, source: Uint8Array, signal?: AbortSignal): Promise<string[]>;
}
