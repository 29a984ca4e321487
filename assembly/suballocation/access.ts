// How threads get at a block: its lock, and the reads that need none.
import { Block, LOCKED, SLOT_BYTES } from './layout';
import { Status } from './protocol';

/** A lock is held for tens of nanoseconds, so a few looks usually outlast the holder. */
const SPINS = 256;

export class Access {
  /** Returns 0, Busy or Destroyed. It never sleeps: whether a thread may is for the caller to know. */
  @inline static lock(block: Block, serial: u32): i32 {
    return atomic.cmpxchg<u32>(changetype<usize>(block), serial, serial | LOCKED) == serial ? 0 : spin(block, serial);
  }

  /** Not a plain store, which would wipe a DESTROYED flag set meanwhile. */
  @inline static unlock(block: Block): void {
    atomic.sub<u32>(changetype<usize>(block), LOCKED);
  }

  @inline static isAlive(block: Block, serial: u32): bool {
    return (atomic.load<u32>(changetype<usize>(block)) & ~LOCKED) == serial;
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
      const slot: usize = <u32>tables + (handle & (<u32>(tables >> 32))) * SLOT_BYTES;
      value = atomic.load<i64>(slot + field);
      if (atomic.load<u32>(slot) != handle) value = Status.NotAllocated;
    } while (tables != atomic.load<u64>(changetype<usize>(block), offsetof<Block>('slots')));
    return <f64>(Access.isAlive(block, serial) ? value : <i64>Status.Destroyed);
  }
}

function spin(block: Block, serial: u32): i32 {
  const address = changetype<usize>(block);
  for (let spins = 0; spins < SPINS; spins++) {
    const state = atomic.load<u32>(address);
    if ((state & ~LOCKED) != serial) return Status.Destroyed;
    if (state == serial && atomic.cmpxchg<u32>(address, serial, serial | LOCKED) == serial) return 0;
  }
  return Status.Busy;
}
