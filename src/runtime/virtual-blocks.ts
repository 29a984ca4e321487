// Hands virtual blocks the one part of the platform that they need, so that their bundle has none of the rest.
import { isAlive, openLiveness } from '#liveness';
import type { Lives } from '../suballocation/arena.js';
import { attachBlock, createBlock } from '../suballocation/create.js';
import type { SharedVirtualBlock, VirtualBlock, VirtualBlockOptions } from '../suballocation/index.js';

const lives: Lives = { openLiveness, isAlive };

/** Creates an allocator of offsets into something of yours, such as a `GPUBuffer`. It needs no device. */
export function createVirtualBlock(options: VirtualBlockOptions): Promise<VirtualBlock> {
  return createBlock(options, lives);
}

/** Opens a block from another thread's `block.share()`. The result borrows it: `close` and `using` only let go. */
export function attachVirtualBlock(shared: SharedVirtualBlock): Promise<VirtualBlock> {
  return attachBlock(shared, lives);
}
