// The table of attached threads, and this instance's place in it.
import { MAX_THREADS, SCRATCH_BYTES, SCRATCH_TEXT_OFFSET, ThreadRole, Word } from '../base/abi';
import { SCRATCH, THREADS, THREAD_BYTES } from './header';

/** Any state above these is the token of a live thread. */
export const enum ThreadState {
  Free,
  Joining,
  Dead,
}

/** The next heap that the thread creates is for a pool. */
export const EXPECTED_HEAP: usize = 1;

/** Written by the thread itself, and by whoever clears up after it. Others read it under the lock. */
@unmanaged
export class Thread {
  /** Atomic. */
  state: i32;
  /** What the platform needs, beside the token, to tell whether the thread lives. */
  lifeDescriptor: i32;
  /** Tells the successive occupants of this slot apart. */
  incarnation: u32;
  role: ThreadRole;
  /** This thread's share of `Word.Sleepers`. */
  sleepers: u32;
  /** Atomic. Raised when a request of its becomes the first in the budget's queue; see signals.ts. */
  turn: i32;
  /** Its requests in that queue. Written under the lock. */
  queuedCount: u32;
  leaseCount: u32;
  /** Its syncs of files whose outcome it has yet to record. */
  pendingSyncs: u32;
  freeCells: usize;
  freeCellCount: u32;
  /** The request in which the thread is blocked for want of budget. */
  blockedRequest: usize;
  /** The job that the last `Status.Run` gave it. */
  job: usize;
  /** The object that it last had to page in, and how often in a row the one after was foreseen. */
  lastMiss: usize;
  foreseenMisses: u32;
  /** What it is blocked on besides the budget, if anything: a barrier, or an object that it finds no hole for. */
  parkedOn: usize;
  /** Arena blocks that stay with the slot: its write-combine buffers, and a page for reading around other threads'. */
  combiner: usize;
  pageCopy: usize;
  /** Not 0 while it is idle in a wait; see pager/idle.ts. */
  patienceMs: u32;
  /** The memory that it has pinned for the map of a part, until the part's own gate counts that. */
  halfMapped: usize;
  /** The barrier that it last arrived at, while that arrival counts. */
  arrival: usize;
  arrivalGeneration: u32;
  /** The heap that it has made for a pool, until the pool has it; or `EXPECTED_HEAP`. */
  newHeap: usize;
  newHeapGeneration: u32;
  /** An exception has ended its part in its jobs; in its queues and its new heap; or in its arrival. */
  hasLeftJobs: bool;
  hasLeftQueues: bool;
  hasLeftBarrier: bool;
  /** Working space of the deadlock check. */
  isStuck: bool;

  @inline get stateWord(): usize {
    return changetype<usize>(this) + offsetof<Thread>('state');
  }

  @inline get turnWord(): usize {
    return changetype<usize>(this) + offsetof<Thread>('turn');
  }

  @inline get isLive(): bool {
    return <u32>atomic.load<i32>(this.stateWord) > <u32>ThreadState.Dead;
  }

  /** The service thread only runs jobs. */
  @inline get mayPin(): bool {
    return this.role != ThreadRole.Service;
  }

  @inline get isDead(): bool {
    return atomic.load<i32>(this.stateWord) == ThreadState.Dead;
  }
}

if (offsetof<Thread>() > THREAD_BYTES) ERROR('Thread has outgrown THREAD_BYTES');

/** Thread ids start at 1. Slot 0 holds only the highest id ever used. */
@inline
export function threadAt(id: u32): Thread {
  return changetype<Thread>(THREADS + <usize>id * THREAD_BYTES);
}

@inline
export function lastThreadId(): u32 {
  return atomic.load<u32>(THREADS);
}

// Globals belong to one instance, and so to one thread.
export let selfId: u32 = 0;
export let canBlock: bool = false;

@inline
export function self(): Thread {
  return threadAt(selfId);
}

export function scratch(): usize {
  return SCRATCH + <usize>selfId * SCRATCH_BYTES;
}

@inline
export function scratchText(): usize {
  return scratch() + SCRATCH_TEXT_OFFSET;
}

@inline
export function setResult(position: i32, value: f64): void {
  store<f64>(scratch() + ((<usize>position) << 3), value);
}

/** Takes a free slot without the lock, since a lock needs an owner. Returns the id, or 0 if there is none. */
export function join(role: ThreadRole, token: i32, lifeDescriptor: i32, mayBlock: bool): u32 {
  for (let id: u32 = 1; id < <u32>MAX_THREADS; id++) {
    const thread = threadAt(id);
    // Raised first, so that a thread that dies while joining is never outside the range that others search.
    atomic.cmpxchg<u32>(THREADS, id - 1, id);
    if (atomic.cmpxchg<i32>(thread.stateWord, ThreadState.Free, ThreadState.Joining) != ThreadState.Free) continue;
    thread.lifeDescriptor = lifeDescriptor;
    thread.role = role;
    atomic.store<i32>(thread.stateWord, token);
    selfId = id;
    canBlock = mayBlock;
    return id;
  }
  return 0;
}

/** For a second instance on a thread that has joined through its first. */
export function actAs(id: u32, mayBlock: bool): void {
  selfId = id;
  canBlock = mayBlock;
}

/** The token of a live thread, or 0. */
export function tokenOfThread(id: u32): i32 {
  const state = atomic.load<i32>(threadAt(id).stateWord);
  return <u32>state > <u32>ThreadState.Dead ? state : 0;
}

export function lifeDescriptorOf(id: u32): i32 {
  return threadAt(id).lifeDescriptor;
}

/** Records that the thread with this token will never run the core again. The next to take the lock clears up. */
export function markDead(id: u32, token: i32): void {
  if (atomic.cmpxchg<i32>(threadAt(id).stateWord, token, ThreadState.Dead) == token)
    atomic.store<i32>(Word.Unreaped, 1);
}

export function hasServiceThread(): bool {
  for (let id = lastThreadId(); id; id--)
    if (threadAt(id).isLive && threadAt(id).role == ThreadRole.Service) return true;
  return false;
}
