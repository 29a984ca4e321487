import type { TypedArray } from 'resheap';
import type { Grid } from '../grid.js';
import type { DataType } from './dtype.js';
import type { KeyStore } from './keys/store.js';

/** What a file says of itself. `saveGrid` carries these over to a Zarr array. */
export interface GridFileInfo {
  readonly format: 'npy' | 'raw' | 'zarr';
  /** A `'bool'` is read as a `Uint8Array`, and a `'float16'` as a `Float32Array`. */
  readonly dataType: DataType;
  /** Integers past 2^53 are BigInts. */
  readonly attributes: Record<string, unknown>;
  readonly dimensionNames: readonly (string | null)[] | undefined;
  /** What a missing chunk holds. */
  readonly fillValue: number | bigint | undefined;
}

export type OpenedGrid<T extends TypedArray = TypedArray> = Grid<T> & GridFileInfo;

/** @internal */
export interface Opening {
  readonly isWritable: boolean;
  readonly name?: string;
  readonly tile?: readonly number[];
  readonly threads?: number;
  readonly signal?: AbortSignal;
}

/** @internal For each grid that was opened to be written: whether a store is its file, and that is still there. */
export const changedInPlace = new WeakMap<Grid, (store: KeyStore) => Promise<boolean>>();
