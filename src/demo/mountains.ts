// A kernel module with Wasm of its own. One step fills `u` with a square mountain range of `size` cells a side.
import type { KernelCall } from 'resheap/grid';
import base64, { type Exports } from '#wasm/terrain';

type Call = KernelCall<{ u: Float32Array }, object, { size: number }>;

let wasm: Exports;

export async function setup({ memory }: { memory: WebAssembly.Memory }): Promise<void> {
  const bytes = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
  wasm = (await WebAssembly.instantiate(bytes, { env: { memory } })).instance.exports as unknown as Exports;
}

export default function raise({ next: { u }, begin, end, position: [y, x], params: { size } }: Call): void {
  wasm.raiseRun(u.byteOffset + 4 * begin, y, x, end - begin, size);
}
