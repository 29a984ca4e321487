// Finds the queues that a thread's wait for fences depends on: those that are to signal its fences, and those that
// these wait for in turn. Needs the lock.
import { enter, leave } from '../../pager/enter';
import { Record } from '../../tables/record';
import { Member, Request } from '../../tables/request';
import { Action } from './abi';
import { Queue, Submission, queues } from './command';
import { isPassable, isReached } from './fence';

@inline
function isPending(submission: Submission, action: Action): bool {
  return submission.at != submission.end && submission.command.action == <u8>action;
}

function isHeld(submission: Submission): bool {
  return isPending(submission, Action.Wait) && !isPassable(submission.command);
}

function markSignallers(fence: Record, value: u64): void {
  for (let queue = queues().firstBusy; queue; queue = queue!.next) {
    let signal = queue.first;
    for (; signal; signal = signal!.next) {
      if (
        isPending(signal, Action.Signal) &&
        signal.command.target.object == fence &&
        signal.command.target.offset >= value
      )
        break;
    }
    const known = queue.awaited;
    if (!signal || (known && known.number >= signal.number)) continue;
    queue.awaited = signal;
    for (let before = known ? known : queue.first!; before != signal; before = before.next!) {
      if (isHeld(before)) markSignallers(before.command.target.object, before.command.target.offset);
    }
  }
}

function markFor(member: Member): void {
  for (let queue = queues().firstBusy; queue; queue = queue!.next) queue.awaited = null;
  if (!isReached(member)) markSignallers(member.resource, member.begin);
}

/**
 * A queue whose paging has failed and that stands in the wait's way, if there is one. Other queues' failures are not
 * its own.
 */
export function findFailingAwaited(watch: Request, needsAll: bool): Queue | null {
  let failing: Queue | null = null;
  for (let member = watch.first; member; member = member!.following) {
    markFor(member);
    failing = queues().firstBusy;
    while (failing && !(failing.awaited != null && !failing.isManual && failing.first!.isFailing))
      failing = failing.next;
    if ((failing != null) == needsAll) break;
  }
  return failing;
}

/** Whether no queue is at work for this wait, so that only a thread can end it. */
export function isWatchIdle(watch: usize): bool {
  if (!enter()) return false;
  for (let member = changetype<Request>(watch).first; member; member = member!.following) {
    markFor(member);
    for (let queue = queues().firstBusy; queue; queue = queue!.next) {
      if (queue.awaited && !queue.isManual && !isHeld(queue.first!)) return leave(false);
    }
  }
  return leave(true);
}
