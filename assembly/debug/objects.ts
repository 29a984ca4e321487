// What the debug layer reads of the core's objects. An answer is sure only under the lock.
import { Access, Role, ThreadRole } from '../base/abi';
import { shadowOf } from '../d3d12/cpu-cache/shadows';
import { layout, pageAt, shared } from '../tables/header';
import { mapCountOf } from '../tables/map-counts';
import { countOf } from '../tables/gate';
import { Record, asRecord, recordAt } from '../tables/record';
import { Page, stateOf } from '../tables/page-table';
import { persists } from '../d3d12/queue/command';
import { CellType, Member, cellAt } from '../tables/request';
import { lastThreadId, selfId, threadAt } from '../tables/thread';

/** Finding which of a heap's resources are mapped takes a search of all objects, which is given up beyond this many. */
const MAX_SEARCHED_OBJECTS: u32 = 4096;

export function firstFrame(): usize {
  return layout().frames;
}

export function firstMark(): usize {
  return layout().frameMarks;
}

/** Whether any other of the program's threads is attached. */
export function hasOtherUsers(): bool {
  for (let id: u32 = 1; id <= lastThreadId(); id++) {
    const thread = threadAt(id);
    if (id != selfId && thread.isLive && thread.role != ThreadRole.Service) return true;
  }
  return false;
}

export function exists(record: usize, generation: u32): bool {
  return persists(asRecord(record), generation);
}

export function memoryOf(record: usize): usize {
  return changetype<usize>(asRecord(record).memory);
}

export function parentOf(record: usize): usize {
  return changetype<usize>(asRecord(record).parent);
}

export function startOf(record: usize): f64 {
  return <f64>asRecord(record).start;
}

export function traitsOf(record: usize): u32 {
  return asRecord(record).traits;
}

export function isReserved(record: usize): bool {
  return asRecord(record).role == <u8>Role.Reserved;
}

export function childCountOf(record: usize): u32 {
  return asRecord(record).childCount;
}

/** How many counts keep it for queued work. */
export function residencyOf(record: usize): u32 {
  const memory = asRecord(record).memory;
  return memory.residencyCount + countOf(memory.leases);
}

export function mapsOf(record: usize): u32 {
  return mapCountOf(asRecord(record));
}

export function leasesOf(record: usize): u32 {
  return countOf(asRecord(record).memory.leases);
}

/** Where the object's first byte is, or 0 if it has no frames. */
export function pointerOf(record: usize): usize {
  const memory = asRecord(record).memory;
  return memory.isFramed ? memory.pointer + <usize>asRecord(record).start : 0;
}

/** Whether the frame of this byte holds its page, and no cache is about to change it. */
export function isAtHand(record: usize, offset: f64): bool {
  const memory = asRecord(record).memory;
  const page = pageAt(asRecord(record).start + <u64>offset);
  return memory.isFramed && (stateOf(memory, page) & Page.Loaded) != 0 && !shadowOf(memory, page);
}

/** Whether the page of this byte is all zeros and has yet to be filled in, so that its frame holds anything. */
export function isBlank(record: usize, offset: f64): bool {
  const memory = asRecord(record).memory;
  const page = pageAt(asRecord(record).start + <u64>offset);
  return memory.isFramed && !stateOf(memory, page) && !shadowOf(memory, page);
}

/** Whether bytes [begin, end) of `a` share memory with `size` bytes of `b` from `offset` on. */
export function overlaps(a: Record, begin: u64, end: u64, b: Record, offset: u64, size: u64): bool {
  return a.memory == b.memory && a.start + begin < b.start + offset + size && b.start + offset < a.start + end;
}

function hasMappedAlias(object: Record, begin: u64, end: u64): bool {
  if (shared().objectHighWater > MAX_SEARCHED_OBJECTS) return true;
  for (let index: u32 = 1; index <= shared().objectHighWater; index++) {
    const other = recordAt(index);
    if (
      other != object &&
      other.role == <u8>Role.Placed &&
      overlaps(object, begin, end, other, 0, other.size) &&
      mapCountOf(other)
    ) {
      return true;
    }
  }
  return false;
}

/**
 * Whether any thread may write to bytes [begin, end) through a lease, a transfer, or a map besides `ownMaps` of the
 * object.
 */
export function isOpenToThreads(record: usize, begin: f64, end: f64, ownMaps: u32): bool {
  const object = asRecord(record);
  for (let index: u32 = 0; index < shared().cellHighWater; index++) {
    const member = changetype<Member>(cellAt(index));
    if (member.type != <u8>CellType.Member || member.access == Access.Read) continue;
    // A lease outlives its resource, whose record then no longer says where it lay.
    const isOwn = member.isAlive && member.resource.memory == member.memory;
    const other = isOwn ? member.resource : member.memory;
    if (
      overlaps(
        object,
        <u64>begin,
        <u64>end,
        other,
        member.begin - (isOwn ? member.start : 0),
        member.end - member.begin,
      )
    ) {
      return true;
    }
  }
  if (countOf(object.memory.maps) == ownMaps) return false;
  return (
    object.role != <u8>Role.Placed || mapCountOf(object) != ownMaps || hasMappedAlias(object, <u64>begin, <u64>end)
  );
}
