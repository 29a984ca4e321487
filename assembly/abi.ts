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
export const PAGE_BYTES = 65536;
/** Room in the address space, and so in the page table. */
export const ADDRESS_BITS = 41;
/** The address of the first page: never 0, and as aligned as anything needs. */
export const FIRST_ADDRESS = 4194304;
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

/** Pointers of the atomic words that JavaScript waits on or reads. Each busy word has a cache line to itself. */
export const enum Word {
  /** Goes up whenever something that a sleeping thread may wait for has changed. */
  Changes = 128,
  /** Goes up when the service thread has new work. */
  Work = 256,
  /** A `Removal`. */
  Removal = 384,
  /** Goes up when a budget changes, and at removal. */
  Budgets = 388,
  /** A `Service`. */
  Service = 392,
}

export const enum Removal {
  None,
  /** Queued work touched memory that it may not. */
  Fault,
  InvalidCall,
  OwnerEnded,
  /** The service thread ended, and the store with it. */
  StoreLost,
  /** From here on the tables are not used again. */
  Corrupt,
  Closed,
}

export const enum Service {
  Absent,
  Started,
  Dead,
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

export const enum Create {
  Resident = 1,
  NonLocal = 2,
  /** Starts at a multiple of 4 MiB rather than 64 KiB. */
  LargeAlignment = 4,
}

/** Where a paged array's chunks page from. */
export const enum Backing {
  Store,
  /** A file that any thread can read and write. */
  File,
  /** A source that only the service thread can read. */
  Remote,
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

export const enum Status {
  Done,
  /** Done, and evicted data now exceeds the budget. */
  DoneOverBudget,
  /** The thread has been given a job to run. */
  Run,
  /** Call again at once. */
  Again,
  /** Waiting for I/O, or for a pin that ends soon. */
  Wait,
  /** Waiting for something that wakes nobody. */
  Poll,
  /** Waiting for room in the budget. */
  Queued,
  /** Likewise, and perhaps only this thread's own leases can make it. */
  QueuedBehindSelf,
  /** A command queue has nothing that it can run: it is empty, or held by a wait. */
  Blocked,
  /** A managed submission has reached memory that it must first make resident. It never leaves the core. */
  NotResident,
  // Failures. Results 0 and 1 in the scratch area are the record and generation at fault, if any; numbers follow.
  Removed,
  Destroyed,
  OverBudget,
  OverWall,
  Fragmented,
  /** Another array holds the same bytes of a file. */
  Aliased,
  StoreFailed,
  StoreFull,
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

/** A call that creates an object returns its record or a status, and every record lies above this. */
export const LAST_STATUS = Status.BrokenBarrier;

export const enum Transfer {
  /** The job is complete. */
  None,
  Read,
  Write,
  /** No I/O this time; ask again. */
  Pause,
}

/** Positions of the results of `nextTransfer`. */
export const enum TransferField {
  Pointer,
  Length,
  Offset,
  /** The record and generation of the array whose backing to use, or 0 for the device's store. */
  Record,
  Generation,
}

/** Positions of the results of `endSync`. */
export const enum SyncField {
  LostBegin,
  LostEnd,
  /** The array has been written since its last flush that succeeded. */
  HasNewWrites,
  /** An earlier flush has found that none can succeed. */
  WasDoomed,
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

/** Positions of the results of `describeSegment`. */
export const enum SegmentField {
  Budget,
  Usage,
  Reservation,
  FramedBytes,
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
