// Your own Wasm SIMD kernel works on a paged array in place: it imports the device's memory, so nothing is copied.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import asc from 'assemblyscript/asc';
import { MiB, createDevice } from 'resheap';

// A real project would compile ahead of time, with the same options.
const { binary, error, stderr } = await asc.compileString(readFileSync(new URL('kernel.ts', import.meta.url), 'utf8'), {
  optimize: true,
  runtime: 'stub',
  enable: ['simd', 'threads'],
  importMemory: true,
  sharedMemory: true,
  maximumMemory: 65536,
});
if (error) throw new Error(stderr.toString());

const device = await createDevice({ budget: 16 * MiB });
const { instance } = await WebAssembly.instantiate(binary, { env: { memory: device.memory } });

const temperatures = device.createPagedArray(Float32Array, 20_000_003); // 76 MiB
for (const { index, data } of temperatures.chunks({ access: 'overwrite' })) data.fill(5 * index);

// While a chunk is leased, its view's byteOffset is a pointer. Take it anew each turn: the chunk may have moved.
for (const { data } of temperatures.chunks({ access: 'write' }))
  instance.exports.rescale(data.byteOffset, data.length, 1.8, 32);

for (const { index, data } of temperatures.chunks({ access: 'read' })) {
  assert(data.every((fahrenheit) => Math.abs(fahrenheit - (9 * index + 32)) < 0.001));
}
console.log(
  `Converted ${temperatures.length} temperatures in place, in ${device.stats().peakBytesInMemory / MiB} MiB of memory`,
);
temperatures.destroy();
await device.close();
