// A Piscina pool works on one paged array. A task carries a handle and a range, never the data.
import assert from 'node:assert/strict';
import { Piscina } from 'piscina';
import { MiB, createDevice } from 'resheap';

const device = await createDevice({ budget: 32 * MiB });
const numbers = device.createPagedArray(Uint32Array, 2 ** 25); // 128 MiB
const pool = new Piscina({
  filename: new URL('tasks.js', import.meta.url).href,
  workerData: device.share(),
  minThreads: 4,
  maxThreads: 4,
});

/** Runs a task for each slice of the array. Slices of whole chunks keep two threads from paging the same one. */
function forEachSlice(name) {
  const sliceLength = 8 * numbers.chunkLength;
  const tasks = [];
  for (let begin = 0; begin < numbers.length; begin += sliceLength) {
    tasks.push(
      pool.run({ handle: numbers.handle, begin, end: Math.min(begin + sliceLength, numbers.length) }, { name }),
    );
  }
  return Promise.all(tasks);
}

await forEachSlice('fill');
const total = (await forEachSlice('sum')).reduce((a, b) => a + b);
assert.equal(total, (numbers.length * (numbers.length - 1)) / 2);
console.log(`Sum ${total} from ${pool.completed} tasks, after paging in ${device.stats().bytesPagedIn / MiB} MiB`);

await pool.destroy();
numbers.destroy();
await device.close();
