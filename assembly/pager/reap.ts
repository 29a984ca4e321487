// Clears up after threads that have died or left, or that an exception has thrown out of a call. Needs the lock.
import { Counter, Goal, Removal, Service, ThreadRole, Word } from '../base/abi';
import { addToCounter, layout, shared } from '../tables/header';
import { unpin } from '../tables/gate';
import { Task, jobAt } from './job';
import { cancelJob } from './load-store';
import { dequeue } from './admission';
import { endClaim, withdraw } from './holds';
import { CellType, Hold, Request, Stage, memberAt, requestAt, returnCell, returnCells } from '../tables/request';
import { deriveState } from './derive';
import { deriveAll } from './touched';
import { removeDevice, signal, wakeService } from '../tables/signals';
import { ThreadState, lastThreadId, threadAt } from '../tables/thread';
import { owesRivals, updateRivals } from './coherence';
import { undoMap } from './interrupt';
import { undoHalfMap } from './map';
import { liftSeals } from './seal';

function endJobs(id: u32): void {
  for (let index: u32 = 0; index < shared().jobHighWater; index++) {
    const job = jobAt(index);
    if (job.task == Task.None) continue;
    const request = job.request;
    if (request && <u32>request.thread == id) job.request = null;
    if (job.owner == id) cancelJob(job);
  }
}

/** A write that was cut short must still look the same through every array. */
function settleRivals(request: Request): void {
  if (request.stage == Stage.Granted && owesRivals(request) && request.only.isPin) updateRivals(request.only);
}

function takeMapBack(request: Request): void {
  const member = request.first;
  if (request.goal != Goal.Map || !member || !member.isRaised) return;
  member.isRaised = false;
  undoMap(changetype<usize>(member.resource), member.generation, request.subresource);
}

function closeAbandoned(): void {
  for (let index: u32 = 0; index < shared().cellHighWater; index++) {
    const request = requestAt(index);
    if (request.type != <u8>CellType.Abandoned) continue;
    // A job that fills its pages is the only one of its own that must not outlive it.
    for (let at: u32 = 0; request.jobCount && at < shared().jobHighWater; at++) {
      if (jobAt(at).task == Task.Receive && jobAt(at).request == request) cancelJob(jobAt(at));
    }
    settleRivals(request);
    takeMapBack(request);
    withdraw(request);
    threadAt(request.thread).blockedRequest = 0;
    returnCells(request);
  }
}

function clearUpInterruption(id: u32): void {
  const thread = threadAt(id);
  if (thread.hasLeftQueues) {
    Extension.afterInterruption(id);
    thread.hasLeftQueues = false;
  }
  if (!thread.hasLeftJobs) return;
  for (let index: u32 = 0; index < shared().jobHighWater; index++) {
    const job = jobAt(index);
    if (job.owner == id && job.task != Task.None && job.task != Task.Receive && !job.isDeferred) cancelJob(job);
  }
  thread.hasLeftJobs = false;
}

function endRequests(id: u32): void {
  for (let index: u32 = 0; index < shared().cellHighWater; index++) {
    const request = requestAt(index);
    if (<u32>request.thread != id || request.type != <u8>CellType.Request) continue;
    settleRivals(request);
    if (request.isQueued) dequeue(request);
    // Its members are about to go, in any order.
    returnCell(request);
  }
  for (let index: u32 = 0; index < shared().cellHighWater; index++) {
    const member = memberAt(index);
    if (<u32>member.thread != id) continue;
    if (member.isClaim) {
      endClaim(member);
    } else if (member.isPin) {
      member.hold = <u8>Hold.Nothing;
      unpin(member.memory.leases);
      deriveState(member.memory);
    }
    returnCell(member);
  }
}

/** Releases all that the thread holds. */
export function releaseThread(id: u32): void {
  threadAt(id).pendingSyncs = 0;
  endJobs(id);
  closeAbandoned();
  endRequests(id);
  const thread = threadAt(id);
  undoHalfMap(thread);
  const sleepers = thread.sleepers;
  thread.sleepers = 0;
  atomic.sub<u32>(Word.Sleepers, sleepers);
  thread.leaseCount = thread.freeCellCount = thread.foreseenMisses = thread.patienceMs = 0;
  thread.freeCells = thread.blockedRequest = thread.parkedOn = thread.arrival = thread.lastMiss = 0;
  thread.incarnation++;
  if (thread.role == ThreadRole.Guest) shared().departures++;
  signal(Word.Changes);
  wakeService();
}

export function reapThreads(): void {
  // Raised again by any death that is noticed from here on.
  atomic.store<i32>(Word.Unreaped, 0);
  for (let id: u32 = 1; id <= lastThreadId(); id++) {
    const thread = threadAt(id);
    clearUpInterruption(id);
    if (!thread.isDead) continue;
    Extension.afterInterruption(id);
    liftSeals(id);
    releaseThread(id);
    deriveAll();
    if (thread.role == ThreadRole.Owner) removeDevice(Removal.OwnerEnded);
    if (thread.role == ThreadRole.Service) {
      atomic.store<i32>(Word.Service, Service.Dead);
      if (layout().storeKeepsState) removeDevice(Removal.StoreLost);
    }
    atomic.store<i32>(thread.stateWord, ThreadState.Free);
    addToCounter(Counter.ThreadsLost, 1);
  }
  closeAbandoned();
  deriveAll();
  signal(Word.Changes);
}
