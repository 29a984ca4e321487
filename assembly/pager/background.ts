// Paging that nobody waits for: prefetching, trimming to the budget, and writing ahead of need. Needs the lock.
import { Mode, Status } from '../base/abi';
import { Room } from './abi';
import { SEGMENT_COUNT, isRemoved, shared } from '../tables/header';
import { recordAt } from '../tables/record';
import { Request } from '../tables/request';
import { Segment, segmentAt } from '../tables/segment';
import { wakeWaiters } from '../tables/signals';
import { makeRoom } from './eviction';
import { Job, awaitAnyJob, backgroundRequest, isWanted, unqueue } from './job';
import { cancelJob, isDirty, writeBack } from './load-store';
import { makeRoomForPrefetches, runPrefetches } from './prefetch';

function cleanNextVictim(segment: Segment, request: Request): Status {
  const index = segment.policy.victim();
  const victim = recordAt(index);
  const isNext = index != 0 && segment.policy.isLeaving(index) && segment.excessPages + <i32>victim.pageCount > 0;
  const isWorthIt = isNext && !victim.job && isDirty(victim);
  return isWorthIt ? writeBack(victim, false, request) : Status.Wait;
}

/** For a thread that would otherwise sleep until some I/O is done: returns `Run` if it can help, and else `Wait`. */
export function helpInBackground(mode: Mode): Status {
  const request = backgroundRequest(mode);
  return awaitAnyJob(request) == Status.Run || runPrefetches(request) == Status.Run ? Status.Run : Status.Wait;
}

function dropUnwantedJobs(): void {
  for (let job = changetype<Job | null>(shared().firstQueuedJob); job;) {
    const next = job.next;
    if (!isWanted(job)) {
      unqueue(job);
      cancelJob(job);
      wakeWaiters();
    }
    job = next;
  }
}

/** For the service thread: returns `Run` if there is anything to do, and else `Wait`. */
export function findBackgroundJob(room: Room): Status {
  const state = shared();
  const request = backgroundRequest(Mode.Service);
  dropUnwantedJobs();
  if (room != Room.None && awaitAnyJob(request, room == Room.Urgent) == Status.Run) return Status.Run;
  if (room != Room.Any || isRemoved()) return Status.Wait;
  if (makeRoomForPrefetches(request) == Status.Run || runPrefetches(request) == Status.Run) return Status.Run;
  if (state.isFailing) return Status.Wait;
  if (state.pagesAhead && makeRoom(segmentAt(state.segmentAhead), state.pagesAhead, request) == Status.Run)
    return Status.Run;
  state.pagesAhead = 0;
  const cleans = state.mayCleanAhead;
  state.mayCleanAhead = false;
  for (let index: u32 = 0; index < SEGMENT_COUNT; index++) {
    const segment = segmentAt(index);
    if (segment.framedPages > segment.budgetPages && makeRoom(segment, 0, request) == Status.Run) return Status.Run;
    if (cleans && cleanNextVictim(segment, request) == Status.Run) return Status.Run;
  }
  return Status.Wait;
}
