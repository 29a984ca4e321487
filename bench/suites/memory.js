// Peak memory of a whole process, which may be the budget + 10% + 64 MiB for its one thread. Every byte is checked.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { GiB, KiB, MiB, createDevice } from 'resheap';
import { seededRandom } from '../../test/support/random.js';
import { row } from '../support/index.js';

const BUDGET = 256 * MiB;

function fill(words, seed) {
  for (let i = 0; i < words.length; i++) words[i] = seed + i + 1;
  return words;
}

function check(words, seed) {
  for (let i = 0; i < words.length; i++)
    if (words[i] !== ((seed + i + 1) | 0)) assert.fail(`word ${i} of ${seed} is wrong`);
}

const PROGRAMS = {
  '6 GiB written and read back as a paged array'(device) {
    const array = device.createPagedArray(Int32Array, (6 * GiB) / 4);
    for (const { begin, data } of array.chunks({ access: 'overwrite' })) fill(data, begin);
    for (const { begin, data } of array.chunks({ access: 'read' })) check(data, begin);
  },
  '6 GiB written and read back as one buffer'(device) {
    const buffer = device.createCommittedResource({ heapType: 'host', size: 6 * GiB, resident: false });
    const words = new Int32Array(MiB / 2);
    for (let offset = 0; offset < buffer.size; offset += words.byteLength)
      buffer.write(offset, fill(words, offset / 4));
    for (let offset = 0; offset < buffer.size; offset += words.byteLength)
      check(buffer.read(offset, words), offset / 4);
  },
  'random use of buffers from 64 KiB to 32 MiB'(device) {
    const random = seededRandom(1);
    const buffers = Array.from({ length: 200 }, () =>
      device.createCommittedResource({
        heapType: 'host',
        size: Math.ceil(64 * KiB * 512 ** random()),
        resident: false,
      }),
    );
    const seeds = new Map();
    for (let step = 0; step < 1000; step++) {
      const buffer = random.pick(buffers);
      const lease = device.acquire({ write: [buffer] });
      if (seeds.has(buffer)) check(lease.view(buffer, Int32Array), seeds.get(buffer));
      seeds.set(buffer, step);
      fill(lease.view(buffer, Int32Array), step);
      lease.release();
    }
  },
};

if (process.env.RESHEAP_BENCH_PROGRAM) {
  PROGRAMS[process.env.RESHEAP_BENCH_PROGRAM](await createDevice({ budget: BUDGET }));
  console.log(process.resourceUsage().maxRSS / KiB);
} else {
  for (const name of Object.keys(PROGRAMS)) {
    await row(
      `process memory, budget 256 MiB, ${name}`,
      { unit: 'MiB', atMost: Math.floor((1.1 * BUDGET) / MiB + 64), rounds: 1 },
      () => ({
        ours: Number(
          execFileSync(process.execPath, [fileURLToPath(import.meta.url)], {
            env: { ...process.env, RESHEAP_BENCH_PROGRAM: name },
          }),
        ),
      }),
    );
  }
}
