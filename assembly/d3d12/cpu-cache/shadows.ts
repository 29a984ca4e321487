// The CPU cache of the non-coherent adapter. A frame is what the CPU sees. A page that a queue has written behind the
// CPU's back has a shadow, in the arena, with two more versions of it:
//
//   device   what queues read and write
//   base     the frame, when the two were last compared
//
// For each byte, the truth is `frame != base ? frame : device`. A plain store is known only by its effect, so storing
// the very value that a stale byte shows goes unnoticed. Shadows are found by address, so paging and moving do not
// concern them.
//
// Needs the lock, though a queue uses `device` without it for as long as it has the object pinned.
import { CacheTrait, Kind, PAGE_BYTES } from '../../base/abi';
import { allocateBlock, freeBlock, keepBlock } from '../../tables/arena';
import { SlowPath, bytesOf, takesSlowPath, layout, pageAt, pagesFor, setSlowPath, shared } from '../../tables/header';
import { countOf } from '../../tables/gate';
import { Record } from '../../tables/record';
import { Page, bytesIn, framePointer, setPages } from '../../tables/page-table';

const BUCKETS: u32 = 1024;

@unmanaged
export class Shadow {
  /** In its bucket. */
  next: Shadow | null;
  object: Record;
  page: u32;
  /** Of each version: a multiple of 8. */
  size: usize;

  @inline get device(): usize {
    return changetype<usize>(this) + offsetof<Shadow>();
  }

  @inline get base(): usize {
    return this.device + this.size;
  }
}

@inline
export function mayBeStale(object: Record): bool {
  return (object.traits & CacheTrait.NonCoherent) != 0 && takesSlowPath(SlowPath.Stale);
}

/** The link that holds the page's shadow, or that ends its bucket. */
function linkOf(object: Record, page: u32): usize {
  let link = shared().shadowBuckets + ((<usize>((object.firstPage + page) % BUCKETS)) << 2);
  for (let shadow = load<Shadow | null>(link); shadow; shadow = shadow!.next) {
    if (shadow.object == object && shadow.page == page) break;
    link = changetype<usize>(shadow) + offsetof<Shadow>('next');
  }
  return link;
}

export function shadowOf(object: Record, page: u32): Shadow | null {
  return mayBeStale(object) ? load<Shadow | null>(linkOf(object, page)) : null;
}

/** The page must be loaded. Returns null if the cache, which may take half the arena, is full. */
export function makeShadow(object: Record, page: u32): Shadow | null {
  const state = shared();
  // A tile reaches all of a heap's last page.
  const size: usize = object.kind == <u8>Kind.Heap ? <usize>PAGE_BYTES : (bytesIn(object, page, page + 1) + 7) & ~7;
  if (!state.shadowBuckets) state.shadowBuckets = allocateBlock(BUCKETS << 2);
  // The arena counts in units of 8 bytes, and a shadow has two versions.
  const hasRoom = state.shadowBuckets != 0 && <u64>(state.shadowedBytes + size) <= layout().arenaSpace.size << 1;
  const shadow = changetype<Shadow | null>(hasRoom ? allocateBlock(offsetof<Shadow>() + 2 * size) : 0);
  if (!shadow) return null;
  shadow.object = object;
  shadow.page = page;
  shadow.size = size;
  // The frame is read once, as the CPU may be writing to it.
  memory.copy(shadow.base, framePointer(object, page), size);
  memory.copy(shadow.device, shadow.base, size);
  setSlowPath(SlowPath.Stale, true);
  store<Shadow>(linkOf(object, page), shadow);
  state.shadowedBytes += size;
  return shadow;
}

function dropShadow(shadow: Shadow): void {
  store<Shadow | null>(linkOf(shadow.object, shadow.page), shadow.next);
  shared().shadowedBytes -= shadow.size;
  setSlowPath(SlowPath.Stale, shared().shadowedBytes != 0);
  freeBlock(changetype<usize>(shadow));
}

export function dropShadows(object: Record): void {
  for (let page: u32 = 0; page < object.pageCount; page++) {
    const shadow = shadowOf(object, page);
    if (shadow) dropShadow(shadow);
  }
}

/** Takes in the CPU's stores to bytes [at, end) of a loaded page and, if `invalidates`, shows it the queues'. */
export function reconcile(shadow: Shadow, at: usize, end: usize, invalidates: bool): void {
  const frame = framePointer(shadow.object, shadow.page),
    device = shadow.device,
    base = shadow.base;
  if (invalidates) setPages(shadow.object, shadow.page, shadow.page + 1, Page.Dirty);
  // Other threads may be storing to the frame, and queues to `device`: neither's bytes may be written back over.
  while (at < end) {
    const word = load<u64>(base + at);
    if (!(at & 7) && end - at >= 8 && load<u64>(frame + at) == word) {
      const fresh = invalidates ? load<u64>(device + at) : word;
      if (fresh != word && atomic.cmpxchg<u64>(frame + at, word, fresh) != word) continue;
      store<u64>(base + at, fresh);
      at += 8;
    } else {
      const old = <u8>word;
      const fresh = invalidates ? load<u8>(device + at) : old;
      const seen = fresh == old ? load<u8>(frame + at) : atomic.cmpxchg<u8>(frame + at, old, fresh);
      if (seen != old) store<u8>(device + at, seen);
      store<u8>(base + at++, seen == old ? fresh : seen);
    }
  }
}

function hidesNothing(shadow: Shadow): bool {
  for (let at: usize = 0; at < shadow.size; at += 8)
    if (load<u64>(shadow.device + at) != load<u64>(shadow.base + at)) return false;
  return true;
}

/** Makes the frames show what queues have written to bytes [begin, end), which must be loaded. */
export function invalidate(object: Record, begin: u64, end: u64): void {
  for (let page = pageAt(begin); begin < end && page < pagesFor(end); page++) {
    const shadow = shadowOf(object, page);
    if (!shadow) continue;
    const start = bytesOf(page);
    reconcile(shadow, <usize>(max(begin, start) - start), <usize>min(end - start, <u64>shadow.size), true);
    if (!countOf(object.leases) && hidesNothing(shadow)) dropShadow(shadow);
  }
}

/** Every shadow is of a page that exists, and their sizes add up. */
export function areShadowsSound(): bool {
  let left = shared().shadowedBytes;
  for (let bucket: u32 = 0; shared().shadowBuckets && bucket < BUCKETS; bucket++) {
    for (
      let shadow = load<Shadow | null>(shared().shadowBuckets + ((<usize>bucket) << 2));
      shadow;
      shadow = shadow!.next
    ) {
      if (shadow.size - 1 >= left || !shadow.object.role || shadow.page >= shadow.object.pageCount) return false;
      left -= shadow.size;
    }
  }
  return left == 0;
}

/** Their sum is derived on the way. */
export function keepShadows(): void {
  const state = shared();
  keepBlock(state.shadowBuckets);
  state.shadowedBytes = 0;
  for (let bucket: u32 = 0; state.shadowBuckets && bucket < BUCKETS; bucket++) {
    for (
      let shadow = load<Shadow | null>(state.shadowBuckets + ((<usize>bucket) << 2));
      shadow;
      shadow = shadow!.next
    ) {
      keepBlock(changetype<usize>(shadow));
      state.shadowedBytes += shadow.size;
    }
  }
  setSlowPath(SlowPath.Stale, state.shadowedBytes != 0);
}
