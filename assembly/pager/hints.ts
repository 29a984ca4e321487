// What callers and the service thread tell the pager of I/O to come, and of I/O under way. None of it can lose data.
import { Sample, Status } from '../base/abi';
import { OPEN, gateHas } from '../tables/gate';
import { shared } from '../tables/header';
import { unlock } from '../tables/lock';
import { asRecord } from '../tables/record';
import { wakeService } from '../tables/signals';
import { queuePrefetch, takeBack } from './background';
import { depthAhead, learnLatency } from './depth';
import { enter, leave } from './enter';
import { Job, isWanted } from './job';

/** Returns `Done` if the object is in memory, `Wait` if it has been left to the service thread, or a failure. */
export function prefetch(record: usize, generation: u32): Status {
  const resource = asRecord(record);
  if (gateHas(resource.memory.leases, OPEN) && resource.isAt(generation)) return Status.Done;
  if (!enter()) return Status.Removed;
  if (!resource.isAt(generation)) return leave(Status.Destroyed);
  queuePrefetch(resource.memory);
  return leave(Status.Wait);
}

export function cancelPrefetch(record: usize, generation: u32): void {
  if (!enter()) return;
  if (asRecord(record).isAt(generation)) takeBack(asRecord(record).memory);
  unlock();
}

/** See `depthAhead`. */
export function depthOf(record: usize, stalls: u32, eagerness: u32): u32 {
  return depthAhead(asRecord(record), stalls, eagerness);
}

/** Asks for room for `count` more objects like this one, so that the writes which that takes overlap. */
export function makeRoomAhead(record: usize, count: u32): void {
  if (!enter()) return;
  shared().pagesAhead = count * asRecord(record).pageCount;
  shared().segmentAhead = asRecord(record).segment;
  wakeService();
  unlock();
}

/** For a job's owner, after a transfer. */
export function noteLatency(job: usize, ms: f32, sample: Sample): void {
  if (!enter()) return;
  learnLatency(changetype<Job>(job).object, ms, sample);
  unlock();
}

/** For a job's owner, when a transfer has gone on in the background. */
export function deferJob(job: usize): void {
  changetype<Job>(job).isDeferred = true;
}

export function isJobWanted(job: usize): bool {
  return isWanted(changetype<Job>(job));
}
