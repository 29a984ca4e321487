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
  touchAsUse(buffer);
  return buffer.pointer;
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
  if (!pinPart(resource, memory, generation, subresource, begin, end, AJAR)) return 0;
  touchAsUse(memory);
  return memory.pointer + <usize>resource.start;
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
  const start = resource.start;
  if (isMappedByPart(resource)) {
    return pinPart(resource, resource.memory, resource.generation, subresource, begin - start, end - start, 0);
  }
  return pin(resource.maps, resource, resource.generation, 0, DIRTY | WRITTEN) != 0;
}

/** As it mostly is, for a small resource that has been mapped before. */
@inline
function isOneMarkedPage(memory: Record, begin: u64, end: u64): bool {
  const marks = Page.Dirty | Page.Written;
  return pageAt(begin) == pageAt(end - 1) && (stateOf(memory, pageAt(begin)) & marks) == marks;
}

@inline
function pinPart(
  resource: Record,
  memory: Record,
  generation: u32,
  subresource: u32,
  begin: u64,
  end: u64,
  required: u64,
): bool {
  // Read first: the generation checks in `pin` then prove that it was this resource's.
  const gate = partGate(resource, subresource);
  if (!pin(memory.maps, resource, generation, required, 0, memory)) return false;
  const thread = self();
  thread.halfMapped = changetype<usize>(memory);
  // Read only now, when its pool can no longer move it.
  const start = resource.start;
  const isThere = !required || gateHas(memory.maps, OPEN) || isLoaded(memory, start, start + resource.size);
  if (isThere && !isOneMarkedPage(memory, start + begin, start + end)) markDirty(memory, start + begin, start + end);
  const isMapped = isThere && pin(gate, resource, generation, 0, WRITTEN) != 0;
  thread.halfMapped = 0;
  if (isMapped) return true;
  unpin(memory.maps);
  afterUnpin(memory);
  return false;
}

/** For a thread that has stopped, perhaps in `pinPart`. */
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
