// Compacts a block one move at a time. A cursor climbs through it, and fills each hole with the last allocation if that
// fits, which moves the fewest bytes, or else slides the next one down. What has moved lies behind the cursor, so
// nothing moves twice in one climb. The moves count only from `finishMoves` on, since until then nobody has been told
// to copy the bytes.
import { Block, MOVING, Slot } from './layout';
import { coalesce } from './quick-lists';

/** Where the last move leads. Globals belong to one thread. */
let targetOffset: u64 = 0;

export function lastTargetOffset(): f64 {
  return <f64>targetOffset;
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

    allocator.free(slot.range);
    slot.range = allocator.allocateIn(allocator.next(cursor), slot.size, (<u64>1) << slot.alignmentLog);
    targetOffset = allocator.offsetOf(slot.range);
    slot.offset |= MOVING;
    slot.slackOrNext = block.firstMoving;
    block.firstMoving = index;
    allocator.setTag(slot.range, index);
    return (block.lastMoved = slot.handle);
  }
  return (block.lastMoved = 0);
}

/** May be repeated if it is cut short. It calls nothing, so a stack overflow can only keep it from starting. */
export function finishMoves(block: Block): void {
  atomic.store<u8>(changetype<usize>(block), 1, offsetof<Block>('isMoveFinal'));
  while (block.firstMoving) {
    const slot = block.slot(block.firstMoving);
    slot.offset = block.allocator.offsetOf(slot.range);
    block.firstMoving = slot.slackOrNext;
    slot.slackOrNext = 0;
  }
  atomic.store<u8>(changetype<usize>(block), 0, offsetof<Block>('isMoveFinal'));
}
