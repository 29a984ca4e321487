// A block with room to spare defers frees: the range goes on a list for its size and alignment, and the next like
// request takes it without splitting or merging anything. The range may be a little larger than the request; that is
// its slack. Neither may cost a request its place, so `coalesce` undoes both before anything is refused.
import { Block, FREED, LIST_COUNT, Slot } from './layout';

/** Sizes that agree in their first 1 + CLASS_BITS bits share a list. */
const CLASS_BITS: u32 = 4;
/** Keeps the lists of ten alignments apart over twelve powers of two. A clash costs time only. */
const ALIGNMENT_STRIDE: u32 = 197;
/** Bounds the time of a flush. */
export const MAX_DEFERRED: u32 = 8192;
const SMALL_SIZE: u64 = 1 << 18;
/** Keeps slack within 32 bits. */
const MAX_DEFERRED_SIZE: u64 = 1 << 32;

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
    return <bool>(
      ((<u32>(size <= block.deferredSizeLimit)) &
        (<u32>(block.deferredBytes + size <= block.size >> 3)) &
        (<u32>(block.deferredCount < MAX_DEFERRED)))
    );
  }

  /**
   * Follows each change to the allocator. Deferring spreads allocations out, so it is only for a block under 3/4 full,
   * and only for ranges that are small, in themselves or beside what is live.
   */
  @inline static updateLimit(block: Block): void {
    const roomy = block.allocator.usedSize <= block.size - (block.size >> 2);
    block.deferredSizeLimit =
      roomy && !block.eagerFrees ? min(max(block.usedBytes >> 5, SMALL_SIZE), MAX_DEFERRED_SIZE) : 0;
    if (!roomy && block.deferredCount) flush(block);
  }

  @inline static push(block: Block, index: u32, slot: Slot): void {
    slot.slackOrNext = block.listHead(slot.list);
    block.setListHead(slot.list, index);
    block.deferredCount++;
    block.deferredBytes += slot.size;
  }

  /** `slot` is the head of its list. */
  @inline static pop(block: Block, slot: Slot): void {
    block.setListHead(slot.list, slot.slackOrNext);
    block.deferredCount--;
    block.deferredBytes -= slot.size;
  }

  @inline private static classShift(size: u64): u32 {
    return 63 - CLASS_BITS - <u32>clz((size - 1) | (1 << CLASS_BITS));
  }
}

/** Carries out the deferred free at the head of a list. */
export function releaseHead(block: Block, index: u32): void {
  const slot = block.slot(index);
  QuickLists.pop(block, slot);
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
  block.deferredSizeLimit = 0;
  return true;
}
