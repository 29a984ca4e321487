// An object's entry in the object table.
import { Result, Role, Status } from '../base/abi';
import { OBJECTS, pagesFor } from './header';
import { setResult } from './thread';

export const RECORD_SHIFT = 7;
const RECORD_BYTES: usize = 1 << RECORD_SHIFT;

export const enum Flag {
  /** Its handle is dead. A heap still serves the resources placed in it. */
  Released = 1,
  /** Released and childless: it goes as soon as no lease, claim or job holds it. */
  Retired = 2,
  /** Its frames are a window on part of it. */
  Windowed = 4,
  /** Paged in ahead of need and not used since. */
  Prefetched = 8,
  PrefetchQueued = 16,
  /** Pages from its parent's backing at `offset`, not from the store. */
  Backed = 32,
  /** Only the service thread can do its I/O. */
  Remote = 64,
  /** A read in the background failed. */
  ReadFailed = 128,
  /** Already counted by the sum in progress. */
  Counted = 256,
  /** Its page table entries may be other than 0. */
  HasPages = 512,
  /** The policy knows it. */
  InPolicy = 1024,
  /** A pool, one of its heaps, or a resource in one. */
  Pooled = 2048,
  /** Its data block starts with a link to further blocks, which each start likewise and go with it. */
  Chained = 4096,
  /** A chunk whose array is being flushed for the last time. It takes no new pin. */
  Sealed = 8192,
  /** A chunk that shares bytes of a file with another array's. Its gates stay closed. */
  Aliased = 16384,
  /** A chunk whose source takes only whole chunks. */
  Whole = 32768,
}

/** Which of its segment's totals an object's pages count towards. */
export const enum Charge {
  /** In frames, and wanted by nobody. */
  Cached,
  /** Leased or claimed: free again once those threads go on. */
  Held,
  /** Resident or mapped. */
  Anchored,
}

/**
 * Fields are read and written under the lock, unless they say otherwise. The first 64 bytes serve the lock-free paths.
 */
@unmanaged
export class Record {
  /** Atomic; see gate.ts. A placed buffer counts its own maps in `mapGate`. */
  mapGate: u64;
  leaseGate: u64;
  /** Odd while the handle lives. Read atomically. */
  generation: u32;
  /** Where page 0 is, or would be. Stable, and readable without the lock, while pinned. */
  pointer: usize;
  /** These three belong to touched.ts, and outlive the object. */
  touchState: u32;
  nextTouched: usize;
  lastUse: u32;
  role: u8;
  kind: u8;
  segment: u8;
  charge: u8;
  size: u64;
  /** Of a placed resource in its heap, or of a chunk in its array's backing. */
  offset: u64;
  parent: Record | null;
  residencyCount: u32;

  /** Its first page's place in the address space, and so in the page table. */
  firstPage: u32;
  addressRange: u32;
  /** Its range of frames or, if windowed, its window. */
  frameRange: u32;
  /** Some of its pages may have slots in the store. */
  hasSlots: bool;
  job: usize;
  /** Arena blocks: its name and description, and whatever its kind keeps. */
  label: usize;
  data: usize;
  /** Requests on their way to it. A claim keeps it in memory but, unlike a pin, lets it move. */
  claimCount: u32;
  childCount: u32;
  /** Links of the free list or the prefetched list. */
  next: Record | null;
  previous: Record | null;
  /** The object that had to be paged in next, the last time that this one had. */
  nextMiss: Record | null;
  /** See addresses.ts. */
  nextAtAddress: Record | null;
  /** 1 + the submissions made before it was last evicted, or 0. */
  evictedAt: u32;
  /** Pages that have a frame which does not hold them yet. */
  missingPages: u16;
  chargedPages: u16;
  flags: u16;
  /** Stored for the API, which alone knows what the bits mean. */
  traits: u16;

  @inline get index(): u32 {
    return <u32>((changetype<usize>(this) - OBJECTS) >> RECORD_SHIFT);
  }

  @inline get pageCount(): u32 {
    return pagesFor(this.size);
  }

  /** A pool's resource has no pages of its own, and keeps its range of the heap in their place. */
  @inline get poolRange(): u32 {
    return this.firstPage;
  }

  @inline set poolRange(range: u32) {
    this.firstPage = range;
  }

  /** It is in no list either, and keeps the alignment that a move must respect in place of a link. */
  @inline get poolAlignment(): u32 {
    return changetype<u32>(this.previous);
  }

  @inline set poolAlignment(alignment: u32) {
    this.previous = changetype<Record>(alignment);
  }

  @inline get isLive(): bool {
    return (this.generation & 1) != 0;
  }

  @inline get residency(): usize {
    return changetype<usize>(this) + offsetof<Record>('residencyCount');
  }

  @inline get maps(): usize {
    return changetype<usize>(this) + offsetof<Record>('mapGate');
  }

  @inline get leases(): usize {
    return changetype<usize>(this) + offsetof<Record>('leaseGate');
  }

  /** All its pages have frames, side by side. */
  @inline get isFramed(): bool {
    return this.frameRange != 0 && !this.has(Flag.Windowed);
  }

  /** The object whose pages hold its bytes. */
  @inline get memory(): Record {
    return this.role == <u8>Role.Placed ? changetype<Record>(this.parent) : this;
  }

  /** Where its bytes start in `memory`. */
  @inline get start(): u64 {
    return this.role == <u8>Role.Placed ? this.offset : 0;
  }

  @inline isAt(generation: u32): bool {
    return atomic.load<u32>(changetype<usize>(this), offsetof<Record>('generation')) == generation;
  }

  @inline has(flags: i32): bool {
    return ((<i32>this.flags) & flags) != 0;
  }

  @inline set(flags: i32): void {
    this.flags |= <u16>flags;
  }

  @inline clear(flags: i32): void {
    this.flags &= <u16>~flags;
  }
}

if (offsetof<Record>() > RECORD_BYTES) ERROR('Record has outgrown RECORD_BYTES');

/** Indices start at 1. */
@inline
export function recordAt(index: u32): Record {
  return changetype<Record>(OBJECTS + ((<usize>index) << RECORD_SHIFT));
}

@inline
export function asRecord(pointer: usize): Record {
  return changetype<Record>(pointer);
}

/** Names the object that a failure is about. */
export function blame(status: Status, object: Record, generation: u32): Status {
  setResult(Result.Record, <f64>changetype<usize>(object));
  setResult(Result.Generation, <f64>generation);
  return status;
}
