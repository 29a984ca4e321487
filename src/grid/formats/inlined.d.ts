/** engine.ts and all that it imports, as the text of one module. */
declare module '#formats-engine' {
  const text: string;
  export default text;
}

/** Zstandard's Wasm module, in base64. */
declare module '#zstd-binary' {
  const text: string;
  export default text;
}

/** What Emscripten made to run that. */
declare module '#zstd' {
  export const Module: {
    readonly HEAPU8: Uint8Array;
    init(): void;
    _malloc(bytes: number): number;
    _free(pointer: number): void;
    _ZSTD_isError(result: number): number;
    _ZSTD_compressBound(bytes: number): number;
    _ZSTD_compress(output: number, room: number, input: number, length: number, level: number): number;
    _ZSTD_decompress(output: number, room: number, input: number, length: number): number;
  };
}
