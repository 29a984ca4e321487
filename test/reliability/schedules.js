// Many async calls at once over a few objects, while the store's calls complete in a seeded order. Every call must end,
// and see the right bytes. A fault may freeze the thread, so it runs as a program:  node schedules.js FIRST_SEED SEEDS
// STEPS
import assert from 'node:assert/strict';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { PAGE_SIZE, createDevice } from 'resheap';
import { seededRandom } from '../support/random.js';
import { orderedStore } from '../support/stores/ordered.js';

const MAX_OPEN_CALLS = 12;
const STALL_MS = 20_000;

async function runSchedule(device, store, seed, steps) {
  const random = seededRandom(seed);
  const budgetPages = 2 + random.int(3);
  device.setBudget(budgetPages * PAGE_SIZE);
  const sizes = Array.from({ length: 3 + random.int(3) }, () => (1 + random.int(2)) * PAGE_SIZE);
  const buffers = sizes.map((size) => device.createCommittedResource({ heapType: 'host', size, resident: false }));
  // The first and last word of a buffer count the times that it has been written.
  const counts = new Map(buffers.map((buffer) => [buffer, 0]));
  const check = (buffer, words) =>
    assert.deepEqual([words[0], words.at(-1)], [counts.get(buffer), counts.get(buffer)], `seed ${seed}`);
  const update = (buffer, words) => (check(buffer, words), counts.set(buffer, (words[words.length - 1] = ++words[0])));

  const open = new Set();
  const holds = [];
  const held = (end) => new Promise((resolve) => holds.push(() => resolve(end())));
  const calls = [
    ...Array(4).fill(async (buffer, options) => {
      const other = random.pick(buffers);
      const read =
        other !== buffer && other.size + buffer.size <= budgetPages * PAGE_SIZE && random() < 0.4 ? [other] : [];
      const writes = random() < 0.6;
      const lease = await device.acquireAsync(
        writes ? { read, write: [buffer] } : { read: [...read, buffer] },
        options,
      );
      for (const object of read) check(object, lease.view(object, Int32Array));
      await held(() => ((writes ? update : check)(buffer, lease.view(buffer, Int32Array)), lease.release()));
    }),
    async (buffer, options) => {
      const least = counts.get(buffer);
      const [count] = await buffer.readAsync(0, new Int32Array(1), options);
      assert(count >= least && count <= counts.get(buffer), `seed ${seed}`);
    },
    (buffer, options) => buffer.writeAsync(4, Int32Array.of(seed), options),
    async (buffer) => device.prefetch([buffer]),
    (_, options) => device.trimAsync(options),
  ];
  // These may pass the budget, and a lease that they leave no room for is refused.
  const anchors = seed % 3 === 0;
  if (anchors) {
    calls.push(
      async (buffer, options) => {
        const bytes = await buffer.mapAsync(0, null, options);
        await held(
          () => (update(buffer, new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4)), buffer.unmap()),
        );
      },
      async (buffer, options) => (
        await device.makeResidentAsync([buffer], options),
        held(() => device.evict([buffer]))
      ),
    );
  }

  let failure;
  const start = () => {
    const controller = new AbortController();
    open.add(controller);
    random
      .pick(calls)(random.pick(buffers), { signal: controller.signal })
      .catch((error) => error.code === 'E_ABORT' || (anchors && error.code === 'E_OUTOFMEMORY') || (failure ??= error))
      .finally(() => open.delete(controller));
  };
  store.complete(0);
  for (let step = 0; step < steps && !failure; step++) {
    const choice = random();
    if (choice < 0.4 && open.size < MAX_OPEN_CALLS) start();
    else if (choice < 0.65) holds.splice(random.int(holds.length), 1)[0]?.();
    else if (choice < 0.97) store.complete(random.int(store.pending()));
    else random.pick([...open])?.abort();
    if (random() < 0.5) await nextTurn();
  }
  store.flow();
  for (const deadline = Date.now() + STALL_MS; open.size && !failure; await sleep(0)) {
    for (const end of holds.splice(0)) end();
    assert(Date.now() < deadline, `seed ${seed}: ${open.size} calls never ended`);
  }
  if (failure) throw failure;
  device.validate();
  for (const buffer of buffers) {
    check(buffer, buffer.read(0, new Int32Array(buffer.size / 4)));
    buffer.destroy();
  }
}

const [firstSeed, seeds, steps] = process.argv.slice(2).map(Number);
const store = orderedStore();
const device = await createDevice({ store: store.store });
for (let seed = firstSeed; seed < firstSeed + seeds; seed++) await runSchedule(device, store, seed, steps);
console.log(
  JSON.stringify({ seeds, steps: seeds * steps, 'store calls': device.stats().reads + device.stats().writes }),
);
await device.close();
