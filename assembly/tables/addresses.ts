// Finds the object at a GPU address, and remembers the last few that were freed. Needs the lock.
//
// An object of up to 2^level pages is filed under (level, firstPage >> level), so it covers that cell or the next.
import { ADDRESS_BITS, FIRST_ADDRESS, PAGE_SHIFT } from '../base/abi';
import { freeBlock } from './arena';
import { bytesOf, layout, pageAt, shared } from './header';
import { Record } from './record';

export const ADDRESS_BUCKETS: u32 = 1 << 18;
export const TOMBSTONE_COUNT: u32 = 256;

/** What a fault report says of an object that has been freed. */
@unmanaged
export class Tombstone {
  record: usize;
  /** The generation after its own. */
  generation: u32;
  address: u64;
  size: u64;
  label: usize;
  freedAt: u32;
  kind: u64;
}

@inline
export function addressOf(object: Record): u64 {
  return <u64>FIRST_ADDRESS + bytesOf(object.memory.firstPage) + object.start;
}

@inline
function bucket(level: u32, cell: u32): usize {
  return layout().addressBuckets + ((<usize>((cell + level * 0x9e3779b1) & (ADDRESS_BUCKETS - 1))) << 2);
}

@inline
function bucketOf(object: Record): usize {
  const level = 32 - clz(object.pageCount - 1);
  return bucket(level, object.firstPage >> level);
}

@inline
export function fileAddress(object: Record): void {
  const head = bucketOf(object);
  object.nextAtAddress = load<Record | null>(head);
  store<Record>(head, object);
}

/** Empties the buckets. It writes only to those in use, since the others may cost no memory yet. */
export function forgetAddresses(): void {
  for (let at = layout().addressBuckets, end = at + ADDRESS_BUCKETS * 4; at < end; at += 16) {
    if (v128.any_true(v128.load(at))) v128.store(at, i32x4.splat(0));
  }
}

@inline
export function unfileAddress(object: Record): void {
  let link = bucketOf(object);
  while (load<Record>(link) != object) link = load<usize>(link) + offsetof<Record>('nextAtAddress');
  store<Record | null>(link, object.nextAtAddress);
}

/** The heap, committed resource or reserved resource whose bytes include this address. */
export function objectAt(address: u64): Record | null {
  const page = pageAt(address - FIRST_ADDRESS);
  for (let step: u32 = 0; step < 2 * (ADDRESS_BITS - PAGE_SHIFT + 1); step++) {
    const level = step >> 1;
    for (
      let object = load<Record | null>(bucket(level, (page >> level) - (step & 1)));
      object;
      object = object!.nextAtAddress
    ) {
      if (address - addressOf(object) < object.size) return object;
    }
  }
  return null;
}

/** The latest is at age 0. */
@inline
export function tombstoneAt(age: u32): Tombstone {
  return changetype<Tombstone>(
    layout().tombstones + <usize>((shared().tombstonesMade - age) % TOMBSTONE_COUNT) * offsetof<Tombstone>(),
  );
}

/** Takes over the label of an object that is being freed. */
@inline
export function leaveTombstone(object: Record): void {
  shared().tombstonesMade++;
  const tombstone = tombstoneAt(0);
  const oldLabel = tombstone.label;
  const label = object.label;
  object.label = 0;
  tombstone.record = changetype<usize>(object);
  tombstone.generation = object.generation;
  tombstone.address = addressOf(object);
  tombstone.size = object.size;
  tombstone.label = label;
  tombstone.freedAt = object.evictedAt - 1;
  tombstone.kind = object.kind;
  freeBlock(oldLabel);
}
