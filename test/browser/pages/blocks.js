import { MiB, attachVirtualBlock, createVirtualBlock } from 'resheap';
import { inWorker, sleep, start } from './support.js';

/** Returns how many bytes each block says are used, when block `i` was asked for `i + 1`. */
export async function manyBlocks(count) {
  const blocks = [];
  for (let i = 0; i < count; i++) blocks.push(await createVirtualBlock({ size: MiB, shared: i % 2 === 1 }));
  blocks.forEach((block, i) => block.allocate(i + 1));
  return blocks.map((block) => block.stats().usedBytes);
}

export async function allocateFrom(shared, count) {
  const block = await attachVirtualBlock(shared);
  return Array.from({ length: count }, () => block.offsetOf(block.allocate(16, 16)));
}

export async function shareBlock(count) {
  const block = await createVirtualBlock({ size: MiB, shared: true });
  const offsets = await Promise.all([0, 1].map(() => inWorker('allocateFrom', block.share(), count)));
  return new Set(offsets.flat()).size;
}

/** Spends nearly all its time inside the lock, if the block's tables are large. */
export async function hogBlock(shared, flags) {
  const block = await attachVirtualBlock(shared);
  for (;;) Atomics.store(flags, 0, (block.clear(), 1));
}

/** Terminates workers inside the lock. Each time, a worker that blocks must then get an allocation. */
export async function outliveHogs(count) {
  const offsets = [];
  while (offsets.length < count) {
    const block = await createVirtualBlock({ size: MiB, shared: true, lockTimeout: 20_000 });
    for (let i = 0; i < 200_000; i++) block.allocate(1);
    const flags = new Int32Array(new SharedArrayBuffer(4));
    const { worker } = start('hogBlock', block.share(), flags);
    while (!Atomics.load(flags, 0)) await sleep(1);
    worker.terminate();
    offsets.push(...(await inWorker('allocateFrom', block.share(), 1)));
  }
  return offsets;
}
