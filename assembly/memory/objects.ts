// Creating, describing and destroying objects. A creation returns a failing `Status`, or the new record with its
// generation in `Result.Generation`. Its name and description are in the scratch area.
import { Kind, ObjectField, Result, Role, Status } from '../base/abi';
import { Create } from './abi';
import { enter, enterFor, enterIfAlive, enterUnlessRemoved, leave } from '../pager/enter';
import { bytesOf, layout, shared } from '../tables/header';
import { initPartGates, mapCountOf, partGatesBytes } from '../tables/map-counts';
import { endOfFramedPages, firstFramedPage, framedPagesOf, tryFrame } from '../pager/frames';
import { Page, countPages, isWhollyDirty } from '../tables/page-table';
import { releasePooled } from './pools/release';
import { segmentOf } from '../tables/segment';
import { deriveState } from '../pager/derive';
import { lock } from '../tables/lock';
import { EXPECTED_HEAP, self, setResult } from '../tables/thread';
import { addressOf } from '../tables/addresses';
import { countOf } from '../tables/gate';
import { showLabel } from '../tables/label';
import { Flag, Record, asRecord, recordAt } from '../tables/record';
import { adopt, makeObject, refusal, releaseObject } from '../pager/lifetime';

/** Releases the lock, and returns what a creation returns. */
export function leaveCreated(object: Record | null): usize {
  if (object) setResult(Result.Generation, object.generation);
  return leave(object ? changetype<usize>(object) : <usize>refusal);
}

/** `Result.IsResident` is 1 if it was asked to be and that took no paging; if it is 0, a request must see to it. */
export function createPageable(
  kind: Kind,
  size: f64,
  options: Create,
  traits: u32,
  partCount: u32,
  nameLength: u32,
  detailLength: u32,
): usize {
  if (!enterUnlessRemoved()) return <usize>Status.Removed;
  const isLargelyAligned = (options & Create.LargeAlignment) != 0;
  const object = makeObject(
    Role.Pageable,
    kind,
    <u64>size,
    isLargelyAligned,
    nameLength,
    detailLength,
    partGatesBytes(partCount),
  );
  if (object) {
    object.traits = <u16>traits;
    if (kind == Kind.Heap && self().newHeap == EXPECTED_HEAP) {
      self().newHeapGeneration = object.generation;
      self().newHeap = changetype<usize>(object);
    }
    object.segment = <u8>((options & Create.NonLocal) != 0);
    if (layout().storeIsRemote) object.set(Flag.Remote);
    if (partCount) initPartGates(object, partCount);
    const segment = segmentOf(object);
    const hasRoom = segment.wantedPages + segment.cachedPages + object.pageCount <= segment.budgetPages;
    if (options & Create.Resident && hasRoom && tryFrame(object)) {
      object.residencyCount = 1;
      deriveState(object);
    }
    setResult(Result.IsResident, object.residencyCount);
  }
  return leaveCreated(object);
}

/** The range must lie within the heap. */
export function createPlaced(
  heapRecord: usize,
  heapGeneration: u32,
  offset: f64,
  kind: Kind,
  size: f64,
  partCount: u32,
  nameLength: u32,
  detailLength: u32,
): usize {
  const entered = enterFor(heapRecord, heapGeneration);
  if (entered != Status.Done) return <usize>entered;
  const heap = asRecord(heapRecord);
  const object = makeObject(Role.Placed, kind, <u64>size, false, nameLength, detailLength, partGatesBytes(partCount));
  if (object) {
    object.traits = heap.traits;
    adopt(heap, object, <u64>offset);
    if (partCount) initPartGates(object, partCount);
  }
  return leaveCreated(object);
}

/** Returns false, and does nothing, for a live chunk of an array. */
export function destroyObject(record: usize, generation: u32): bool {
  if (!enter()) return true;
  const object = asRecord(record);
  if (!object.isAt(generation)) return leave(true);
  if (object.role == <u8>Role.Pageable && object.parent) return leave(false);
  if (object.has(Flag.Pooled)) releasePooled(object);
  else releaseObject(object);
  return leave(true);
}

export function isAlive(record: usize, generation: u32): bool {
  return asRecord(record).isAt(generation);
}

/** The record that a handle's index names, or 0 if no object has ever had it. */
export function recordOfIndex(index: u32): usize {
  return index - 1 < layout().maxObjects ? changetype<usize>(recordAt(index)) : 0;
}

export function indexOfRecord(record: usize): u32 {
  return asRecord(record).index;
}

/**
 * The first object after `record` (0 to begin) of this kind (-1 for any) that is not retired, or 0.
 * Its generation is `Result.Generation`.
 */
export function nextObject(record: usize, kind: i32): usize {
  if (!enter()) return 0;
  for (let index = record ? asRecord(record).index + 1 : 1; index <= shared().objectHighWater; index++) {
    const object = recordAt(index);
    if (object.role != <u8>Role.Free && !object.has(Flag.Retired) && (kind < 0 || <i32>object.kind == kind)) {
      return leaveCreated(object);
    }
  }
  return leave<usize>(0);
}

@inline
function exists(object: Record, generation: u32): bool {
  return object.isAt(generation) && object.role != <u8>Role.Free;
}

/** See `showLabel`. It serves error messages, so it works whatever has become of the device. */
export function describeLabel(record: usize, generation: u32): bool {
  if (!enter()) lock();
  const isKnown = exists(asRecord(record), generation);
  if (isKnown) showLabel(asRecord(record));
  return leave(isKnown);
}

/**
 * Fills in the `ObjectField` results that never change. Needs no lock, since a handle that is alive afterwards was so
 * throughout.
 */
export function identifyObject(record: usize, generation: u32): bool {
  const object = asRecord(record);
  const parent = object.parent;
  const hasAddress = object.memory.addressRange != 0;
  setResult(ObjectField.Role, object.role);
  setResult(ObjectField.Kind, object.kind);
  setResult(ObjectField.Traits, object.traits);
  setResult(ObjectField.Size, <f64>object.size);
  setResult(ObjectField.Address, hasAddress ? <f64>addressOf(object) : 0);
  setResult(ObjectField.Offset, <f64>object.offset);
  setResult(ObjectField.ParentRecord, <f64>changetype<usize>(parent));
  setResult(ObjectField.ParentGeneration, parent ? parent.generation : 0);
  return exists(object, generation);
}

function setBytes(field: ObjectField, pages: u32): void {
  setResult(field, <f64>bytesOf(pages));
}

/** Fills in the other `ObjectField` results. A placed resource reports its heap's, but its own maps. */
export function describeResidency(record: usize, generation: u32): Status {
  if (!enter()) return Status.Removed;
  if (!exists(asRecord(record), generation)) return leave(Status.Destroyed);
  const memory = asRecord(record).memory;
  const first = firstFramedPage(memory);
  const end = endOfFramedPages(memory);
  const hasPages = memory.has(Flag.HasPages);
  setResult(ObjectField.ResidencyCount, memory.residencyCount);
  setResult(ObjectField.MapCount, mapCountOf(asRecord(record)));
  setResult(ObjectField.LeaseCount, countOf(memory.leases));
  setResult(ObjectField.Priority, segmentOf(memory).policy.priorityOf(memory.index));
  setResult(ObjectField.IsFramed, <f64>memory.isFramed);
  setBytes(ObjectField.FramedBytes, framedPagesOf(memory));
  setBytes(ObjectField.StoredBytes, hasPages ? countPages(memory, 0, memory.pageCount, Page.Stored, Page.Stored) : 0);
  setBytes(
    ObjectField.DirtyBytes,
    isWhollyDirty(memory) ? end - first : countPages(memory, first, end, Page.Dirty, Page.Dirty),
  );
  return leave(Status.Done);
}

export function setPriority(record: usize, generation: u32, priority: u32): Status {
  const entered = enterIfAlive(record, generation);
  if (entered != Status.Done) return entered;
  const object = asRecord(record);
  object.set(Flag.InPolicy);
  segmentOf(object).policy.setPriority(object.index, priority);
  return leave(Status.Done);
}
