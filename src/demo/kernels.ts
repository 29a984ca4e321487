// The Wasm SIMD kernels. They import a device's memory, so a leased view's `byteOffset` is their pointer.
import base64, { type Exports } from '#wasm/erosion';
import type { Erode } from './plain-kernel.js';

export interface Kernels {
  erode: Erode;
  /** Fills whole `rows`, from row `first` on, with a square mountain range of `size` cells a side. */
  raise(rows: Float32Array, first: number, size: number): void;
}

/** The talus that suits the made terrain, whose heights are in cell widths: scree rests at about 35 degrees. */
export const NATURAL_TALUS = 0.7;

/** Every array given to the kernels must be a view of `memory`. */
export async function loadKernels(memory: WebAssembly.Memory): Promise<Kernels> {
  const { instance } = await WebAssembly.instantiate(
    Uint8Array.from(atob(base64), (char) => char.charCodeAt(0)),
    { env: { memory } },
  );
  const { erodeRows, raiseRows } = instance.exports as unknown as Exports;
  return {
    erode: (rows, below, carry, talus) =>
      erodeRows(rows.byteOffset, rows.length / carry.length, below.byteOffset, carry.byteOffset, carry.length, talus),
    raise: (rows, first, size) => raiseRows(rows.byteOffset, first, rows.length / size, size),
  };
}
