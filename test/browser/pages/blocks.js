import { MiB, attachVirtualBlock, createVirtualBlock } from 'resheap';
import { inWorker } from './support.js';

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
