// The replacement policy: which unpinned object leaves memory first. It sees ids and sizes only. docs/policy.md
// explains it.
import { Entry, INFINITE, NORMAL_PRIORITY, Queue } from './entry';
import { LONGEST_EPOCH, Lirs, POLICY_BYTES } from './lirs';
import { firstFrom, successorOf } from './victims';

export { POLICY_ENTRY_BYTES } from './entry';
export { POLICY_BYTES } from './lirs';

/** The caller locks. Several policies may share one entry table; an id belongs to one of them. */
@unmanaged
export class Policy extends Lirs {
  /**
   * The entry of `id` is at `entryTable + id * POLICY_ENTRY_BYTES`. With `lru`, it is plain LRU within each priority.
   */
  init(entryTable: usize, lru: bool): void {
    if (offsetof<Policy>() != offsetof<Lirs>()) ERROR('Add fields to Lirs: its parts follow them.');
    memory.fill(changetype<usize>(this), 0, POLICY_BYTES);
    this.queues.table = entryTable;
    this.guard.init(entryTable);
    this.correlation.init();
    this.isPlainLru = lru;
  }

  /** The room there is for the objects that the policy may evict. */
  setCapacity(bytes: u64): void {
    this.capacity = <i64>min<u64>(bytes, INFINITE / LONGEST_EPOCH);
  }

  /** A use, hit or miss. The object may be offered or not. */
  access(id: u32, bytes: u64): void {
    const entry = this.queues.entry(id);
    const offered = entry.offered;
    if (offered) this.unlink(id);
    if (!entry.inMemory) this.lastMiss = this.now + bytes;
    if (this.isPlainLru) {
      this.guard.update(entry, bytes, true);
    } else {
      this.learnFromUse(entry, bytes);
      const droppedId = this.guard.noteUse(id, bytes, this.capacity),
        dropped = this.queues.entry(droppedId);
      // Taking LRU's own victim adds no ghost, and spares the older LIR objects that may be about to pay off.
      if (droppedId && dropped.offered && (this.guard.demandsLru || dropped.queue == Queue.Hir))
        this.move(droppedId, Queue.Hir);
    }
    this.now += bytes;
    entry.inUse = !offered;
    this.touch(id, offered);
  }

  /** The object is in memory and unpinned: a candidate. */
  offer(id: u32, bytes: u64): void {
    const entry = this.queues.entry(id);
    this.withdraw(id);
    if (!entry.reuseDistance) entry.reuseDistance = INFINITE;
    if (entry.inUse) this.extendUse(entry);
    this.guard.update(entry, bytes, true);
    entry.inUse = false;
    this.touch(id, true);
  }

  /** The object is pinned again: not a candidate until the next offer. */
  withdraw(id: u32): void {
    const entry = this.queues.entry(id);
    if (!entry.offered) return;
    this.unlink(id);
    entry.offered = false;
  }

  /** The candidate to page out first; 0 only when there is none. Changes nothing. */
  victim(): u32 {
    return firstFrom(this, 0);
  }

  /** The likely victim after the candidate `id`, or 0. From `victim()` it reaches every candidate once. */
  nextVictim(id: u32): u32 {
    return this.isOffered(id) ? successorOf(this, id) : 0;
  }

  /** A candidate, not always the victim, left memory. */
  pagedOut(id: u32): void {
    const entry = this.queues.entry(id);
    // One that is taken straight after its offer, and out of turn, did not leave for lack of room.
    const wasCrowdedOut = entry.offered && !this.isPlainLru && (this.ageOf(id) > 0 || id == this.victim());
    this.withdraw(id);
    entry.isLir = entry.inUse = false;
    this.guard.notePagedOut(id);
    if (wasCrowdedOut) this.measureReserve(entry.priority);
  }

  /** Lower priorities go first, whatever else is known. */
  setPriority(id: u32, priority: u32): void {
    const entry = this.queues.entry(id);
    if (priority == entry.priority) return;
    if (entry.offered) this.queues.remove(id);
    entry.priorityBits = priority ^ NORMAL_PRIORITY;
    if (entry.offered) this.queues.insert(id, entry.queue, false);
  }

  priorityOf(id: u32): u32 {
    return this.queues.entry(id).priority;
  }

  isOffered(id: u32): bool {
    return this.queues.entry(id).offered;
  }

  /**
   * Whether to write this victim ahead of need. Not if it is LIR, or has been used since the last miss: all may fit
   * now.
   */
  isLeaving(id: u32): bool {
    const entry = this.queues.entry(id);
    return !entry.isLir && entry.lastUse <= this.lastMiss;
  }

  /** The object was destroyed, in any state. An entry that was never used is only read, so its page stays untouched. */
  forget(id: u32): void {
    const entry = this.queues.entry(id);
    if (!(entry.reuseDistance | entry.lastUse | entry.priorityBits)) return;
    this.withdraw(id);
    this.guard.remove(id);
    memory.fill(changetype<usize>(entry), 0, offsetof<Entry>());
  }

  /** Whether the links and the totals agree. Ends whatever they are. */
  validate(): bool {
    if (!this.queues.validate(this.highestId) || !this.guard.validate(this.highestId)) return false;
    let lirBytes: i64 = 0,
      hirBytes: i64 = 0;
    for (let id = this.victim(); id; id = this.nextVictim(id)) {
      const entry = this.queues.entry(id);
      if (entry.queue != Queue.Recent && entry.isLir != (entry.queue == Queue.Lir)) return false;
      if (entry.isLir) lirBytes += entry.bytes;
      if (entry.queue == Queue.Hir) hirBytes += entry.bytes;
    }
    return lirBytes == this.lirBytes && hirBytes == this.hirBytes;
  }

  private touch(id: u32, offered: bool): void {
    const entry = this.queues.entry(id);
    this.highestId = max(this.highestId, id);
    entry.lastUse = this.now;
    entry.offered = offered;
    if (offered) this.link(id, Queue.Recent);
    this.classifyRecent(entry.priority);
  }
}
