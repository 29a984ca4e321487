// Runs one script of calls again and again, with a fault at its first I/O call, then its second, and so on.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { KiB, createDevice } from 'resheap';
import { contentsOf, firstDifference, pattern } from '../support/patterns.js';
import { FAULTS, Slot, faultyStore } from '../support/stores/faulty.js';

const SIZE = 150 * KiB;
const BUDGET = 512 * KiB;

/** A step that fails must do so with a code and a cause, and succeed when it is taken again. */
async function runSteps(device, steps, afterFailure) {
  let failures = 0;
  for (const step of steps) {
    try {
      await step();
    } catch (error) {
      assert(['E_FAIL', 'E_OUTOFMEMORY'].includes(error.code) && error.cause !== undefined, error);
      afterFailure?.(step);
      failures++;
      await step();
    }
    device.validate();
  }
  return failures;
}

/** Uses every call that pages. */
async function runScript(device, round) {
  const buffers = [SIZE, SIZE, SIZE, SIZE, 1100 * KiB].map((size) =>
    device.createCommittedResource({ heapType: 'host', size, resident: false }),
  );
  const [a, b, c, d, streamed] = buffers;
  const pool = device.createPool({ heapType: 'host', heapSize: 192 * KiB, resident: false });
  const pooled = Array.from({ length: 4 }, () => pool.allocate(80 * KiB));
  const [queue, fence] = [device.createCommandQueue(), device.createFence()];
  buffers.push(...pooled);
  const expected = new Map(buffers.map((buffer) => [buffer, new Uint8Array(buffer.size)]));
  let seed = round * 100;
  const check = (buffer, bytes) =>
    assert.equal(firstDifference(bytes, expected.get(buffer)), -1, 'wrong bytes were returned');
  const renew = (buffer, view) => {
    expected.set(buffer, pattern(buffer.size, ++seed));
    view.set(expected.get(buffer));
  };
  const update = (buffer, view) => (check(buffer, view), renew(buffer, view));
  const write = async (method, buffer, offset, length) => {
    const bytes = pattern(length, ++seed);
    await buffer[method](offset, bytes);
    expected.get(buffer).set(bytes, offset);
  };
  const lease = (held, ...written) => (written.forEach((buffer) => update(buffer, held.view(buffer))), held.release());

  const forget = (buffer) => (buffers.splice(buffers.indexOf(buffer), 1), buffer.destroy());
  function copyOnQueue() {
    const list = device.createCommandList();
    list.copyResource(a, d);
    list.close();
    queue.executeCommandLists([list], { makeResident: true });
    queue.signal(fence, 1);
    list.destroy();
    expected.set(a, expected.get(d).slice());
  }
  /** Queued work keeps what it has made resident while it is held up. */
  const queued = (step) => Object.assign(step, { isQueued: true });
  function allocateOverOldBytes() {
    const fresh = pool.allocate(80 * KiB);
    buffers.push(fresh);
    expected.set(fresh, new Uint8Array(fresh.size));
  }

  const steps = [
    ...buffers.map((buffer) => () => write('write', buffer, 0, buffer.size)),
    () => lease(device.acquire({ read: [a], write: [b] }), b),
    () => (update(c, c.map()), c.unmap()),
    () => device.prefetch([d]),
    async () => lease(await device.acquireAsync({ write: [d, a] }), d, a),
    () => {
      const held = device.acquire({ overwrite: [c], read: [b] });
      renew(c, held.view(c));
      held.release();
    },
    () => write('writeAsync', streamed, 1000 * KiB, 50 * KiB),
    () => (device.makeResident([a, d]), device.evict([a, d])),
    async () => (update(b, await b.mapAsync()), b.unmap()),
    () => device.createCommittedResource({ heapType: 'host', size: BUDGET }).destroy(),
    copyOnQueue,
    queued(() => fence.wait(1)),
    () => device.enqueueMakeResident([b, c], fence, 2),
    queued(() => fence.waitAsync(2)),
    () => (device.evict([b, c]), forget(pooled[0]), forget(pooled[2])),
    () => pool.defragment(),
    () => forget(pooled[1]),
    () => device.createCommittedResource({ heapType: 'host', size: BUDGET }).destroy(),
    allocateOverOldBytes,
    () => write('write', a, 70 * KiB, 10),
    () => (device.setBudget(0), device.trim(), device.setBudget(BUDGET)),
    () => buffers.forEach((buffer) => check(buffer, contentsOf(buffer))),
  ];
  const failures = await runSteps(device, steps, (step) => {
    for (const { residency } of step.isQueued ? [] : buffers)
      assert.equal(residency.residencyCount + residency.mapCount + residency.leaseCount, 0);
  });
  for (const object of [...buffers, pool, queue, fence]) object.destroy();
  return failures;
}

/** As `runScript`, for sweeps and flushes of an array on a source, which keep many calls in flight. */
async function runSourceScript(device, round, source) {
  const array = device.createPagedArray(Uint8Array, 14 * 64 * KiB, {
    chunkLength: 64 * KiB,
    source,
    access: 'read-write',
  });
  const expected = pattern(array.length, round + 1);
  const steps = [
    () => array.write(0, expected),
    () => array.flush(),
    () => device.prefetch(Array.from({ length: 4 }, (_, index) => array.chunk(index))),
    async () => {
      for await (const { begin, data } of array.chunksAsync({ access: 'read' }))
        assert.equal(firstDifference(data, expected.subarray(begin, begin + data.length)), -1, 'wrong bytes');
    },
    () => array.writeAsync(100 * KiB, expected.fill(round, 100 * KiB, 400 * KiB).subarray(100 * KiB, 400 * KiB)),
    () => array.flushAsync(),
    () => (device.setBudget(0), device.trim(), device.setBudget(BUDGET)),
    () => assert.equal(firstDifference(array.read(0, new Uint8Array(array.length)), expected), -1, 'wrong bytes'),
  ];
  const failures = await runSteps(device, steps);
  await array.close();
  return failures;
}

/** `arm(n)` plants the fault at the nth call from now; `disarm()` tells whether it struck. */
async function atEveryCall(device, arm, disarm, run = runScript) {
  const figures = { injected: 0, reported: 0 };
  try {
    for (let position = 1; ; position++) {
      arm(position);
      figures.reported += await run(device, position);
      if (!disarm()) return figures;
      figures.injected++;
      // With no fault, late calls land.
      figures.reported += await run(device, 0);
    }
  } finally {
    await device.close();
  }
}

export async function injectIntoUserStore(fault, isSource) {
  const { controls, store } = faultyStore();
  controls[Slot.Fault] = Object.keys(FAULTS).indexOf(fault);
  return atEveryCall(
    await createDevice(isSource ? { budget: BUDGET } : { budget: BUDGET, store, storeTimeout: 25 }),
    (position) => Atomics.store(controls, Slot.FaultAt, Atomics.load(controls, Slot.Calls) + position),
    () => (Atomics.store(controls, Slot.FaultAt, 0), Atomics.exchange(controls, Slot.Injected, 0)),
    isSource ? (...args) => runSourceScript(...args, { url: store.url, options: controls }) : runScript,
  );
}

/** What `readSync` and `writeSync` may do instead of their job. */
export const FILE_FAULTS = {
  'a full disk': FAULTS['a full disk'],
  'a count of 0': () => 0,
  'a nonsense count': FAULTS['a nonsense count'],
};

/** Faults strike this thread's own calls; the service thread's go through. */
export async function injectIntoFile(fault) {
  const originals = { readSync: fs.readSync, writeSync: fs.writeSync };
  let countdown = 0;
  for (const [name, original] of Object.entries(originals)) {
    fs[name] = (descriptor, bytes, at, length, position) => {
      if (!(bytes.buffer instanceof SharedArrayBuffer)) return original(descriptor, bytes, at, length, position);
      // Every call is cut short, which the store must carry on from.
      return --countdown === 0
        ? FILE_FAULTS[fault]()
        : original(descriptor, bytes, at, Math.min(length, 400_000), position);
    };
  }
  try {
    const disarm = () => {
      const hasStruck = countdown <= 0;
      countdown = 0;
      return hasStruck;
    };
    return await atEveryCall(await createDevice({ budget: BUDGET }), (position) => (countdown = position), disarm);
  } finally {
    Object.assign(fs, originals);
  }
}
