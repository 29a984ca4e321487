// Requests and their members live in cells, which record their thread, so that a dead thread's can be found and undone.
// A thread takes cells from a free list of its own, without the lock.
import { Access, Goal, Mode } from '../base/abi';
import { CELL_BYTES, layout, shared } from './header';
import { Record } from './record';
import { self, selfId } from './thread';

const REFILL_COUNT: u32 = 16;
/** A thread with more free cells than this gives them back. */
export const MAX_FREE_CELLS: u32 = 256;

export const enum CellType {
  Free,
  Request,
  Member,
  /** A request whose call an exception has ended. The lock's next holder closes it. */
  Abandoned,
}

export const enum Stage {
  /** Holds nothing. */
  New,
  /** In the queue for budget. */
  Queued,
  /** Its members are claimed, and are being paged in. */
  Admitted,
  /** A transfer that goes through a window. */
  Windowing,
  /** Its members are pinned, and what it overwrites is being zeroed. */
  Zeroing,
  Granted,
}

export const enum Hold {
  Nothing,
  Claim,
  Pin,
}

@unmanaged
export class Cell {
  /** In the free list, the next cell; in a request, its next member. */
  next: usize;
  /** 0 in the device's free list, and in a queue's request. */
  thread: u16;
  type: u8;
}

@unmanaged
export class Member extends Cell {
  hold: u8;
  /** The object as the caller named it. */
  resource: Record;
  generation: u32;
  /** The object whose pages hold it. Valid while `hold` is not `Nothing`. */
  memory: Record;
  /** How long its thread has been idle while it was a pin; see idle.ts. */
  idleMs: u32;
  /** The bytes of `memory` that it stands for. */
  begin: u64;
  end: u64;
  access: Access;
  /** Its bytes are about to be replaced, so pages that it covers need not be read. */
  discards: bool;
  /** In a flush: its write has been started. */
  isWriteStarted: bool;
  /** In a wait for fences: its fence has been at the value awaited, though it may have been rewound since. */
  wasReached: bool;
  /** Its pin lasts until the user ends it. */
  isLeased: bool;
  /** It has added 1 to a count that outlives its request: a map's or, in a queue's request, the residency count. */
  isRaised: bool;
  /** Where the resource started in `memory` when `begin` and `end` were worked out. */
  start: u64;

  @inline get following(): Member | null {
    return changetype<Member | null>(this.next);
  }

  /** These two may be asked of any cell. */
  @inline get isClaim(): bool {
    return this.type == <u8>CellType.Member && this.hold == <u8>Hold.Claim;
  }

  @inline get isPin(): bool {
    return this.type == <u8>CellType.Member && this.hold == <u8>Hold.Pin;
  }

  @inline get isAlive(): bool {
    return this.resource.isAt(this.generation);
  }

  /**
   * Catches up with a resource that its pool has moved, which it can only while the member holds nothing. Needs the
   * lock.
   */
  @inline follow(): void {
    const distance = this.resource.start - this.start;
    this.memory = this.resource.memory;
    this.start += distance;
    this.begin += distance;
    this.end += distance;
  }
}

@unmanaged
export class Request extends Cell {
  /** It may not pass the budget. */
  isBound: bool;
  goal: Goal;
  mode: Mode;
  stage: Stage;
  lastMember: usize;
  /** Members before this one are in memory. */
  cursor: Member | null;
  nextWaiter: Request | null;
  previousWaiter: Request | null;
  subresource: u32;
  /** Jobs that it started and that are not finished. After a recovery it may be too high. */
  jobCount: u32;
  /** The job through which a transfer fills pages that were not read. */
  receiver: usize;
  /** The object whose I/O failed for it. */
  failed: Record | null;
  failedGeneration: u32;
  overwrites: bool;
  /** It has begun once, so the policy has been told of its members, or a flush has set its cursor. */
  isNoted: bool;
  /** A transfer that has turned to a window. */
  needsWindow: bool;
  /** It has been found worth waiting for. */
  hasWaited: bool;
  /** Times in a row that pins have been in its way with no running thread to blame. */
  setbacks: u8;
  /** A transfer that loads all of its object, so that the next ones are hits. */
  loadsAll: bool;
  /**
   * It only reads or must finish a write, and the store takes no writes: it pages out only what is clean, and passes
   * the budget if that is too little.
   */
  sparesStore: bool;
  /** It is part of its thread's `leaseCount`. */
  isCounted: bool;

  @inline get first(): Member | null {
    return changetype<Member | null>(this.next);
  }

  /** A transfer has no subresource, and says in its place that it goes on with a write that has changed bytes. */
  @inline get hasBegun(): bool {
    return this.goal == Goal.Transfer && this.subresource != 0;
  }

  /** It is past the point from which it must be seen through. */
  @inline get isCommitted(): bool {
    return this.stage == Stage.Zeroing || this.stage == Stage.Granted;
  }

  /** May be asked of any cell. */
  @inline get isQueued(): bool {
    return (this.type == <u8>CellType.Request || this.type == <u8>CellType.Abandoned) && this.stage == Stage.Queued;
  }

  /** For a flush whose last write may not have been completed. */
  redoWrite(): void {
    const member = this.cursor;
    if (member) member.isWriteStarted = false;
  }

  /** For goals that take one object. */
  @inline get only(): Member {
    return changetype<Member>(this.next);
  }
}

if (offsetof<Member>() > CELL_BYTES || offsetof<Request>() > CELL_BYTES)
  ERROR('Member or Request has outgrown CELL_BYTES');

@inline
export function cellAt(index: u32): Cell {
  return changetype<Cell>(layout().cells + <usize>index * CELL_BYTES);
}

/** These two see any cell as such: its `type` says whether it is. */
@inline
export function memberAt(index: u32): Member {
  return changetype<Member>(cellAt(index));
}

@inline
export function requestAt(index: u32): Request {
  return changetype<Request>(cellAt(index));
}

/** The thread must have a free cell. */
@inline
export function takeCell(): usize {
  const thread = self();
  const cell = thread.freeCells;
  thread.freeCells = changetype<Cell>(cell).next;
  thread.freeCellCount--;
  changetype<Cell>(cell).next = 0;
  return cell;
}

/** Takes back a request, which holds nothing, and its members. */
@inline
export function recycle(request: Request): void {
  const thread = self();
  let last = changetype<Cell>(request);
  while (true) {
    last.type = <u8>CellType.Free;
    thread.freeCellCount++;
    if (!last.next) break;
    last = changetype<Cell>(last.next);
  }
  last.next = thread.freeCells;
  thread.freeCells = changetype<usize>(request);
}

/** Needs the lock. */
export function refillCells(): void {
  const state = shared();
  const thread = self();
  while (thread.freeCellCount < REFILL_COUNT && (state.freeCells || state.cellHighWater < layout().maxCells)) {
    const cell = state.freeCells ? changetype<Cell>(state.freeCells) : cellAt(state.cellHighWater++);
    state.freeCells = cell.next;
    cell.thread = <u16>selfId;
    cell.next = thread.freeCells;
    thread.freeCells = changetype<usize>(cell);
    thread.freeCellCount++;
  }
}

/** Needs the lock. */
export function returnCell(cell: Cell): void {
  cell.type = <u8>CellType.Free;
  cell.thread = 0;
  cell.next = shared().freeCells;
  shared().freeCells = changetype<usize>(cell);
}

/** Needs the lock. Takes back a request, which holds nothing, and its members. */
export function returnCells(request: Request): void {
  for (let next = changetype<usize>(request); next;) {
    const cell = changetype<Cell>(next);
    next = cell.next;
    returnCell(cell);
  }
}

/** Needs the lock. Gives the request, with its members, to a thread. */
export function assignCells(request: Request, thread: u16): void {
  for (let cell = changetype<usize>(request); cell; cell = changetype<Cell>(cell).next)
    changetype<Cell>(cell).thread = thread;
}

/** During a recovery, the thread of the cells that belong to none and are still in use. */
export const KEPT: u16 = u16.MAX_VALUE;
