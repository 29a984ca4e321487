// What the core and its TypeScript binding agree on. Both compilers read this file.
//
// Glossary
//   page      64 KiB of an object, the unit of paging and of the budget
//   frame     a page's worth of Wasm memory, which may hold a page
//   pointer   a byte address in Wasm memory
//   address   a GPU virtual address; address / 64 KiB indexes the page table
//   record    the pointer of an object's entry in the object table
//   gate      an atomic word that counts an object's pins of one kind: maps or leases
//   request   a call that may need paging, advanced step by step by its thread
//   job       the I/O of one object, which the core describes and a driver carries out

export const PAGE_SHIFT = 16;
export const PAGE_BYTES = 1 << PAGE_SHIFT;
/** Wasm's 4 GiB. Its pages are as large as ours. */
export const MAX_WASM_PAGES = 65536;
/** Of multisampled textures and their heaps. */
export const LARGE_ALIGNMENT = 4194304;
/** Room in the address space, and so in the page table. */
export const ADDRESS_BITS = 41;
/** The address of the first page: never 0, and as aligned as anything needs. */
export const FIRST_ADDRESS = LARGE_ALIGNMENT;
/** A handle is generation * 2^INDEX_BITS + index. */
export const INDEX_BITS = 22;
export const MAX_THREADS = 512;
export const MAX_BATCH = 65536;
/** The most that a map or residency count can reach. */
export const MAX_COUNT = 0xffffff;

/** Each thread passes text and lists of numbers through a scratch area: f64 results first, then UTF-16 text. */
export const SCRATCH_BYTES = 16384;
export const SCRATCH_TEXT_OFFSET = 1024;
export const MAX_TEXT_LENGTH = (SCRATCH_BYTES - SCRATCH_TEXT_OFFSET) / 2;

/** How much of a store's error message crosses threads. */
export const FAILURE_TEXT_LENGTH = 1000;

/** Pointers of the device's atomic words. Each busy word has a cache line to itself. */
export const enum Word {
  /** Goes up whenever something that a sleeping thread may wait for has changed. */
  Changes = 128,
  /** Goes up when the service thread has new work. */
  Work = 256,
  ServiceAsleep = 260,
  /** A `Removal`. */
  Removal = 384,
  /** Goes up when a budget changes, and at removal. */
  Budgets = 388,
  /** A `Service`. */
  Service = 392,
  /** Set bits send lock-free calls down the locked path. Written under the lock. */
  SlowPaths = 396,
  /** Some thread is known to be dead or to have been interrupted, and has not been cleared up after. */
  Unreaped = 400,
  /** The highest id of a thread that wants a line to the service thread. See src/runtime/sources/lines.ts. */
  LinesWanted = 448,
  /** The lines that are open, plus MAX_THREADS for each service thread that there has been. */
  Lines = 452,
  /** Two random words. */
  LineName = 456,
  /** Writes to sources that have timed out, and may still land. */
  LateWrites = 464,
  /** Goes up when a read that is under way may have become unwanted. */
  Forsaken = 468,
  Lock = 512,
  /** Goes up when the version of some object may have changed since it was last asked for. */
  Versions = 576,
  /** The top of the stack of objects whose gates changed without the lock. */
  Touched = 640,
  /** How many waits are in progress: nobody is woken while it is 0. */
  Sleepers = 768,
  End = 1024,
}

export const enum Removal {
  None,
  /** Queued work touched memory that it may not. */
  Fault,
  InvalidCall,
  OwnerEnded,
  /** The service thread ended, and the store with it. */
  StoreLost,
  Corrupt,
  Closed,
}

/** A device that is removed for any other reason still lets its objects be described, flushed and destroyed. */
export function endsTables(removal: Removal): boolean {
  return removal == Removal.Corrupt || removal == Removal.Closed;
}

export const enum Service {
  Absent,
  Started,
  Dead,
  /** It has opened the store, and takes jobs. */
  Running,
}

export const enum ThreadRole {
  Owner,
  Guest,
  Service,
}

/** How the core treats an object. */
export const enum Role {
  Free,
  /** Has addresses and pages of its own: a heap or a committed resource. */
  Pageable,
  /** A range of its parent, a heap. */
  Placed,
  /** Has addresses but no pages. */
  Reserved,
  /** Has neither: an array, a barrier, a fence. */
  Plain,
}

/** What the API calls an object. */
export const enum Kind {
  Buffer,
  Texture,
  Heap,
  DescriptorHeap,
  QueryHeap,
  PagedArray,
  Barrier,
  Fence,
  Queue,
  CommandList,
  Pool,
}

/** The bits of an object's traits that the core reads. The others are the API's own. */
export const enum CacheTrait {
  /** Write-back pages that queues do not snoop. */
  NonCoherent = 16384,
  /** Its lines stay cached between maps. That is safe only where the CPU just reads. */
  OutlivesMaps = 32768,
}

export const enum Goal {
  Lease,
  Resident,
  Evict,
  Map,
  /** A short pin for `read` or `write`, which may cover only the start of the range asked for. */
  Transfer,
  /** Writes an object's dirty pages to its backing. */
  Flush,
  /** Pages out until every segment is within its budget. */
  Trim,
  /** A trim as the side effect of another call, which must not fail for it. */
  Tidy,
  /** Work that no caller waits for: prefetching, and writing or paging out ahead of need. */
  Background,
}

export const enum Access {
  Read,
  Write,
  Overwrite,
}

/** What the thread behind a request can do about I/O. */
export const enum Mode {
  /** Does what I/O it can reach, and waits for the rest. */
  Blocking,
  /** Does what I/O it can reach, and cannot wait. */
  Hurried,
  /** Leaves all I/O to the service thread. */
  Async,
  /** Is the service thread, which reaches every store. */
  Service,
}

/**
 * Four sorts, each from a stated value on: done, go on, wait, failed. Only the predicates below compare them by size.
 */
export const enum Status {
  Done = 0,
  /** Done, and evicted data now exceeds the budget. */
  DoneOverBudget,
  /** The thread has been given a job to run. */
  Run = 8,
  /** Call again at once. */
  Again,
  /** Waiting for I/O, or for a pin that ends soon. */
  Wait = 16,
  /** Waiting for something that wakes nobody. */
  Poll,
  /** A command queue has nothing that it can run: it is empty, or held by a wait. */
  Blocked,
  /** A managed submission has reached memory that it must first make resident. It never leaves the core. */
  NotResident,
  /** Waiting for room in the budget. */
  Queued,
  /** Likewise, and perhaps only this thread's own leases can make it. */
  QueuedBehindSelf,
  // Failures. `Result.Record` is the object at fault, if any.
  Removed = 32,
  Destroyed,
  OverBudget,
  OverWall,
  Fragmented,
  /** Another array holds the same bytes of a file. */
  Aliased,
  StoreFailed,
  CountOverflow,
  CountUnderflow,
  OutOfObjects,
  OutOfAddresses,
  OutOfArena,
  OutOfCells,
  /** A command list is in the wrong state, or of the wrong type, for the call. */
  BadList,
  MissingParty,
  BrokenBarrier,
}

export function isDone(status: Status): boolean {
  return status < Status.Run;
}

export function isWaiting(status: Status): boolean {
  return status >= Status.Wait && status < Status.Removed;
}

export function isQueued(status: Status): boolean {
  return status == Status.Queued || status == Status.QueuedBehindSelf;
}

export function isFailure(status: Status): boolean {
  return status >= Status.Removed;
}

export function lacksRoom(status: Status): boolean {
  return status == Status.OverBudget || status == Status.OverWall || status == Status.Fragmented;
}

/** A call that creates an object returns its record or a status. No record lies below this, and no status above. */
export const FIRST_RECORD = 128;
/** For `abandon`, in place of a request: the thread's last arrival at a barrier. */
export const ARRIVAL = 1;

/**
 * Positions in the scratch area of what calls return besides their value. Calls that describe something have lists of
 * their own.
 */
export const enum Result {
  Record,
  Generation,
  /** Of a failure for want of room: what the call needs, what others keep, and the limit. */
  NeededBytes,
  KeptBytes,
  LimitBytes,
  /** Of `Status.Aliased`: the other object. */
  Rival,
  RivalGeneration,
  /** The lengths of the texts in the scratch area. */
  FailureLength,
  NameLength,
  DetailLength,
  /** Of a new object: whether it is resident already, and how much of it the caller must zero. */
  IsResident,
  StaleBytes,
  Offset,
  Traits,
  Round,
  Position,
  ListState,
  Submission,
  File,
  Moves,
  BytesMoved,
  Count,
}

/** Positions of the results of `identifyObject` and `describeResidency`. */
export const enum ObjectField {
  Role,
  Kind,
  Traits,
  Size,
  Address,
  Offset,
  ParentRecord,
  ParentGeneration,
  ResidencyCount,
  MapCount,
  LeaseCount,
  Priority,
  FramedBytes,
  StoredBytes,
  DirtyBytes,
  IsFramed,
}

/** Positions of the results of `describeNextHeap`. */
export const enum PoolField {
  Record,
  Generation,
  Size,
  Traits,
  AllocationCount,
  AllocatedBytes,
  IsDedicated,
}

/** Positions of the counters in the header, and of the results of `describeDevice`. */
export const enum Counter {
  BytesPagedIn,
  BytesPagedOut,
  Reads,
  Writes,
  PageOuts,
  Prefetches,
  BytesMoved,
  StoreFailures,
  ThreadsLost,
  Objects,
  FramedBytes,
  PeakFramedBytes,
  StoreBytes,
  Count,
}

/** Which of `validate`'s checks failed. */
export const enum Broken {
  Nothing,
  Allocator,
  Policy,
  ObjectTable,
  Frames,
  PageTable,
  Gates,
  Charges,
  Jobs,
  Requests,
  Lists,
}
