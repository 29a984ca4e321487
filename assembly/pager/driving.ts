// The calls by which a thread takes a job, reports on it and ends it. Its transfers come from steps.ts.
import { Status, Word } from '../base/abi';
import { shared } from '../tables/header';
import { unlock } from '../tables/lock';
import { Flag } from '../tables/record';
import { needsTrim } from '../tables/segment';
import { wakeService, wakeWaiters } from '../tables/signals';
import { self } from '../tables/thread';
import { Room, Sample } from './abi';
import { findBackgroundJob } from './background';
import { learnLatency } from './depth';
import { enter, leave } from './enter';
import { noteFailure } from './failure';
import { Job, isWanted } from './job';
import { endJob } from './load-store';

export function wantsService(): bool {
  return shared().wantsService;
}

/** The job that the last `Status.Run` gave this thread. */
export function currentJob(): usize {
  return self().job;
}

/** `failureLength` is 0, or the length of the failure's description in the scratch area. */
export function finishJob(jobPointer: usize, failureLength: u32): void {
  const job = changetype<Job>(jobPointer);
  if (!enter()) {
    // Closing the device waits for this before it closes the store.
    job.owner = 0;
    return;
  }
  if (failureLength && !job.object.has(Flag.Retired)) noteFailure(job, failureLength);
  endJob(job);
  if (shared().prefetchTail != shared().prefetchHead || needsTrim()) wakeService();
  unlock();
  wakeWaiters();
}

/** For the service thread. Returns `Run`, `Removed`, or `Wait`, after which `Word.Work` changes when there is more. */
export function takeBackgroundJob(room: Room): Status {
  if (!enter()) return Status.Removed;
  const status = findBackgroundJob(room);
  store<bool>(Word.ServiceAsleep, status == Status.Wait);
  return leave(status);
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
