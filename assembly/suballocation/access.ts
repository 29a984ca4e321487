// How threads get at a block: its lock, and the reads that need none.
import { Allocator } from '../base/allocator';
import { Block, CHANGING, MOVING, SLOT_BYTES, Slot } from './layout';
import { Lock, Taken, takeLock } from './lock';
import { Status } from './protocol';
import { repair } from './repair';

export class Access {
  /** For a shared block. Returns 0, Busy or Destroyed. */
  @inline static lock(block: Block, serial: u32): i32 {
    if (!Lock.tryTake(block.lock)) return contend(block, serial);
    if (atomic.load<u32>(changetype<usize>(block)) == serial) return 0;
    Lock.release(block.lock);
    return Status.Destroyed;
  }

  @inline static isAlive(block: Block, serial: u32): bool {
    return (atomic.load<u32>(changetype<usize>(block)) & ~CHANGING) == serial;
  }

  /**
   * Reads a 64-bit field of a live allocation's slot, or returns a Status. Another thread may move or destroy the
   * tables meanwhile, so the value counts only if they are still the block's afterwards. Tables only grow, so they
   * never come back.
   */
  @inline static readSlot(block: Block, serial: u32, handle: u32, field: usize): f64 {
    let tables: u64, value: i64;
    do {
      tables = atomic.load<u64>(changetype<usize>(block), offsetof<Block>('slots'));
      const count = <u32>(tables >> 32) + 1;
      const slot: usize = <u32>tables + (handle & (count - 1)) * SLOT_BYTES;
      value = atomic.load<i64>(slot + field);
      if (value < 0) value = Access.readMoving(block, Block.allocatorOf(<u32>tables, count), count, slot);
      if (atomic.load<u32>(slot) != handle) value = Status.NotAllocated;
    } while (tables != atomic.load<u64>(changetype<usize>(block), offsetof<Block>('slots')));
    return <f64>(Access.isAlive(block, serial) ? value : <i64>Status.Destroyed);
  }

  /** All of a defragmentation's moves show at once, or none, wherever its thread may have ended. */
  @inline private static readMoving(block: Block, allocator: Allocator, slotCount: u32, slot: usize): i64 {
    let marked: u64, offset: u64;
    do {
      marked = atomic.load<u64>(slot, offsetof<Slot>('offset'));
      offset = marked & ~MOVING;
      if (marked & MOVING && atomic.load<u8>(changetype<usize>(block), offsetof<Block>('isMoveFinal'))) {
        // The mask keeps the read within the tables, which may by now hold anything.
        offset = allocator.offsetOf(changetype<Slot>(slot).range & (2 * slotCount - 1));
      }
    } while (marked != atomic.load<u64>(slot, offsetof<Slot>('offset')));
    return offset;
  }
}

function contend(block: Block, serial: u32): i32 {
  if (!Access.isAlive(block, serial)) return Status.Destroyed;
  const taken = takeLock(block.lock);
  if (taken == Taken.No) return Status.Busy;
  if (Access.isAlive(block, serial)) {
    if (taken == Taken.Torn) repair(block);
    return 0;
  }
  // The header may be another block's by now, which then still needs the repair.
  if (taken == Taken.Torn) Lock.abandon(block.lock);
  else Lock.release(block.lock);
  return Status.Destroyed;
}

/** For a private block whose state is not `serial`, as an exception may leave it. Returns whether it lives. */
export function recover(block: Block, serial: u32): bool {
  if (!Access.isAlive(block, serial)) return false;
  repair(block);
  block.state = serial;
  return true;
}
