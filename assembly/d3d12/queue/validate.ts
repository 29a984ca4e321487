// Needs the lock, and ends whatever the queues hold.
import { layout } from '../../tables/header';
import { Submission, queues } from './command';

/** Each busy queue has a chain of submissions that ends at its last, in the order of their numbers. */
export function areQueuesSound(): bool {
  let blocks = layout().arenaSpace.allocationCount;
  for (let queue = queues().firstBusy; queue; queue = queue!.next) {
    let last: Submission | null = null;
    for (let submission = queue.first; submission; submission = submission!.next) {
      if (!blocks-- || submission.at > submission.end || (last && last.number >= submission.number)) return false;
      last = submission;
    }
    if (!last || last != queue.last) return false;
  }
  return true;
}
