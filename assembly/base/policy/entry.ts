export const NORMAL_PRIORITY: u32 = 0x78000000;

/** The reuse distance of an object that has been used only once. Adding ages to it can't overflow. */
export const INFINITE: i64 = 1 << 62;

/** No call moves more entries than this along any one list, so none takes long. The rest wait for the next call. */
export const MAX_MOVES = 4;

/** The queues of one priority. Each holds candidates, oldest first. */
export enum Queue {
  Recent,
  Lir,
  Hir,
}

/** What the policy knows of one object. All-zero is a fresh entry. Times are readings of the policy's clock. */
@unmanaged
export class Entry {
  /** The ring of its queue, while offered. */
  older: u32;
  newer: u32;
  /** Children in the tree of queues, while it is the oldest of a queue there. */
  low: u32;
  high: u32;
  /** The guard's list, while inLru and not isExempt. */
  lruOlder: u32;
  lruNewer: u32;
  bytes: i64;
  lastUse: i64;
  /** The time between its uncorrelated uses: the longest of late. 0 until it is first seen. */
  reuseDistance: i64;
  /** priority ^ NORMAL_PRIORITY */
  priorityBits: u32;
  queue: u8;
  offered: bool;
  /** In the LIR set, which it does not leave by being recent or by being pinned. */
  isLir: bool;
  /** Accessed while not offered, and not offered since. */
  inUse: bool;
  /** It was HIR at its last use, so its next one counts towards the correlation period. */
  isSampled: bool;
  /** Accessed or offered since it was last paged out. */
  inMemory: bool;
  /** LRU would hold it. */
  inLru: bool;
  /** LRU would hold it only for its pin or its priority. */
  isExempt: bool;

  @inline get priority(): u32 {
    return this.priorityBits ^ NORMAL_PRIORITY;
  }
}

/** `(bytes + ALIGNMENT_MASK) & ~ALIGNMENT_MASK` aligns any field, and unlike a call it is a compile-time constant. */
export const ALIGNMENT_MASK: usize = sizeof<i64>() - 1;
export const POLICY_ENTRY_BYTES: usize = (offsetof<Entry>() + ALIGNMENT_MASK) & ~ALIGNMENT_MASK;

@inline
export function entryAt(table: usize, id: u32): Entry {
  return changetype<Entry>(table + <usize>id * POLICY_ENTRY_BYTES);
}
