// Races workers on one device under a tight budget, optionally killing some, and checks what is left.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { KiB, MiB, createDevice } from 'resheap';
import { seededRandom } from '../support/random.js';
import { Control, createPooledBuffer, createRacedBuffer } from './race-table.js';

const SLOTS = 24;
const PLACED_SLOTS = 3;
const POOLED_SLOTS = 5;
const CHUNK_SLOTS = 3;
const CHUNK_BYTES = 100 * KiB;
const ADAPTERS = ['uma', 'discrete', 'non-coherent-uma'];
const BUDGET = 2 * MiB;
/** Longer than this with no operation finished is a hang. */
const STALL_MS = 20_000;

function setUp(device, random, file) {
  const heap = device.createHeap({ heapType: 'host', size: PLACED_SLOTS * 128 * KiB, resident: false });
  const handles = new BigInt64Array(new SharedArrayBuffer(8 * SLOTS));
  const pool = device.createPool({ heapType: 'host', heapSize: 192 * KiB, resident: false });
  const array = device.createPagedArray(Uint8Array, CHUNK_SLOTS * CHUNK_BYTES, {
    file,
    access: 'read-write',
    chunkLength: CHUNK_BYTES,
    name: 'file',
  });
  const several = (length, create) => Array.from({ length }, (_, index) => create(index));
  const buffers = [
    ...several(CHUNK_SLOTS, (index) => array.chunk(index)),
    ...several(PLACED_SLOTS, (index) =>
      device.createPlacedResource(heap, index * 128 * KiB, { size: 100 * KiB, name: 'placed' }),
    ),
    ...several(POOLED_SLOTS, () => createPooledBuffer(pool, random)),
  ];
  for (let slot = 0; slot < SLOTS; slot++)
    handles[slot] = BigInt((buffers[slot] ?? createRacedBuffer(device, random)).handle);
  const integers = (length) => new Int32Array(new SharedArrayBuffer(4 * length));
  return {
    heap,
    pool,
    array,
    table: {
      poolHandle: pool.handle,
      arrayHandle: array.handle,
      handles,
      mappers: integers(SLOTS),
      controls: integers(2),
    },
  };
}

/** With everything destroyed, the whole of memory can be taken in one piece. */
function checkNothingLeaked(device, { heap, pool, array, table }, file, kills) {
  for (const [slot, handle] of table.handles.entries()) {
    const buffer = device.open(Number(handle));
    const { residencyCount, mapCount, leaseCount } = buffer.residency;
    assert.deepEqual([residencyCount, mapCount, leaseCount], [0, 0, 0]);
    if (slot >= CHUNK_SLOTS) buffer.destroy();
  }
  const contents = array.read(0, new Uint8Array(array.length));
  for (const object of [heap, pool, array]) object.destroy();
  assert(readFileSync(file).equals(contents), 'the file differs from its array');
  device.createCommittedResource({ heapType: 'host', size: device.limits.maxMemory }).destroy();
  device.validate();
  // A victim may have died owning one buffer or fence.
  assert(device.stats().objectCount <= kills, 'objects leaked');
}

/**
 * Runs until `operations` are done and `kills` made. A kill terminates one more worker, or now and then the library's
 * own thread, at a random moment. `onProgress` hears of each kill and each look at the work. Returns the figures.
 */
export async function race({ seed, workers, operations, kills = 0, store, onProgress }) {
  const random = seededRandom(seed);
  let service;
  const adapter = ADAPTERS[(seed >> 1) % ADAPTERS.length];
  // With no room beyond the budget, holes must be made by moving objects.
  const device = await createDevice({ budget: BUDGET, maxMemory: seed % 3 ? BUDGET : 2 * BUDGET, adapter, store });
  const directory = mkdtempSync(join(tmpdir(), 'resheap-race-'));
  const file = join(directory, 'array.raw');
  const objects = setUp(device, random, file);
  const { table } = objects;
  const ours = new Set();
  const onWorker = (worker) => ours.has(worker) || (service = worker);
  process.on('worker', onWorker);

  let failure;
  const start = (lane, isVictim) => {
    const workerData = {
      ...table,
      shared: device.share(),
      lane,
      lanes: workers + 1,
      seed: random.int(1e9),
      budget: BUDGET,
      isVictim,
    };
    const worker = new Worker(new URL('racer.js', import.meta.url), { workerData });
    ours.add(worker.on('error', (error) => (failure ??= error)));
    return { worker, exited: new Promise((resolve) => worker.once('exit', resolve)) };
  };
  const done = () => Atomics.load(table.controls, Control.Operations);
  const within = (ms, what, promise) =>
    Promise.race([promise, sleep(ms, null, { ref: false }).then(() => assert.fail(what))]);

  try {
    const survivors = Array.from({ length: workers }, (_, lane) => start(lane, false));
    let killed = 0;
    for (; killed < kills && !device.removedReason && !failure; killed++) {
      const { worker, exited } = start(workers, true);
      await within(STALL_MS, 'a victim did not start', Promise.race([once(worker, 'message').catch(() => {}), exited]));
      await sleep(random() * 10);
      const ended = Promise.all([worker.terminate(), !store && killed % 8 === 7 && service.terminate()]);
      await within(STALL_MS, 'a terminated thread did not end', ended);
      device.stats();
      onProgress?.({ kills: killed + 1, operations: done() });
    }
    for (
      let seen = done(), since = Date.now();
      seen < operations && !device.removedReason && !failure;
      await sleep(10)
    ) {
      if (done() > seen) [seen, since] = [done(), Date.now()];
      onProgress?.({ kills: killed, operations: seen });
      assert(Date.now() - since < STALL_MS, 'the workers hang');
    }
    assert.ifError(device.removedReason);
    Atomics.store(table.controls, Control.Stops, 1);
    if (!failure) await within(STALL_MS, 'a worker did not end', Promise.all(survivors.map(({ exited }) => exited)));
    if (failure) throw failure;
    checkNothingLeaked(device, objects, file, killed);
    const { bytesPagedIn, bytesMoved } = device.stats();
    return { operations: done(), kills: killed, bytesPagedIn, bytesMoved };
  } catch (error) {
    // Now, since whatever hangs may hang the clean-up too.
    console.error(`seed ${seed}: ${error.message}`);
    throw error;
  } finally {
    process.off('worker', onWorker);
    await Promise.all([...ours].map((worker) => worker.terminate()));
    await device.close();
    rmSync(directory, { recursive: true });
  }
}
