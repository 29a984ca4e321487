import { Buffer } from 'node:buffer';

/** Turns the text that the build inlined back into a Wasm module's bytes. */
export const unpack = (base64: string): BufferSource | Promise<BufferSource> => Buffer.from(base64, 'base64');
