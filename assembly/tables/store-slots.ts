// Where each page lies in the device's store. A page gets its *slot* when it is first written there, and keeps it until
// its object goes. The lowest free slot is always taken, so the store is no larger than the most pages it has held.
//
// The truth is an entry for each page of the address space, 0 or 1 + its slot, in *leaves* that are made on demand and
// never freed. A bit for each slot is derived from them. All of it needs the lock, but a job may read its own entries.
import { ADDRESS_BITS, PAGE_SHIFT } from '../base/abi';
import { allocateBlock, keepBlock } from './arena';
import { layout, shared } from './header';
import { Record } from './record';

const LEAF_SHIFT: u32 = 10;
const LEAF_PAGES: u32 = 1 << LEAF_SHIFT;
const MAX_PAGES: u32 = 1 << (ADDRESS_BITS - PAGE_SHIFT);
export const SLOT_DIRECTORY_BYTES: usize = (MAX_PAGES >> LEAF_SHIFT) * 4;
export const SLOT_BITS_BYTES: usize = (MAX_PAGES >> 3) + 8;

@inline
function linkOf(leaf: u32): usize {
  return layout().slotDirectory + <usize>leaf * 4;
}

/** Returns 0 if it has no leaf. */
function slotEntry(addressPage: u32): usize {
  const leaf = load<usize>(linkOf(addressPage >> LEAF_SHIFT));
  return leaf ? leaf + <usize>(addressPage & (LEAF_PAGES - 1)) * 4 : 0;
}

/** Returns -1 if the page has none. */
export function slotOf(object: Record, page: u32): i32 {
  const entry = slotEntry(object.firstPage + page);
  return entry ? load<i32>(entry) - 1 : -1;
}

@inline
function bitsAround(slot: u32): usize {
  return layout().slotBits + <usize>(slot >> 6) * 8;
}

/** Takes a free slot, or frees one that is taken. */
function flip(slot: u32, change: i32): void {
  store<u64>(bitsAround(slot), load<u64>(bitsAround(slot)) ^ ((<u64>1) << slot));
  shared().usedSlots += change;
  shared().firstFreeSlot = min(shared().firstFreeSlot, slot);
}

/** Gives the page a slot if it has none. Returns false if there is no room. */
export function takeSlot(object: Record, page: u32): bool {
  if (slotOf(object, page) >= 0) return true;
  const state = shared();
  let slot = state.firstFreeSlot & ~63;
  while (!~load<u64>(bitsAround(slot))) slot += 64;
  state.firstFreeSlot = slot += <u32>ctz(~load<u64>(bitsAround(slot)));
  const addressPage = object.firstPage + page;
  const leaf = addressPage >> LEAF_SHIFT;
  if (slot >= layout().maxSlots) return false;
  state.leafHighWater = max(state.leafHighWater, leaf + 1);
  if (!slotEntry(addressPage)) store<usize>(linkOf(leaf), allocateBlock(LEAF_PAGES * 4));
  if (!slotEntry(addressPage)) return false;
  state.slotHighWater = max(state.slotHighWater, slot + 1);
  object.hasSlots = true;
  store<u32>(slotEntry(addressPage), slot + 1);
  flip(slot, 1);
  return true;
}

export function freeSlots(object: Record): void {
  for (let page = object.hasSlots ? object.pageCount : 0; page-- > 0;) {
    const slot = slotOf(object, page);
    if (slot < 0) continue;
    store<u32>(slotEntry(object.firstPage + page), 0);
    flip(slot, -1);
  }
}

export function keepLeaves(): void {
  for (let leaf: u32 = 0; leaf < shared().leafHighWater; leaf++) keepBlock(load<usize>(linkOf(leaf)));
}

/** A recovery calls this, and then `countSlots` to take those of each object again. */
export function forgetSlots(): void {
  const state = shared();
  memory.fill(layout().slotBits, 0, ((state.slotHighWater >> 6) + 1) * 8);
  state.usedSlots = state.firstFreeSlot = 0;
}

export function countSlots(object: Record, takesAgain: bool): u32 {
  let count: u32 = 0;
  for (let page = object.hasSlots ? object.pageCount : 0; page-- > 0;) {
    const slot = slotOf(object, page);
    if (slot >= 0) count++;
    if (slot >= 0 && takesAgain) flip(slot, 1);
  }
  return count;
}
