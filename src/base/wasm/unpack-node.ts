import { Buffer } from 'node:buffer';

/** Turns the text that the build inlined back into a Wasm module's bytes. */
export const unpack = (base64: string): BufferSource | Promise<BufferSource> => Buffer.from(base64, 'base64');

/** Engines compile lazily, so a trip to another thread would cost more than the work. */
export const compile = async (bytes: BufferSource): Promise<WebAssembly.Module> => new WebAssembly.Module(bytes);
