// Spreads the LIR set evenly through a sweep by error diffusion: each object that passes adds the LIR share of its size
// to the error, and each one that becomes LIR takes off its whole size. Evenly spaced misses let I/O overlap compute.
import { Entry, INFINITE } from './entry';
import { HAS_SWEEPS } from './rules';

/** In objects. Within it nothing changes, so a set that is even enough stays the same from pass to pass. */
const MAX_ERROR: f64 = 2;
/** It is a sweep while few of the last 30 or so reuse distances differ by more than a quarter from the one before. */
const IRREGULARITY_WEIGHT: f64 = 0.03;
const MAX_IRREGULARITY: f64 = 0.05;
/** With so few misses a pass, the room that they stream through is worth having too. */
const FEW_MISSES: i64 = 8;

@unmanaged
export class Sweeps {
  private error: f64;
  private irregularity: f64;
  private lastDistance: i64;
  private passStart: i64;
  private passBytes: i64;
  private passHirBytes: i64;
  /** Of the last pass: the share of its bytes that can be LIR, and its HIR bytes. */
  private share: f64;
  private hirBytes: i64;

  /**
   * Whether an object with a long reuse distance is to be LIR. The set may hold `quota` bytes, of which `room` are
   * free.
   */
  @inline admits(entry: Entry, now: i64, room: i64, quota: i64): bool {
    let isLir = entry.isLir || room >= entry.bytes;
    if (!HAS_SWEEPS) return isLir;
    if (entry.reuseDistance != INFINITE && this.isSweep(entry.reuseDistance, now, room)) {
      // Too low a share would leave room idle; too high a one only spreads less well.
      const size = <f64>entry.bytes,
        error = this.error + size * max(this.share, min(1, <f64>quota / <f64>entry.reuseDistance));
      if (entry.isLir) isLir = error - size >= -size * MAX_ERROR;
      // One too many makes the next miss evict the object used last, which is optimal.
      else if (this.hirBytes <= entry.bytes * FEW_MISSES) isLir = room >= 0;
      else isLir = isLir && error >= 0;
      this.error = min(isLir ? error - size : error, max(size * MAX_ERROR, this.error));
    }
    this.passBytes += entry.bytes;
    if (!isLir) this.passHirBytes += entry.bytes;
    return isLir;
  }

  @inline private isSweep(distance: i64, now: i64, room: i64): bool {
    if (now - this.passStart >= distance) {
      this.hirBytes = this.passHirBytes;
      this.share = 1 - <f64>max<i64>(this.hirBytes - max<i64>(room, 0), 0) / <f64>(this.passBytes + 1);
      this.passStart = now;
      this.passBytes = this.passHirBytes = 0;
    }
    this.irregularity +=
      (f64(abs(distance - this.lastDistance) > distance >> 2) - this.irregularity) * IRREGULARITY_WEIGHT;
    this.lastDistance = distance;
    if (this.irregularity >= MAX_IRREGULARITY) this.error = 0;
    return this.irregularity < MAX_IRREGULARITY;
  }
}
