// Chooses the grace period: how long an object that is not kept stays after a use.
//
// It counts after how long such objects come back, and picks the period with the most profit:
//   profit(period) = bytes that come back within it - rent * (bytes * time) that it holds them
// The rent is what the same room earns among the kept objects. A period that reaches the age of the oldest candidate is LRU.

/** Ages are binned by their exponent and two leading bits, read from the f32. */
const BIN_SHIFT: u32 = 21;
const FIRST_BIN: u32 = 127 << 2;
const BIN_COUNT: u32 = 56 << 2;

/** A review is due after this many trials, once they add up to this share of the capacity. */
const REVIEW_TRIALS: u32 = 8;
const REVIEW_SHARE: f32 = 1.0 / 16;
/** Counts fade over this many capacities' worth of trials. */
const MEMORY: f32 = 4;
/** A kept byte earns about one hit per horizon. Trials are charged more: much of what they catch would be kept anyway. */
const RENT_FACTOR: f32 = 2.5;
/** With no trust the period may pass the horizon by this share, so that trials can win back all the room. */
const OVERREACH: f32 = 0.25;

export const GRACE_BYTES: usize = offsetof<Grace>() + <usize>BIN_COUNT * 4;

@inline function binOf(age: i64): u32 {
  return min((reinterpret<u32>(<f32>(age | 1)) >> BIN_SHIFT) - FIRST_BIN, BIN_COUNT - 1);
}

@inline function binStart(bin: u32): f32 {
  return reinterpret<f32>((bin + FIRST_BIN) << BIN_SHIFT);
}

/** Counts are bytes, and fade at each review. BIN_COUNT counts of returns follow the fields. */
@unmanaged export class Grace {
  period: i64;
  /** Since the last review. */
  private newBytes: f32;
  private newTrials: u32;
  /** Before it. */
  private trials: f32;
  private lowestBin: u32;

  reset(): void {
    memory.fill(changetype<usize>(this), 0, GRACE_BYTES);
    this.period = 1;
    this.lowestBin = BIN_COUNT;
  }

  /** An object that is not kept was used. */
  @inline noteTrial(bytes: i64): void {
    this.newBytes += <f32>bytes;
    this.newTrials++;
  }

  @inline noteReturn(age: i64, bytes: i64): void {
    const bin = binOf(age);
    this.lowestBin = min(this.lowestBin, bin);
    store<f32>(this.returns(bin), load<f32>(this.returns(bin)) + <f32>bytes);
  }

  @inline isDue(capacity: i64): bool {
    return this.newTrials >= REVIEW_TRIALS && this.newBytes >= <f32>capacity * REVIEW_SHARE;
  }

  /** Chooses the period. `horizon` is the age of the oldest candidate; `trust` is the shadow's. */
  review(capacity: i64, horizon: i64, trust: f32): void {
    const memory = max(<f32>capacity, this.newBytes) * MEMORY;
    const fade = memory / (memory + this.newBytes + 1);
    const rent = trust * RENT_FACTOR / <f32>(horizon + 1);
    const longest = <f32>horizon * (1 + (1 - trust) * OVERREACH);
    let waiting = this.trials + this.newBytes;
    this.trials = waiting * fade;
    this.newBytes = 0;
    this.newTrials = 0;

    this.period = 1;
    let best: f32 = 0, profit: f32 = 0, start: f32 = 0;
    for (let bin = this.lowestBin; bin < BIN_COUNT; bin++) {
      const returned = load<f32>(this.returns(bin));
      if (returned == 0) continue;
      store<f32>(this.returns(bin), returned < 0.01 ? 0 : returned * fade);
      const end = binStart(bin + 1);
      if (end > longest) continue;
      profit += returned - rent * max<f32>(waiting, 0) * (end - start);
      waiting -= returned;
      start = end;
      if (profit > best) {
        best = profit;
        this.period = <i64>ceil(end);
      }
    }
  }

  @inline private returns(bin: u32): usize {
    return changetype<usize>(this) + offsetof<Grace>() + <usize>bin * 4;
  }
}
