// Tells a change of phase from a scan. Both bring new objects while old ones become overdue: they differ in which come back.
import { Entry, NEVER } from './entry';

/** How many bytes of new objects must come back to outweigh a byte of overdue ones that does. */
const OVERDUE_WEIGHT: i64 = 4;

/** The margin is small: each use that passes before a new phase is noticed costs a second miss. */
@inline function isOverdue(entry: Entry, age: i64): bool {
  return age > entry.gap + (entry.gap >> 5);
}

@unmanaged export class Phases {
  /** Not negative while new objects come back and overdue ones don't. Within a quarter of the capacity either way. */
  private turnover: i64;
  /** Of the first uses since an object last came back from beyond its grace period. */
  private newBytes: i64;

  @inline noteNew(bytes: i64): void {
    this.newBytes += bytes;
  }

  /** Call it before the entry's gap changes. */
  @inline noteReturn(entry: Entry, age: i64, isBurst: bool, capacity: i64): void {
    const limit = capacity >> 2;
    if (entry.gap == NEVER) this.turnover = min(this.turnover + entry.bytes, limit);
    else if (!entry.inShadow && isOverdue(entry, age)) this.turnover = max(this.turnover - entry.bytes * OVERDUE_WEIGHT, -limit);
    if (!isBurst) this.newBytes = 0;
  }

  /** Whether the entry seems to be left from a phase that is over. */
  @inline isOver(entry: Entry, age: i64): bool {
    // A run of new objects ages it faster: only some of a sweep is kept, and that must make room at the full rate.
    return this.turnover >= 0 && isOverdue(entry, age + this.newBytes * 2);
  }
}
