// Tells a change of phase from a scan. In both a run of new objects leaves the old ones behind: they differ in which
// are reused.
import { Entry, INFINITE } from './entry';
import { HAS_PHASES } from './rules';

/** How many bytes of new objects must be reused to outweigh a byte of those left behind that is. */
const OLD_WEIGHT: i64 = 4;

@unmanaged
export class Phases {
  /**
   * Not negative while new objects are reused and those left behind are not. Within a quarter of the capacity either
   * way.
   */
  private evidence: i64;
  /** The run of first uses since an object was last reused at an age of a quarter of the capacity or more. */
  private runStart: i64;
  private runBytes: i64;
  /** The start of the last run to pass an eighth of the capacity. What has not been used since is left behind. */
  private phaseStart: i64;

  /** Whether the object seems to belong to a phase that is over. */
  @inline isStale(entry: Entry): bool {
    return HAS_PHASES && this.evidence >= 0 && entry.lastUse <= this.phaseStart;
  }

  @inline noteFirstUse(bytes: i64, now: i64, capacity: i64): void {
    if (!this.runBytes) this.runStart = now;
    this.runBytes += bytes;
    if (this.runBytes > capacity >> 3) this.phaseStart = this.runStart;
  }

  /** Call it before the entry changes. */
  @inline noteReuse(entry: Entry, age: i64, capacity: i64): void {
    const limit = capacity >> 2;
    if (!entry.inLru && entry.lastUse <= this.phaseStart)
      this.evidence = max(this.evidence - entry.bytes * OLD_WEIGHT, -limit);
    else if (entry.reuseDistance == INFINITE) this.evidence = min(this.evidence + entry.bytes, limit);
    if (age > limit) this.runBytes = 0;
  }
}
