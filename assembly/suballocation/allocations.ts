// Allocate and free. The quick paths are inlined into the module's exports; the rest stays out of line.
// The store to a slot's handle makes the change, and comes after the last call, which is where one can be cut short.
import { Block, CHANGING, FREED, Slot } from './layout';
import { Lock } from './lock';
import { HANDLE_MASK, Status } from './protocol';
import { QuickLists, coalesce, releaseHead } from './quick-lists';
import { findSpareSlots } from './tables';

export class Allocations {
  /** Returns a handle or a Status. */
  @inline static allocate(block: Block, size: u64, alignmentLog: u32): i32 {
    if (block.allocationCount == block.maxAllocations) return Status.TooManyAllocations;
    const list = QuickLists.listFor(size, alignmentLog);
    const index = block.listHead(list);
    const slot = block.slot(index);
    if (index && QuickLists.suits(slot, size, alignmentLog)) {
      return Allocations.issue(block, slot, QuickLists.pop(block, list, slot), size, alignmentLog);
    }
    return allocateDirectly(block, size, alignmentLog, list);
  }

  /** Returns 0 or a Status. */
  @inline static free(block: Block, handle: u32): i32 {
    const index = handle & block.slotMask;
    const slot = block.slot(index);
    if (slot.handle != handle) return Status.NotAllocated;
    const size = slot.size,
      rangeSize = size + slot.slackOrNext;
    if (!QuickLists.accepts(block, rangeSize)) return freeDirectly(block, index);
    Allocations.withdraw(block, slot, handle, size);
    QuickLists.push(block, index, slot, rangeSize);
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

  @inline static withdraw(block: Block, slot: Slot, handle: u32, size: u64): void {
    slot.handle = handle | FREED;
    block.allocationCount--;
    block.usedBytes -= size;
  }
}

function allocateDirectly(block: Block, size: u64, alignmentLog: u32, list: u32): i32 {
  const isPrivate = !Lock.isShared;
  if (isPrivate) block.state += CHANGING;
  const result = allocateRange(block, size, alignmentLog, list);
  if (isPrivate) block.state -= CHANGING;
  return result;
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
  QuickLists.noteChange(block);
  return Allocations.issue(block, slot, rangeSize, size, alignmentLog);
}

function freeDirectly(block: Block, index: u32): i32 {
  const isPrivate = !Lock.isShared;
  const slot = block.slot(index);
  if (isPrivate) block.state += CHANGING;
  block.allocator.free(slot.range);
  block.addSpare(index);
  if (block.eagerFrees) block.eagerFrees--;
  QuickLists.noteChange(block);
  Allocations.withdraw(block, slot, slot.handle, slot.size);
  if (isPrivate) block.state -= CHANGING;
  return 0;
}
