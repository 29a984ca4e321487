// The fixed start of a device's memory. docs/architecture.md draws the whole of it.
import {
  Counter,
  FAILURE_TEXT_LENGTH,
  MAX_THREADS,
  PAGE_BYTES,
  PAGE_SHIFT,
  Removal,
  SCRATCH_BYTES,
  Word,
} from '../base/abi';
import { Allocator } from '../base/allocator';

export const enum SlowPath {
  Removed = 1,
  Tracing = 2,
  Waiters = 4,
  OverBudget = 8,
  /** Some thread has write-combine buffers. */
  Combining = 16,
  /** The CPU cache hides something that a queue has written. */
  Stale = 32,
  /** Writers have dirtied what was being paged out, so from now on they wait for that to end. */
  HoldsWriters = 64,
}

// The structs of other files each check, as they are compiled, that they fit the room that is set aside for them here.
export const SEGMENT_COUNT: u32 = 2;
export const SEGMENT_BYTES: usize = 128;
export const WINDOW_COUNT: u32 = 8;
export const WINDOW_BYTES: usize = 32;
export const CELL_BYTES: usize = 64;
export const QUEUES_BYTES: usize = 256;
export const THREAD_BYTES: usize = 128;
export const MAX_JOBS: u32 = 1024;
export const JOB_BYTES: usize = 64;
export const MAX_ATTACHMENTS: u32 = 64;
export const MAX_PREFETCHES: u32 = 65536;

/** Each region starts on a pair of cache lines of its own. */
const ROUND: usize = 127;
const LAYOUT: usize = Word.End;
const SHARED: usize = (LAYOUT + offsetof<Layout>() + ROUND) & ~ROUND;
const JOURNAL: usize = (SHARED + offsetof<Shared>() + 7) & ~7;
const COUNTERS: usize = (JOURNAL + offsetof<Journal>() + ROUND) & ~ROUND;
export const SEGMENTS: usize = (COUNTERS + Counter.Count * 8 + ROUND) & ~ROUND;
export const WINDOWS: usize = SEGMENTS + <usize>SEGMENT_COUNT * SEGMENT_BYTES;
export const BACKGROUND_REQUEST: usize = WINDOWS + <usize>WINDOW_COUNT * WINDOW_BYTES;
export const QUEUES: usize = BACKGROUND_REQUEST + CELL_BYTES;
export const FAILURE_TEXT: usize = QUEUES + QUEUES_BYTES;
export const THREADS: usize = (FAILURE_TEXT + FAILURE_TEXT_LENGTH * 2 + ROUND) & ~ROUND;
export const JOBS: usize = THREADS + <usize>MAX_THREADS * THREAD_BYTES;
export const PREFETCH_QUEUE: usize = JOBS + <usize>MAX_JOBS * JOB_BYTES;
export const ATTACHMENTS: usize = PREFETCH_QUEUE + MAX_PREFETCHES * sizeof<usize>();
export const SCRATCH: usize = ATTACHMENTS + MAX_THREADS * MAX_ATTACHMENTS * 8;
/** The first table whose size depends on the device's options. */
export const OBJECTS: usize = (SCRATCH + MAX_THREADS * SCRATCH_BYTES + PAGE_BYTES - 1) & ~(PAGE_BYTES - 1);

/** Where the other tables lie. Written once, before any other thread attaches. */
@unmanaged
export class Layout {
  maxObjects: u32;
  maxCells: u32;
  wallPages: u32;
  firstGeneration: u32;
  cells: usize;
  pageTable: usize;
  arena: usize;
  addressBuckets: usize;
  tombstones: usize;
  /** For each frame, the record of the object that starts there. */
  frameOwners: usize;
  policyEntries: usize;
  /** For each frame, a byte that is 0 while the frame is still all zeros. */
  frameMarks: usize;
  frames: usize;
  windowFrames: usize;
  /** See store-slots.ts. */
  slotDirectory: usize;
  slotBits: usize;
  maxSlots: u32;
  addressSpace: Allocator;
  frameSpace: Allocator;
  arenaSpace: Allocator;
  /** Only the service thread reaches the store. */
  storeIsRemote: bool;
  /** Then it ends with the service thread. */
  storeKeepsState: bool;
  /** Plain LRU, with no guessing ahead. */
  isLru: bool;
}

/** Read and written under the lock. Lists hold pointers, and end in 0. */
@unmanaged
export class Shared {
  /** Calls made on all queues: the clock by which a fault report tells when an object went. */
  submissions: u64;
  tombstonesMade: u32;
  objectHighWater: u32;
  freeObjects: usize;
  cellHighWater: u32;
  freeCells: usize;
  jobHighWater: u32;
  freeJobs: usize;
  activeJobs: u32;
  queuedJobs: u32;
  firstQueuedJob: usize;
  lastQueuedJob: usize;
  firstWaiter: usize;
  lastWaiter: usize;
  prefetchHead: u32;
  prefetchTail: u32;
  /** Pages ever given frames: the clock by which an unused prefetch goes stale. */
  placedPages: u32;
  /** A miss has needed room, so the service thread may write the next victim ahead of need. */
  mayCleanAhead: bool;
  /** A pass that overwrites would like so many pages of a segment to be free. */
  pagesAhead: u32;
  segmentAhead: u32;
  /** Of the store; see pager/depth.ts. */
  latencyMs: f32;
  /** See store-slots.ts. No slot below `firstFreeSlot` is free. */
  usedSlots: u32;
  firstFreeSlot: u32;
  slotHighWater: u32;
  leafHighWater: u32;
  trace: usize;
  /** The users' files that arrays are on. */
  firstFile: usize;
  failureTextLength: u32;
  /** Writes to the store that have failed since one last succeeded. */
  failedWrites: u32;
  /** Threads that had attached, and have since left or died. */
  departures: u32;
  /** The CPU cache's hash table, and the bytes of pages in it. */
  shadowBuckets: usize;
  shadowedBytes: usize;
  /** I/O has failed since a caller's last succeeded, so none is done in the background. */
  isFailing: bool;
  hasUnreportedRead: bool;
  /** There has been work for the service thread. Read without the lock. */
  wantsService: bool;
  hasUnreportedWrite: bool;
}

/** What the lock's holder is in the middle of, for whoever has to finish it. */
@unmanaged
export class Journal {
  /** Objects that are half made or half destroyed, and so must go: one that owns others, and one that may be its. */
  doomedOwner: usize;
  doomed: usize;
  /** A request that is letting go. */
  withdrawn: usize;
  /** The object whose bytes are on the move. It is written after the fields below, which say where to. */
  moved: usize;
  /** For a pool's resource, its new heap. */
  heap: usize;
  range: u32;
  from: usize;
  to: usize;
  /** The pages, or for a pool's resource the bytes, that have arrived. */
  arrived: usize;
  /** The chunk that is taking over the frames `range`, at `to`, of the chunk `from`. */
  heir: usize;
}

@inline
export function journal(): Journal {
  return changetype<Journal>(JOURNAL);
}

/** Spares the doomed, both in one step. */
@inline
export function commit(): void {
  store<u64>(JOURNAL + offsetof<Journal>('doomedOwner'), 0);
}

@inline
export function layout(): Layout {
  return changetype<Layout>(LAYOUT);
}

@inline
export function shared(): Shared {
  return changetype<Shared>(SHARED);
}

@inline
export function counter(which: Counter): i64 {
  return load<i64>(COUNTERS + ((<usize>which) << 3));
}

/** Needs the lock. */
@inline
export function addToCounter(which: Counter, amount: i64): void {
  store<i64>(COUNTERS + ((<usize>which) << 3), counter(which) + amount);
}

@inline
export function isRemoved(): bool {
  return atomic.load<i32>(Word.Removal) != Removal.None;
}

@inline
export function takesSlowPath(reasons: i32): bool {
  return (atomic.load<i32>(Word.SlowPaths) & reasons) != 0;
}

export function setSlowPath(reason: SlowPath, isOn: bool): void {
  if (takesSlowPath(reason) == isOn) return;
  if (isOn) atomic.or<i32>(Word.SlowPaths, reason);
  else atomic.and<i32>(Word.SlowPaths, ~reason);
}

@inline
export function bytesOf(pages: u32): u64 {
  return (<u64>pages) << PAGE_SHIFT;
}

/** The page that holds this byte. */
@inline
export function pageAt(offset: u64): u32 {
  return <u32>(offset >> PAGE_SHIFT);
}

/** How many pages it takes to hold this many bytes. */
@inline
export function pagesFor(bytes: u64): u32 {
  return pageAt(bytes + PAGE_BYTES - 1);
}
