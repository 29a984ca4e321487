// A job is the I/O of one object. The lock's holder starts and finishes it; in between, its owner carries it out with
// no lock (see steps.ts). An object has at most one, so two threads that want it cause one read.
import { Counter, Goal, Mode, Service, Status, Word } from '../base/abi';
import { BACKGROUND_REQUEST, JOBS, JOB_BYTES, addToCounter, isRemoved, shared } from '../tables/header';
import { Flag, Record } from '../tables/record';
import { Request } from '../tables/request';
import { NORMAL_PRIORITY } from '../base/policy/entry';
import { arrayOf } from '../tables/array';
import { isAttached } from '../tables/attachments';
import { isPinned } from '../tables/gate';
import { segmentOf } from '../tables/segment';
import { wakeService } from '../tables/signals';
import { self, selfId } from '../tables/thread';

/** With one running job per thread and the service thread's own, these keep the job table from filling. */
const MAX_QUEUED_JOBS: u32 = 256;
/** Further places, for blocked callers and for objects of high priority. */
const URGENT_PLACES: u32 = 96;
/** Added to the rank of a job that somebody waits for. */
const URGENT: u64 = 1 << 33;

export const enum Task {
  None,
  /** Reads the stored pages that are missing. */
  Read,
  /** Also zeroes the missing pages that were never written. */
  Load,
  /** Writes the pages marked `Writing`. */
  Write,
  /** Holds other threads off missing pages while the caller of a transfer fills them. */
  Receive,
}

@unmanaged
export class Job {
  task: Task;
  /** The thread that runs it, or 0 while it is queued. */
  owner: u16;
  /** Whoever asked for this read has gone, or has taken the hint back. */
  isForsaken: bool;
  /** Its owner is waiting for it between tasks, so no exception in one of that thread's calls ends it. */
  isDeferred: bool;
  object: Record;
  /** Who is told if it fails: null in the background. */
  request: Request | null;
  next: Job | null;
  /** What is left to do: pages [page, endPage), less [firstSkipped, endSkipped). */
  page: u32;
  endPage: u32;
  firstSkipped: u32;
  endSkipped: u32;
  /** The pages of the transfer in progress. */
  transferPages: u16;
  loadedPages: u16;
  /** If not 0, the object is paged out afterwards, and these pages count as leaving until then. */
  leavingPages: u16;
  transferCount: u16;
  /** Where the object's first byte lies in its backing. */
  base: u64;
  movedBytes: u32;
  /** The generation of the array that backs the object. */
  backingGeneration: u32;
}

if (offsetof<Job>() > JOB_BYTES) ERROR('Job has outgrown JOB_BYTES');

@inline
export function jobAt(index: u32): Job {
  return changetype<Job>(JOBS + <usize>index * JOB_BYTES);
}

@inline
export function jobOf(object: Record): Job {
  return changetype<Job>(object.job);
}

/** Stands for the caller in work that nobody waits for. */
export function backgroundRequest(mode: Mode): Request {
  const request = changetype<Request>(BACKGROUND_REQUEST);
  request.goal = Goal.Background;
  request.mode = mode;
  request.isBound = true;
  return request;
}

function canDoIo(request: Request, object: Record): bool {
  if (request.mode == Mode.Service) return true;
  const isServed = atomic.load<i32>(Word.Service) != Service.Dead;
  // A removed device, which still flushes, starts no service thread.
  if (!object.has(Flag.Remote)) return request.mode != Mode.Async || isRemoved() || !isServed;
  if (!object.has(Flag.Backed)) return false;
  // A flush that nobody is left to serve must fail rather than wait.
  return (isRemoved() && !isServed) || (request.mode != Mode.Async && isAttached(arrayOf(object)));
}

@inline
export function priorityOf(object: Record): u32 {
  return segmentOf(object).policy.priorityOf(object.index);
}

export function canStartIo(request: Request, object: Record): bool {
  const queued = shared().queuedJobs;
  if (queued < MAX_QUEUED_JOBS || canDoIo(request, object)) return true;
  const isUrgent = request.mode == Mode.Blocking || priorityOf(object) > NORMAL_PRIORITY;
  return isUrgent && request.goal != Goal.Background && queued < MAX_QUEUED_JOBS + URGENT_PLACES;
}

function isAwaited(job: Job): bool {
  const object = job.object;
  return job.request != null || (object.claimCount | object.residencyCount) != 0 || isPinned(object);
}

/** May be asked without the lock, by the job's owner: if it is wrong, whoever wants the pages starts another job. */
export function isWanted(job: Job): bool {
  return job.task == Task.Write || !(job.isForsaken || job.object.has(Flag.Retired)) || isAwaited(job);
}

/** Lets the service thread drop an object's read, unless somebody else wants it. */
export function forsake(object: Record): void {
  if (!object.job) return;
  jobOf(object).isForsaken = true;
  atomic.add<u32>(Word.Forsaken, 1);
  wakeService();
}

/** Writes go first, since they make room; then what is awaited; and among equals, the higher priority. */
function rankOf(job: Job): u64 {
  if (job.task == Task.Write) return URGENT << 1;
  return (isAwaited(job) ? URGENT : 1) + priorityOf(job.object);
}

export function makeJob(task: Task, object: Record, first: u32, end: u32, request: Request): Job {
  const state = shared();
  const job = state.freeJobs ? changetype<Job>(state.freeJobs) : jobAt(state.jobHighWater++);
  state.freeJobs = changetype<usize>(job.next);
  state.activeJobs++;
  job.owner = 0;
  job.isForsaken = job.isDeferred = false;
  job.object = object;
  job.request = null;
  job.next = null;
  job.page = first;
  job.endPage = end;
  job.firstSkipped = job.endSkipped = job.movedBytes = 0;
  job.transferPages = job.loadedPages = job.leavingPages = job.transferCount = 0;
  if (request.goal != Goal.Background) {
    job.request = request;
    request.jobCount++;
  }
  object.job = changetype<usize>(job);
  object.set(Flag.HasPages);
  // Last: this is what makes it a job.
  job.task = task;
  return job;
}

export function freeJob(job: Job): void {
  const request = job.request;
  const isWrite = job.task == Task.Write;
  addToCounter(isWrite ? Counter.BytesPagedOut : Counter.BytesPagedIn, job.movedBytes);
  addToCounter(isWrite ? Counter.Writes : Counter.Reads, job.transferCount);
  job.object.job = 0;
  job.task = Task.None;
  if (request) request.jobCount--;
  shared().activeJobs--;
  listFreeJob(job);
}

@inline
export function listFreeJob(job: Job): void {
  job.next = changetype<Job | null>(shared().freeJobs);
  shared().freeJobs = changetype<usize>(job);
}

export function runHere(job: Job): Status {
  job.owner = <u16>selfId;
  self().job = changetype<usize>(job);
  return Status.Run;
}

/** Gives a new job to this thread if it can do the I/O, and otherwise to the service thread. */
export function dispatch(job: Job, request: Request): Status {
  if (canDoIo(request, job.object)) return runHere(job);
  const state = shared();
  if (state.lastQueuedJob) changetype<Job>(state.lastQueuedJob).next = job;
  else state.firstQueuedJob = changetype<usize>(job);
  state.lastQueuedJob = changetype<usize>(job);
  state.queuedJobs++;
  wakeService();
  return Status.Wait;
}

/** Waits for a job, or takes it over if it has not begun. */
export function awaitJob(job: Job, request: Request): Status {
  if (job.owner || !canDoIo(request, job.object)) return Status.Wait;
  unqueue(job);
  return runHere(job);
}

export function unqueue(job: Job): void {
  const state = shared();
  let before: Job | null = null;
  for (let queued = changetype<Job>(state.firstQueuedJob); queued != job; queued = changetype<Job>(queued.next))
    before = queued;
  if (before) before.next = job.next;
  else state.firstQueuedJob = changetype<usize>(job.next);
  if (!job.next) state.lastQueuedJob = changetype<usize>(before);
  job.next = null;
  state.queuedJobs--;
}

/** Takes over the first in rank of the queued jobs that this thread can do, if any. */
export function awaitAnyJob(request: Request, isOnlyUrgent: bool = false): Status {
  let best: Job | null = null;
  let bestRank: u64 = isOnlyUrgent ? URGENT - 1 : 0;
  for (let job = changetype<Job | null>(shared().firstQueuedJob); job; job = job!.next) {
    const rank = rankOf(job);
    if (rank <= bestRank || !canDoIo(request, job.object)) continue;
    best = job;
    bestRank = rank;
  }
  return best ? awaitJob(best, request) : Status.Wait;
}

/** Lets a request's jobs go on without it. */
export function orphanJobs(request: Request): void {
  for (let index: u32 = 0; request.jobCount && index < shared().jobHighWater; index++) {
    const job = jobAt(index);
    if (job.task == Task.None || job.request != request) continue;
    job.request = null;
    request.jobCount--;
  }
}
