// Everything that follows from an object's counts is derived here, and nowhere else. Needs the lock.
import { Counter, Role } from '../base/abi';
import { freeBlock } from '../tables/arena';
import { addToCounter, bytesOf, layout, shared } from '../tables/header';
import { leaveTombstone, unfileAddress } from '../tables/addresses';
import { countOf, isPinned, setOpen } from '../tables/gate';
import { Charge, Flag, Record } from '../tables/record';
import { dropFrames, framedPagesOf } from './frames';
import { entryOf } from '../tables/page-table';
import { freeSlots } from '../tables/store-slots';
import { segmentOf } from '../tables/segment';

/** Call after any change to an object's counts, frames, job or life. May free the record. */
export function deriveState(object: Record): void {
  if (object.role == <u8>Role.Free) return;
  if (object.has(Flag.Retired) && !(object.claimCount | object.childCount | (<u32>object.job)) && !isPinned(object)) {
    freeRecord(object);
    return;
  }
  if (object.role != <u8>Role.Pageable) return;

  let charge = Charge.Cached;
  if (object.residencyCount || countOf(object.maps)) charge = Charge.Anchored;
  else if (object.claimCount || countOf(object.leases)) charge = Charge.Held;
  recharge(object, charge, charge == Charge.Anchored || object.claimCount ? object.pageCount : framedPagesOf(object));

  const segment = segmentOf(object);
  if (charge != Charge.Cached && object.has(Flag.Prefetched)) segment.removePrefetched(object);
  const isInUse = object.isFramed && !object.has(Flag.Prefetched | Flag.Retired);
  setCandidate(object, isInUse && charge == Charge.Cached);
  setOpen(object, isInUse && !object.has(Flag.Sealed | Flag.Aliased));
}

@inline
function recharge(object: Record, charge: Charge, pages: u32): void {
  const segment = segmentOf(object);
  segment.addCharge(<Charge>object.charge, -(<i32>object.chargedPages));
  segment.addCharge(charge, <i32>pages);
  object.charge = <u8>charge;
  object.chargedPages = <u16>pages;
}

@inline
function setCandidate(object: Record, isCandidate: bool): void {
  const policy = segmentOf(object).policy;
  if (isCandidate == (object.has(Flag.InPolicy) && policy.isOffered(object.index))) return;
  object.set(Flag.InPolicy);
  if (isCandidate) policy.offer(object.index, bytesOf(object.pageCount));
  else policy.withdraw(object.index);
}

/** Tells the policy of a use. What is resident is not its to evict, and would only distort its picture. */
export function noteUse(object: Record): void {
  if (object.residencyCount || object.has(Flag.Retired)) return;
  object.set(Flag.InPolicy);
  segmentOf(object).currentPolicy().access(object.index, bytesOf(object.pageCount));
}

/** Tells the policy that an object which it takes to be in memory is not. */
export function noteAbsence(object: Record): void {
  setCandidate(object, true);
  segmentOf(object).policy.pagedOut(object.index);
}

/** Takes 1 from a residency count that is above 0. Call `deriveState` afterwards. */
@inline
export function lowerResidency(object: Record): void {
  object.residencyCount--;
  noteEvicted(object);
}

@inline
export function noteEvicted(object: Record): void {
  object.evictedAt = <u32>shared().submissions + 1;
}

function freeChain(head: usize): void {
  for (let block = load<usize>(head); block; block = load<usize>(head)) {
    store<usize>(head, load<usize>(block));
    freeBlock(block);
  }
}

function freeRecord(object: Record): void {
  if (object.role == <u8>Role.Pageable) {
    if (object.frameRange) dropFrames(object);
    Extension.beforeFree(object);
    recharge(object, Charge.Cached, 0);
    if (object.has(Flag.InPolicy)) segmentOf(object).policy.forget(object.index);
    freeSlots(object);
    if (object.has(Flag.HasPages)) memory.fill(entryOf(object, 0), 0, object.pageCount);
  }
  if (object.role != <u8>Role.Plain) leaveTombstone(object);
  // From here on, a recovery takes all that it had for free.
  object.role = <u8>Role.Free;
  if (object.addressRange) {
    unfileAddress(object);
    layout().addressSpace.free(object.addressRange);
  }
  if (object.has(Flag.Chained)) freeChain(object.data);
  freeBlock(object.label);
  freeBlock(object.data);
  addToCounter(Counter.Objects, -1);
  listAsFree(object);
}

export function listAsFree(object: Record): void {
  object.flags = 0;
  object.addressRange = 0;
  object.hasSlots = false;
  object.label = object.data = 0;
  object.parent = object.nextMiss = null;
  // A record that has been through every generation is not used again, so no stale handle ever comes back to life.
  if (object.generation != layout().firstGeneration) {
    object.next = changetype<Record | null>(shared().freeObjects);
    shared().freeObjects = changetype<usize>(object);
  }
}
