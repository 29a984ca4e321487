// Bounds the loss against LRU, which it simulates on the same uses. A ghost is an object that LRU holds and the policy
// does not.
//
//   credit = (1 + MAX_LOSS) * bytes that LRU missed - bytes that the policy missed
//
// Only the use of a ghost costs credit, and only a victim that LRU holds adds a ghost. The policy may take such a
// victim only while the credit covers every ghost. So whatever comes next, the credit stays positive, to within an
// object.
import { Entry, MAX_MOVES, entryAt } from './entry';
import { HAS_GUARD } from './rules';

const MAX_LOSS: f64 = 0.09;
/** `lead` is the same sum with this share. It stops a policy that is losing already, well before the bound. */
const STEADY_LOSS: f64 = 0.02;

@unmanaged
export class Guard {
  private table: usize;
  /** The list of what LRU holds. */
  private oldest: u32;
  private newest: u32;
  private lruBytes: i64;
  private ghostBytes: i64;
  private credit: f64;
  private lead: f64;
  private victimPriority: u32;

  init(table: usize): void {
    this.table = table;
    this.victimPriority = u32.MAX_VALUE;
  }

  /** Whether victims must be objects that LRU has dropped. */
  @inline get demandsLru(): bool {
    return HAS_GUARD && (this.credit < <f64>this.ghostBytes || this.lead < 0);
  }

  /** Returns the last object that LRU dropped for this use, or 0. */
  @inline noteUse(id: u32, bytes: i64, capacity: i64): u32 {
    const entry = entryAt(this.table, id);
    if (!entry.inLru || !entry.inMemory) {
      const lruMissed = entry.inLru ? 0 : <f64>bytes,
        saved = lruMissed - (entry.inMemory ? 0 : <f64>bytes),
        limit = <f64>capacity;
      // The limits keep the distant past from deciding the present.
      this.credit = max(-limit, min(limit * 2, this.credit + saved + lruMissed * MAX_LOSS));
      this.lead = max(-limit, min(limit, this.lead + saved + lruMissed * STEADY_LOSS));
    }
    this.remove(id);
    entry.inMemory = entry.inLru = true;
    entry.bytes = bytes;
    this.lruBytes += bytes;
    this.join(this.newest, id);
    this.join(id, 0);
    let dropped: u32 = 0;
    for (let moves = 0; moves < MAX_MOVES && this.lruBytes > capacity && this.oldest != id; moves++) {
      const oldest = this.oldest,
        victim = entryAt(this.table, oldest);
      // LRU too passes over what is pinned or of a higher priority. That leaves the list, but keeps its room.
      victim.isExempt = victim.inMemory && (!victim.offered || victim.priority > this.victimPriority);
      if (victim.isExempt) this.join(0, victim.lruNewer);
      else this.remove((dropped = oldest));
    }
    return dropped;
  }

  @inline notePagedOut(id: u32): void {
    const entry = entryAt(this.table, id);
    this.victimPriority = entry.priority;
    if (entry.isExempt) this.remove(id);
    this.update(entry, entry.bytes, false);
  }

  /** Sets the two fields that the totals depend on. */
  @inline update(entry: Entry, bytes: i64, inMemory: bool): void {
    this.count(entry, -entry.bytes);
    entry.bytes = bytes;
    entry.inMemory = inMemory;
    this.count(entry, bytes);
  }

  remove(id: u32): void {
    const entry = entryAt(this.table, id);
    if (entry.inLru && !entry.isExempt) this.join(entry.lruOlder, entry.lruNewer);
    this.count(entry, -entry.bytes);
    entry.inLru = entry.isExempt = false;
  }

  /** Whether the list is whole. A cycle can't pass the test of the back links, so it ends whatever they are. */
  validate(maxId: u32): bool {
    let previous: u32 = 0,
      ghostBytes: i64 = 0;
    for (let id = this.oldest; id; previous = id, id = entryAt(this.table, id).lruNewer) {
      const entry = entryAt(this.table, id);
      if (id > maxId || !entry.inLru || entry.lruOlder != previous) return false;
      if (!entry.inMemory) ghostBytes += entry.bytes;
    }
    return previous == this.newest && ghostBytes == this.ghostBytes;
  }

  @inline private count(entry: Entry, bytes: i64): void {
    if (!entry.inLru) return;
    this.lruBytes += bytes;
    if (!entry.inMemory) this.ghostBytes += bytes;
  }

  @inline private join(older: u32, newer: u32): void {
    if (older) entryAt(this.table, older).lruNewer = newer;
    else this.oldest = newer;
    if (newer) entryAt(this.table, newer).lruOlder = older;
    else this.newest = older;
  }
}
