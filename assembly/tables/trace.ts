// Records every use of memory, for `resheap replay`. Needs the lock.
import { allocateBlock, freeBlock } from './arena';
import { SlowPath, setSlowPath, shared } from './header';
import { Record } from './record';

// The block is u32s: the capacity, the number of uses seen, then an index, a generation and a page count for each kept.
const HEADER_BYTES: usize = 8;
const USE_BYTES: usize = 12;

/** Replaces the trace with an empty one, or with none if `capacity` is 0. Returns false if the arena has no room. */
export function resetTrace(capacity: u32): bool {
  const old = shared().trace;
  shared().trace = 0;
  freeBlock(old);
  const trace = capacity ? allocateBlock(HEADER_BYTES + <usize>capacity * USE_BYTES) : 0;
  if (trace) store<u32>(trace, capacity);
  shared().trace = trace;
  setSlowPath(SlowPath.Tracing, trace != 0);
  return trace != 0 || !capacity;
}

export function traceUse(memory: Record): void {
  const trace = shared().trace;
  if (!trace) return;
  const position = load<u32>(trace, 4);
  if (position < load<u32>(trace)) {
    const use = trace + HEADER_BYTES + <usize>position * USE_BYTES;
    store<u32>(use, memory.index);
    store<u32>(use, memory.generation, 4);
    store<u32>(use, memory.pageCount, 8);
  }
  if (position != u32.MAX_VALUE) store<u32>(trace, position + 1, 4);
}

/** A transfer through a window comes in many pieces, which in a row are one use. */
export function tracePiece(memory: Record): void {
  const trace = shared().trace;
  if (!trace) return;
  const count = min(load<u32>(trace), load<u32>(trace, 4));
  const last = trace + HEADER_BYTES + <usize>count * USE_BYTES - USE_BYTES;
  if (!count || load<u32>(last) != memory.index || load<u32>(last, 4) != memory.generation) traceUse(memory);
}
