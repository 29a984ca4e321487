// One ring of candidates for each (priority, queue) in use.
//
// The rings of normal priority start in fixed slots. The others are found in a digital search tree, whose nodes are the
// rings' oldest entries: so any number of priorities needs no memory, and a search takes at most KEY_BITS steps.
import { Entry, entryAt, NORMAL_PRIORITY, Queue } from './entry';

const QUEUE_BITS: u64 = sizeof<u8>() * 8;
const KEY_BITS: u64 = 32 + QUEUE_BITS;

/** Above every priority. */
export const NO_PRIORITY: u64 = 1 << 32;

@inline
function keyOf(priority: u64, queue: u32): u64 {
  return (priority << QUEUE_BITS) | queue;
}

@unmanaged
export class Queues {
  /** The oldest entries of the three rings of normal priority. */
  private recent: u32;
  private lir: u32;
  private hir: u32;
  private root: u32;
  private count: u32;
  table: usize;

  @inline entry(id: u32): Entry {
    return entryAt(this.table, id);
  }

  @inline oldest(priority: u32, queue: Queue): u32 {
    return load<u32>(this.slot(priority, queue));
  }

  @inline insert(id: u32, queue: Queue, asOldest: bool): void {
    const entry = this.entry(id);
    const slot = this.slot(entry.priority, queue);
    const oldest = load<u32>(slot);
    entry.queue = <u8>queue;
    if (oldest) {
      const newest = this.entry(oldest).older;
      entry.older = newest;
      entry.newer = oldest;
      this.entry(newest).newer = id;
      this.entry(oldest).older = id;
      if (asOldest) this.replaceOldest(slot, id);
    } else {
      entry.older = entry.newer = id;
      entry.low = entry.high = 0;
      store<u32>(slot, id);
    }
    this.count++;
  }

  @inline remove(id: u32): void {
    const entry = this.entry(id);
    const slot = this.slot(entry.priority, entry.queue);
    const newer = entry.newer;
    this.entry(entry.older).newer = newer;
    this.entry(newer).older = entry.older;
    if (load<u32>(slot) == id) this.replaceOldest(slot, newer == id ? 0 : newer);
    this.count--;
  }

  /** The lowest priority from `floor` up that has a candidate, or NO_PRIORITY. */
  lowestPriority(floor: u64): u64 {
    const target = keyOf(floor, 0);
    let best = keyOf(this.recent | this.lir | this.hir && floor <= NORMAL_PRIORITY ? NORMAL_PRIORITY : NO_PRIORITY, 0);
    if (!this.root) return best >> QUEUE_BITS;
    // The answer is on the path to the target, or down the low edge of the last subtree passed on the high side.
    let above: u32 = 0;
    for (let id = floor < NO_PRIORITY ? this.root : 0, bit = KEY_BITS - 1; id; bit--) {
      const node = this.entry(id);
      if (this.key(id) >= target) best = min(best, this.key(id));
      const goesHigh = <bool>((target >> bit) & 1);
      if (!goesHigh && node.high) above = node.high;
      id = goesHigh ? node.high : node.low;
    }
    for (; above; above = this.entry(above).low || this.entry(above).high) best = min(best, this.key(above));
    return best >> QUEUE_BITS;
  }

  /** Whether the tree is in order and the rings are whole and hold `count` entries. Ends whatever the links are. */
  validate(maxId: u32): bool {
    return (
      this.count ==
      this.ringLength(this.recent, keyOf(NORMAL_PRIORITY, Queue.Recent), maxId) +
        this.ringLength(this.lir, keyOf(NORMAL_PRIORITY, Queue.Lir), maxId) +
        this.ringLength(this.hir, keyOf(NORMAL_PRIORITY, Queue.Hir), maxId) +
        this.treeLength(this.root, 0, KEY_BITS, maxId)
    );
  }

  @inline private key(id: u32): u64 {
    return keyOf(this.entry(id).priority, this.entry(id).queue);
  }

  /** The address of the link that names the oldest entry of this queue, or would. */
  @inline private slot(priority: u32, queue: Queue): usize {
    if (priority != NORMAL_PRIORITY) return this.treeSlot(keyOf(priority, queue));
    if (queue == Queue.Recent) return changetype<usize>(this) + offsetof<Queues>('recent');
    return changetype<usize>(this) + (queue == Queue.Lir ? offsetof<Queues>('lir') : offsetof<Queues>('hir'));
  }

  @inline private replaceOldest(slot: usize, heir: u32): void {
    if (this.entry(load<u32>(slot)).priorityBits) this.replaceNode(slot, heir);
    else store<u32>(slot, heir);
  }

  @inline private childSlot(id: u32, high: bool): usize {
    return changetype<usize>(this.entry(id)) + (high ? offsetof<Entry>('high') : offsetof<Entry>('low'));
  }

  private treeSlot(key: u64): usize {
    let slot = changetype<usize>(this) + offsetof<Queues>('root');
    for (let id = this.root, bit = KEY_BITS - 1; id && this.key(id) != key; id = load<u32>(slot), bit--) {
      slot = this.childSlot(id, <bool>((key >> bit) & 1));
    }
    return slot;
  }

  /** Puts `heir` in place of the node at `slot`. With none, any leaf below will do: it shares the slot's prefix. */
  private replaceNode(slot: usize, heir: u32): void {
    const node = this.entry(load<u32>(slot));
    if (!heir) {
      let leafSlot = slot;
      for (heir = load<u32>(slot); this.entry(heir).low | this.entry(heir).high; heir = load<u32>(leafSlot)) {
        leafSlot = this.childSlot(heir, !this.entry(heir).low);
      }
      store<u32>(leafSlot, 0);
      if (leafSlot == slot) return;
    }
    this.entry(heir).low = node.low;
    this.entry(heir).high = node.high;
    store<u32>(slot, heir);
  }

  // The two lengths are CORRUPT, which no sum of true lengths can cancel, if anything is wrong.

  private ringLength(oldest: u32, key: u64, maxId: u32): i64 {
    if (!oldest) return 0;
    for (let id = oldest, length: u32 = 1; length <= this.count && id <= maxId; length++) {
      const newer = this.entry(id).newer;
      if (!newer || newer > maxId || this.entry(newer).older != id || !this.entry(id).offered || this.key(id) != key)
        break;
      if (newer == oldest) return length;
      id = newer;
    }
    return CORRUPT;
  }

  private treeLength(id: u32, prefix: u64, bitsLeft: i64, maxId: u32): i64 {
    if (!id) return 0;
    if (id > maxId || bitsLeft < 0 || this.key(id) >> bitsLeft != prefix) return CORRUPT;
    return (
      this.ringLength(id, this.key(id), maxId) +
      this.treeLength(this.entry(id).low, prefix * 2, bitsLeft - 1, maxId) +
      this.treeLength(this.entry(id).high, prefix * 2 + 1, bitsLeft - 1, maxId)
    );
  }
}

const CORRUPT: i64 = 1 << 32;
