// Allocates from a shared pool, and checks through every route that its allocations keep their bytes while they are
// moved.
import assert from 'node:assert/strict';
import { workerData } from 'node:worker_threads';
import { attachDevice } from 'resheap';
import { seededRandom } from '../support/random.js';

const device = await attachDevice(workerData.shared);
const pool = device.open(workerData.handle);
const random = seededRandom(workerData.seed);

/** Checks that every word is `from`, and makes it `to`. */
function replace(buffer, from, to) {
  const route = random.int(3);
  const lease = route === 0 ? device.acquire({ write: [buffer] }) : undefined;
  const words =
    lease?.view(buffer, Uint32Array) ??
    (route === 1 ? buffer.mapAs(Uint32Array) : buffer.read(0, new Uint32Array(buffer.size / 4)));
  assert(
    words.every((word) => word === from),
    `route ${route} did not find ${from}`,
  );
  words.fill(to);
  if (lease) lease.release();
  else if (route === 1) buffer.unmap();
  else buffer.write(0, words);
}

const slots = new Array(200);
for (let step = 1; step <= 30_000; step++) {
  const index = random.int(slots.length);
  const slot = (slots[index] ??= { buffer: pool.allocate(4 + 4 * random.int(500)), value: 0 });
  replace(slot.buffer, slot.value, (slot.value = step * 8 + workerData.seed));
  if (random() < 0.7) continue;
  slot.buffer.destroy();
  slots[index] = undefined;
}
for (const slot of slots) slot?.buffer.destroy();
await device.close();
