import { parentPort, workerData } from 'node:worker_threads';
import { attachVirtualBlock, createVirtualBlock } from 'resheap';
import { ABANDONED } from '../../build/js/assembly/suballocation/protocol.js';
import { seededRandom } from '../support/random.js';
import { instanceOn } from './stopping.js';

const { job, shared, owners, stop, id, isShared } = workerData;
const block = await attachVirtualBlock(shared);

const JOBS = {
  /** Claims each unit of each allocation in `owners`, and counts those that somebody else held. */
  churn() {
    const random = seededRandom(id),
      live = [];
    let clashes = 0;
    const claim = (allocation, from, to) => {
      const offset = block.offsetOf(allocation),
        end = offset + block.sizeOf(allocation);
      for (let unit = offset; unit < end; unit++) if (Atomics.exchange(owners, unit, to) !== from) clashes++;
    };
    const release = (allocation) => {
      claim(allocation, id, 0);
      block.free(allocation);
    };
    for (let i = 0; i < 200_000; i++) {
      const slot = random.int(1 + i / 20);
      if (live[slot]) release(live[slot]);
      claim((live[slot] = block.allocate(1 + random.int(8), 1 << random.int(3))), 0, id);
    }
    live.forEach(release);
    return clashes;
  },
  /** Spends nearly all its time inside the lock, if the block's tables are large. */
  hog() {
    parentPort.postMessage('started');
    while (!Atomics.load(stop, 0)) block.clear();
  },
  /** Spends nearly all its time inside the lock, if the block has many holes, and holds one allocation at most. */
  refused() {
    for (let round = 0; ; round++) {
      if (round === 10) parentPort.postMessage('started');
      block.free(block.allocate(3));
      block.tryAllocate(1, block.size);
    }
  },
  /** Makes each kind of call ever further from the end of the stack, and looks at what each overflow has left. */
  async overflow() {
    const target = isShared ? block : await createVirtualBlock({ size: block.size });
    const locks = new Int32Array(shared.memory.buffer);
    const lock = (await instanceOn(shared.memory)).lockOf(shared.index) / 4;
    const [live, faults] = [[target.allocate(1)], []];
    let [overflows, height, hasThrown] = [0, 0, false];
    const state = () => JSON.stringify([target.stats(), live.map((allocation) => target.offsetOf(allocation))]);
    function descend(call) {
      try {
        descend(call);
      } catch {
        // The end of the stack.
      }
      if (height-- !== 0) return;
      try {
        call();
      } catch {
        hasThrown = true;
      }
    }
    const allocate = () => void (live[live.length] = target.allocate(100, 64));
    const free = () => void (target.free(live[0]), live.shift());
    const defragment = () => target.defragment();
    for (const call of [allocate, allocate, free, defragment]) call();
    for (let frames = 0; frames < 60; frames++) {
      for (const call of [allocate, free, defragment]) {
        allocate();
        const before = state();
        [height, hasThrown] = [frames, false];
        descend(call);
        if (locks[0] > ABANDONED || locks[lock] > ABANDONED) faults.push(`${call.name} kept a lock`);
        if (hasThrown && state() !== before) faults.push(`${call.name} failed, but changed the block`);
        if (hasThrown) overflows++;
      }
    }
    for (const allocation of live) target.free(allocation);
    target.allocate(target.size);
    return { overflows, faults };
  },
  destroy: () => block.destroy(),
};

parentPort.postMessage(await JOBS[job]());
