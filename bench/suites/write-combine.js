// What it costs to take accesses through the write-combine model.
import assert from 'node:assert/strict';
import { KiB, MiB, createDevice } from 'resheap';
import { firstDifference, pattern } from '../../test/support/patterns.js';
import { row, throughput, timed } from '../support/index.js';

const SIZE = 2 * MiB;
const device = await createDevice();
const buffer = device.createCommittedResource({ heapType: 'upload', size: SIZE });
const view = buffer.map();

/** `run(traced, count)` makes `count` stores. */
function storeRow(name, atLeast, run) {
  return row(name, { unit: 'million/s', atLeast }, (defer) => {
    const traced = buffer.mapTraced();
    defer(() => buffer.unmap());
    let expected = 0;
    const nsPerStore = timed(
      (count) => run(traced, count),
      (_, count) => traced.report().stores === (expected += count),
    );
    return { ours: async () => 1000 / (await nsPerStore()) };
  });
}

await storeRow('traced setFloat32, ascending', 100, (traced, count) => {
  for (let i = 0; i < count; i++) traced.setFloat32((i * 4) & (SIZE - 1), i, true);
});
await storeRow('traced setUint32, 12 bytes of every 16', 100, (traced, count) => {
  for (let i = 0, at = 0; i < count; i++, at += at & 8 ? 8 : 4) traced.setUint32(at & (SIZE - 1), i, true);
});
await storeRow('traced setUint32, 4 streams', 100, (traced, count) => {
  for (let i = 0; i < count; i++) traced.setUint32((((i & 3) * SIZE) / 4 + (i & ~3)) & (SIZE - 1), i, true);
});
await storeRow('traced setUint32, a new line each time', undefined, (traced, count) => {
  for (let i = 0; i < count; i++) traced.setUint32((i * 64) & (SIZE - 1), i, true);
});
await storeRow('traced view, ascending', undefined, (traced, count) => {
  const floats = traced.view(Float32Array);
  for (let i = 0; i < count; i++) floats[i & (SIZE / 4 - 1)] = i;
});

for (const [size, offset] of [
  [256, 0],
  [4 * KiB, 0],
  [64 * KiB, 0],
  [64 * KiB, 3],
  [MiB, 0],
]) {
  await row(
    `traced write, ${size} B${offset ? ', misaligned' : ''}`,
    { unit: 'GB/s', atLeast: 0.5, rounds: 3 },
    (defer) => {
      const traced = buffer.mapTraced();
      defer(() => buffer.unmap());
      const source = pattern(size, 1);
      const target = view.subarray(offset, offset + size);
      const check = () => {
        assert.equal(firstDifference(target, source), -1);
        target.fill(0);
      };
      const measure = (loop) => throughput(size, timed(loop, check));
      return {
        ours: measure((count) => {
          for (let i = 0; i < count; i++) traced.write(offset, source);
        }),
        'device.copy': measure((count) => {
          for (let i = 0; i < count; i++) device.copy(target, source);
        }),
        'TypedArray.set': measure((count) => {
          for (let i = 0; i < count; i++) target.set(source);
        }),
      };
    },
  );
}

await device.close();
