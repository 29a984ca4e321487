// Spreads the kept objects evenly through a sweep, as a line is drawn on a raster: each object that passes earns the kept
// share of its size, and each one that is kept spends its whole size.
//
// On a sweep, trading one just-used object for another costs next to nothing, and evenly spaced misses let I/O overlap compute.

/** In objects. Within it nothing changes, so a set that is even enough stays the same from pass to pass. */
const SLACK: f64 = 2;
/** It is a sweep while few of the last 30 or so gaps differ by more than a quarter from the one before. */
const IRREGULARITY_WEIGHT: f64 = 0.03;
const MAX_IRREGULARITY: f64 = 0.05;
/** With so few misses a lap, the room that they stream through is worth having too. */
const FEW_MISSES: i64 = 8;

@unmanaged export class Spacing {
  private credit: f64;
  private irregularity: f64;
  private lastGap: i64;
  /** Of the last lap: the share of its bytes that there is room to keep, and its bytes that were not kept. */
  private share: f64;
  private missedBytes: i64;
  private lapStart: i64;
  private lapBytes: i64;
  private lapKeptBytes: i64;
  private lapMissedBytes: i64;
  /** First uses in this lap. They stand for it when it has little else, as on the first pass. */
  private lapNewBytes: i64;
  private lapNewKeptBytes: i64;

  @inline noteNew(bytes: i64, kept: bool): void {
    this.lapNewBytes += bytes;
    if (kept) this.lapNewKeptBytes += bytes;
  }

  /** Whether to keep an object that came back after a far gap. In all, `quota` bytes may be kept; `room` of them are not. */
  @inline shouldKeep(now: i64, gap: i64, bytes: i64, wasKept: bool, room: i64, quota: i64): bool {
    if (now - this.lapStart >= gap) this.startLap(now, room);
    this.irregularity += (f64(abs(gap - this.lastGap) > gap >> 2) - this.irregularity) * IRREGULARITY_WEIGHT;
    this.lastGap = gap;

    let keep = wasKept || room >= bytes;
    if (this.irregularity < MAX_IRREGULARITY) {
      // Too low a share would leave room idle; too high a one only spreads less well.
      const size = <f64>bytes, credit = this.credit + size * max(this.share, min(1, <f64>quota / <f64>gap));
      if (wasKept) keep = credit - size >= -size * SLACK;
      // Keeping one too many makes the next miss evict the object used last, which is optimal.
      else if (this.missedBytes && this.missedBytes <= bytes * FEW_MISSES) keep = room >= 0;
      else keep = keep && credit >= 0;
      this.credit = min(keep ? credit - size : credit, max(size * SLACK, this.credit));
    } else {
      this.credit = 0;
    }

    this.lapBytes += bytes;
    if (keep) this.lapKeptBytes += bytes;
    if (!wasKept) this.lapMissedBytes += bytes;
    return keep;
  }

  private startLap(now: i64, room: i64): void {
    const isFirst = this.lapBytes * 2 <= this.lapNewBytes;
    const bytes = isFirst ? this.lapNewBytes : this.lapBytes;
    const keptBytes = isFirst ? this.lapNewKeptBytes : this.lapKeptBytes;
    this.share = min(<f64>(keptBytes + max<i64>(room, 0) + 1) / <f64>(bytes + 1), 1);
    this.missedBytes = isFirst ? bytes - keptBytes + 1 : this.lapMissedBytes;
    this.lapStart = now;
    this.lapBytes = this.lapKeptBytes = this.lapMissedBytes = this.lapNewBytes = this.lapNewKeptBytes = 0;
  }
}
