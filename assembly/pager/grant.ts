// Turns a request whose members are in memory into what it asked for. Needs the lock.
import { Goal, MAX_COUNT, Status } from '../base/abi';
import { pageAt, pagesFor } from '../tables/header';
import { pinMap } from './map';
import { shut } from '../tables/gate';
import { Flag, blame } from '../tables/record';
import { frameMark } from './frames';
import { Job, Task, makeJob } from './job';
import { Page, countPages, endOfCovered, firstCovered, framePointer, setPages, stateOf } from '../tables/page-table';
import { endJob } from './load-store';
import { selfId } from '../tables/thread';
import { endClaim, markWritten, pinUnderLock } from './holds';
import { discard, zeroBesidePins } from './overwrite';
import { Hold, Member, Request, Stage } from '../tables/request';
import { deriveState } from './derive';

/**
 * Returns `Again`, having changed nothing, if another thread has just pinned something that the lease would discard.
 */
function discardOverwritten(request: Request): Status {
  let isExclusive = true;
  for (let member = request.first; member; member = member!.following) {
    if (member.discards && !shut(member.memory)) isExclusive = false;
  }
  for (let member = request.first; member; member = member!.following) {
    if (member.discards && isExclusive) discard(member);
  }
  for (let member = request.first; member && !isExclusive; member = member!.following) deriveState(member.memory);
  if (isExclusive) zeroBesidePins(request);
  return isExclusive ? Status.Done : Status.Again;
}

/**
 * Pages that a write covers were not read. They stay missing, and other threads wait, until the caller has filled them.
 */
function beginReceiving(request: Request): void {
  const member = request.only;
  const memory = member.memory;
  const first = firstCovered(member.begin);
  const end = endOfCovered(memory, member.end);
  if (!member.discards || !memory.missingPages || !countPages(memory, first, end, Page.Loaded, 0)) {
    markWritten(member, Goal.Transfer);
    return;
  }
  const job = makeJob(Task.Receive, memory, first, end, request);
  job.owner = <u16>selfId;
  request.receiver = changetype<usize>(job);
  for (let page = first; page < end; page++) store<u8>(frameMark(framePointer(memory, page)), 1);
  // Pages that are loaded change as soon as the caller writes, even if it never finishes.
  for (let page = pageAt(member.begin); page < pagesFor(member.end); page++) {
    if (stateOf(memory, page) & Page.Loaded) setPages(memory, page, page + 1, Page.Dirty);
  }
}

export function endReceiving(request: Request): void {
  const job = changetype<Job>(request.receiver);
  request.receiver = 0;
  job.loadedPages = <u16>countPages(job.object, job.page, job.endPage, Page.Loaded, 0);
  setPages(job.object, job.page, job.endPage, Page.Loaded | Page.Dirty | Page.Written);
  job.page = job.endPage;
  endJob(job);
}

/** A queue's request outlives the thread that advances it, so each of its steps may be taken twice. */
export function raiseOnce(member: Member): void {
  if (member.isRaised) return;
  member.isRaised = true;
  atomic.add<u32>(member.memory.residency, 1);
}

function raiseResidency(request: Request): Status {
  for (let member = request.first; member; member = member!.following) {
    const memory = member.memory;
    // Its claims are as many as its entries in this batch, or more.
    if (memory.residencyCount + memory.claimCount > <u32>MAX_COUNT)
      return blame(Status.CountOverflow, memory, member.generation);
  }
  for (let member = request.first; member; member = member!.following) {
    if (request.thread) member.memory.residencyCount++;
    else raiseOnce(member);
  }
  return Status.Done;
}

export function grant(request: Request): Status {
  const goal = request.goal;
  let status = Status.Done;
  for (let member = request.first; member && goal != Goal.Resident; member = member!.following) {
    if (member.memory.has(Flag.Sealed)) return blame(Status.Destroyed, member.resource, member.generation);
    if (goal != Goal.Map) Extension.revealBytes(member.memory, member.begin, member.end);
  }
  if (goal == Goal.Resident) {
    status = raiseResidency(request);
  } else if (goal == Goal.Map) {
    const member = request.only;
    member.isRaised = pinMap(member.resource, request.subresource, member.begin, member.end);
    if (!member.isRaised) status = blame(Status.CountOverflow, member.resource, member.generation);
  } else if (request.overwrites) {
    status = discardOverwritten(request);
  }
  if (status != Status.Done) return status;

  for (let member = request.first; member; member = member!.following) {
    if (member.hold != <u8>Hold.Claim) continue;
    if (goal == Goal.Lease || goal == Goal.Transfer) pinUnderLock(member, goal);
    if (goal == Goal.Lease) markWritten(member, goal);
    endClaim(member);
  }
  if (goal == Goal.Transfer) beginReceiving(request);
  request.stage = request.overwrites ? Stage.Zeroing : Stage.Granted;
  return request.overwrites ? Status.Again : Status.Done;
}
