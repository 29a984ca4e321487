// `device.copy`, `resource.write` and `resource.read` beside `TypedArray.set` on the same views, and native memcpy.
import assert from 'node:assert/strict';
import { KiB, MiB, createDevice } from 'resheap';
import { firstDifference, pattern } from '../../test/support/patterns.js';
import { native, row, throughput, timed } from '../support/index.js';

const SET = 'TypedArray.set';
const device = await createDevice();
const sizeName = (size) => (size >= MiB ? `${size / MiB} MiB` : size >= KiB ? `${size / KiB} KiB` : `${size} B`);

function copyRow(route, size, skew, atLeast) {
  return row(
    `${route}, ${sizeName(size)}${skew ? ', misaligned' : ''}`,
    { unit: 'GB/s', atLeast, rounds: 3 },
    (defer) => {
      const [first, second] = [0, 1].map(() => device.createCommittedResource({ heapType: 'host', size: size + skew }));
      defer(() => [first, second].forEach((buffer) => buffer.destroy()));
      const isOutward = route === 'read';
      const source = (route === 'copy within' || isOutward ? first.map() : new Uint8Array(size + skew)).subarray(skew);
      const target = isOutward ? new Uint8Array(size) : second.map().subarray(0, size);
      source.set(pattern(size, 1));
      // Its first use would also fault its pages in.
      target.fill(0);
      const check = () => {
        assert.equal(firstDifference(target, source), -1);
        target.fill(0);
      };
      const copies = (count) => {
        for (let i = 0; i < count; i++) device.copy(target, source);
      };
      const writes = (count) => {
        for (let i = 0; i < count; i++) second.write(0, source);
      };
      const reads = (count) => {
        for (let i = 0; i < count; i++) first.read(skew, target);
      };
      const sets = (count) => {
        for (let i = 0; i < count; i++) target.set(source);
      };
      return {
        ours: throughput(size, timed({ write: writes, read: reads }[route] ?? copies, check)),
        [SET]: throughput(size, timed(sets, check)),
        ...(size >= 64 * KiB && { memcpy: throughput(size, native('memcpy', 'plain', size, skew, 0)) }),
      };
    },
  );
}

for (const size of [64, 256, KiB]) await copyRow('copy within', size, 0, { [SET]: 1 });
await copyRow('copy within', 4 * KiB, 0, { [SET]: 2 });
for (const route of ['copy within', 'copy into', 'write', 'read']) {
  await copyRow(route, 64 * KiB, 0, { [SET]: 3, memcpy: 0.85 });
  await copyRow(route, 64 * KiB, 3, { [SET]: 15, memcpy: 0.85 });
  for (const size of [MiB, 64 * MiB]) await copyRow(route, size, 0, { memcpy: 0.85 });
}

await device.close();
