// One byte for each page of the address space. A page that is neither Loaded nor Stored is all zeros.
//
// Whoever has the object pinned may set Dirty and Written. The other bits belong to the object's job or, with no job,
// to the lock.
import { bytesOf, layout, pageAt, pagesFor } from './header';
import { DIRTY, gateHas, noteNewVersion } from './gate';
import { Record } from './record';

export const enum Page {
  /** Its frame holds it. */
  Loaded = 1,
  /** The store's copy, or its being zero, is out of date. */
  Dirty = 2,
  /** The store holds a copy. */
  Stored = 4,
  /** Dirty, and taken on by a job. */
  Writing = 8,
  /** Changed since the version of a buffer that is placed on it was last asked for, which clears this. */
  Written = 16,
}

@inline
export function entryOf(object: Record, page: u32): usize {
  return layout().pageTable + object.firstPage + page;
}

@inline
export function stateOf(object: Record, page: u32): i32 {
  return <i32>atomic.load<u8>(entryOf(object, page));
}

@inline
export function framePointer(object: Record, page: u32): usize {
  return object.pointer + <usize>bytesOf(page);
}

/** The bytes of pages [first, end) that lie within the object. */
@inline
export function bytesIn(object: Record, first: u32, end: u32): usize {
  return <usize>(min(bytesOf(end), object.size) - bytesOf(first));
}

/** The first page from `offset` on that lies wholly after it. */
@inline
export function firstCovered(offset: u64): u32 {
  return pagesFor(offset);
}

/** The end of the pages whose bytes lie wholly before `offset`. */
@inline
export function endOfCovered(object: Record, offset: u64): u32 {
  return offset == object.size ? object.pageCount : pageAt(offset);
}

export function setPages(object: Record, first: u32, end: u32, bits: i32): void {
  // Each map of a large placed resource comes here, and mostly finds its pages dirty already.
  const wanted = i8x16.splat(<i8>bits);
  while (first + 16 <= end && !v128.any_true(v128.andnot(wanted, v128.load(entryOf(object, first))))) first += 16;
  let added = 0;
  for (let page = first; page < end; page++) {
    if ((stateOf(object, page) & bits) != bits) added |= bits & ~(<i32>atomic.or<u8>(entryOf(object, page), <u8>bits));
  }
  if (added & Page.Written) noteNewVersion();
}

export function clearPages(object: Record, first: u32, end: u32, bits: i32): void {
  for (let page = first; page < end; page++) {
    if (stateOf(object, page) & bits) atomic.and<u8>(entryOf(object, page), <u8>~bits);
  }
}

/** Counts the pages of [first, end) whose `mask` bits equal `value`. */
export function countPages(object: Record, first: u32, end: u32, mask: i32, value: i32): u32 {
  let count: u32 = 0;
  for (let page = first; page < end; page++) count += <u32>((stateOf(object, page) & mask) == value);
  return count;
}

export function isLoaded(object: Record, begin: u64, end: u64): bool {
  return !countPages(object, pageAt(begin), pagesFor(end), Page.Loaded, 0);
}

@inline
export function markDirty(object: Record, begin: u64, end: u64): void {
  setPages(object, pageAt(begin), pagesFor(end), Page.Dirty | Page.Written);
}

@inline
export function isWhollyDirty(object: Record): bool {
  return gateHas(object.maps, DIRTY) || gateHas(object.leases, DIRTY);
}

/**
 * Moves the gates' word that the whole object is dirty into the page table. It stays in them while pins may still
 * write.
 */
export function collectDirty(object: Record, isShut: bool): void {
  if (!isWhollyDirty(object)) return;
  setPages(object, 0, object.pageCount, Page.Dirty);
  if (!isShut) return;
  atomic.and<u64>(object.maps, ~DIRTY);
  atomic.and<u64>(object.leases, ~DIRTY);
}
