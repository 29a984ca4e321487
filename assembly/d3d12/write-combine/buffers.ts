// How a thread's stores gather in its buffers, and leave them when full, displaced or fenced.
import { copyLine } from '../../base/copy';
import { Count } from './abi';
import { ACCESS_BYTES, Combiner, LINE_BYTES, Line, Meter } from './state';

export const FULL: u64 = u64.MAX_VALUE;
/** More stores than this into one line hide behind each other. */
const MAX_CHARGED_STORES: u32 = 16;

/** Globals belong to one thread. This one is 0 until its first accessor. */
export let own: Combiner = changetype<Combiner>(0);

export function adoptCombiner(combiner: Combiner): void {
  own = combiner;
}

@inline
export function accessesIn(bytes: usize): u32 {
  return <u32>((bytes + ACCESS_BYTES - 1) / ACCESS_BYTES);
}

@inline
function free(line: Line): void {
  own.open &= ~own.bitOf(line);
  line.pointer = 0;
}

function sendFull(meter: Meter, pointer: usize): void {
  const partner = i32x4.eq(own.unpaired, i32x4.splat(<i32>(pointer ^ LINE_BYTES)));
  meter.add(Count.FullLines, 1);
  if (v128.any_true(partner)) {
    own.unpaired = v128.andnot(own.unpaired, partner);
  } else {
    own.unpaired = i32x4.shuffle(i32x4.splat(<i32>pointer), own.unpaired, 0, 4, 5, 6);
    meter.add(Count.Bursts, 1);
  }
}

function sendPartial(line: Line): void {
  line.meter.addAt(Count.PartialLines, Count.FirstGap, line.pointer + <usize>ctz(~line.mask));
  line.meter.add(Count.PartialStores, min(line.stores, MAX_CHARGED_STORES));
  free(line);
}

/** Empties the buffers that this meter opened, or all of them. */
export function drain(meter: Meter | null): void {
  for (let open = own.open; open; open &= open - 1) {
    const line = own.lineAt(ctz(open));
    if (!meter || line.meter == meter) sendPartial(line);
  }
}

/** A store fence on this thread. */
export function fenceWrites(): void {
  if (!changetype<usize>(own)) return;
  drain(null);
  const writer = own.lastWriter;
  if (writer) writer.addAt(Count.Fences, Count.FirstFenced, own.lastStore);
  own.lastWriter = null;
  // Only now, or a queue could find the lines hidden again.
  atomic.store<u32>(own.drainWord, 0);
}

/** The buffer for the line at `pointer`. If there is none and no room for one, the oldest makes way. */
function findLine(meter: Meter, pointer: usize): Line {
  let oldest = own.lastLine;
  let greatestAge: u32 = 0;
  for (let open = own.open; open; open &= open - 1) {
    const line = own.lineAt(ctz(open));
    if (line.pointer == pointer) return line;
    if (own.clock - line.serial < greatestAge) continue;
    greatestAge = own.clock - line.serial;
    oldest = line;
  }
  const key = (<u32>pointer) ^ meter.salt;
  if (load<u32>(own.historyOf(key)) == key) {
    store<u32>(own.historyOf(key), 0);
    meter.addAt(Count.ReopenedLines, Count.FirstReopened, pointer);
  }
  if (popcnt(own.open) >= meter.buffers) {
    const displaced = (<u32>oldest.pointer) ^ oldest.meter.salt;
    store<u32>(own.historyOf(displaced), displaced);
    sendPartial(oldest);
  }
  const line = own.lineAt(ctz(~own.open));
  line.serial = ++own.clock;
  line.mask = line.stores = 0;
  line.meter = meter;
  if (!changetype<usize>(line.follower)) line.follower = line;
  copyLine(line.before, pointer);
  line.pointer = pointer;
  own.open |= own.bitOf(line);
  return line;
}

@inline
export function maskOf(pointer: usize, size: usize): u64 {
  return (FULL >> (<u64>(LINE_BYTES - size))) << (<u64>pointer);
}

function storeInLine(meter: Meter, pointer: usize, size: usize): void {
  const start = pointer & ~(LINE_BYTES - 1);
  const line = findLine(meter, start);
  if (line != own.lastLine) own.lastLine.follower = line;
  own.lastLine = line;
  line.stores += accessesIn(size);
  if ((line.mask |= maskOf(pointer, size)) != FULL) return;
  sendFull(meter, start);
  free(line);
}

/** Whole lines pass through a buffer without staying, and take with them what it had gathered of them. */
function storeLines(meter: Meter, pointer: usize, size: usize): void {
  for (let open = own.open; open; open &= open - 1) {
    const line = own.lineAt(ctz(open));
    if (line.pointer - pointer < size) free(line);
  }
  const head = pointer & LINE_BYTES;
  const pairs = <u32>((size - head) / (2 * LINE_BYTES));
  if (head) sendFull(meter, pointer);
  meter.add(Count.FullLines, 2 * pairs);
  meter.add(Count.Bursts, pairs);
  if ((size - head) & LINE_BYTES) sendFull(meter, pointer + size - LINE_BYTES);
}

/** Notes ascending stores, which the caller is about to make. */
export function storeRange(meter: Meter, pointer: usize, size: usize): void {
  for (let step: usize = 0; size; size -= step, pointer += step) {
    step = min<usize>(size, LINE_BYTES - (pointer & (LINE_BYTES - 1)));
    if (step == LINE_BYTES) storeLines(meter, pointer, (step = size & ~(LINE_BYTES - 1)));
    else storeInLine(meter, pointer, step);
  }
}
