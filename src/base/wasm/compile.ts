import { unpack } from '#unpack';
import { MemoryError } from '../memory-error.js';

/** Compiles a module that the build inlined as text. */
export async function compileInlined(base64: string): Promise<WebAssembly.Module> {
  let bytes: BufferSource | undefined;
  try {
    return await WebAssembly.compile((bytes = await unpack(base64)));
  } catch (cause) {
    const needs = !bytes
      ? 'This build needs Response and DecompressionStream.'
      : "It needs threads and SIMD, and a Content-Security-Policy must allow script-src 'wasm-unsafe-eval'.";
    throw new MemoryError('E_FAIL', `WebAssembly did not compile. ${needs}`, { cause });
  }
}
