// Paging that a submission waits for. Its requests belong to no thread: whichever runs the queue advances them. Needs
// the lock.
import { Mode, Status, isFailure } from '../../base/abi';
import { advanceLocked } from '../../pager/advance';
import { claimMembers, endClaim, withdraw } from '../../pager/holds';
import { Cell, Hold, Member, Request, assignCells, returnCell, returnCells } from '../../tables/request';
import { needsTrim } from '../../tables/segment';
import { deriveState, noteEvicted } from '../../pager/derive';
import { wakeService, wakeWaiters } from '../../tables/signals';
import { Submission } from './command';
import { raiseOnce } from '../../pager/grant';

export function handOver(request: Request, submission: Submission): void {
  submission.paging = request;
  assignCells(request, 0);
}

/** Counts the members of an enqueued request as resident. It can be done again at any stage. */
export function claimEnqueued(request: Request): void {
  claimMembers(request);
  for (let member = request.first; member; member = member!.following) {
    if (!member.isAlive) continue;
    raiseOnce(member);
    deriveState(member.memory);
  }
}

/** Takes back the count that granting a request added to each member. */
function undo(request: Request): void {
  for (let member = request.first; member; member = member!.following) {
    if (!member.isRaised || !member.isAlive || !member.memory.residencyCount) continue;
    member.isRaised = false;
    atomic.sub<u32>(member.memory.residency, 1);
    noteEvicted(member.memory);
    deriveState(member.memory);
  }
}

/** Evicts what a managed submission has made resident. */
export function releaseHeld(submission: Submission): void {
  submission.hasAdvanced = false;
  if (!submission.held) return;
  for (let request = submission.held; request; request = submission.held) {
    undo(request);
    submission.held = request.nextWaiter;
    returnCells(request);
  }
  if (needsTrim()) wakeService();
  wakeWaiters();
}

/** Objects that have been destroyed meanwhile need no paging. */
function dropDeadMembers(request: Request): void {
  for (let before = changetype<Cell>(request); before.next;) {
    const member = changetype<Member>(before.next);
    if (member.isAlive) {
      before = member;
      continue;
    }
    before.next = member.next;
    if (member.hold == <u8>Hold.Claim) endClaim(member);
    returnCell(member);
  }
  request.cursor = request.first;
}

/** As `advanceLocked`. A failure leaves the request to be tried again. */
export function advancePaging(submission: Submission, mode: Mode): Status {
  const request = submission.paging!;
  request.mode = mode;
  const status = advanceLocked(request);
  if (status == Status.Done) {
    withdraw(request);
    submission.isFailing = false;
    if (submission.isManaged) {
      request.nextWaiter = submission.held;
      submission.held = request;
    }
    submission.paging = null;
    // An enqueued request's counts are the caller's to take back.
    if (!submission.isManaged) returnCells(request);
  }
  if (!isFailure(status) || status == Status.Removed) return status;
  request.failed = null;
  // Leases wait for claims to end, and the next try may be a long way off.
  if (submission.isManaged) withdraw(request);
  if (status == Status.Destroyed) {
    dropDeadMembers(request);
  } else if (status == Status.OverWall && submission.held && submission.hasAdvanced) {
    // The list touches more than memory holds, so it goes through in parts.
    releaseHeld(submission);
  } else if (submission.isFailing) {
    return status;
  } else {
    submission.isFailing = true;
  }
  return Status.Again;
}
