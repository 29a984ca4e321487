// Tells a change of phase from a scan. In both a run of new objects leaves the old ones behind: they differ in which come back.
import { Entry, NEVER } from './entry';

/** How many bytes of new objects must come back to outweigh a byte of those left behind that does. */
const OLD_WEIGHT: i64 = 4;

@unmanaged export class Phases {
  /** Not negative while new objects come back and those left behind don't. Within a quarter of the capacity either way. */
  private turnover: i64;
  /** The run of first uses since an object last came back after a quarter of the capacity or more. */
  private runStart: i64;
  private runBytes: i64;
  /** The start of the last run to pass an eighth of the capacity. What has not been used since is left behind. */
  private phaseStart: i64;

  /** Whether what is left behind is likely to stay so. */
  @inline get areFinal(): bool {
    return this.turnover >= 0;
  }

  @inline isLeftBehind(entry: Entry): bool {
    return entry.lastUse <= this.phaseStart;
  }

  @inline noteNew(bytes: i64, now: i64, capacity: i64): void {
    if (!this.runBytes) this.runStart = now;
    this.runBytes += bytes;
    if (this.runBytes > capacity >> 3) this.phaseStart = this.runStart;
  }

  /** Call it before the entry's gap changes. Returns whether the entry outlasted a scan that would have flushed it from LRU. */
  @inline noteReturn(entry: Entry, age: i64, capacity: i64): bool {
    const limit = capacity >> 2, outlasted = !entry.inShadow && this.isLeftBehind(entry);
    if (outlasted) this.turnover = max(this.turnover - entry.bytes * OLD_WEIGHT, -limit);
    else if (entry.gap == NEVER) this.turnover = min(this.turnover + entry.bytes, limit);
    if (age > limit) this.runBytes = 0;
    return outlasted;
  }
}
