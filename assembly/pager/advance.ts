// Takes a request as far as it can go without I/O or waiting. Needs the lock.
//
//   New -> (Queued) -> Admitted -> (Zeroing) -> Granted
//       \-> Windowing ------------------------/
import { Access, Goal, Mode, Status, lacksRoom } from '../base/abi';
import { arbitrate, isInGap } from './coherence';
import {
  SlowPath,
  SEGMENT_COUNT,
  takesSlowPath,
  isRemoved,
  layout,
  pageAt,
  pagesFor,
  setSlowPath,
  shared,
} from '../tables/header';
import { isPinned } from '../tables/gate';
import { Charge, blame } from '../tables/record';
import { helpInBackground } from './background';
import { makeRoom } from './eviction';
import { reportFailure } from './failure';
import { Task, awaitAnyJob, awaitJob, backgroundRequest, jobOf } from './job';
import { isDirty, loadPages, writeBack } from './load-store';
import { wakeService, wakeWaiters } from '../tables/signals';
import { lastThreadId, self } from '../tables/thread';
import { admit, hasRunningHolder } from './admission';
import { grant } from './grant';
import { claimMembers, withdraw } from './holds';
import { isWorthLoadingAll, pageIn } from './page-in';
import { Hold, Request, Stage } from '../tables/request';
import { needsTrim, segmentAt, segmentOf } from '../tables/segment';
import { lowerResidency, deriveState } from './derive';
import { isWindowAtHand, pageInWindow } from './window';

const MAX_SETBACKS: u8 = 4;

function checkAlive(request: Request): Status {
  for (let member = request.first; member; member = member!.following) {
    if (!member.isAlive) return blame(Status.Destroyed, member.resource, member.generation);
    member.follow();
  }
  return Status.Done;
}

function evict(request: Request): Status {
  for (let member = request.first; member; member = member!.following) {
    if (member.memory.residencyCount) {
      lowerResidency(member.memory);
      continue;
    }
    for (let undone = request.first; undone && undone != member; undone = undone!.following)
      undone.memory.residencyCount++;
    return blame(Status.CountUnderflow, member.memory, member.generation);
  }
  for (let member = request.first; member; member = member!.following) deriveState(member.memory);
  wakeWaiters();
  return needsTrim() ? Status.DoneOverBudget : Status.Done;
}

/** One write for each member. Pages that are still pinned for writing stay dirty after it. */
function flush(request: Request): Status {
  if (!request.isNoted) request.cursor = request.first;
  // A request that was suspended has not been told how its write ended.
  else if (request.stage == Stage.New) request.redoWrite();
  request.isNoted = true;
  request.stage = Stage.Admitted;
  for (let member = request.cursor; member; member = request.cursor) {
    const memory = member.memory;
    if (member.isAlive && memory.job) return awaitJob(jobOf(memory), request);
    if (member.isAlive && !member.isWriteStarted && isDirty(memory)) {
      const status = writeBack(memory, false, request);
      member.isWriteStarted = memory.job != 0;
      return status;
    }
    request.cursor = member.following;
  }
  return Status.Done;
}

function trim(request: Request): Status {
  const isExplicit = request.goal == Goal.Trim;
  for (let index: u32 = 0; index < SEGMENT_COUNT; index++) {
    const status = makeRoom(segmentAt(index), 0, isExplicit ? request : backgroundRequest(request.mode));
    if (status != Status.Done) return isExplicit || status == Status.Run ? status : Status.Done;
  }
  if (!needsTrim()) return Status.Done;
  wakeService();
  // A store that may be slow is not waited for unasked.
  const waits = isExplicit || (request.mode == Mode.Blocking && !layout().storeIsRemote);
  return waits && shared().activeJobs ? awaitAnyJob(request) : Status.Done;
}

/** A transfer takes the whole object if that makes nobody wait, since what is read once is often read again. */
function needsWindow(request: Request): bool {
  const memory = request.only.memory;
  if (memory.isFramed) return false;
  if (isInGap(memory)) return true;
  if (request.sparesStore) return isWindowAtHand(request.only);
  if (request.needsWindow) return true;
  const segment = segmentOf(memory);
  const isWanted = memory.claimCount != 0 || memory.charge == <u8>Charge.Anchored;
  return !isWanted && (shared().firstWaiter != 0 || segment.wantedPages + memory.pageCount > segment.budgetPages);
}

/**
 * A write-back leaves the gates open, so a writer that is quicker than the store could keep memory from ever being
 * freed. Once one has, writers wait for what is on its way out, until nothing needs to go any more.
 */
function holdWriter(request: Request): Status {
  if (!segmentAt(0).isShedding && !segmentAt(1).isShedding) setSlowPath(SlowPath.HoldsWriters, false);
  for (let member = request.first; member && request.mode != Mode.Hurried; member = member!.following) {
    const memory = member.memory;
    const writes = member.access != Access.Read || request.goal == Goal.Map;
    if (writes && memory.job && jobOf(memory).leavingPages && !isPinned(memory))
      return awaitJob(jobOf(memory), request);
  }
  return Status.Done;
}

function begin(request: Request): Status {
  const held = takesSlowPath(SlowPath.HoldsWriters) ? holdWriter(request) : Status.Done;
  if (held != Status.Done) return held;
  if (request.goal == Goal.Transfer && needsWindow(request)) {
    request.stage = Stage.Windowing;
    request.needsWindow = true;
    return Status.Again;
  }
  request.loadsAll = request.goal == Goal.Transfer && isWorthLoadingAll(request.only.memory);
  const status = request.goal == Goal.Transfer && request.only.memory.isFramed ? Status.Done : admit(request);
  if (request.sparesStore) request.isBound = false;
  if (status == Status.Done) claimMembers(request);
  return status == Status.Done ? Status.Again : status;
}

function zeroOverwritten(request: Request): Status {
  for (let member = request.cursor; member; request.cursor = member = member!.following) {
    const memory = member.memory;
    const status = loadPages(Task.Load, memory, pageAt(member.begin), pagesFor(member.end), 0, 0, request);
    if (status != Status.Done) return status == Status.Again ? awaitJob(jobOf(memory), request) : status;
  }
  request.stage = Stage.Granted;
  return Status.Done;
}

function step(request: Request): Status {
  const stage = request.stage;
  if (stage == Stage.Zeroing) return zeroOverwritten(request);
  let status = stage == Stage.Admitted ? pageIn(request) : checkAlive(request);
  if (status != Status.Done) return status;
  if (request.goal == Goal.Evict) return evict(request);
  if (stage != Stage.Admitted && (stage != Stage.Windowing || request.only.hold != <u8>Hold.Pin)) {
    status = arbitrate(request);
    if (status != Status.Done || request.stage == Stage.Granted) return status;
  }
  if (stage == Stage.New || stage == Stage.Queued) return begin(request);
  if (stage == Stage.Windowing) {
    const member = request.only;
    if (member.hold != <u8>Hold.Pin && !needsWindow(request)) return begin(request);
    status = pageInWindow(request);
  }
  return status == Status.Done ? grant(request) : status;
}

/** Starts again when the room that a request was admitted to has been lost, or a transfer can do without it. */
function retries(request: Request, status: Status): bool {
  if (!lacksRoom(status) || request.sparesStore) return false;
  if (request.goal == Goal.Transfer) request.needsWindow = true;
  else if (status != Status.OverBudget || request.stage != Stage.Admitted) return false;
  withdraw(request);
  return true;
}

/** The pins in a lease's way may be other threads' leases, or may have ended just now. */
function outwaitsPins(request: Request): bool {
  if (request.goal != Goal.Lease || lastThreadId() == 1) return false;
  request.setbacks = hasRunningHolder() ? 0 : request.setbacks + 1;
  if (request.mode != Mode.Async) self().parkedOn = changetype<usize>(request);
  return request.setbacks < MAX_SETBACKS;
}

export function advanceLocked(request: Request): Status {
  if (isRemoved() && request.goal != Goal.Flush) return Status.Removed;
  const failed = request.failed;
  if (failed) return reportFailure(failed, request.failedGeneration);
  if (request.goal == Goal.Flush) return flush(request);
  if (request.goal == Goal.Trim || request.goal == Goal.Tidy) return trim(request);

  if (self().parkedOn) self().parkedOn = 0;
  const status = step(request);
  if (status == Status.Fragmented && outwaitsPins(request)) return Status.Poll;
  if (retries(request, status)) return Status.Again;
  if (status == Status.Wait && request.stage == Stage.Admitted && request.mode == Mode.Blocking)
    return helpInBackground(request.mode);
  return status;
}
