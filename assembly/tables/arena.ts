// Small blocks of shared memory for names and for the state of arrays, barriers and the like. Needs the lock.
import { layout } from './header';

const UNIT_SHIFT = 3;
/** A block's range id sits just before it. */
const PREFIX_BYTES: usize = 8;

/** Returns a zeroed block aligned to 8 bytes, or 0 if the arena is full. */
export function allocateBlock(bytes: usize): usize {
  const space = layout().arenaSpace;
  const range = space.allocate((<u64>bytes + PREFIX_BYTES + 7) >> UNIT_SHIFT, 1);
  if (!range) return 0;
  const block = layout().arena + ((<usize>space.offsetOf(range)) << UNIT_SHIFT) + PREFIX_BYTES;
  store<u32>(block - PREFIX_BYTES, range);
  memory.fill(block, 0, bytes);
  return block;
}

@inline
export function freeBlock(block: usize): void {
  if (block) layout().arenaSpace.free(load<u32>(block - PREFIX_BYTES));
}

/** `keepBlock` counts its calls here. It does no more than that unless the arena is being rebuilt. */
export let keptBlocks: u32 = 0;
let isRebuilding = false;

export function beginKeeping(rebuilds: bool): void {
  keptBlocks = 0;
  isRebuilding = rebuilds;
}

/** Says that a block, if there is one, is in use. */
export function keepBlock(block: usize): void {
  if (!block) return;
  keptBlocks++;
  if (isRebuilding) layout().arenaSpace.keep(load<u32>(block - PREFIX_BYTES));
}
