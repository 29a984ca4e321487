import assert from 'node:assert/strict';
import { MiB, createDevice } from 'resheap';

// 512 MiB of numbers, with at most 32 MiB of them in memory. The rest is paged to a private file.
const device = await createDevice({ budget: 32 * MiB });
const numbers = device.createPagedArray(Float64Array, 2 ** 26);
for (const { begin, data } of numbers.chunks({ access: 'write' })) {
  for (let i = 0; i < data.length; i++) data[i] = begin + i; // data is a plain Float64Array
}
let sum = 0;
for (const { data } of numbers.chunks({ access: 'read' })) sum = data.reduce((a, b) => a + b, sum);
assert.equal(sum, (numbers.length * (numbers.length - 1)) / 2);
console.log(`Sum ${sum}, after paging in ${device.stats().bytesPagedIn / MiB} MiB`);
numbers.destroy();
await device.close();
