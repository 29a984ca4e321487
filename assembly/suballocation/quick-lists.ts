// A block with room to spare defers frees: the range goes on a list for its size and alignment, and the next like
// request takes it without splitting or merging anything. The range may be a little larger than the request; that is
// its slack. Neither may cost a request its place, so `coalesce` undoes both before anything is refused.
import { Block, FREED, LIST_COUNT, Slot } from './layout';

/** Sizes that agree in their first 1 + CLASS_BITS bits share a list. */
const CLASS_BITS: u32 = 4;
/** Keeps the lists of ten alignments apart over twelve powers of two. A clash costs time only. */
const ALIGNMENT_STRIDE: u32 = 197;
/** Bounds the time of a flush. */
const MAX_DEFERRED: u32 = 8192;
const SMALL_SIZE: u64 = 1 << 18;
/** Keeps slack within 32 bits. */
const MAX_DEFERRED_SIZE: u64 = 1 << 32;
/** Changes to the allocator between two looks at how much may be deferred. */
const REVIEW_INTERVAL: u32 = 16;
/** A crowded block defers only while its end has room for this many allocations of the mean size. */
const RESERVED_ALLOCATIONS: u64 = 256;

export class QuickLists {
  @inline static listFor(size: u64, alignmentLog: u32): u32 {
    const shift = QuickLists.classShift(size);
    return ((shift << CLASS_BITS) + <u32>((size - 1) >> shift) + alignmentLog * ALIGNMENT_STRIDE) & (LIST_COUNT - 1);
  }

  /** The largest size that shares a list with `size`. */
  @inline static classSize(size: u64): u64 {
    return ((size - 1) | (((<u64>1) << QuickLists.classShift(size)) - 1)) + 1;
  }

  @inline static suits(slot: Slot, size: u64, alignmentLog: u32): bool {
    return slot.size - size <= size >> CLASS_BITS && <u32>ctz(slot.offset) >= alignmentLog;
  }

  @inline static accepts(block: Block, size: u64): bool {
    return (
      block.deferredBytes + size <= block.deferredBytesLimit &&
      size <= block.deferredSizeLimit &&
      block.deferredCount < MAX_DEFERRED
    );
  }

  /** Follows each change to the allocator. */
  @inline static noteChange(block: Block): void {
    if (++block.changeCount % REVIEW_INTERVAL == 0) reviewLimits(block);
  }

  @inline static push(block: Block, index: u32, slot: Slot, rangeSize: u64): void {
    const head = block.headOf(slot.list);
    slot.size = rangeSize;
    slot.slackOrNext = load<u32>(head);
    store<u32>(head, index);
    block.deferredCount++;
    block.deferredBytes += rangeSize;
  }

  /** `slot` is the head of `list`. Returns the size of its range. */
  @inline static pop(block: Block, list: u32, slot: Slot): u64 {
    const rangeSize = slot.size;
    store<u32>(block.headOf(list), slot.slackOrNext);
    block.deferredCount--;
    block.deferredBytes -= rangeSize;
    return rangeSize;
  }

  @inline private static classShift(size: u64): u32 {
    return 63 - CLASS_BITS - <u32>clz((size - 1) | (1 << CLASS_BITS));
  }
}

/**
 * Deferring spreads allocations out, so it is only for ranges that are small, in themselves or beside what is live.
 * Above half full it is bounded by the room in one piece at the block's end. Free bytes would be no guide: deferring
 * crumbles them, and a block that went by those failed at 85% full.
 */
function reviewLimits(block: Block): void {
  const allocator = block.allocator;
  let sizeLimit = min(max(block.usedBytes >> 5, SMALL_SIZE), MAX_DEFERRED_SIZE);
  let bytesLimit = block.size >> 3;
  if (allocator.usedSize > block.size >> 1) {
    const reserve = RESERVED_ALLOCATIONS * (block.usedBytes / (block.allocationCount + 1));
    const spare = <u64>max<i64>(0, block.size - allocator.usedEnd - reserve);
    sizeLimit = min(sizeLimit, spare >> 5);
    bytesLimit = min(bytesLimit, 2 * spare);
  }
  // Lists that nobody takes from would otherwise keep their room for ever.
  if (block.deferredBytes > 2 * bytesLimit || block.changeCount % (4 * MAX_DEFERRED) == 0) flush(block);
  block.deferredSizeLimit = sizeLimit;
  block.deferredBytesLimit = block.eagerFrees ? 0 : bytesLimit;
}

/** Carries out the deferred free at the head of a list. */
export function releaseHead(block: Block, index: u32): void {
  const slot = block.slot(index);
  QuickLists.pop(block, slot.list, slot);
  block.allocator.free(slot.range);
  block.addSpare(index);
}

export function flush(block: Block): void {
  for (let list: u32 = 0; block.deferredCount; list++) {
    for (let index = block.listHead(list); index; index = block.listHead(list)) releaseHead(block, index);
  }
}

/** Makes the allocator hold exactly what is live. Returns false if it already did. */
export function coalesce(block: Block): bool {
  const allocator = block.allocator;
  if (allocator.usedSize == block.usedBytes) return false;
  flush(block);
  for (let index: u32 = 1; allocator.usedSize != block.usedBytes; index++) {
    const slot = block.slot(index);
    if (slot.handle & FREED || !slot.slackOrNext) continue;
    slot.range = allocator.shrink(slot.range, slot.size);
    slot.slackOrNext = 0;
    allocator.setTag(slot.range, index);
  }
  // This took time in proportion to the tables, so as many frees must pass before it can be needed again.
  block.eagerFrees = LIST_COUNT + block.slotMask;
  block.deferredBytesLimit = 0;
  return true;
}
