// The life of objects. Needs the lock.
import { Counter, Kind, LARGE_ALIGNMENT, PAGE_BYTES, PAGE_SHIFT, Role, Status } from '../base/abi';
import { allocateBlock, freeBlock } from '../tables/arena';
import { addToCounter, journal, layout, shared } from '../tables/header';
import { endPartMaps } from '../tables/map-counts';
import { deriveState, noteEvicted } from './derive';
import { wakeWaiters } from '../tables/signals';
import { fileAddress } from '../tables/addresses';
import { noteNewVersion, retag } from '../tables/gate';
import { makeLabel } from '../tables/label';
import { Flag, Record, asRecord, recordAt } from '../tables/record';

/** Keeps generations small integers for JavaScript. */
export const GENERATION_MASK: u32 = (1 << 30) - 1;
const LARGE_ALIGNMENT_PAGES: u64 = LARGE_ALIGNMENT >> PAGE_SHIFT;

/** Why the last `makeObject` on this thread failed. */
export let refusal: Status = Status.Done;

function refuse(status: Status): Record | null {
  refusal = status;
  return null;
}

@inline
export function stepGeneration(object: Record): void {
  atomic.store<u32>(
    changetype<usize>(object),
    (object.generation + 1) & GENERATION_MASK,
    offsetof<Record>('generation'),
  );
}

/** Unless this hold of the lock comes to its end, the object is destroyed. */
@inline
export function doom(object: Record): void {
  journal().doomed = changetype<usize>(object);
}

/** As `doom`, for an object whose parts are then made or destroyed one by one. */
@inline
export function doomOwner(object: Record): void {
  journal().doomedOwner = changetype<usize>(object);
}

/** Makes a doomed object with no frames and all counts 0, labelled with the text in the scratch area. */
export function makeObject(
  role: Role,
  kind: Kind,
  size: u64,
  isLargelyAligned: bool,
  nameLength: u32,
  detailLength: u32,
  dataBytes: usize,
): Record | null {
  const state = shared();
  if (!state.freeObjects && state.objectHighWater == layout().maxObjects) return refuse(Status.OutOfObjects);

  const hasLabel = (nameLength | detailLength) != 0;
  const label = hasLabel ? makeLabel(nameLength, detailLength) : 0;
  const data = dataBytes ? allocateBlock(dataBytes) : 0;
  const hasBlocks = hasLabel == (label != 0) && (dataBytes != 0) == (data != 0);
  const hasAddress = role == Role.Pageable || role == Role.Reserved;
  const space = layout().addressSpace;
  // Not `pagesFor`, which is for sizes that the address space is known to hold.
  const pages = (size + PAGE_BYTES - 1) >> PAGE_SHIFT;
  const addressRange =
    hasBlocks && hasAddress ? space.allocate(pages, isLargelyAligned ? LARGE_ALIGNMENT_PAGES : 1) : 0;
  if (!hasBlocks || (hasAddress && !addressRange)) {
    freeBlock(label);
    freeBlock(data);
    return refuse(hasBlocks ? Status.OutOfAddresses : Status.OutOfArena);
  }

  let object = asRecord(state.freeObjects);
  if (state.freeObjects) {
    state.freeObjects = changetype<usize>(object.next);
  } else {
    object = recordAt(state.objectHighWater + 1);
    object.generation = layout().firstGeneration;
  }
  object.kind = <u8>kind;
  object.segment = 0;
  object.size = size;
  object.offset = 0;
  object.addressRange = addressRange;
  object.firstPage = addressRange ? <u32>space.offsetOf(addressRange) : 0;
  object.label = label;
  object.data = data;
  object.evictedAt = 0;
  if (addressRange) fileAddress(object);
  object.role = <u8>role;
  doom(object);
  stepGeneration(object);
  state.objectHighWater = max(state.objectHighWater, object.index);
  addToCounter(Counter.Objects, 1);
  return object;
}

export function adopt(parent: Record, child: Record, offset: u64): void {
  child.parent = parent;
  child.offset = offset;
  parent.childCount++;
}

/** Kills a live handle and ends its maps. The memory goes once no placed resource, lease or job needs it. */
export function releaseObject(object: Record): void {
  stepGeneration(object);
  noteNewVersion();
  object.set(Flag.Released);
  endPartMaps(object);
  const parent = object.parent;
  if (!object.childCount) retire(object);
  if (parent) {
    if (--parent.childCount == 0 && parent.has(Flag.Released)) retire(parent);
    else deriveState(parent);
  }
  wakeWaiters();
}

function retire(object: Record): void {
  closeForGood(object);
  deriveState(object);
}

@inline
export function closeForGood(object: Record): void {
  object.residencyCount = 0;
  noteEvicted(object);
  // Only a buffer's own maps end here. A map of a part that is just now under way will take its pin back itself.
  retag(object.maps, object.kind != <u8>Kind.Buffer);
  retag(object.leases, true);
  object.set(Flag.Retired);
}
