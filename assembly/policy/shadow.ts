// Plain LRU, run beside the policy on the same uses, to notice when it would do better.
import { Entry, entryAt } from './entry';

/** No call trims more than this many objects from the list. The rest wait for the next. */
const MAX_TRIMS = 4;
/** LRU's lead counts up to this share of the capacity, and the policy's up to twice it. Trust is gone at half of it. */
const LEAD_SHARE: f32 = 0.25;
/** Each byte that either one misses earns this much, so the policy gets to try again, at about this cost. */
const ALLOWANCE: f32 = 0.02;
const MAX_PARDONS: i64 = 3;

@unmanaged export class Shadow {
  private table: usize;
  /** The list of what LRU would hold. */
  private oldest: u32;
  private newest: u32;
  private bytes: i64;
  /** What is past LRU's end, but stays because its priority is above the last victim's. */
  private outrankingBytes: i64;
  private victimPriority: u32;
  /** Bytes that the policy has saved over LRU of late; negative when it is behind. */
  private lead: f32;
  /** Bytes that LRU has missed in a row while the policy was behind. */
  private drought: i64;
  private pardons: i64;

  init(table: usize): void {
    this.table = table;
    this.victimPriority = u32.MAX_VALUE;
  }

  /** From 1, while the policy keeps up with LRU, down to 0. */
  @inline trust(capacity: i64): f32 {
    return max<f32>(0, min<f32>(1, 1 + this.lead / this.limit(capacity) * 2));
  }

  @inline get isAhead(): bool {
    return this.lead < 0;
  }

  /** Scores a use. Call it before the list changes. */
  @inline score(entry: Entry, capacity: i64): void {
    if (entry.inMemory && entry.inShadow) return;
    const gain = f32(entry.inMemory) - f32(entry.inShadow) + ALLOWANCE;
    this.lead = max(-this.limit(capacity), min(this.limit(capacity) * 2, this.lead + gain * <f32>entry.bytes));
  }

  /**
   * Whether LRU's lead is history: it has just missed for two budgets' worth of uses, which is a sweep. If so the score
   * starts again. Each time that happens it takes twice as long, since some traces do go back and forth.
   * A quick repeat, which any policy hits, does not end the run.
   */
  @inline forgives(entry: Entry, isRepeat: bool, capacity: i64): bool {
    if (!this.isAhead || (entry.inShadow && !isRepeat)) this.drought = 0;
    if (entry.inShadow) return false;
    this.drought += entry.bytes;
    if (this.drought >> this.pardons <= capacity * 2) return false;
    this.lead = 0;
    this.pardons = min(this.pardons + 1, MAX_PARDONS);
    return true;
  }

  /** Makes `id`, which is not in the list, its newest. */
  @inline append(id: u32, capacity: i64): void {
    this.join(this.newest, id);
    this.join(id, 0);
    entryAt(this.table, id).inShadow = true;
    this.bytes += entryAt(this.table, id).bytes;
    for (let trims = 0; trims < MAX_TRIMS && this.oldest && this.bytes + this.outrankingBytes > capacity; trims++) {
      const entry = entryAt(this.table, this.oldest);
      this.remove(this.oldest);
      if (!entry.inMemory || entry.priority <= this.victimPriority) continue;
      entry.inShadow = entry.outranks = true;
      this.outrankingBytes += entry.bytes;
    }
  }

  remove(id: u32): void {
    const entry = entryAt(this.table, id);
    if (!entry.inShadow) return;
    if (!entry.outranks) this.join(entry.shadowOlder, entry.shadowNewer);
    this.count(entry, -entry.bytes);
    entry.inShadow = entry.outranks = false;
  }

  @inline notePagedOut(id: u32): void {
    this.victimPriority = entryAt(this.table, id).priority;
    if (entryAt(this.table, id).outranks) this.remove(id);
  }

  /** Sets an entry's size. */
  resize(entry: Entry, bytes: i64): void {
    if (entry.inShadow) this.count(entry, bytes - entry.bytes);
    entry.bytes = bytes;
  }

  /** Whether the list is whole. A cycle can't pass the test of the back links, so it ends whatever they are. */
  validate(maxId: u32): bool {
    let previous: u32 = 0, bytes: i64 = 0;
    for (let id = this.oldest; id; previous = id, id = entryAt(this.table, id).shadowNewer) {
      if (id > maxId || !entryAt(this.table, id).inShadow || entryAt(this.table, id).shadowOlder != previous) return false;
      bytes += entryAt(this.table, id).bytes;
    }
    return previous == this.newest && bytes == this.bytes;
  }

  @inline private count(entry: Entry, bytes: i64): void {
    if (entry.outranks) this.outrankingBytes += bytes;
    else this.bytes += bytes;
  }

  @inline private limit(capacity: i64): f32 {
    return <f32>capacity * LEAD_SHARE + 1;
  }

  @inline private join(older: u32, newer: u32): void {
    if (older) entryAt(this.table, older).shadowNewer = newer;
    else this.oldest = newer;
    if (newer) entryAt(this.table, newer).shadowOlder = older;
    else this.newest = older;
  }
}
