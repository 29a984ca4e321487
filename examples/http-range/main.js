// A read-only array over a 16 GiB file on a web server. Only the chunks that are used are fetched.
import assert from 'node:assert/strict';
import { MiB, createDevice } from 'resheap';
import { serve } from './server.js';

const length = 2 ** 31;
const server = await serve(length);

const device = await createDevice({ budget: 16 * MiB });
const roots = device.createPagedArray(Float64Array, length, { source: server.url });

// This example's server shares the thread, so the calls must not block it. With a remote one, read and chunks work too.
const [root] = await roots.readAsync(40_000 ** 2, new Float64Array(1));
assert.equal(root, 40_000);

// A walk fetches the next chunks while this one is in use.
for await (const { begin, data } of roots.chunksAsync({ begin: length - 4_000_000 })) {
  assert(data.every((value, i) => value === Math.sqrt(begin + i)));
}

const { bytesPagedIn, reads } = device.stats();
console.log(`Fetched ${bytesPagedIn / MiB} MiB of ${(length * 8) / MiB} MiB in ${reads} requests`);
roots.destroy();
await device.close();
server.close();
