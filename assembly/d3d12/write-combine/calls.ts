// The exports behind a traced mapping. They only keep the books: the caller makes each access, at the pointer returned.
import { Status } from '../../base/abi';
import { refreshRange } from '../cpu-cache/calls';
import { enter, leave } from '../../pager/enter';
import { allocateBlock } from '../../tables/arena';
import { Detour, setDetour } from '../../tables/header';
import { partGate } from '../../tables/map-counts';
import { TRACED, countOf } from '../../tables/gate';
import { asRecord } from '../../tables/record';
import { self } from '../../tables/thread';
import { Count } from './abi';
import { FULL, accessesIn, adoptCombiner, drain, fenceWrites, maskOf, own, storeRange } from './buffers';
import { ACCESS_BYTES, COMBINER_BYTES, Combiner, LINE_BYTES, Tally } from './state';

export { fenceWrites };

/** Gives this thread its buffers. The block stays with the thread's slot, for whoever has that next. */
export function openCombiner(): Status {
  if (!enter()) return Status.Removed;
  const thread = self();
  if (!thread.combiner) thread.combiner = allocateBlock(COMBINER_BYTES);
  if (!thread.combiner) return leave(Status.OutOfArena);
  const combiner = changetype<Combiner>(thread.combiner);
  memory.fill(thread.combiner, 0, COMBINER_BYTES);
  combiner.incarnation = thread.incarnation;
  combiner.lastLine = combiner.lineAt(0);
  combiner.lastLine.follower = combiner.lastLine;
  adoptCombiner(combiner);
  setDetour(Detour.Combining, true);
  return leave(Status.Done);
}

/** Hands a tally to an accessor, and returns it. Its counts are still the last one's, and now final. */
export function assignTally(index: u32, record: usize, generation: u32, subresource: u32, offset: usize, buffers: u32): usize {
  const tally = own.tallyAt(index);
  drain(tally);
  if (own.lastWriter == tally) own.lastWriter = null;
  tally.resource = asRecord(record);
  tally.generation = generation;
  tally.gate = partGate(tally.resource, subresource);
  tally.offset = offset;
  tally.buffers = buffers;
  if (buffers) atomic.or<u64>(tally.resource.maps, TRACED);
  // Anywhere but in the first line of memory, where free buffers point.
  tally.pointer = LINE_BYTES;
  tally.salt = ++own.clock * 0x9e3779b1;
  return changetype<usize>(tally);
}

/** Counts the drain that an Unmap has asked for, if any. */
export function catchUpWrites(): void {
  if (atomic.load<u32>(own.drainWord)) fenceWrites();
}

@inline
function isMapped(tally: Tally): bool {
  return tally.resource.isAt(tally.generation) && countOf(tally.gate) != 0;
}

/** Returns false unless the subresource is mapped. It may have moved since the last access, if it was mapped afresh. */
@inline
function locate(tally: Tally): bool {
  const resource = tally.resource;
  if (!isMapped(tally)) return false;
  catchUpWrites();
  tally.pointer = resource.memory.pointer + <usize>resource.start + tally.offset;
  return true;
}

/** Returns where to store the bytes, or 0 if they are not mapped. They must lie within the subresource. */
export function traceStore(tallyPointer: usize, offset: usize, size: usize): usize {
  const tally = changetype<Tally>(tallyPointer);
  const pointer = tally.pointer + offset;
  const start = pointer & ~(LINE_BYTES - 1);
  let line = own.lastLine;
  if (line.pointer != start) {
    line = line.follower;
    if (line.pointer != start) return traceAnyStore(tally, offset, size);
    own.lastLine = line;
  }
  // Most stores only add to an open line. The resource has not moved then, since an Unmap would have drained that.
  const mask = line.mask | maskOf(pointer, size);
  if (mask == FULL || size - 1 >= ACCESS_BYTES || pointer - start + size > LINE_BYTES) return traceAnyStore(tally, offset, size);
  if (line.tally != tally || own.mustDrain || !isMapped(tally)) return traceAnyStore(tally, offset, size);
  line.mask = mask;
  line.stores++;
  tally.add(Count.Stores, 1);
  return pointer;
}

function traceAnyStore(tally: Tally, offset: usize, size: usize): usize {
  if (!locate(tally)) return 0;
  if (!size) return tally.pointer;
  const pointer = tally.pointer + offset;
  tally.add(Count.Stores, accessesIn(size));
  if (tally.buffers) {
    own.lastWriter = tally;
    own.lastStore = pointer;
    storeRange(tally, pointer, size);
  } else {
    refreshRange(tally.resource, tally.offset + offset, size);
  }
  return pointer;
}

/** Likewise for a load. An uncached one waits for every earlier store. */
export function traceLoad(tallyPointer: usize, offset: usize, size: usize): usize {
  const tally = changetype<Tally>(tallyPointer);
  if (!locate(tally)) return 0;
  if (!size) return tally.pointer;
  if (tally.buffers) fenceWrites();
  tally.addAt(Count.Loads, Count.FirstLoad, tally.pointer + offset);
  tally.add(Count.Loads, accessesIn(size) - 1);
  return tally.pointer + offset;
}
