// Learns the correlation period, within which uses count as one and an object stays recent: LRU-K's correlated
// reference period.
//
// It counts at what ages HIR objects are reused, and picks the period with the most profit:
//   profit(period) = bytes reused within it - rent * (bytes * time) that it holds them
// The rent is what the same room earns in the LIR set.

/** Ages are binned by their exponent and two leading bits, read from the f32. */
const BIN_SHIFT: u32 = 21;
const FIRST_BIN: u32 = 127 << 2;
const BIN_COUNT: u32 = 56 << 2;

/** The period is chosen again after this many samples, once they add up to this share of the capacity. */
const BATCH_SAMPLES: u32 = 8;
const BATCH_SHARE: f32 = 1.0 / 16;
/** Counts decay over this many capacities' worth of samples. */
const HISTORY: f32 = 4;
/**
 * A LIR byte earns about one hit per horizon. Recent ones are charged more: many that are reused would become LIR
 * anyway.
 */
const RENT: f32 = 2.25;

export const CORRELATION_BYTES: usize = offsetof<Correlation>() + <usize>BIN_COUNT * sizeof<f32>();

/** The histogram of bytes reused, BIN_COUNT f32s, follows the fields. */
@unmanaged
export class Correlation {
  period: i64;
  private batchBytes: f32;
  private batchSamples: u32;
  private earlierBytes: f32;
  private lowestBin: u32;

  init(): void {
    this.period = 1;
    this.lowestBin = BIN_COUNT;
  }

  /** A HIR object was used. Returns whether it is time to `choosePeriod`. */
  @inline addSample(bytes: i64, capacity: i64): bool {
    this.batchBytes += <f32>bytes;
    return ++this.batchSamples >= BATCH_SAMPLES && this.batchBytes >= <f32>capacity * BATCH_SHARE;
  }

  @inline noteReuse(age: i64, bytes: i64): void {
    const bin = min((reinterpret<u32>(<f32>(age | 1)) >> BIN_SHIFT) - FIRST_BIN, BIN_COUNT - 1);
    this.lowestBin = min(this.lowestBin, bin);
    store<f32>(this.binAt(bin), load<f32>(this.binAt(bin)) + <f32>bytes);
  }

  choosePeriod(capacity: i64, horizon: i64): void {
    const history = max(<f32>capacity, this.batchBytes) * HISTORY,
      decay = history / (history + this.batchBytes + 1);
    const rent = RENT / <f32>(horizon + 1);
    let held = this.earlierBytes + this.batchBytes,
      best: f32 = 0,
      profit: f32 = 0,
      start: f32 = 0;
    this.earlierBytes = held * decay;
    this.batchBytes = 0;
    this.batchSamples = 0;
    this.period = 1;
    for (let bin = this.lowestBin; bin < BIN_COUNT; bin++) {
      const reused = load<f32>(this.binAt(bin)),
        end = reinterpret<f32>((bin + 1 + FIRST_BIN) << BIN_SHIFT);
      if (reused == 0) continue;
      store<f32>(this.binAt(bin), reused < 0.01 ? 0 : reused * decay);
      if (end > <f32>horizon) continue;
      profit += reused - rent * max<f32>(held, 0) * (end - start);
      held -= reused;
      start = end;
      if (profit > best) this.period = <i64>ceil(end);
      best = max(best, profit);
    }
  }

  @inline private binAt(bin: u32): usize {
    return changetype<usize>(this) + offsetof<Correlation>() + <usize>bin * sizeof<f32>();
  }
}
