// The exports behind a traced mapping. They only keep the books: the caller makes each access, at the pointer returned.
import { Status } from '../../base/abi';
import { refreshRange } from '../cpu-cache/calls';
import { enter, leave } from '../../pager/enter';
import { allocateBlock } from '../../tables/arena';
import { SlowPath, setSlowPath } from '../../tables/header';
import { partGate } from '../../tables/map-counts';
import { TRACED, countOf } from '../../tables/gate';
import { asRecord } from '../../tables/record';
import { self } from '../../tables/thread';
import { Count } from './abi';
import { FULL, accessesIn, adoptCombiner, drain, fenceWrites, maskOf, own, storeRange } from './buffers';
import { ACCESS_BYTES, COMBINER_BYTES, Combiner, LINE_BYTES, Meter } from './state';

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
  setSlowPath(SlowPath.Combining, true);
  return leave(Status.Done);
}

/** Hands a meter to an accessor, and returns it. Its counts are still the last one's, and now final. */
export function assignMeter(
  index: u32,
  record: usize,
  generation: u32,
  subresource: u32,
  offset: usize,
  buffers: u32,
): usize {
  const meter = own.meterAt(index);
  drain(meter);
  if (own.lastWriter == meter) own.lastWriter = null;
  meter.resource = asRecord(record);
  meter.generation = generation;
  meter.gate = partGate(meter.resource, subresource);
  meter.offset = offset;
  meter.buffers = buffers;
  if (buffers) atomic.or<u64>(meter.resource.maps, TRACED);
  // Anywhere but in the first line of memory, where free buffers point.
  meter.pointer = LINE_BYTES;
  meter.salt = ++own.clock * 0x9e3779b1;
  return changetype<usize>(meter);
}

/** Counts the drain that an Unmap has asked for, if any. */
export function catchUpWrites(): void {
  if (atomic.load<u32>(own.drainWord)) fenceWrites();
}

@inline
function isMapped(meter: Meter): bool {
  return meter.resource.isAt(meter.generation) && countOf(meter.gate) != 0;
}

/** Returns false unless the subresource is mapped. It may have moved since the last access, if it was mapped afresh. */
@inline
function locate(meter: Meter): bool {
  const resource = meter.resource;
  if (!isMapped(meter)) return false;
  catchUpWrites();
  meter.pointer = resource.memory.pointer + <usize>resource.start + meter.offset;
  return true;
}

/** Returns where to store the bytes, or 0 if they are not mapped. They must lie within the subresource. */
export function traceStore(meterPointer: usize, offset: usize, size: usize): usize {
  const meter = changetype<Meter>(meterPointer);
  const pointer = meter.pointer + offset;
  const start = pointer & ~(LINE_BYTES - 1);
  let line = own.lastLine;
  if (line.pointer != start) {
    line = line.follower;
    if (line.pointer != start) return traceAnyStore(meter, offset, size);
    own.lastLine = line;
  }
  // Most stores only add to an open line. The resource has not moved then, since an Unmap would have drained that.
  const mask = line.mask | maskOf(pointer, size);
  if (mask == FULL || size - 1 >= ACCESS_BYTES || pointer - start + size > LINE_BYTES)
    return traceAnyStore(meter, offset, size);
  if (line.meter != meter || own.mustDrain || !isMapped(meter)) return traceAnyStore(meter, offset, size);
  line.mask = mask;
  line.stores++;
  meter.add(Count.Stores, 1);
  return pointer;
}

function traceAnyStore(meter: Meter, offset: usize, size: usize): usize {
  if (!locate(meter)) return 0;
  if (!size) return meter.pointer;
  const pointer = meter.pointer + offset;
  meter.add(Count.Stores, accessesIn(size));
  if (meter.buffers) {
    own.lastWriter = meter;
    own.lastStore = pointer;
    storeRange(meter, pointer, size);
  } else {
    refreshRange(meter.resource, meter.offset + offset, size);
  }
  return pointer;
}

/** Likewise for a load. An uncached one waits for every earlier store. */
export function traceLoad(meterPointer: usize, offset: usize, size: usize): usize {
  const meter = changetype<Meter>(meterPointer);
  if (!locate(meter)) return 0;
  if (!size) return meter.pointer;
  if (meter.buffers) fenceWrites();
  meter.addAt(Count.Loads, Count.FirstLoad, meter.pointer + offset);
  meter.add(Count.Loads, accessesIn(size) - 1);
  return meter.pointer + offset;
}
