// Many blocks share one Wasm memory, the arena, because a browser allows only about 125 memories:
//
//   | Arena | Block 0 | Block 1 | ... | the arena's Allocator | regions |
//
// A block's header never moves and is only ever reused as a header, so a thread can always ask it whether it still
// lives. Its tables fill one region, and move to one twice as large when the slots run out:
//
//   | heads of the quick lists | Slot 0 | Slot 1 | ... | the block's Allocator |
import { Allocator, allocatorBytes } from '../base/allocator';

export const BLOCK_BYTES: u32 = 128;
export const SLOT_BYTES: u32 = 32;
export const LIST_COUNT: u32 = 2048;
export const LISTS_BYTES: u32 = LIST_COUNT * 4;

/** Flags in `Block.state`, below the serial number. A private block has no lock, and is CHANGING in its stead. */
export const CHANGING: u32 = 1;
export const DESTROYED: u32 = 2;
export const SERIAL_STEP: u32 = 4;

/** Set in `Slot.handle` unless the allocation is live. */
export const FREED: u32 = 1 << 31;

/** Set in `Slot.offset` while a defragmentation has a new place for the allocation, which its range tells. */
export const MOVING: u64 = 1 << 63;

/**
 * Live, deferred (freed, but its range is kept for a like request) or spare. Slot 0 is never used, so no handle is 0.
 */
@unmanaged
export class Slot {
  /** The last handle given out. Its low bits are the slot's index, and each reuse adds the number of slots. */
  handle: u32;
  range: u32;
  offset: u64;
  /** Live: the size asked for. Deferred: the range's. */
  size: u64;
  /** Live: the range's size minus `size`. Otherwise, and while MOVING, the next slot in the same list. */
  slackOrNext: u32;
  list: u16;
  alignmentLog: u16;

  @inline get settledOffset(): u64 {
    return this.offset & ~MOVING;
  }
}

/** In a shared block, every field but `state` and the arena's is written under the lock. */
@unmanaged
export class Block {
  /** serial | DESTROYED | CHANGING. Callers present the serial, so one compare checks all three. */
  state: u32;
  allocationCount: u32;
  /** `slots` and `slotMask` change in one atomic store, for readers that take no lock. */
  slots: u32;
  slotMask: u32;
  holder: u64;
  /** The sum of the sizes asked for: allocator.usedSize = usedBytes + slack + deferredBytes. */
  usedBytes: u64;
  deferredBytes: u64;
  /** The largest range that may be deferred now, and the most that `deferredBytes` may come to. */
  deferredSizeLimit: u64;
  deferredBytesLimit: u64;
  size: u64;
  deferredCount: u32;
  /** How many more frees are carried out at once before any is deferred. */
  eagerFrees: u32;
  /** Counts the allocations and frees that went to the allocator. */
  changeCount: u32;
  maxAllocations: u32;
  firstSpare: u32;
  allocator: Allocator;
  /** The handle of the allocation after which defragmentation resumes. */
  lastMoved: u32;
  /** The list of MOVING slots. */
  firstMoving: u32;
  /** The MOVING slots count as moved. Until then, they count as where they were. */
  isMoveFinal: bool;
  isClearing: bool;
  /** These three are written under the arena's lock. A spare header has no region. */
  region: u32;
  /** For larger tables. It takes the place of `region` once they are in use. */
  nextRegion: u32;
  nextSpareBlock: u32;

  @inline static allocatorOf(slots: u32, slotCount: u32): Allocator {
    return changetype<Allocator>(slots + slotCount * SLOT_BYTES);
  }

  @inline get lock(): usize {
    return changetype<usize>(this) + offsetof<Block>('holder');
  }

  @inline static tableBytes(slotCount: u32): u32 {
    return LISTS_BYTES + slotCount * SLOT_BYTES + <u32>allocatorBytes(slotCount);
  }

  @inline slot(index: u32): Slot {
    return changetype<Slot>(this.slots + index * SLOT_BYTES);
  }

  /** Where the index of a quick list's first slot is stored. */
  @inline headOf(list: u32): usize {
    return this.slots - LISTS_BYTES + list * 4;
  }

  @inline listHead(list: u32): u32 {
    return load<u32>(this.headOf(list));
  }

  @inline addSpare(index: u32): void {
    this.slot(index).slackOrNext = this.firstSpare;
    this.firstSpare = index;
  }
}

if (offsetof<Block>() > BLOCK_BYTES) ERROR('Block has outgrown BLOCK_BYTES');
