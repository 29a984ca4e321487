import { platform } from '#platform';
import type { PageStore } from '../platform/platform.js';
import { GiB } from '../../base/units.js';

const BUFFER_BYTES = GiB;

export function allocateBuffers(size: number): ArrayBufferLike[] {
  const Type = platform.sharingObstacle() ? ArrayBuffer : SharedArrayBuffer;
  return Array.from(
    { length: Math.ceil(size / BUFFER_BYTES) },
    (_, index) => new Type(Math.min(BUFFER_BYTES, size - index * BUFFER_BYTES)),
  );
}

export function memoryStore(buffers: readonly ArrayBufferLike[]): PageStore {
  const forEachPiece = (
    offset: number,
    bytes: Uint8Array,
    move: (kept: Uint8Array, piece: Uint8Array) => void,
  ): void => {
    for (let done = 0; done < bytes.length;) {
      const start = (offset + done) % BUFFER_BYTES;
      const length = Math.min(bytes.length - done, BUFFER_BYTES - start);
      move(
        new Uint8Array(buffers[Math.floor((offset + done) / BUFFER_BYTES)], start, length),
        bytes.subarray(done, done + length),
      );
      done += length;
    }
  };
  return {
    read: (offset, bytes) => forEachPiece(offset, bytes, (kept, piece) => platform.copy(piece, kept)),
    write: (offset, bytes) => forEachPiece(offset, bytes, platform.copy),
    close() {},
  };
}
