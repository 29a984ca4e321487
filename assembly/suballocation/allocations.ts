// Allocate and free. The quick paths are inlined into the module's exports; the rest stays out of line.
// The store to a slot's handle makes the change, and comes after the last call, which is where one can be cut short.
import { Block, CHANGING, FREED, Slot } from './layout';
import { HANDLE_MASK, Status } from './protocol';
import { MAX_DEFERRED, QuickLists, flush, releaseHead, coalesce } from './quick-lists';
import { findSpareSlots } from './tables';

export class Allocations {
  /** Returns a handle or a Status. */
  @inline static allocate(block: Block, size: u64, alignmentLog: u32, isPrivate: bool): i32 {
    if (block.allocationCount == block.maxAllocations) return Status.TooManyAllocations;
    const list = QuickLists.listFor(size, alignmentLog);
    const index = block.listHead(list);
    const slot = block.slot(index);
    if (!index || !QuickLists.suits(slot, size, alignmentLog)) {
      if (isPrivate) block.state += CHANGING;
      const result = allocateRange(block, size, alignmentLog, list);
      if (isPrivate) block.state -= CHANGING;
      return result;
    }
    QuickLists.pop(block, slot);
    return Allocations.issue(block, slot, slot.size, size, alignmentLog);
  }

  /** Returns 0 or a Status. */
  @inline static free(block: Block, handle: u32, isPrivate: bool): i32 {
    const index = handle & block.slotMask;
    const slot = block.slot(index);
    if (slot.handle != handle) return Status.NotAllocated;
    const size = slot.size,
      rangeSize = size + slot.slackOrNext;
    if (QuickLists.accepts(block, rangeSize)) {
      slot.handle = handle | FREED;
      slot.size = rangeSize;
      QuickLists.push(block, index, slot);
    } else {
      if (isPrivate) block.state += CHANGING;
      freeRange(block, index);
      if (isPrivate) block.state -= CHANGING;
      slot.handle = handle | FREED;
    }
    block.allocationCount--;
    block.usedBytes -= size;
    return 0;
  }

  @inline static issue(block: Block, slot: Slot, rangeSize: u64, size: u64, alignmentLog: u32): i32 {
    const handle = (slot.handle + block.slotMask + 1) & HANDLE_MASK;
    slot.slackOrNext = <u32>(rangeSize - size);
    slot.size = size;
    slot.alignmentLog = <u16>alignmentLog;
    slot.handle = handle;
    block.allocationCount++;
    block.usedBytes += size;
    return handle;
  }
}

function allocateRange(block: Block, size: u64, alignmentLog: u32, list: u32): i32 {
  if (size > block.size - block.usedBytes) return Status.NoRoom;
  let rangeSize = size;
  const unsuited = block.listHead(list);
  if (unsuited) {
    // Sizes vary in this list, so take a range that will suit them all. Equal sizes never get here, and pack exactly.
    if (QuickLists.accepts(block, size)) rangeSize = QuickLists.classSize(size);
    releaseHead(block, unsuited);
  } else if (!block.firstSpare) {
    const status = findSpareSlots(block);
    if (status) return status;
  }

  const allocator = block.allocator,
    alignment = (<u64>1) << alignmentLog;
  let range = allocator.allocate(rangeSize, alignment);
  if (!range && (coalesce(block) || rangeSize != size)) range = allocator.allocate((rangeSize = size), alignment);
  if (!range) return Status.NoRoom;

  const index = block.firstSpare;
  const slot = block.slot(index);
  block.firstSpare = slot.slackOrNext;
  allocator.setTag(range, index);
  slot.range = range;
  slot.offset = allocator.offsetOf(range);
  slot.list = <u16>list;
  QuickLists.updateLimit(block);
  return Allocations.issue(block, slot, rangeSize, size, alignmentLog);
}

function freeRange(block: Block, index: u32): void {
  block.allocator.free(block.slot(index).range);
  block.addSpare(index);
  if (block.eagerFrees) block.eagerFrees--;
  // Lists that nobody takes from would otherwise keep their room for ever.
  if (++block.directFrees % (2 * MAX_DEFERRED) == 0) flush(block);
  QuickLists.updateLimit(block);
}
