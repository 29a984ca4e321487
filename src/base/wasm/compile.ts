import { unpack } from '#unpack';
import { MemoryError } from '../memory-error.js';

/** Compiles a module that the build inlined as text. */
export async function compileInlined(base64: string): Promise<WebAssembly.Module> {
  try {
    return await WebAssembly.compile(await unpack(base64));
  } catch (cause) {
    const needs = "It needs threads and SIMD, and a Content-Security-Policy must allow script-src 'wasm-unsafe-eval'.";
    throw new MemoryError('E_FAIL', `WebAssembly did not compile. ${needs}`, { cause });
  }
}
