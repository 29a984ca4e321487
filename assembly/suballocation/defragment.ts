// Compacts a block one move at a time. A cursor climbs through it, and fills each hole with the last allocation if that
// fits, which moves the fewest bytes, or else slides the next one down. What has moved lies behind the cursor, so
// nothing moves twice in one climb.
import { Block, Slot } from './layout';
import { coalesce } from './quick-lists';

/** Where the last move came from. Globals belong to one thread. */
let sourceOffset: u64 = 0;

export function lastSourceOffset(): f64 {
  return <f64>sourceOffset;
}

function alignUp(offset: u64, slot: Slot): u64 {
  return offset + (-offset & (((<u64>1) << slot.alignmentLog) - 1));
}

/**
 * Moves one allocation and returns its handle. Returns 0 if the next is larger than `bytesLeft`, or at the top of the
 * block, where the cursor starts over. Allocations larger than `maxBytes` stay where they are.
 */
export function moveNext(block: Block, bytesLeft: u64, maxBytes: u64): u32 {
  coalesce(block);
  const allocator = block.allocator;
  const resumed = block.slot(block.lastMoved & block.slotMask);
  let cursor = resumed.handle == block.lastMoved ? resumed.range : 0;
  for (; cursor != allocator.lastUsed; cursor = allocator.next(cursor)) {
    const hole = allocator.next(cursor);
    if (!allocator.isFree(hole)) continue;
    const start = allocator.offsetOf(hole);
    let index = allocator.tagOf(allocator.lastUsed);
    let slot = block.slot(index);
    if (slot.size > maxBytes || alignUp(start, slot) + slot.size > start + allocator.sizeOf(hole)) {
      index = allocator.tagOf(allocator.next(hole));
      slot = block.slot(index);
      if (slot.size > maxBytes || alignUp(start, slot) == slot.offset) continue;
    }
    if (slot.size > bytesLeft) return 0;

    sourceOffset = slot.offset;
    allocator.free(slot.range);
    slot.range = allocator.allocateIn(allocator.next(cursor), slot.size, (<u64>1) << slot.alignmentLog);
    slot.offset = allocator.offsetOf(slot.range);
    allocator.setTag(slot.range, index);
    return (block.lastMoved = slot.handle);
  }
  return (block.lastMoved = 0);
}
