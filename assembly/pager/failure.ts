// Gets a store's failure to a caller. Needs the lock.
//
// A job's own request hears of its failure. One in the background is kept for the next call that needs that object
// read, or needs anything written. Background I/O then rests until a caller's succeeds, so one fault is told once.
import { Counter, FAILURE_TEXT_LENGTH, Goal, Result, Status } from '../base/abi';
import { FAILURE_TEXT, addToCounter, shared } from '../tables/header';
import { Flag, Record, blame } from '../tables/record';
import { Request } from '../tables/request';
import { scratchText, setResult } from '../tables/thread';
import { Job, Task } from './job';

/** The failure that this thread is about to note is that the store has no room. */
let isFull = false;

export function noteFull(): void {
  isFull = true;
}

/** The description is in the scratch area. */
export function noteFailure(job: Job, textLength: u32): void {
  const state = shared();
  const object = job.object;
  const request = job.request;
  state.failureTextLength = min(textLength, <u32>FAILURE_TEXT_LENGTH);
  memory.copy(FAILURE_TEXT, scratchText(), (<usize>state.failureTextLength) << 1);
  addToCounter(Counter.StoreFailures, 1);
  // A store that is full needs no second failure to prove that it lasts.
  if (job.task == Task.Write) state.failedWrites += isFull ? 2 : 1;
  if (request) {
    request.failed = object;
    request.failedGeneration = object.generation;
  } else if (job.task != Task.Write) {
    object.set(Flag.ReadFailed);
    if (!state.isFailing) state.hasUnreportedRead = true;
  } else if (!state.isFailing && !isFull) {
    state.hasUnreportedWrite = true;
  }
  state.isFailing = true;
  isFull = false;
}

/** Puts the description of the last failure in the scratch area: its length is `Result.FailureLength`. */
export function reportFailure(object: Record, generation: u32): Status {
  const state = shared();
  state.hasUnreportedRead = state.hasUnreportedWrite = false;
  memory.copy(scratchText(), FAILURE_TEXT, (<usize>state.failureTextLength) << 1);
  setResult(Result.FailureLength, state.failureTextLength);
  return blame(Status.StoreFailed, object, generation);
}

/** Whether this request, about to read or write the object, must first be told of a failure in the background. */
export function owesReport(request: Request, object: Record, isWrite: bool): bool {
  if (request.goal == Goal.Background) return false;
  if (isWrite) return shared().hasUnreportedWrite;
  const hasFailed = object.has(Flag.ReadFailed);
  object.clear(Flag.ReadFailed);
  return hasFailed && shared().hasUnreportedRead;
}
