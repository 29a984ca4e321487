// How many objects are worth paging in ahead of need, which follows the latency of where they come from.
import { MAX_DEPTH, Sample } from './abi';
import { Span, arrayOf, spanOf } from '../tables/array';
import { Shared, bytesOf, shared } from '../tables/header';
import { Flag, Record } from '../tables/record';
import { segmentOf } from '../tables/segment';

/** Enough to keep two threads busy: four misses, or 1 MiB of those that are over in microseconds. */
const MISSES_AHEAD: u32 = 4;
const PAGES_AHEAD: u32 = 16;
/** Bytes fetched early displace others, so unless the store is slow they are kept to this share of the budget. */
const BUDGET_SHIFT = 5;
/** A budget that holds more objects than this affords two all the same, so that a write overlaps a read. */
const FEW_OBJECTS: u32 = 16;
/** No more need be in flight than a thread could get through while one call lasts. */
const PEAK_BYTES_PER_MS: f32 = 4e6;

/** The place of an f32 of milliseconds, which is 0 until a call has been asynchronous. */
function latencyOf(object: Record): usize {
  return object.has(Flag.Backed) && !object.has(Flag.Released)
    ? changetype<usize>(spanOf(arrayOf(object))) + offsetof<Span>('latencyMs')
    : changetype<usize>(shared()) + offsetof<Shared>('latencyMs');
}

/** Needs the lock. A call among many may have queued behind them, and must not lead to yet more. */
export function learnLatency(object: Record, ms: f32, sample: Sample): void {
  const known = load<f32>(latencyOf(object));
  if (object.has(Flag.Released) || (sample == Sample.Crowded && known && ms > known)) return;
  store<f32>(latencyOf(object), known && sample != Sample.Blocking ? known + (ms - known) / 8 : ms);
}

/**
 * The depth after `stalls` waits. For a store that answers at once, it is at most `eagerness`.
 * Without the lock, the answer for an object that is being destroyed means nothing.
 */
export function depthAhead(object: Record, stalls: u32, eagerness: u32): u32 {
  const pages = max<u32>(1, object.pageCount);
  const affordable = segmentOf(object).budgetPages / pages;
  if (affordable < 3) return 0;
  const share = max<u32>(((affordable - 1) >> BUDGET_SHIFT) + 1, affordable > FEW_OBJECTS ? 2 : 1);
  const least = min(max(MISSES_AHEAD, PAGES_AHEAD / pages), share);
  const useful = min<f32>((load<f32>(latencyOf(object)) * PEAK_BYTES_PER_MS) / <f32>bytesOf(pages), <f32>MAX_DEPTH);
  const earned = stalls ? (<u32>2) << min<u32>(3 * stalls, 9) : 0;
  return max(min(least, eagerness), min(min(useful >= 1 ? <u32>useful : 0, earned), affordable >> 1));
}
