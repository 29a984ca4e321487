// Paging that a submission waits for. Its requests belong to no thread: whichever runs the queue advances them. Needs
// the lock.
import { Mode, Status, isFailure } from '../../base/abi';
import { shared } from '../../tables/header';
import { advanceLocked } from '../../pager/advance';
import { endClaim, withdraw } from '../../pager/holds';
import { Cell, Hold, Member, Request, returnCell } from '../../tables/request';
import { needsTrim } from '../../tables/segment';
import { lowerResidency, deriveState } from '../../pager/derive';
import { wakeService, wakeWaiters } from '../../tables/signals';
import { Submission } from './command';

export function handOver(request: Request, submission: Submission): void {
  submission.paging = request;
  for (let cell = changetype<usize>(request); cell; cell = changetype<Cell>(cell).next)
    changetype<Cell>(cell).thread = 0;
}

/** Takes back the count that granting a request added to each member, and ends it. */
function undo(request: Request): void {
  for (let cell = request.next; cell;) {
    const member = changetype<Member>(cell);
    cell = member.next;
    if (member.isAlive && member.memory.residencyCount) {
      lowerResidency(member.memory);
      deriveState(member.memory);
    }
    returnCell(member);
  }
  returnCell(request);
}

/** Evicts what a managed submission has made resident. */
export function releaseHeld(submission: Submission): void {
  submission.hasAdvanced = false;
  if (!submission.held) return;
  shared().isMidChange = true;
  for (let request = submission.held; request; request = submission.held) {
    submission.held = request.nextWaiter;
    undo(request);
  }
  shared().isMidChange = false;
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
    shared().isMidChange = true;
    withdraw(request);
    submission.paging = null;
    submission.isFailing = false;
    if (submission.isManaged) {
      request.nextWaiter = submission.held;
      submission.held = request;
    } else {
      // Its counts were raised when it was enqueued.
      undo(request);
    }
    shared().isMidChange = false;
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
