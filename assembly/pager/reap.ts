// Clears up after threads that have died or left. Needs the lock.
import { Counter, Removal, Service, ThreadRole, Word } from '../base/abi';
import { addToCounter, layout, shared } from '../tables/header';
import { unpin } from '../tables/gate';
import { Task, jobAt } from './job';
import { endJob } from './load-store';
import { dequeue } from './admission';
import { endClaim } from './holds';
import { CellType, Hold, Member, Request, Stage, cellAt, returnCell } from '../tables/request';
import { deriveState } from './derive';
import { deriveAll } from './touched';
import { removeDevice, signal, wakeService } from '../tables/signals';
import { ThreadState, lastThreadId, threadAt } from '../tables/thread';

function endJobs(id: u32): void {
  for (let index: u32 = 0; index < shared().jobHighWater; index++) {
    const job = jobAt(index);
    if (job.task == Task.None) continue;
    const request = job.request;
    if (request && <u32>request.thread == id) job.request = null;
    if (job.owner != id) continue;
    // It may have died between a page's flags and its counts, so have them taken afresh.
    job.endPage = job.page + 1;
    endJob(job);
  }
}

function endRequests(id: u32): void {
  for (let index: u32 = 0; index < shared().cellHighWater; index++) {
    const cell = cellAt(index);
    if (<u32>cell.thread != id) continue;
    const member = changetype<Member>(cell);
    if (cell.type == <u8>CellType.Request) {
      if (changetype<Request>(cell).stage == Stage.Queued) dequeue(changetype<Request>(cell));
    } else if (cell.type == <u8>CellType.Member && member.hold == <u8>Hold.Claim) {
      endClaim(member);
    } else if (cell.type == <u8>CellType.Member && member.hold == <u8>Hold.Pin) {
      member.hold = <u8>Hold.Nothing;
      unpin(member.memory.leases);
      deriveState(member.memory);
    }
    returnCell(cell);
  }
}

/** Releases all that the thread holds. */
export function releaseThread(id: u32): void {
  endJobs(id);
  endRequests(id);
  const thread = threadAt(id);
  atomic.sub<u32>(Word.Sleepers, thread.sleepers);
  thread.sleepers = thread.leaseCount = thread.freeCellCount = thread.foreseenMisses = thread.patienceMs = 0;
  thread.freeCells = thread.blockedRequest = thread.parkedOn = thread.lastMiss = 0;
  thread.incarnation++;
  if (thread.role == ThreadRole.Guest) shared().departures++;
  signal(Word.Changes);
  wakeService();
}

export function reapDeadThreads(): void {
  // Raised again by any death that is noticed from here on.
  atomic.store<i32>(Word.Unreaped, 0);
  for (let id: u32 = 1; id <= lastThreadId(); id++) {
    const thread = threadAt(id);
    if (!thread.isDead) continue;
    releaseThread(id);
    deriveAll();
    addToCounter(Counter.ThreadsLost, 1);
    if (thread.role == ThreadRole.Owner) removeDevice(Removal.OwnerEnded);
    if (thread.role == ThreadRole.Service) {
      atomic.store<i32>(Word.Service, Service.Dead);
      if (layout().storeIsRemote) removeDevice(Removal.StoreLost);
    }
    atomic.store<i32>(thread.stateWord, ThreadState.Free);
  }
}
