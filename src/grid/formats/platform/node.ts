import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Worker, workerData } from 'node:worker_threads';
import type { Zlib } from 'node:zlib';
import { onExit, watchExit } from '../../../runtime/platform/node/exit.js';
import { localClaims } from '../claims/local.js';
import { folderStore } from '../keys/folder.js';
import { type Files, WORKER_NAME } from './files.js';

/** The default of 16 KiB would make many pieces, and then join them. */
const pieceFor = (bytes: number): number => Math.min(Math.max(64, bytes + 1), 2 ** 24);

type Zstd = Partial<Record<'zstdCompressSync' | 'zstdDecompressSync', (bytes: Uint8Array, options: object) => unknown>>;

/** Node has zstd from 22.15. */
const zstd = (): Zstd => (process.getBuiltinModule?.('node:zlib') ?? {}) as Zstd;
const ZSTD_LEVEL = 100;

export const files: Files = {
  get environment() {
    return process.env;
  },
  resolve: (path) => resolve(path.startsWith('file:') ? fileURLToPath(path) : path),
  folderStore,
  claims: localClaims,
  onExit: (action) => (watchExit(), onExit(action)),
  async inflate(format, bytes, limit) {
    const { gunzipSync, inflateSync } = await import('node:zlib');
    return (format === 'gzip' ? gunzipSync : inflateSync)(bytes, {
      maxOutputLength: limit,
      chunkSize: pieceFor(limit),
    });
  },
  async deflate(format, bytes, level) {
    const { gzipSync, deflateSync } = await import('node:zlib');
    return (format === 'gzip' ? gzipSync : deflateSync)(bytes, { level, chunkSize: pieceFor(bytes.length) });
  },
  unpackZstd(bytes, limit) {
    const options = { maxOutputLength: limit, chunkSize: pieceFor(limit), info: true };
    const result = zstd().zstdDecompressSync?.(bytes, options) as { buffer: Buffer; engine: Zlib } | undefined;
    // It would ignore whatever follows the first frame.
    return result?.engine.bytesWritten === bytes.length ? result.buffer : undefined;
  },
  packZstd: (bytes, level) =>
    zstd().zstdCompressSync?.(bytes, {
      params: { [ZSTD_LEVEL]: level },
      pledgedSrcSize: bytes.length,
      chunkSize: pieceFor(bytes.length),
    }) as Buffer | undefined,
  // Without a name of its own, every line of a stack trace would hold the whole text.
  moduleUrl: (text) =>
    `data:text/javascript;base64,${Buffer.from(`${text}\n//# sourceURL=resheap-formats`).toString('base64')}`,
  // The program's flags are not meant for this module. Its permissions are, and come with them.
  spawn: (url) =>
    new Worker(new URL(url), {
      workerData: WORKER_NAME,
      name: WORKER_NAME,
      ...(!('permission' in process) && { execArgv: [] }),
    }),
  isWorker: () => workerData === WORKER_NAME,
};
