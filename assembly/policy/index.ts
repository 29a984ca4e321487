// The replacement policy: which unpinned object leaves memory first. It sees ids and sizes only.

export const POLICY_BYTES: usize = 256;
export const POLICY_ENTRY_BYTES: usize = 64;

const NORMAL_PRIORITY: u32 = 0x78000000;

/** All-zero is a fresh entry of normal priority. */
@unmanaged class Entry {
  previous: u32;
  next: u32;
  priorityBits: u32;
  offered: bool;
}

/** The caller locks. Several policies may share one entry table; an id belongs to one of them. */
@unmanaged export class Policy {
  private table: usize;
  private first: u32;
  private last: u32;
  private count: u32;
  private capacity: u64;
  private lru: bool;

  /** The entry of `id` is at `entryTable + id * POLICY_ENTRY_BYTES`. */
  init(entryTable: usize, lru: bool): void {
    memory.fill(changetype<usize>(this), 0, POLICY_BYTES);
    this.table = entryTable;
    this.lru = lru;
  }

  setCapacity(bytes: u64): void {
    this.capacity = bytes;
  }

  access(id: u32, bytes: u64): void {
    if (this.isOffered(id)) this.offer(id, bytes);
  }

  offer(id: u32, bytes: u64): void {
    this.withdraw(id);
    const entry = this.entry(id);
    let previous = this.last;
    while (previous && this.priorityOf(previous) > this.priorityOf(id)) previous = this.entry(previous).previous;
    const next = previous ? this.entry(previous).next : this.first;
    this.join(previous, id);
    this.join(id, next);
    entry.offered = bytes >= 0;
    this.count++;
  }

  withdraw(id: u32): void {
    const entry = this.entry(id);
    if (!entry.offered) return;
    this.join(entry.previous, entry.next);
    entry.offered = false;
    this.count--;
  }

  victim(): u32 {
    return this.first;
  }

  nextVictim(id: u32): u32 {
    return this.entry(id).next;
  }

  pagedOut(id: u32): void {
    this.withdraw(id);
  }

  setPriority(id: u32, priority: u32): void {
    this.entry(id).priorityBits = priority ^ NORMAL_PRIORITY;
    this.access(id, 0);
  }

  priorityOf(id: u32): u32 {
    return this.entry(id).priorityBits ^ NORMAL_PRIORITY;
  }

  isOffered(id: u32): bool {
    return this.entry(id).offered;
  }

  forget(id: u32): void {
    this.withdraw(id);
    this.entry(id).priorityBits = 0;
  }

  validate(): bool {
    let id = this.first;
    for (let left = this.count; left; left--) {
      if (!id || !this.isOffered(id)) return false;
      id = this.entry(id).next;
    }
    return !id;
  }

  private entry(id: u32): Entry {
    return changetype<Entry>(this.table + id * POLICY_ENTRY_BYTES);
  }

  private join(previous: u32, next: u32): void {
    if (previous) this.entry(previous).next = next;
    else this.first = next;
    if (next) this.entry(next).previous = previous;
    else this.last = previous;
  }
}
