// Runs queues, on whichever thread asks: the service thread, one that waits for a fence, or one that steps a queue by
// hand. A turn is short, so that its thread soon returns to JavaScript.
import { Access, Goal, Mode, Status, Word } from '../../base/abi';
import { enter } from '../../pager/enter';
import { freeBlock } from '../../tables/arena';
import { isRemoved } from '../../tables/header';
import { asRecord } from '../../tables/record';
import { addMember, closeRequest, openRequest } from '../../pager/requests';
import { Request } from '../../tables/request';
import { unlock } from '../../tables/lock';
import { signal } from '../../tables/signals';
import { self, selfId, threadAt } from '../../tables/thread';
import { Action, changesTiles, touchesMemory } from './abi';
import { findFailingAwaited } from './awaited';
import { Queue, Submission, queues } from './command';
import { STEP_COST, cost, executePiece } from './execute';
import { isPassable, setFence } from './fence';
import { changeMappings } from './mappings';
import { beginPiece, closePins, endWrite, openPins, releasePins, trouble, wanted, wantedGeneration } from './memory';
import { advancePaging, handOver, releaseHeld } from './paging';
import { finishJoining, linkTo, queueOf } from './submit';

const TURN_BYTES: i32 = 1 << 20;

/** What is left of this thread's turn. */
let allowance: i32 = 0;
/** False once the lock could not be taken again. */
let isLocked = false;

/** Returns 0 if there are no cells for it. */
function requestWanted(): usize {
  const request = openRequest(Goal.Resident, Mode.Async);
  if (!request || addMember(request, wanted, wantedGeneration, Access.Read)) return request;
  closeRequest(request);
  return 0;
}

/** Lets go of the lock meanwhile. */
function touchMemory(queue: Queue, submission: Submission): Status {
  unlock();
  beginPiece(queue);
  const isComplete = executePiece(submission);
  const request = trouble == Status.NotResident ? requestWanted() : 0;
  isLocked = enter();
  if (!isLocked) return Status.Removed;
  endWrite();
  if (trouble == Status.Done) {
    allowance -= cost;
    submission.hasAdvanced = true;
    return isComplete ? Status.Done : Status.Again;
  }
  if (trouble != Status.NotResident) return trouble;
  if (request) handOver(changetype<Request>(request), submission);
  else releaseHeld(submission);
  return request ? Status.Again : Status.Poll;
}

/** Returns `Done` if it completed the submission's command, and `Blocked` if that is a wait that holds. */
function advanceCommand(queue: Queue, submission: Submission): Status {
  const command = submission.command;
  const action = <Action>command.action;
  if (touchesMemory(action)) return touchMemory(queue, submission);
  if (action == Action.Wait && !isPassable(command)) {
    queues().isAnyBlocked = true;
    return Status.Blocked;
  }
  allowance -= changesTiles(action) ? STEP_COST << 4 : STEP_COST;
  if (changesTiles(action)) return changeMappings(queue);
  if (action == Action.Begin) {
    releaseHeld(submission);
    submission.begin = command;
  } else if (action == Action.Signal && command.target.isAlive) {
    setFence(command.target.object, command.target.offset);
  }
  return Status.Done;
}

/** Returns `Done` if it came to the submission's end, and `Again` if the turn ended first. */
function advanceSubmission(queue: Queue, submission: Submission, mode: Mode): Status {
  while (submission.at != submission.end) {
    if (isRemoved()) return Status.Removed;
    if (allowance <= 0) return Status.Again;
    const isPaging = submission.paging != null;
    const status = isPaging ? advancePaging(submission, mode) : advanceCommand(queue, submission);
    if (status == Status.Queued) return Status.Blocked;
    if (status != Status.Done && status != Status.Again) return status == Status.Wait ? Status.Poll : status;
    if (isPaging) {
      allowance -= STEP_COST;
      if (submission.isFailing) return Status.Again;
    } else if (status == Status.Done) {
      submission.done = 0;
      submission.at += submission.command.length;
    }
  }
  return Status.Done;
}

/** Takes the first submission off the queue, and the queue off the busy list if that was its last. */
function retire(queue: Queue, submission: Submission): void {
  releaseHeld(submission);
  const link = linkTo(queue);
  queue.first = submission.next;
  if (!submission.next) {
    queue.last = null;
    store<Queue | null>(link, queue.next);
  }
  freeBlock(submission.snapshot);
  freeBlock(changetype<usize>(submission));
}

@inline
function isTaken(queue: Queue): bool {
  return queue.runner != 0 && queue.runner != selfId && threadAt(queue.runner).incarnation == queue.incarnation;
}

/** One turn at a busy queue, or at its first submission only. Returns as `advanceSubmission` does. */
function takeTurn(queue: Queue, mode: Mode, isSingle: bool): Status {
  queue.runner = selfId;
  queue.incarnation = self().incarnation;
  let status: Status;
  do {
    status = advanceSubmission(queue, queue.first!, mode);
    if (!isLocked) return status;
    // Before the fence that may follow, so that whoever sees it finds nothing pinned.
    releasePins();
    if (status == Status.Done) retire(queue, queue.first!);
  } while (status == Status.Done && queue.first && !isSingle);
  queue.runner = 0;
  if (queue.isOrphan && !queue.first) freeBlock(changetype<usize>(queue));
  return status;
}

function moveToEnd(queue: Queue): void {
  if (!queue.next) return;
  queues().joining = queue;
  store<Queue | null>(linkTo(queue), queue.next);
  finishJoining(queue);
}

function runAny(mode: Mode, mayRetry: bool, watch: Request | null, needsAll: bool): Status {
  let outcome = Status.Done;
  let failing: Queue | null = null;
  for (let queue = queues().firstBusy; queue; queue = queue!.next) {
    if (queue.isManual) continue;
    if (isTaken(queue)) {
      outcome = Status.Wait;
    } else if (queue.first!.isFailing) {
      failing = queue;
    } else {
      const status = takeTurn(queue, mode, false);
      if (status == Status.Done) return Status.Again;
      if (status == Status.Removed || status == Status.Run) return status;
      if (allowance < TURN_BYTES) {
        moveToEnd(queue);
        return Status.Again;
      }
      if (status == Status.Poll && outcome == Status.Done) outcome = status;
    }
  }
  // The lock may have been let go since it was found, unless nothing has been tried.
  if (!failing || !mayRetry || outcome != Status.Done) return outcome;
  if (watch) failing = findFailingAwaited(watch, needsAll);
  if (!failing || isTaken(failing)) return outcome;
  moveToEnd(failing);
  const status = takeTurn(failing, mode, false);
  return status == Status.Done || status == Status.Blocked ? Status.Again : status;
}

function beginTurn(): Status {
  if (!openPins()) return isRemoved() ? Status.Removed : Status.Poll;
  allowance = TURN_BYTES;
  isLocked = enter();
  return isLocked ? Status.Done : endTurn(Status.Removed);
}

function endTurn(status: Status): Status {
  if (isLocked) unlock();
  closePins();
  return status;
}

/**
 * Gives a turn to some queue that runs by itself. Returns `Again` if it did work, `Run` for a job, `Wait` if another
 * thread is at work, `Poll` if paging is, and `Done` if nothing can run. With `mayRetry`, paging that failed is tried
 * and may fail again.
 */
export function runQueues(mode: Mode, mayRetry: bool): Status {
  return runSome(mode, mayRetry, null, false);
}

/** As `runQueues`, for a wait for fences, which is told only of the failures that stand in its way. */
export function runQueuesFor(watch: usize, needsAll: bool, mode: Mode): Status {
  return runSome(mode, true, changetype<Request>(watch), needsAll);
}

function runSome(mode: Mode, mayRetry: bool, watch: Request | null, needsAll: bool): Status {
  if (!atomic.load<usize>(queues().firstBusyLink) || isRemoved()) return Status.Done;
  let status = beginTurn();
  if (status) return status;
  status = runAny(mode, mayRetry, watch, needsAll);
  // This thread may not come back for the rest.
  if (isLocked && status != Status.Done && status != Status.Wait && queues().firstBusy && mode != Mode.Service)
    signal(Word.Work);
  return endTurn(status);
}

/**
 * Gives a turn to the first submission of a queue.
 * Returns `Done` if that finished it, and `Blocked` if there is none that can run.
 */
export function stepQueue(record: usize, generation: u32, mode: Mode): Status {
  const status = isRemoved() ? Status.Removed : beginTurn();
  if (status) return status;
  if (!asRecord(record).isAt(generation)) return endTurn(Status.Destroyed);
  const queue = queueOf(record);
  return endTurn(!queue.first ? Status.Blocked : isTaken(queue) ? Status.Poll : takeTurn(queue, mode, true));
}
