// Creates, grows and empties a block's tables.
import { Allocator, allocatorBytes } from '../base/allocator';
import { blockAt, regionAddress, reserveBlock, reserveRegion, retireRegion } from './arena';
import { Block, FREED, LISTS_BYTES, SLOT_BYTES, Slot } from './layout';
import { HANDLE_MASK } from './protocol';
import { flush } from './quick-lists';

const FIRST_SLOT_COUNT: u32 = 64;
/**
 * Until it has seen this many frees, a block has little time to gain from deferring them, and packs tightly instead.
 */
const FIRST_EAGER_FREES: u32 = 4096;

/** Returns the block's index or a Status. `seed` is where its handles start, so that blocks do not share handles. */
export function create(size: f64, maxAllocations: u32, seed: u32): i32 {
  const index = reserveBlock(Block.tableBytes(FIRST_SLOT_COUNT));
  if (index < 0) return index;
  const block = blockAt(index);
  block.size = <u64>size;
  block.maxAllocations = maxAllocations;
  publish(block, regionAddress(block.region) + LISTS_BYTES, FIRST_SLOT_COUNT);
  for (let i: u32 = 0; i < FIRST_SLOT_COUNT; i++) block.slot(i).handle = ((seed & -FIRST_SLOT_COUNT) + i) & HANDLE_MASK;
  clear(block);
  return index;
}

export function clear(block: Block): void {
  memory.fill(block.slots - LISTS_BYTES, 0, LISTS_BYTES);
  block.allocator.init(block.size, block.slotMask);
  block.usedBytes = block.deferredBytes = block.deferredSizeLimit = 0;
  block.allocationCount = block.deferredCount = block.firstSpare = block.lastMoved = 0;
  block.eagerFrees = FIRST_EAGER_FREES;
  block.slot(0).handle |= FREED;
  for (let index = block.slotMask; index; index--) {
    block.slot(index).handle |= FREED;
    block.addSpare(index);
  }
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
  const region = reserveRegion(Block.tableBytes(count));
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
  retireRegion(block, block.region);
  block.region = region;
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
  block.allocator = changetype<Allocator>(slots + count * SLOT_BYTES);
}
