// Creates and grows a block's tables.
import { allocatorBytes } from '../base/allocator';
import { blockAt, flagGarbage, lockArena, regionAddress, reserveNextRegion, takeBlock } from './arena';
import { Block, FREED, LISTS_BYTES, SERIAL_STEP, SLOT_BYTES, Slot } from './layout';
import { Lock } from './lock';
import { ARENA_LOCK, HANDLE_MASK, Status } from './protocol';
import { flush } from './quick-lists';
import { repair } from './repair';

const FIRST_SLOT_COUNT: u32 = 64;

/** Returns the block's index or a Status. `seed` is where its handles start, so that blocks do not share handles. */
export function create(size: f64, maxAllocations: u32, seed: u32): i32 {
  if (!lockArena()) return Status.Busy;
  const index = takeBlock(Block.tableBytes(FIRST_SLOT_COUNT));
  if (index >= 0) {
    const block = blockAt(index);
    block.size = <u64>size;
    block.maxAllocations = maxAllocations;
    block.isMoveFinal = false;
    publish(block, regionAddress(block.region) + LISTS_BYTES, FIRST_SLOT_COUNT);
    for (let i: u32 = 0; i < FIRST_SLOT_COUNT; i++) {
      block.slot(i).handle = (((seed & -FIRST_SLOT_COUNT) + i) & HANDLE_MASK) | FREED;
    }
    repair(block);
    // Until now it was garbage, which is what a creation that is cut short leaves.
    atomic.store<u32>(changetype<usize>(block), (block.state & -SERIAL_STEP) + SERIAL_STEP);
  }
  Lock.release(ARENA_LOCK);
  return index;
}

/** Makes a slot spare, when none is and fewer than `maxAllocations` are live. Returns 0 or a Status. */
export function findSpareSlots(block: Block): i32 {
  flush(block);
  const status = block.slotMask < block.maxAllocations ? doubleTables(block) : 0;
  return block.firstSpare ? 0 : status;
}

/**
 * One more bit of each handle now picks its slot. The twin slot goes on from the handle before, so none comes back
 * early.
 */
function doubleTables(block: Block): i32 {
  const oldCount = block.slotMask + 1,
    count = oldCount * 2;
  const region = reserveNextRegion(block, Block.tableBytes(count));
  if (region < 0) return region;
  const slots = regionAddress(region) + LISTS_BYTES;
  memory.fill(slots - LISTS_BYTES, 0, LISTS_BYTES);
  memory.copy(
    slots + count * SLOT_BYTES,
    changetype<usize>(block.allocator),
    allocatorBytes(block.allocator.rangeCount >> 1),
  );
  for (let index: u32 = 0; index < oldCount; index++) {
    const from = changetype<usize>(block.slot(index)),
      handle = block.slot(index).handle;
    const moved = handle & (count - 1),
      to = slots + moved * SLOT_BYTES;
    v128.store(to, v128.load(from));
    v128.store(to, v128.load(from, 16), 16);
    changetype<Slot>(slots + (moved ^ oldCount) * SLOT_BYTES).handle = ((handle - oldCount) & HANDLE_MASK) | FREED;
  }
  publish(block, slots, count);
  flagGarbage();
  block.allocator.maxAllocations = block.slotMask;
  block.firstSpare = 0;
  for (let index = block.slotMask; index; index--) {
    const slot = block.slot(index);
    if (slot.handle & FREED) block.addSpare(index);
    else block.allocator.setTag(slot.range, index);
  }
  return 0;
}

function publish(block: Block, slots: u32, count: u32): void {
  atomic.store<u64>(changetype<usize>(block), ((<u64>(count - 1)) << 32) | slots, offsetof<Block>('slots'));
  block.allocator = Block.allocatorOf(slots, count);
}
