// Reads the published traces in a folder of the outside test data.
import { readFileSync, readdirSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { sharedDataPath } from '../support/shared-data.js';

/** A line is `id` or `time id size`. Objects are numbered from 0, and have size 1 if the trace gives none. */
export const readTraces = (folder) =>
  readdirSync(sharedDataPath(folder)).map((name) => {
    const bytes = readFileSync(sharedDataPath(`${folder}/${name}`)),
      text = String(name.endsWith('.gz') ? gunzipSync(bytes) : bytes);
    const numbers = new Map(),
      sizes = [];
    const accesses = Array.from(
      text.matchAll(/^(?:\d+ (\d+ (\d+))|(\d+))\s*$/gm),
      ([, sized, size = 1, id = sized]) => {
        if (!numbers.has(id)) numbers.set(id, sizes.push(Number(size)) - 1);
        return numbers.get(id);
      },
    );
    return { name, accesses, sizeOf: (id) => sizes[id], footprint: sizes.reduce((total, size) => total + size) };
  });
