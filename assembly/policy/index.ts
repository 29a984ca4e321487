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
import { Entry, KEPT, KEPT_RECENT, NEVER, NORMAL_PRIORITY, QUEUE_COUNT, SPARE, TRIAL } from './entry';
import { Grace, GRACE_BYTES } from './grace';
import { Phases } from './phases';
import { NO_PRIORITY, Queues } from './queues';
import { Shadow } from './shadow';
import { Spacing } from './spacing';

export { POLICY_ENTRY_BYTES } from './entry';

const QUEUES_OFFSET: usize = (offsetof<Policy>() + 7) & ~7;
const SPACING_OFFSET: usize = (QUEUES_OFFSET + offsetof<Queues>() + 7) & ~7;
const SHADOW_OFFSET: usize = (SPACING_OFFSET + offsetof<Spacing>() + 7) & ~7;
const PHASES_OFFSET: usize = (SHADOW_OFFSET + offsetof<Shadow>() + 7) & ~7;
const GRACE_OFFSET: usize = (PHASES_OFFSET + offsetof<Phases>() + 7) & ~7;
export const POLICY_BYTES: usize = (GRACE_OFFSET + GRACE_BYTES + 63) & ~63;

/** No call moves more objects than this between queues, so none takes long. The rest wait for the next call. */
const MAX_MOVES = 4;
/** A gap is near if it is under this share of an age. The margin absorbs the jitter between threads. */
const NEAR_SHARE: f64 = 0.7;
/** A round lasts one horizon, within 1 and this many capacities. */
const LONGEST_ROUND: i64 = 32;
/** The most that the reserve grows by in one step. */
const MAX_GROWTH: f64 = 4;

/** The caller locks. Several policies may share one entry table; an id belongs to one of them. */
@unmanaged export class Policy {
  private now: i64;
  private lastMiss: i64;
  private capacity: i64;
  /** Of the candidates in KEPT and KEPT_RECENT, and in SPARE. */
  private keptBytes: i64;
  private spareBytes: i64;
  /** The room that kept objects must leave for trials and pins: the most that those needed in this round or the last. */
  private reserve: i64;
  private roundReserve: i64;
  private roundEnd: i64;
  private highestId: u32;
  private lru: bool;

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
      this.learnFromUse(entry);
      this.shadow.remove(id);
      this.shadow.append(id, this.capacity);
    }
    this.now += bytes;
    if (!entry.inMemory && !entry.inUse) this.lastMiss = this.now;
    entry.lastUse = this.now;
    entry.inUse = !offered;
    if (offered) this.link(id, entry.kept ? KEPT_RECENT : TRIAL);
    this.endGrace(entry.priority);
  }

  /** The object is in memory and unpinned: a candidate. */
  offer(id: u32, bytes: u64): void {
    const entry = this.queues.entry(id);
    this.withdraw(id);
    if (!entry.gap) entry.gap = NEVER;
    if (entry.inUse) this.extendUse(entry);
    this.shadow.resize(entry, bytes);
    entry.lastUse = this.now;
    entry.inUse = false;
    entry.offered = entry.inMemory = true;
    this.highestId = max(this.highestId, id);
    this.link(id, entry.kept ? KEPT_RECENT : TRIAL);
    this.endGrace(entry.priority);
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
    return this.firstFrom(this.queues.lowestPriority(0), 0);
  }

  /** The likely victim after the candidate `id`, or 0. From `victim()` it reaches every candidate once. */
  nextVictim(id: u32): u32 {
    const entry = this.queues.entry(id);
    if (!entry.offered) return 0;
    const next = this.goesNewestFirst(entry.priority, entry.queue) ? entry.older : entry.newer;
    if (next != this.firstOf(entry.priority, entry.queue)) return next;
    return this.firstFrom(entry.priority, this.turnOf(entry.priority, entry.queue) + 1);
  }

  /** A candidate, not always the victim, left memory. */
  pagedOut(id: u32): void {
    const entry = this.queues.entry(id);
    // One that is taken straight after its offer, and out of turn, did not leave for lack of room.
    const wasCrowdedOut = entry.offered && !this.lru && (this.ageOf(id) > 0 || id == this.victim());
    this.withdraw(id);
    entry.kept = entry.inUse = entry.inMemory = false;
    this.shadow.notePagedOut(id);
    if (wasCrowdedOut) this.measureReserve(entry);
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

  @inline private get queues(): Queues {
    return changetype<Queues>(changetype<usize>(this) + QUEUES_OFFSET);
  }

  @inline private get spacing(): Spacing {
    return changetype<Spacing>(changetype<usize>(this) + SPACING_OFFSET);
  }

  @inline private get shadow(): Shadow {
    return changetype<Shadow>(changetype<usize>(this) + SHADOW_OFFSET);
  }

  @inline private get phases(): Phases {
    return changetype<Phases>(changetype<usize>(this) + PHASES_OFFSET);
  }

  @inline private get grace(): Grace {
    return changetype<Grace>(changetype<usize>(this) + GRACE_OFFSET);
  }

  /** How many more bytes may be kept; negative when too many are. */
  @inline private get room(): i64 {
    return this.capacity - this.reserve - this.keptBytes;
  }

  @inline private ageOf(id: u32): i64 {
    return id ? this.now - this.queues.entry(id).lastUse : 0;
  }

  /** The age of the oldest candidate that is not spare. */
  private horizon(priority: u32): i64 {
    const kept = this.queues.oldest(priority, KEPT);
    if (kept) return this.ageOf(kept);
    return max(this.ageOf(this.queues.oldest(priority, TRIAL)), this.ageOf(this.queues.oldest(priority, KEPT_RECENT)));
  }

  /** Whether an object with this gap is no better than one of this age. */
  @inline private isFar(gap: i64, age: i64): bool {
    return <f64>gap >= <f64>age * NEAR_SHARE;
  }

  /** Whether the oldest kept object seems to belong to a phase that is over. */
  private isOldestStale(priority: u32): bool {
    const id = this.queues.oldest(priority, KEPT), entry = this.queues.entry(id);
    return id != 0 && this.phases.areFinal && (this.phases.isLeftBehind(entry) || (this.shadow.isAhead && !entry.inShadow));
  }

  private link(id: u32, queue: u32): void {
    const entry = this.queues.entry(id);
    this.queues.append(id, queue);
    entry.kept = queue >= KEPT;
    if (queue >= KEPT) this.keptBytes += entry.bytes;
    else if (queue == SPARE) this.spareBytes += entry.bytes;
  }

  private unlink(id: u32): void {
    const entry = this.queues.entry(id);
    this.queues.remove(id);
    if (entry.kept) this.keptBytes -= entry.bytes;
    else if (entry.queue == SPARE) this.spareBytes -= entry.bytes;
  }

  /** Time spent pinned counts towards the gap, or an object that is prefetched would seem to come back sooner than the rest. */
  @inline private extendUse(entry: Entry): void {
    entry.gap = min(entry.gap + this.now - entry.lastUse, NEVER);
  }

  @inline private learnFromUse(entry: Entry): void {
    const age = this.now - entry.lastUse;
    // Hits that are reported before the first offer still count as a return if they are long after.
    if (entry.inUse && age <= this.capacity >> 2) {
      this.extendUse(entry);
      return;
    }
    if (!entry.inUse) this.shadow.score(entry, this.capacity);
    if (this.shadow.forgives(entry, age * 8 < this.grace.period, this.capacity)) this.grace.reset();
    if (entry.gap) {
      this.learnFromReturn(entry, age);
    } else {
      entry.gap = NEVER;
      this.phases.noteNew(entry.bytes, this.now, this.capacity);
    }
    entry.onTrial = !entry.kept;
    if (entry.kept) return;
    this.grace.noteTrial(entry.bytes);
    if (this.grace.isDue(this.capacity)) this.grace.review(this.capacity, this.horizon(entry.priority), this.shadow.trust(this.capacity));
  }

  @inline private learnFromReturn(entry: Entry, age: i64): void {
    if (entry.onTrial) this.grace.noteReturn(age, entry.bytes);
    // An absence that a scan caused does not lengthen a gap.
    if (this.phases.noteReturn(entry, age, this.capacity) && entry.gap != NEVER) return;
    // Uses within the grace period are one burst, such as a stencil's three looks at a chunk.
    if (age < this.grace.period) return;
    // A gap shrinks slowly, or a thread that gets ahead of the others for one pass would make its objects seem popular.
    entry.gap = entry.gap == NEVER ? age : age + max<i64>(0, min(entry.gap - age, age * 2)) * 7 / 8;
  }

  /** Settles the objects whose grace period is over, oldest first. */
  private endGrace(priority: u32): void {
    if (this.lru) return;
    for (let moves = 0; moves < MAX_MOVES; moves++) {
      const trial = this.queues.oldest(priority, TRIAL), recent = this.queues.oldest(priority, KEPT_RECENT);
      const id = this.ageOf(trial) > this.ageOf(recent) ? trial : recent;
      if (this.ageOf(id) < this.grace.period) return;
      const keep = this.shouldKeep(this.queues.entry(id));
      this.unlink(id);
      this.link(id, keep ? KEPT : SPARE);
    }
  }

  private shouldKeep(entry: Entry): bool {
    const isNear = !this.isFar(entry.gap, this.horizon(entry.priority));
    if ((!entry.kept && this.displaceOldest(entry)) || isNear) return true;
    if (entry.gap != NEVER) {
      return this.spacing.shouldKeep(this.now, entry.gap, entry.bytes, entry.kept, this.room, this.capacity - this.reserve);
    }
    const keep = entry.kept || this.room >= entry.bytes;
    this.spacing.noteNew(entry.bytes, keep);
    return keep;
  }

  /** The oldest kept objects give way to one that came back sooner than they have or, if they are stale, to a new one. */
  private displaceOldest(entry: Entry): bool {
    let freed: i64 = 0;
    for (let moves = 0; moves < MAX_MOVES && freed < entry.bytes && this.room < entry.bytes; moves++) {
      const id = this.queues.oldest(entry.priority, KEPT);
      if (entry.gap == NEVER ? !this.isOldestStale(entry.priority) : this.isFar(entry.gap, this.ageOf(id))) break;
      freed += this.queues.entry(id).bytes;
      this.unlink(id);
      this.link(id, SPARE);
    }
    return freed > 0;
  }

  /** Memory is full as `victim` leaves, so whatever is neither kept nor spare is needed for trials and pins. */
  private measureReserve(victim: Entry): void {
    let needed = this.capacity - this.keptBytes - this.spareBytes;
    if (victim.queue == TRIAL) {
      const shortfall = <f64>this.grace.period / <f64>(this.now - victim.lastUse + 1);
      needed = <i64>min(<f64>this.capacity, <f64>victim.bytes + <f64>needed * max(1, min(shortfall, MAX_GROWTH)));
    }
    if (this.now >= this.roundEnd) {
      this.reserve = this.roundReserve;
      this.roundReserve = 0;
      this.roundEnd = this.now + max(this.capacity, min(this.horizon(victim.priority), this.capacity * LONGEST_ROUND));
    }
    this.roundReserve = max(this.roundReserve, needed);
    this.reserve = max(this.reserve, needed);
  }

  /** The queues give victims in their order, except that TRIAL waits for this turn while what is kept is too much, or stale. */
  private trialTurn(priority: u32): u32 {
    if (this.room >= 0 && !this.isOldestStale(priority)) return TRIAL;
    const isYounger = this.ageOf(this.queues.oldest(priority, TRIAL)) < this.ageOf(this.queues.oldest(priority, KEPT_RECENT));
    return isYounger ? KEPT_RECENT : KEPT;
  }

  @inline private turnOf(priority: u32, queue: u32): u32 {
    const trialTurn = this.trialTurn(priority);
    return queue == TRIAL ? trialTurn : queue - u32(queue > TRIAL && queue <= trialTurn);
  }

  @inline private queueAt(priority: u32, turn: u32): u32 {
    if (turn < TRIAL) return turn;
    const trialTurn = this.trialTurn(priority);
    return turn == trialTurn ? TRIAL : turn + u32(turn < trialTurn);
  }

  /** On a sweep, the kept object that was used last is the one needed last, unless some will never be. */
  private goesNewestFirst(priority: u32, queue: u32): bool {
    if (queue != KEPT || this.isOldestStale(priority)) return false;
    return this.isFar(this.queues.entry(this.queues.newest(priority, KEPT)).gap, this.horizon(priority));
  }

  private firstOf(priority: u32, queue: u32): u32 {
    const oldest = this.queues.oldest(priority, queue);
    return oldest && this.goesNewestFirst(priority, queue) ? this.queues.entry(oldest).older : oldest;
  }

  private firstFrom(priority: u64, turn: u32): u32 {
    for (; priority != NO_PRIORITY; priority = this.queues.lowestPriority(priority + 1), turn = 0) {
      for (; turn < QUEUE_COUNT; turn++) {
        const id = this.firstOf(<u32>priority, this.queueAt(<u32>priority, turn));
        if (id) return id;
      }
    }
    return 0;
  }
}
