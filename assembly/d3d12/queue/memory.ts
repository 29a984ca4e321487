// How a queue reaches bytes: every page that any command reads or writes comes through `locate`.
import { Access, CacheTrait, Goal, Mode, PAGE_BYTES, Role, Status } from '../../base/abi';
import { Transfer } from '../../pager/abi';
import { behindCache, showToLeases } from '../cpu-cache/queue-view';
import { shadowOf } from '../cpu-cache/shadows';
import { enterUnlessRemoved } from '../../pager/enter';
import { SlowPath, bytesOf, takesSlowPath, pageAt } from '../../tables/header';
import { afterUnpin } from '../../pager/map';
import { countOf, noteWrite, unpin } from '../../tables/gate';
import { Record } from '../../tables/record';
import { Task } from '../../pager/job';
import { Page, setPages, stateOf } from '../../tables/page-table';
import { loadPages } from '../../pager/load-store';
import { nextTransfer } from '../../pager/steps';
import { addMember, closeRequest, openRequest } from '../../pager/requests';
import { pinUnderLock } from '../../pager/holds';
import { Hold, Member, Request, Stage } from '../../tables/request';
import { unlock } from '../../tables/lock';
import { mappingOf } from '../tiles';
import { withoutBuffered } from '../write-combine/queue-view';
import { Cause } from './abi';
import { Queue, Reference, birthOf, persists } from './command';
import { fault } from './fault';
import { setInnerRequest } from '../../pager/interrupt';
import { currentJob, finishJob } from '../../pager/driving';

// Globals belong to one thread, and these last for one turn at a queue.
/** Its first member pins the source's memory and its second the target's. Both change only under the lock. */
let pins: Request = changetype<Request>(0);
let queue: Queue = changetype<Queue>(0);
/**
 * Once it is not `Done`, nothing more is located, and the piece is done again later. `NotResident` asks for `wanted`.
 */
export let trouble = Status.Done;
/** What a managed submission must make resident. */
export let wanted: usize = 0;
export let wantedGeneration: u32 = 0;
/**
 * Where the command's objects started in their memory when the piece began. A pool may move one while it is not pinned.
 */
export let targetStart: u64 = 0;
export let sourceStart: u64 = 0;
/** The page of its memory that the last `reach` came to. */
let page: u32 = 0;
/** The target's page, while it is being written behind the CPU's cache; otherwise -1. */
let hiddenPage: i32 = -1;
/** The object that is being written, and its page of the target's memory. It is marked before, and again after. */
let written: Record | null = null;
let writtenPage: u32 = 0;

/** Call without the lock. Returns false if there are no cells. */
export function openPins(): bool {
  const request = openRequest(Goal.Transfer, Mode.Blocking);
  if (!request) return false;
  pins = changetype<Request>(request);
  setInnerRequest(request);
  pins.stage = Stage.Granted;
  // They name no object until they pin one.
  if (addMember(request, 0, 0, Access.Read) && addMember(request, 0, 0, Access.Read)) return true;
  closePins();
  return false;
}

export function closePins(): void {
  closeRequest(changetype<usize>(pins));
  setInnerRequest(0);
}

@inline
export function beginPiece(running: Queue): void {
  queue = running;
  targetStart = running.first!.command.target.object.start;
  sourceStart = running.first!.command.source.object.start;
  trouble = Status.Done;
  hiddenPage = -1;
  written = null;
}

function release(member: Member): void {
  if (member.hold != <u8>Hold.Pin) return;
  member.hold = <u8>Hold.Nothing;
  unpin(member.memory.leases);
  afterUnpin(member.memory);
}

/** Needs the lock. */
export function releasePins(): void {
  release(pins.only);
  release(pins.only.following!);
}

function fail(cause: Cause, object: Record | null, birth: u32, offset: u64): Record | null {
  trouble = fault(queue, cause, object, birth, offset);
  return null;
}

@inline
function pinsOn(member: Member, memory: Record): u32 {
  return <u32>(member.hold == <u8>Hold.Pin && member.memory == memory);
}

/** A lease keeps an object for queued work as it does for the CPU. This turn's own pins are no lease. */
function isLeased(memory: Record): bool {
  return countOf(memory.leases) > pinsOn(pins.only, memory) + pinsOn(pins.only.following!, memory);
}

/**
 * The resident or leased memory that holds byte `offset` of a reference's object. Null for a null tile, or trouble.
 * Needs the lock.
 */
export function reach(reference: Reference, offset: u64): Record | null {
  const object = reference.object;
  if (!reference.record) return fail(Cause.Unmapped, null, 0, offset);
  if (!persists(object, reference.generation)) return fail(Cause.Destroyed, object, reference.generation, offset);
  if (offset >= object.size) return fail(Cause.Unmapped, object, reference.generation, offset);
  let memory = object.memory;
  offset += object.start;
  if (object.role == <u8>Role.Reserved) {
    const mapping = mappingOf(object, pageAt(offset));
    if (!mapping || !mapping.heap) return null;
    memory = mapping.heap!;
    offset = bytesOf(mapping.tile) + (offset & (PAGE_BYTES - 1));
    if (!persists(memory, mapping.generation)) return fail(Cause.Destroyed, memory, mapping.generation, offset);
  }
  page = pageAt(offset);
  // The count of an enqueued object runs ahead of its paging.
  const isKept = memory.residencyCount != 0 || isLeased(memory);
  if (isKept && memory.isFramed && (stateOf(memory, page) & (Page.Loaded | Page.Stored)) != Page.Stored) return memory;
  // The lease of one resource keeps its whole heap for queued work, though it pages in only itself.
  if (isKept && !memory.residencyCount && memory.isFramed) queue.first!.isManaged = true;
  if (!queue.first!.isManaged) return fail(Cause.NotResident, memory, birthOf(memory.generation), offset);
  wanted = changetype<usize>(memory);
  wantedGeneration = memory.generation;
  trouble = Status.NotResident;
  return null;
}

/** Takes the lock, unless there is trouble. */
export function enterPiece(): bool {
  if (trouble == Status.Done && !enterUnlessRemoved()) trouble = Status.Removed;
  return trouble == Status.Done;
}

/** Where the page of `reach` is, pinned; or 0 if it has never been written and is only to be read. */
function pinPage(memory: Record, writes: bool): usize {
  const isLoaded = (stateOf(memory, page) & Page.Loaded) != 0;
  if (!isLoaded && !writes && !shadowOf(memory, page)) return 0;
  const member = writes ? pins.only.following! : pins.only;
  if (member.hold != <u8>Hold.Pin || member.memory != memory) {
    release(member);
    member.resource = member.memory = memory;
    member.generation = memory.generation;
    if (!pinUnderLock(member, Goal.Transfer)) trouble = Status.Poll;
  }
  if (!isLoaded && !trouble) {
    trouble = loadPages(Task.Load, memory, page, page + 1, 0, 0, pins) == Status.Run ? Status.Run : Status.Poll;
  }
  return memory.pointer + <usize>bytesOf(page);
}

/** Call when done with the page that was last located for writing. Needs the lock. */
export function endWrite(): void {
  if (written) {
    setPages(pins.only.following!.memory, writtenPage, writtenPage + 1, Page.Written);
    noteWrite(written!);
    written = null;
  }
  if (hiddenPage < 0) return;
  const source = pins.only;
  const memory = source.following!.memory;
  showToLeases(memory, hiddenPage, 1 + pinsOn(source, memory));
  hiddenPage = -1;
}

/**
 * The version of a pinned frame that queues see, which the CPU's cache and write-combine buffers may keep apart from
 * it.
 */
function asQueuesSee(memory: Record, frame: usize, writes: bool): usize {
  if (!(memory.traits & CacheTrait.NonCoherent)) {
    return !writes && takesSlowPath(SlowPath.Combining) ? withoutBuffered(memory, frame) : frame;
  }
  if (!enterPiece()) return 0;
  frame = behindCache(memory, page, writes);
  if (writes) hiddenPage = page;
  unlock();
  return frame;
}

/**
 * The pointer of byte `offset` of a reference's object, which holds to the end of its page and until that side is next
 * located. It is 0 if the page reads as zeros or drops writes, and after any trouble. Call without the lock.
 */
export function locate(reference: Reference, offset: u64, writes: bool): usize {
  if (!enterPiece()) return 0;
  if (writes) endWrite();
  const memory = reach(reference, offset);
  const start = reference.object.start;
  if (memory && start != (writes ? targetStart : sourceStart)) trouble = Status.Again;
  const frame = memory && !trouble ? pinPage(memory, writes) : 0;
  unlock();
  if (trouble == Status.Run) {
    // The page only needs zeroing, which takes no I/O.
    while (nextTransfer(currentJob()) != Transfer.None);
    finishJob(currentJob(), 0);
    trouble = Status.Done;
  }
  if (trouble || !frame) return 0;
  if (writes) {
    setPages(memory!, page, page + 1, Page.Dirty | Page.Written);
    written = reference.object;
    writtenPage = page;
    noteWrite(reference.object);
  }
  const seen = asQueuesSee(memory!, frame, writes);
  return seen ? seen + ((<usize>(offset + start)) & (PAGE_BYTES - 1)) : 0;
}
