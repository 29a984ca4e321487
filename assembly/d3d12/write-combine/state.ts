// A thread's write-combine buffers, in one arena block:
//
//   | Combiner | MAX_BUFFERS lines | METER_COUNT meters | addresses of displaced lines |
//
// The buffers are kept inside out. A store goes to its frame at once, and the buffer keeps what the line held before,
// for queues to see instead. So draining moves no bytes: none can be lost with a thread, land late on another's frame,
// or overwrite a later store, and a store needs no lock.
//
// Only the owning thread writes any of this, except `Combiner.mustDrain`.
import { Record } from '../../tables/record';
import { Count, MAX_BUFFERS, METER_COUNT } from './abi';

export const LINE_BYTES: usize = 64;
/** The widest access. Anything longer counts as several. */
export const ACCESS_BYTES: usize = 16;

const LINE_STRIDE: usize = 128;
const METER_STRIDE: usize = 128;
/** A line's old bytes follow its fields. */
const BEFORE: usize = LINE_STRIDE - LINE_BYTES;
const METERS: usize = LINE_STRIDE * (MAX_BUFFERS + 1);
const HISTORY: usize = METERS + METER_STRIDE * METER_COUNT;
const HISTORY_BITS = 11;
export const COMBINER_BYTES: usize = HISTORY + (4 << HISTORY_BITS);

/** What one accessor maps. Its counts lie just before it. */
@unmanaged
export class Meter {
  resource: Record;
  generation: u32;
  /** The gate that counts the subresource's maps, and the subresource's place in the resource. */
  gate: usize;
  offset: usize;
  /** 0 on write-back pages. */
  buffers: u32;
  /** Where the subresource was at the last access. */
  pointer: usize;
  /** Keeps apart the histories of accessors that write the same lines. */
  salt: u32;

  @inline get counts(): usize {
    return changetype<usize>(this) - Count.Length * 8;
  }

  @inline add(count: Count, amount: u32): void {
    const at = this.counts + ((<usize>count) << 3);
    store<u64>(at, load<u64>(at) + amount);
  }

  /** Counts an event, and notes where the first of its kind happened. */
  addAt(count: Count, first: Count, pointer: usize): void {
    const offset = max(pointer, this.pointer) - this.pointer;
    if (!load<u64>(this.counts + ((<usize>count) << 3))) store<u64>(this.counts + ((<usize>first) << 3), offset);
    this.add(count, 1);
  }
}

@unmanaged
export class Line {
  /** A bit for each byte that has been stored. */
  mask: u64;
  /** 0 while the buffer is free. */
  pointer: usize;
  meter: Meter;
  /** The clock when it was opened. */
  serial: u32;
  stores: u32;
  /** The buffer that was last written next after this one: a guess that saves interleaved streams a search. */
  follower: Line;

  /** What the line held when it was opened. */
  @inline get before(): usize {
    return changetype<usize>(this) + BEFORE;
  }
}

@unmanaged
export class Combiner {
  /** The last four full lines that left without the other half of their burst. */
  unpaired: v128;
  /** A bit for each buffer in use. */
  open: u32;
  /** Atomic. Some thread's Unmap has drained the buffers, and their owner has yet to count that. */
  mustDrain: u32;
  /** Of the thread that it belongs to. */
  incarnation: u32;
  clock: u32;
  lastLine: Line;
  /** Who has stored since the last fence, and where. */
  lastWriter: Meter | null;
  lastStore: usize;

  @inline get drainWord(): usize {
    return changetype<usize>(this) + offsetof<Combiner>('mustDrain');
  }

  @inline lineAt(index: u32): Line {
    return changetype<Line>(changetype<usize>(this) + LINE_STRIDE * (index + 1));
  }

  @inline bitOf(line: Line): u32 {
    const index = <u32>((changetype<usize>(line) - changetype<usize>(this)) / LINE_STRIDE - 1);
    return 1 << index;
  }

  @inline meterAt(index: u32): Meter {
    return changetype<Meter>(changetype<usize>(this) + METERS + METER_STRIDE * index + Count.Length * 8);
  }

  @inline historyOf(key: u32): usize {
    return changetype<usize>(this) + HISTORY + ((((key >> 6) * 0x9e3779b1) >> (32 - HISTORY_BITS)) << 2);
  }
}

if (offsetof<Line>() > BEFORE || offsetof<Combiner>() > LINE_STRIDE) ERROR('Line or Combiner has outgrown LINE_STRIDE');
if (offsetof<Meter>() + Count.Length * 8 > METER_STRIDE) ERROR('Meter has outgrown METER_STRIDE');
