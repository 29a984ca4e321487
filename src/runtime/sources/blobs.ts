import type { Store } from '../stores/store.js';

/** Firefox now and then never ends a read of a blob that came through a channel, so a slow read is started again. */
const RESTARTS_MS = [500, 2000, 8000];

function readSlice(blob: Blob, begin: number, end: number): Promise<ArrayBuffer> {
  let timer: ReturnType<typeof setTimeout>;
  return new Promise<ArrayBuffer>((resolve, reject) => {
    const start = (next: number): void => {
      blob.slice(begin, end).arrayBuffer().then(resolve, reject);
      if (next < RESTARTS_MS.length) timer = setTimeout(start, RESTARTS_MS[next], next + 1);
    };
    start(0);
  }).finally(() => clearTimeout(timer));
}

export function blobStore(blob: Blob): Store {
  return {
    async read(offset, target) {
      const bytes = new Uint8Array(await readSlice(blob, offset, offset + target.length));
      target.set(bytes);
      return bytes.length;
    },
  };
}
