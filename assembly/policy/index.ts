// The replacement policy: which unpinned object leaves memory first. It sees ids and sizes only. docs/policy.md explains it.
//
//            use            grace period ends
//   absent -------> TRIAL ----------------------> SPARE ---> paged out
//                              \      /
//                             shouldKeep
//            use               /      \
//   KEPT ---------> KEPT_RECENT ----------------> KEPT
//
// Time is the count of bytes accessed. An object's age is the time since its last use.
import { Entry, KEPT, KEPT_RECENT, NEVER, NORMAL_PRIORITY, SPARE, TRIAL } from './entry';
import { LONGEST_ROUND, endGrace, extendUse, learnFromUse, measureReserve } from './keeping';
import { POLICY_BYTES, PolicyState } from './state';
import { firstFrom, firstOf, goesNewestFirst, turnOf } from './victims';

export { POLICY_ENTRY_BYTES } from './entry';
export { POLICY_BYTES } from './state';

/** The caller locks. Several policies may share one entry table; an id belongs to one of them. */
@unmanaged export class Policy extends PolicyState {
  /** The entry of `id` is at `entryTable + id * POLICY_ENTRY_BYTES`. With `lru`, it is plain LRU within each priority. */
  init(entryTable: usize, lru: bool): void {
    memory.fill(changetype<usize>(this), 0, POLICY_BYTES);
    this.queues.table = entryTable;
    this.shadow.init(entryTable);
    this.grace.reset();
    this.lru = lru;
  }

  /** The room there is for the objects that the policy may evict. */
  setCapacity(bytes: u64): void {
    this.capacity = <i64>min<u64>(bytes, NEVER / LONGEST_ROUND);
  }

  /** A use, hit or miss. The object may be offered or not. */
  access(id: u32, bytes: u64): void {
    const entry = this.queues.entry(id);
    const offered = entry.offered;
    if (offered) this.unlink(id);
    this.shadow.resize(entry, bytes);
    this.highestId = max(this.highestId, id);
    if (!this.lru) {
      learnFromUse(this, entry);
      this.shadow.remove(id);
      this.shadow.append(id, this.capacity);
    }
    this.now += bytes;
    if (!entry.inMemory && !entry.inUse) this.lastMiss = this.now;
    entry.lastUse = this.now;
    entry.inUse = !offered;
    if (offered) this.link(id, entry.kept ? KEPT_RECENT : TRIAL);
    endGrace(this, entry.priority);
  }

  /** The object is in memory and unpinned: a candidate. */
  offer(id: u32, bytes: u64): void {
    const entry = this.queues.entry(id);
    this.withdraw(id);
    if (!entry.gap) entry.gap = NEVER;
    if (entry.inUse) extendUse(this, entry);
    this.shadow.resize(entry, bytes);
    entry.lastUse = this.now;
    entry.inUse = false;
    entry.offered = entry.inMemory = true;
    this.highestId = max(this.highestId, id);
    this.link(id, entry.kept ? KEPT_RECENT : TRIAL);
    endGrace(this, entry.priority);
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
    return firstFrom(this, this.queues.lowestPriority(0), 0);
  }

  /** The likely victim after the candidate `id`, or 0. From `victim()` it reaches every candidate once. */
  nextVictim(id: u32): u32 {
    const entry = this.queues.entry(id);
    if (!entry.offered) return 0;
    const next = goesNewestFirst(this, entry.priority, entry.queue) ? entry.older : entry.newer;
    if (next != firstOf(this, entry.priority, entry.queue)) return next;
    return firstFrom(this, entry.priority, turnOf(this, entry.priority, entry.queue) + 1);
  }

  /** A candidate, not always the victim, left memory. */
  pagedOut(id: u32): void {
    const entry = this.queues.entry(id);
    // One that is taken straight after its offer, and out of turn, did not leave for lack of room.
    const wasCrowdedOut = entry.offered && !this.lru && (this.ageOf(id) > 0 || id == this.victim());
    this.withdraw(id);
    entry.kept = entry.inUse = entry.inMemory = false;
    this.shadow.notePagedOut(id);
    if (wasCrowdedOut) measureReserve(this, entry);
  }

  /** Lower priorities go first, whatever else is known. */
  setPriority(id: u32, priority: u32): void {
    const entry = this.queues.entry(id);
    if (priority == entry.priority) return;
    if (entry.offered) this.queues.remove(id);
    entry.priorityBits = priority ^ NORMAL_PRIORITY;
    if (entry.offered) this.queues.append(id, entry.queue);
  }

  priorityOf(id: u32): u32 {
    return this.queues.entry(id).priority;
  }

  isOffered(id: u32): bool {
    return this.queues.entry(id).offered;
  }

  /** Whether to write this victim ahead of need. Not if it is kept, or has been used since the last miss: all may fit now. */
  isLeaving(id: u32): bool {
    const entry = this.queues.entry(id);
    return !entry.kept && entry.lastUse <= this.lastMiss;
  }

  /** The object was destroyed, in any state. An entry that was never used is only read, so its page stays untouched. */
  forget(id: u32): void {
    const entry = this.queues.entry(id);
    if (!(entry.gap | entry.lastUse | entry.priorityBits)) return;
    this.withdraw(id);
    this.shadow.remove(id);
    memory.fill(changetype<usize>(entry), 0, offsetof<Entry>());
  }

  /** Whether the links and the totals agree. Ends whatever they are. */
  validate(): bool {
    if (!this.queues.validate(this.highestId) || !this.shadow.validate(this.highestId)) return false;
    let keptBytes: i64 = 0, spareBytes: i64 = 0;
    for (let id = this.victim(); id; id = this.nextVictim(id)) {
      const entry = this.queues.entry(id);
      if (entry.kept != entry.queue >= KEPT) return false;
      if (entry.kept) keptBytes += entry.bytes;
      if (entry.queue == SPARE) spareBytes += entry.bytes;
    }
    return keptBytes == this.keptBytes && spareBytes == this.spareBytes;
  }
}
