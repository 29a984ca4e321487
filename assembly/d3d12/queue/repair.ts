// The queues' part in a recovery. The truth is the list of busy queues, their submissions, and the requests of these.
import { withdraw } from '../../pager/holds';
import { keepBlock } from '../../tables/arena';
import { asRecord } from '../../tables/record';
import { KEPT, assignCells } from '../../tables/request';
import { Queue, queues } from './command';
import { LABEL } from './fault';
import { claimEnqueued } from './paging';
import { finishJoining, linkTo } from './submit';

function repairQueue(queue: Queue): void {
  const object = asRecord(queue.record);
  if (queue.record && !object.isAt(queue.generation)) {
    if (object.data == changetype<usize>(queue)) object.data = 0;
    queue.isOrphan = true;
    queue.isManual = false;
  }
  for (let submission = queue.first; submission; submission = submission!.next) {
    queue.last = submission;
    if (submission.paging == submission.held) submission.paging = null;
    const paging = submission.paging;
    if (paging) assignCells(paging, KEPT);
    for (let held = submission.held; held; held = held!.nextWaiter) assignCells(held, KEPT);
  }
}

export function repairQueues(): void {
  const joining = queues().joining;
  let isListed = false;
  for (let queue = queues().firstBusy; queue; queue = queue!.next) {
    if (queue == joining) isListed = true;
    if (!queue.first) store<Queue | null>(linkTo(queue), queue.next);
  }
  if (joining && joining.first && !isListed) finishJoining(joining);
  queues().joining = null;
  for (let queue = queues().firstBusy; queue; queue = queue!.next) repairQueue(queue);
}

/** Any of these requests may have been stopped between two stages. */
export function restartPaging(): void {
  for (let queue = queues().firstBusy; queue; queue = queue!.next) {
    for (let submission = queue.first; submission; submission = submission!.next) {
      const paging = submission.paging;
      if (paging && submission.isManaged) withdraw(paging);
      else if (paging) claimEnqueued(paging);
    }
  }
}

export function keepQueues(): void {
  keepBlock(load<usize>(LABEL));
  for (let queue = queues().firstBusy; queue; queue = queue!.next) {
    if (queue.isOrphan) keepBlock(changetype<usize>(queue));
    for (let submission = queue.first; submission; submission = submission!.next) {
      keepBlock(changetype<usize>(submission));
      keepBlock(submission.snapshot);
    }
  }
}

export function dismissRunner(thread: u32): void {
  for (let queue = queues().firstBusy; queue; queue = queue!.next) if (queue.runner == thread) queue.runner = 0;
}
