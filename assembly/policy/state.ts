// What the policy knows, and the measures that both its decisions share: what to keep, and whom to page out.
import { KEPT, KEPT_RECENT, SPARE, TRIAL } from './entry';
import { Grace, GRACE_BYTES } from './grace';
import { Phases } from './phases';
import { Queues } from './queues';
import { Shadow } from './shadow';
import { Spacing } from './spacing';

const QUEUES_OFFSET: usize = (offsetof<PolicyState>() + 7) & ~7;
const SPACING_OFFSET: usize = (QUEUES_OFFSET + offsetof<Queues>() + 7) & ~7;
const SHADOW_OFFSET: usize = (SPACING_OFFSET + offsetof<Spacing>() + 7) & ~7;
const PHASES_OFFSET: usize = (SHADOW_OFFSET + offsetof<Shadow>() + 7) & ~7;
const GRACE_OFFSET: usize = (PHASES_OFFSET + offsetof<Phases>() + 7) & ~7;
export const POLICY_BYTES: usize = (GRACE_OFFSET + GRACE_BYTES + 63) & ~63;

/** A gap is near if it is under this share of an age. The margin absorbs the jitter between threads. */
const NEAR_SHARE: f64 = 0.7;

/** Its parts follow its fields in memory, so a subclass may add no field. */
@unmanaged export class PolicyState {
  now: i64;
  lastMiss: i64;
  capacity: i64;
  /** Of the candidates in KEPT and KEPT_RECENT, and in SPARE. */
  keptBytes: i64;
  spareBytes: i64;
  /** The room that kept objects must leave for trials and pins: the most that those needed in this round or the last. */
  reserve: i64;
  roundReserve: i64;
  roundEnd: i64;
  highestId: u32;
  lru: bool;

  @inline get queues(): Queues {
    return changetype<Queues>(changetype<usize>(this) + QUEUES_OFFSET);
  }

  @inline get spacing(): Spacing {
    return changetype<Spacing>(changetype<usize>(this) + SPACING_OFFSET);
  }

  @inline get shadow(): Shadow {
    return changetype<Shadow>(changetype<usize>(this) + SHADOW_OFFSET);
  }

  @inline get phases(): Phases {
    return changetype<Phases>(changetype<usize>(this) + PHASES_OFFSET);
  }

  @inline get grace(): Grace {
    return changetype<Grace>(changetype<usize>(this) + GRACE_OFFSET);
  }

  /** How many more bytes may be kept; negative when too many are. */
  @inline get room(): i64 {
    return this.capacity - this.reserve - this.keptBytes;
  }

  @inline ageOf(id: u32): i64 {
    return id ? this.now - this.queues.entry(id).lastUse : 0;
  }

  /** The age of the oldest candidate that is not spare. */
  horizon(priority: u32): i64 {
    const kept = this.queues.oldest(priority, KEPT);
    if (kept) return this.ageOf(kept);
    return max(this.ageOf(this.queues.oldest(priority, TRIAL)), this.ageOf(this.queues.oldest(priority, KEPT_RECENT)));
  }

  /** Whether an object with this gap is no better than one of this age. */
  @inline isFar(gap: i64, age: i64): bool {
    return <f64>gap >= <f64>age * NEAR_SHARE;
  }

  /** Whether the oldest kept object seems to belong to a phase that is over. */
  isOldestStale(priority: u32): bool {
    const id = this.queues.oldest(priority, KEPT), entry = this.queues.entry(id);
    return id != 0 && this.phases.areFinal && (this.phases.isLeftBehind(entry) || (this.shadow.isAhead && !entry.inShadow));
  }

  link(id: u32, queue: u32): void {
    const entry = this.queues.entry(id);
    this.queues.append(id, queue);
    entry.kept = queue >= KEPT;
    if (queue >= KEPT) this.keptBytes += entry.bytes;
    else if (queue == SPARE) this.spareBytes += entry.bytes;
  }

  unlink(id: u32): void {
    const entry = this.queues.entry(id);
    this.queues.remove(id);
    if (entry.kept) this.keptBytes -= entry.bytes;
    else if (entry.queue == SPARE) this.spareBytes -= entry.bytes;
  }
}
