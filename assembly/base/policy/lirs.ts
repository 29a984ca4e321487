// LIRS (Jiang and Zhang): objects with a short reuse distance are LIR and stay; the rest are HIR and go first.
//
//   use ---> Recent ---+---> Lir ---+
//                      |            v
//                      +---------> Hir ---> paged out
//
// Time is the count of bytes accessed. An object's age is the time since its last use.
import { ALIGNMENT_MASK, Entry, INFINITE, MAX_MOVES, Queue } from './entry';
import { Guard } from './guard';
import { Phases } from './phases';
import { Queues } from './queues';
import { HAS_PROMOTION, HAS_RESERVE, HAS_CORRELATION } from './rules';
import { Sweeps } from './sweeps';
import { CORRELATION_BYTES, Correlation } from './correlation';

const QUEUES: usize = (offsetof<Lirs>() + ALIGNMENT_MASK) & ~ALIGNMENT_MASK;
const GUARD: usize = (QUEUES + offsetof<Queues>() + ALIGNMENT_MASK) & ~ALIGNMENT_MASK;
const PHASES: usize = (GUARD + offsetof<Guard>() + ALIGNMENT_MASK) & ~ALIGNMENT_MASK;
const SWEEPS: usize = (PHASES + offsetof<Phases>() + ALIGNMENT_MASK) & ~ALIGNMENT_MASK;
const CORRELATION: usize = (SWEEPS + offsetof<Sweeps>() + ALIGNMENT_MASK) & ~ALIGNMENT_MASK;
export const POLICY_BYTES: usize = (CORRELATION + CORRELATION_BYTES + ALIGNMENT_MASK) & ~ALIGNMENT_MASK;

/** A reuse distance is short if it is under this share of an age. The margin absorbs the jitter between threads. */
const SHORT_SHARE: f64 = 0.7;
/** An epoch lasts one horizon, within 1 and this many capacities. */
export const LONGEST_EPOCH: i64 = 32;

/** Its parts follow its fields in memory. */
@unmanaged
export class Lirs {
  protected now: i64;
  protected lastMiss: i64;
  protected capacity: i64;
  /** Of the candidates that are LIR, and of those in the HIR queue. */
  protected lirBytes: i64;
  protected hirBytes: i64;
  /**
   * The room that the LIR set must leave for recent and pinned objects: the most that they took in this epoch or the
   * last.
   */
  private reserve: i64;
  private epochReserve: i64;
  private epochEnd: i64;
  protected highestId: u32;
  protected isPlainLru: bool;

  @inline get queues(): Queues {
    return changetype<Queues>(changetype<usize>(this) + QUEUES);
  }
  @inline get guard(): Guard {
    return changetype<Guard>(changetype<usize>(this) + GUARD);
  }
  @inline get phases(): Phases {
    return changetype<Phases>(changetype<usize>(this) + PHASES);
  }
  @inline get sweeps(): Sweeps {
    return changetype<Sweeps>(changetype<usize>(this) + SWEEPS);
  }
  @inline get correlation(): Correlation {
    return changetype<Correlation>(changetype<usize>(this) + CORRELATION);
  }

  @inline ageOf(id: u32): i64 {
    return id ? this.now - this.queues.entry(id).lastUse : 0;
  }

  /** The age of the oldest LIR candidate or, with none, of the oldest recent one. */
  @inline horizon(priority: u32): i64 {
    return this.ageOf(this.queues.oldest(priority, Queue.Lir) || this.queues.oldest(priority, Queue.Recent));
  }

  /** Whether the object is likely to be used again before one of this age. */
  @inline isReusedWithin(entry: Entry, age: i64): bool {
    return HAS_PROMOTION && <f64>entry.reuseDistance < <f64>age * SHORT_SHARE;
  }

  protected link(id: u32, queue: Queue): void {
    const entry = this.queues.entry(id);
    // The guard needs the HIR objects that LRU has dropped to go before those that it holds.
    this.queues.insert(id, queue, queue == Queue.Hir && !entry.inLru);
    if (queue != Queue.Recent) entry.isLir = queue == Queue.Lir;
    this.count(entry, entry.bytes);
  }

  protected unlink(id: u32): void {
    const entry = this.queues.entry(id);
    this.queues.remove(id);
    this.count(entry, -entry.bytes);
  }

  protected move(id: u32, queue: Queue): void {
    this.unlink(id);
    this.link(id, queue);
  }

  /**
   * Time spent pinned counts towards the reuse distance, or a prefetched object would seem to be reused sooner than the
   * rest.
   */
  @inline protected extendUse(entry: Entry): void {
    entry.reuseDistance = min(entry.reuseDistance + this.now - entry.lastUse, INFINITE);
  }

  @inline protected learnFromUse(entry: Entry, bytes: i64): void {
    const age = this.now - entry.lastUse,
      distance = entry.reuseDistance,
      correlation = this.correlation;
    // Hits that are reported before the first offer count as a reuse only if they are long after.
    if (entry.inUse && age <= this.capacity >> 2) return this.extendUse(entry);
    if (distance) {
      this.phases.noteReuse(entry, age, this.capacity);
      if (entry.isSampled) correlation.noteReuse(age, bytes);
      // A distance shrinks slowly, or a thread that gets ahead of the others for one pass would make its objects seem
      // popular.
      const excess = distance == INFINITE ? 0 : max<i64>(0, min(distance - age, age * 2));
      if (age >= correlation.period) entry.reuseDistance = age + (excess * 7) / 8;
    } else {
      this.phases.noteFirstUse(bytes, this.now, this.capacity);
      entry.reuseDistance = INFINITE;
    }
    entry.isSampled = HAS_CORRELATION && !entry.isLir;
    if (entry.isSampled && correlation.addSample(bytes, this.capacity)) {
      correlation.choosePeriod(this.capacity, this.horizon(entry.priority));
    }
  }

  /** Makes each object whose correlation period is over LIR or HIR. */
  protected classifyRecent(priority: u32): void {
    for (let moves = 0; moves < MAX_MOVES && !this.isPlainLru; moves++) {
      const id = this.queues.oldest(priority, Queue.Recent),
        entry = this.queues.entry(id);
      if (this.ageOf(id) < this.correlation.period) return;
      const isShort = this.isReusedWithin(entry, this.horizon(priority));
      const isLir =
        (!entry.isLir && this.demoteFor(entry)) ||
        isShort ||
        this.sweeps.admits(entry, this.now, this.room, this.capacity - this.reserve);
      this.move(id, isLir ? Queue.Lir : Queue.Hir);
    }
  }

  /**
   * Memory is full as a victim leaves, so whatever is not LIR or in the HIR queue is needed for recent and pinned
   * objects.
   */
  protected measureReserve(priority: u32): void {
    if (!HAS_RESERVE) return;
    if (this.now >= this.epochEnd) {
      this.reserve = this.epochReserve;
      this.epochReserve = 0;
      this.epochEnd = this.now + max(this.capacity, min(this.horizon(priority), this.capacity * LONGEST_EPOCH));
    }
    this.epochReserve = max(this.epochReserve, this.capacity - this.lirBytes - this.hirBytes);
    this.reserve = max(this.reserve, this.epochReserve);
  }

  /** How many more bytes may be LIR; negative when too many are. */
  @inline private get room(): i64 {
    return this.capacity - this.reserve - this.lirBytes;
  }

  /**
   * The oldest LIR objects give way to one that was reused sooner than they have been or, if they are stale, to a new
   * one.
   */
  @inline private demoteFor(entry: Entry): bool {
    let freed: i64 = 0;
    for (let moves = 0; moves < MAX_MOVES && freed < entry.bytes && this.room < entry.bytes; moves++) {
      const id = this.queues.oldest(entry.priority, Queue.Lir),
        oldest = this.queues.entry(id);
      if (
        !id ||
        !(entry.reuseDistance == INFINITE ? this.phases.isStale(oldest) : this.isReusedWithin(entry, this.ageOf(id)))
      )
        break;
      freed += oldest.bytes;
      this.move(id, Queue.Hir);
    }
    return freed > 0;
  }

  @inline private count(entry: Entry, bytes: i64): void {
    if (entry.isLir) this.lirBytes += bytes;
    else if (entry.queue == Queue.Hir) this.hirBytes += bytes;
  }
}
