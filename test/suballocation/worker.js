import { parentPort, workerData } from 'node:worker_threads';
import { attachVirtualBlock } from 'resheap';
import { seededRandom } from '../support/random.js';

const { job, shared, owners, stop, id } = workerData;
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
  destroy: () => block.destroy(),
};

parentPort.postMessage(JOBS[job]());
