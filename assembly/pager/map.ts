// Map and Unmap of an object in memory, which take no lock.
import { Status } from '../base/abi';
import { SlowPath, pageAt, takesSlowPath } from '../tables/header';
import { AJAR, DIRTY, OPEN, TRACED, WRITTEN, gateHas, pin, tryUnpin, unpin } from '../tables/gate';
import { Record, asRecord } from '../tables/record';
import { Page, isLoaded, markDirty, stateOf } from '../tables/page-table';
import { touch, touchAsUse } from './touched';
import { wakeWaiters } from '../tables/signals';
import { isMappedByPart, partGate } from '../tables/map-counts';
import { Thread, self } from '../tables/thread';

const MAP_SLOW_PATHS = SlowPath.Removed | SlowPath.Tracing | SlowPath.HoldsWriters;

/** Maps a committed buffer. Returns its pointer, or 0 if it takes a request to do so. */
export function mapBuffer(record: usize, generation: u32): usize {
  const buffer = asRecord(record);
  if (takesSlowPath(MAP_SLOW_PATHS) || !pin(buffer.maps, buffer, generation, OPEN, DIRTY | WRITTEN)) return 0;
  return use(buffer, 0);
}

/** Returns `Done`, `DoneOverBudget`, or `CountUnderflow` if it is not mapped or is dead. */
export function unmapBuffer(record: usize, generation: u32): Status {
  const buffer = asRecord(record);
  let count = tryUnpin(buffer.maps, buffer, generation, TRACED);
  if (!count) {
    Extension.beforeUnmap(buffer);
    count = tryUnpin(buffer.maps, buffer, generation);
  }
  if (count == 1) return afterUnpin(buffer);
  return count ? Status.Done : Status.CountUnderflow;
}

/**
 * As `mapBuffer`, for the subresource at bytes [begin, end) of a texture or placed buffer. Returns the resource's
 * pointer. Offsets that need more than 32 bits lie in no object that is in memory.
 */
export function mapPart(record: usize, generation: u32, subresource: u32, begin: u32, end: u32): usize {
  const resource = asRecord(record);
  if (takesSlowPath(MAP_SLOW_PATHS)) return 0;
  const memory = resource.memory;
  // Read first: the generation checks in `pin` then prove that it was this resource's.
  const gate = partGate(resource, subresource);
  if (!beginPart(resource, memory, generation, AJAR)) return 0;
  // Read only now, when its pool can no longer move it.
  const start = resource.start;
  if (gateHas(memory.maps, OPEN) && isOneMarkedPage(memory, start + begin, start + end)) {
    return endPart(resource, generation, gate) ? use(memory, start) : refusePart(memory);
  }
  return markAndMap(resource, memory, generation, gate, start + begin, start + end);
}

/** The rest of `mapPart`. It is apart so that the usual case keeps nothing alive across a call. */
function markAndMap(resource: Record, memory: Record, generation: u32, gate: usize, begin: u64, end: u64): usize {
  const start = resource.start;
  if (!gateHas(memory.maps, OPEN) && !isLoaded(memory, start, start + resource.size)) return refusePart(memory);
  markDirty(memory, begin, end);
  return endPart(resource, generation, gate) ? use(memory, start) : refusePart(memory);
}

export function unmapPart(record: usize, generation: u32, subresource: u32): Status {
  const resource = asRecord(record);
  const memory = resource.memory;
  const gate = partGate(resource, subresource);
  if (takesSlowPath(SlowPath.Combining)) Extension.beforeUnmap(resource);
  if (!resource.isAt(generation) || !tryUnpin(gate, resource, generation)) return Status.CountUnderflow;
  unpin(memory.maps);
  return afterUnpin(memory);
}

/** Maps bytes [begin, end) of the resource's memory once they are all loaded. Needs the lock. */
export function pinMap(resource: Record, subresource: u32, begin: u64, end: u64): bool {
  const memory = resource.memory,
    generation = resource.generation;
  if (!isMappedByPart(resource)) return pin(resource.maps, resource, generation, 0, DIRTY | WRITTEN) != 0;
  if (!beginPart(resource, memory, generation, 0)) return false;
  markDirty(memory, begin, end);
  if (endPart(resource, generation, partGate(resource, subresource))) return true;
  refusePart(memory);
  return false;
}

/** As it mostly is, for a small resource that has been mapped before. */
@inline
function isOneMarkedPage(memory: Record, begin: u64, end: u64): bool {
  const marks = Page.Dirty | Page.Written;
  return pageAt(begin) == pageAt(end - 1) && (stateOf(memory, pageAt(begin)) & marks) == marks;
}

/** Pins the memory behind a part. `endPart` or `refusePart` must follow. */
@inline
function beginPart(resource: Record, memory: Record, generation: u32, required: u64): bool {
  if (!pin(memory.maps, resource, generation, required, 0, memory)) return false;
  self().halfMapped = changetype<usize>(memory);
  return true;
}

/** From here on the part's own gate accounts for the pin. */
@inline
function endPart(resource: Record, generation: u32, gate: usize): bool {
  if (!pin(gate, resource, generation, 0, WRITTEN)) return false;
  self().halfMapped = 0;
  return true;
}

/** Returns the pointer of byte `start` of pinned memory. */
@inline
function use(memory: Record, start: u64): usize {
  const pointer = memory.pointer + <usize>start;
  touchAsUse(memory);
  return pointer;
}

function refusePart(memory: Record): usize {
  undoHalfMap(self());
  afterUnpin(memory);
  return 0;
}

/** For a thread that has stopped, perhaps after `beginPart`. */
@inline
export function undoHalfMap(thread: Thread): void {
  const memory = thread.halfMapped;
  thread.halfMapped = 0;
  if (memory) unpin(asRecord(memory).maps);
}

@inline
export function afterUnpin(memory: Record): Status {
  touch(memory);
  if (!takesSlowPath(SlowPath.Waiters | SlowPath.OverBudget)) return Status.Done;
  wakeWaiters();
  return !memory.residencyCount && takesSlowPath(SlowPath.OverBudget) ? Status.DoneOverBudget : Status.Done;
}
