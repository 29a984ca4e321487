import { compile, unpack } from '#unpack';
import { MemoryError } from '../memory-error.js';

/** Compiles a module that the build inlined as text. */
export async function compileInlined(base64: string): Promise<WebAssembly.Module> {
  try {
    return await compile(await unpack(base64));
  } catch (cause) {
    // The browser's build, loaded where there is no browser, lacks globals.
    const needs =
      cause instanceof ReferenceError
        ? `${cause.message}.`
        : "It needs threads and SIMD, and a Content-Security-Policy must allow script-src 'wasm-unsafe-eval'.";
    throw new MemoryError('E_FAIL', `WebAssembly did not compile. ${needs}`, { cause });
  }
}
