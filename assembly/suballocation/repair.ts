// Derives all of a block from its truth: where its tables are, and each live slot's handle, offset, size and alignment.
// Every change alters that truth in one store, or sets a flag from which it is finished here. A repair that is cut
// short can begin again.
import { finishMoves } from './defragment';
import { Block, FREED, LISTS_BYTES } from './layout';

/**
 * Until it has seen this many frees, a block has little time to gain from deferring them, and packs tightly instead.
 */
const FIRST_EAGER_FREES: u32 = 4096;

export function repair(block: Block): void {
  const allocator = (block.allocator = Block.allocatorOf(block.slots, block.slotMask + 1));
  if (block.isMoveFinal) finishMoves(block);
  memory.fill(block.slots - LISTS_BYTES, 0, LISTS_BYTES);
  allocator.init(block.size, block.slotMask);
  block.deferredBytes = block.deferredBytesLimit = 0;
  block.deferredCount = block.changeCount = block.firstSpare = block.lastMoved = block.firstMoving = 0;
  block.eagerFrees = FIRST_EAGER_FREES;
  for (let index = block.slotMask; index; index--) {
    const slot = block.slot(index);
    if (block.isClearing) slot.handle |= FREED;
    if (slot.handle & FREED) {
      block.addSpare(index);
      continue;
    }
    slot.offset = slot.settledOffset;
    slot.slackOrNext = 0;
    slot.range = allocator.rangeCount++;
    allocator.keepAt(slot.range, slot.offset, slot.size);
    allocator.setTag(slot.range, index);
  }
  allocator.endRebuild();
  block.usedBytes = allocator.usedSize;
  block.allocationCount = allocator.allocationCount;
  block.isClearing = false;
}

export function clear(block: Block): void {
  block.isClearing = true;
  repair(block);
}
