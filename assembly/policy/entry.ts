export const POLICY_ENTRY_BYTES: usize = 64;

export const NORMAL_PRIORITY: u32 = 0x78000000;

/** The gap of an object that has been used only once. Adding ages to it can't overflow. */
export const NEVER: i64 = 1 << 62;

// The queues of one priority. Each holds candidates, oldest first.
/** Past its grace period and not kept: the first to go. */
export const SPARE: u32 = 0;
/** In its grace period and not kept. */
export const TRIAL: u32 = 1;
/** Past its grace period and kept. */
export const KEPT: u32 = 2;
/** In its grace period and kept. */
export const KEPT_RECENT: u32 = 3;
export const QUEUE_COUNT: u32 = 4;

/** What the policy knows of one object. All-zero is a fresh entry. Times are readings of the policy's clock. */
@unmanaged export class Entry {
  /** The ring of its queue, while offered. */
  older: u32;
  newer: u32;
  /** Children in the tree of queues, while it is the oldest of a queue there. */
  low: u32;
  high: u32;
  /** The shadow's list, while inShadow and not outranks. */
  shadowOlder: u32;
  shadowNewer: u32;
  bytes: i64;
  lastUse: i64;
  /** The time between bursts of its uses: the longest of late. 0 until it is first seen. */
  gap: i64;
  /** priority ^ NORMAL_PRIORITY */
  priorityBits: u32;
  queue: u8;
  offered: bool;
  /** Chosen to stay past its grace period. It lasts through a withdrawal. */
  kept: bool;
  /** Accessed while not offered, and not offered since. */
  inUse: bool;
  /** Its next use counts towards the choice of grace period. */
  onTrial: bool;
  /** Offered since it was last paged out. */
  inMemory: bool;
  /** LRU would hold it: in the shadow's list or, if it outranks the victims, beside it. */
  inShadow: bool;
  outranks: bool;

  @inline get priority(): u32 {
    return this.priorityBits ^ NORMAL_PRIORITY;
  }
}

@inline export function entryAt(table: usize, id: u32): Entry {
  return changetype<Entry>(table + <usize>id * POLICY_ENTRY_BYTES);
}
