// What a program does today for data larger than memory: an LRU cache of reused buffers over a file.
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';

export function openScratchFile() {
  const path = join(tmpdir(), `resheap-bench-${process.pid}`);
  const file = fs.openSync(path, 'wx+');
  fs.unlinkSync(path);
  return file;
}

export function handWrittenCache(chunkBytes, budget) {
  const file = openScratchFile();
  const max = Math.floor(budget / chunkBytes);
  const spare = Array.from({ length: max }, () => new Float32Array(chunkBytes / 4));
  const stored = new Set();
  const cache = new LRUCache({
    max,
    dispose({ data, isDirty }, index) {
      if (isDirty) {
        fs.writeSync(file, data, 0, chunkBytes, index * chunkBytes);
        stored.add(index);
      }
      spare.push(data);
    },
  });
  return {
    /** The chunk's floats, which stay valid until the next call. */
    get(index, writes) {
      let entry = cache.get(index);
      if (!entry) {
        if (!spare.length) cache.pop();
        cache.set(index, (entry = { data: spare.pop(), isDirty: false }));
        if (stored.has(index)) fs.readSync(file, entry.data, 0, chunkBytes, index * chunkBytes);
        else entry.data.fill(0);
      }
      entry.isDirty ||= writes;
      return entry.data;
    },
    close: () => fs.closeSync(file),
  };
}
