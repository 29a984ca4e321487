import { invalidArgument } from '../../../base/memory-error.js';
import { joinBytes } from '../cells.js';
import { type Files, WORKER_NAME } from './files.js';

async function transform(bytes: Uint8Array, stream: GenericTransformStream, limit: number): Promise<Uint8Array> {
  const reader = new Blob([bytes as Uint8Array<ArrayBuffer>]).stream().pipeThrough<Uint8Array>(stream).getReader();
  const pieces: Uint8Array[] = [];
  for (let piece, length = 0; (piece = (await reader.read()).value); pieces.push(piece)) {
    if ((length += piece.length) <= limit) continue;
    await reader.cancel();
    throw new Error(`it unpacks to more than ${limit} bytes`);
  }
  return joinBytes(pieces);
}

export const files: Files = {
  environment: {},
  resolve: (path) => new URL(path, globalThis.document?.baseURI ?? location.href),
  folderStore() {
    throw invalidArgument('A browser has no paths. Give a directory handle.');
  },
  inflate: (format, bytes, limit) => transform(bytes, new DecompressionStream(format), limit),
  deflate: (format, bytes) => transform(bytes, new CompressionStream(format), Infinity),
  moduleUrl: (text) => URL.createObjectURL(new Blob([text], { type: 'text/javascript' })),
  spawn: (url) => new Worker(url, { type: 'module', name: WORKER_NAME }),
  isWorker: () => self.name === WORKER_NAME,
};
