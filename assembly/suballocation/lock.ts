// A lock is 64 bits that name its holder: the token of its thread, then that thread's life descriptor. It passes to
// another thread only once the holder has ended or abandoned it, and that thread then repairs what it guards.
import { ABANDONED } from './protocol';

/** Never false for a live thread, however slow. */
@external('host', 'isAlive')
declare function isAlive(token: u32, lifeDescriptor: i32): bool;

/** A lock is held for tens of nanoseconds, so a few looks usually outlast the holder. */
const SPINS = 256;
/** The only thread of a private arena, which needs no token. */
const LONE_THREAD: u64 = 2;

/** Globals belong to one thread. */
let self: u64 = LONE_THREAD;

export function actAs(token: u32, lifeDescriptor: u32): void {
  self = ((<u64>lifeDescriptor) << 32) | token;
}

export const enum Taken {
  No,
  Whole,
  /** Its last holder stopped in the middle of a change. */
  Torn,
}

export class Lock {
  @inline static get isShared(): bool {
    return self != LONE_THREAD;
  }

  @inline static tryTake(lock: usize): bool {
    return !atomic.cmpxchg<u64>(lock, 0, self);
  }

  @inline static release(lock: usize): void {
    atomic.store<u64>(lock, 0);
  }

  @inline static abandon(lock: usize): void {
    atomic.store<u64>(lock, ABANDONED);
  }
}

/** Never sleeps: whether a thread may is for the caller to know. */
export function takeLock(lock: usize): Taken {
  for (let spins = 0; spins < SPINS; spins++) {
    if (!atomic.load<u64>(lock) && Lock.tryTake(lock)) return Taken.Whole;
  }
  // No call takes a lock twice, so one that this thread holds was left by a call that was cut short.
  if (atomic.load<u64>(lock) == self) return Taken.Torn;
  return replaceEnded(lock, self) ? Taken.Torn : Taken.No;
}

/** Puts `next` in the place of a holder that is gone. Returns whether it did. */
export function replaceEnded(lock: usize, next: u64): bool {
  const holder = atomic.load<u64>(lock);
  if (!holder || holder == self) return false;
  if (<u32>holder != ABANDONED && isAlive(<u32>holder, <i32>(holder >> 32))) return false;
  return atomic.cmpxchg<u64>(lock, holder, next) == holder;
}
