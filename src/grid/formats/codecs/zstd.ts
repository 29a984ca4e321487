// Zstandard's own library, in Wasm. Its wrapper would size the output by what the frame claims, so it is not used.
import { files } from '#files';
import { Module as zstd } from '#zstd';
import { roomFor } from '../cells.js';
import { keepingAlive } from '../../../base/event-loop.js';

let loaded: Promise<void> | undefined;

/** `binary` is the module in base64. */
export function loadZstd(binary: string): Promise<void> {
  return (loaded ??= new Promise((resolve, reject) => {
    const text = atob(binary);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = text.charCodeAt(i);
    // Left to itself, it would only log a failure to compile.
    const instantiateWasm = (imports: WebAssembly.Imports, receive: (instance: WebAssembly.Instance) => void): void =>
      void keepingAlive(WebAssembly.instantiate(bytes, imports)).then(({ instance }) => receive(instance), reject);
    Object.assign(zstd, { instantiateWasm, onRuntimeInitialized: resolve }).init();
  }));
}

/** `call` may write `limit` bytes. They are copied to `room` if they fit. */
function run(
  input: Uint8Array,
  limit: number,
  room: Uint8Array | undefined,
  call: (output: number, input: number) => number,
): Uint8Array {
  const pointer = zstd._malloc(input.length + limit) >>> 0;
  if (!pointer) throw new Error(`zstd has no memory for ${limit} bytes`);
  try {
    zstd.HEAPU8.set(input, pointer + limit);
    const length = call(pointer, pointer + limit);
    if (zstd._ZSTD_isError(length))
      throw new Error(`its zstd data ${REASONS[-length] ?? `is damaged (error ${-length})`}`);
    const output = roomFor(length, room);
    output.set(zstd.HEAPU8.subarray(pointer, pointer + length));
    return output;
  } finally {
    zstd._free(pointer);
  }
}

const REASONS: Record<number, string> = {
  22: 'has a wrong checksum',
  70: 'unpacks to too many bytes',
  72: 'is cut short',
};

/** The platform's own is quicker, but may stop early without a word. Whatever it leaves in doubt is done again. */
export function unpackZstd(bytes: Uint8Array, limit: number, room?: Uint8Array): Uint8Array {
  try {
    const native = files.unpackZstd?.(bytes, limit);
    if (native?.length === limit) return native;
  } catch {
    // The error is worded below.
  }
  return run(bytes, limit, room, (output, input) => zstd._ZSTD_decompress(output, limit, input, bytes.length));
}

export function packZstd(bytes: Uint8Array, level: number, room?: Uint8Array): Uint8Array {
  const native = files.packZstd?.(bytes, level);
  if (native) return native;
  const limit = zstd._ZSTD_compressBound(bytes.length);
  return run(bytes, limit, room, (output, input) => zstd._ZSTD_compress(output, limit, input, bytes.length, level));
}
