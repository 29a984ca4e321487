// Starts and finishes the paging of one object. Needs the lock.
import { Counter, Goal, Status } from '../base/abi';
import { noteWritten } from '../tables/array';
import { SlowPath, addToCounter, setSlowPath, shared } from '../tables/header';
import { shut } from '../tables/gate';
import { Flag, Record } from '../tables/record';
import { Request } from '../tables/request';
import { needsTrim, segmentOf } from '../tables/segment';
import { noteAbsence, deriveState } from './derive';
import { owesReport, reportFailure } from './failure';
import { dropFrames, endOfFramedPages, firstFramedPage, framedPagesOf } from './frames';
import { Job, Task, canStartIo, dispatch, freeJob, makeJob, runHere } from './job';
import { Page, clearPages, collectDirty, countPages, isWhollyDirty, setPages, stateOf } from '../tables/page-table';

export function isDirty(object: Record): bool {
  if (object.has(Flag.Retired)) return false;
  return (
    isWhollyDirty(object) ||
    countPages(object, firstFramedPage(object), endOfFramedPages(object), Page.Dirty, Page.Dirty) > 0
  );
}

function locate(job: Job): void {
  const object = job.object;
  if (!object.has(Flag.Backed)) return;
  job.base = object.offset;
  job.backingGeneration = changetype<Record>(object.parent).generation;
}

/** Counts the pages of [first, end), less [firstSkipped, endSkipped), whose `mask` bits equal `value`. */
@inline
function countAround(
  object: Record,
  first: u32,
  end: u32,
  firstSkipped: u32,
  endSkipped: u32,
  mask: i32,
  value: i32,
): u32 {
  if (firstSkipped >= endSkipped) return countPages(object, first, end, mask, value);
  return countPages(object, first, firstSkipped, mask, value) + countPages(object, endSkipped, end, mask, value);
}

/**
 * Brings pages [first, end), less the skipped ones among them, into their frames; `Task.Read` leaves zero pages for
 * later. Returns `Done` if they are there, `Again` if the object's present job must end first.
 */
export function loadPages(
  task: Task,
  object: Record,
  first: u32,
  end: u32,
  firstSkipped: u32,
  endSkipped: u32,
  request: Request,
): Status {
  if (!object.missingPages) return Status.Done;
  // Unless all of such a chunk is about to be replaced, all of it will have to be read.
  if (object.has(Flag.Whole) && object.isFramed && (firstSkipped || endSkipped < object.pageCount)) {
    first = firstSkipped = endSkipped = 0;
    end = object.pageCount;
  }
  const needsIo =
    object.has(Flag.HasPages) &&
    countAround(object, first, end, firstSkipped, endSkipped, Page.Loaded | Page.Stored, Page.Stored) > 0;
  if (!needsIo && (task == Task.Read || !countAround(object, first, end, firstSkipped, endSkipped, Page.Loaded, 0))) {
    return Status.Done;
  }
  if (object.job) return Status.Again;
  if (needsIo && owesReport(request, object, false)) return reportFailure(object, object.generation);
  if (needsIo && !canStartIo(request, object)) return Status.Wait;
  const job = makeJob(task, object, first, end, request);
  job.firstSkipped = firstSkipped;
  job.endSkipped = endSkipped;
  locate(job);
  return needsIo ? dispatch(job, request) : runHere(job);
}

/**
 * Starts writing a dirty object that has no job. Its gates stay open meanwhile: a pin that writes makes it dirty again.
 * If `leaves`, it is paged out afterwards unless that has happened.
 */
export function writeBack(object: Record, leaves: bool, request: Request): Status {
  if (request.goal == Goal.Background && shared().isFailing) return Status.StoreFailed;
  if (owesReport(request, object, true)) return reportFailure(object, object.generation);
  if (!canStartIo(request, object)) return Status.Wait;
  const job = makeJob(Task.Write, object, firstFramedPage(object), endOfFramedPages(object), request);
  const isShut = shut(object);
  collectDirty(object, isShut);
  const taken = object.has(Flag.Whole) ? Page.Dirty | Page.Loaded : Page.Dirty;
  for (let page = job.page; page < job.endPage; page++) {
    if (stateOf(object, page) & taken) setPages(object, page, page + 1, Page.Writing);
  }
  if (isShut) clearPages(object, job.page, job.endPage, Page.Dirty);
  if (leaves) {
    job.leavingPages = <u16>framedPagesOf(object);
    segmentOf(object).leavingPages += job.leavingPages;
  }
  locate(job);
  deriveState(object);
  return dispatch(job, request);
}

/** Takes the frames of an object that has no job, if it is unpinned and clean. */
function tryDrop(object: Record): bool {
  const drops = shut(object) && !isDirty(object);
  if (drops) {
    if (!object.has(Flag.Windowed | Flag.Prefetched)) noteAbsence(object);
    dropFrames(object);
    addToCounter(Counter.PageOuts, 1);
  }
  deriveState(object);
  return drops;
}

/** Pages out an object that has no job and was last seen unpinned. Returns `Again` unless that takes I/O. */
export function pageOut(object: Record, request: Request): Status {
  if (isDirty(object)) return writeBack(object, true, request);
  tryDrop(object);
  return Status.Again;
}

/** For an object whose job, overwrite or page-out may have stopped anywhere. */
export function settlePages(object: Record): void {
  object.missingPages = 0;
  for (let page = firstFramedPage(object), end = endOfFramedPages(object); page < end; page++) {
    if (stateOf(object, page) & Page.Writing) setPages(object, page, page + 1, Page.Dirty);
    const state = stateOf(object, page) & (Page.Loaded | Page.Dirty);
    clearPages(object, page, page + 1, state == Page.Dirty ? Page.Writing | Page.Stored : Page.Writing);
    if (!(state & Page.Loaded)) object.missingPages++;
  }
}

/**
 * Ends a job, complete or not: whatever it did not write is dirty again, and whatever it did not read is still missing.
 */
export function endJob(job: Job): void {
  const object = job.object;
  const isComplete = job.page == job.endPage;
  if (job.task == Task.Write) noteWritten(object);
  if (isComplete) {
    object.missingPages -= job.loadedPages;
    if (job.request && job.transferCount) shared().isFailing = false;
    if (job.task == Task.Write && job.transferCount) shared().failedWrites = 0;
  } else {
    // If its thread died, there is no failure to tell the request of.
    const request = job.request;
    if (request && request.goal == Goal.Flush) request.redoWrite();
    settlePages(object);
  }
  const leaves = job.leavingPages != 0;
  const isUrgent = job.request != null || needsTrim();
  segmentOf(object).leavingPages -= job.leavingPages;
  freeJob(job);
  const isWanted =
    object.has(Flag.Retired) || (!object.has(Flag.Windowed) && (object.residencyCount | object.claimCount) != 0);
  if (leaves && isComplete && isUrgent && isDirty(object)) setSlowPath(SlowPath.HoldsWriters, true);
  if (leaves && !isWanted) tryDrop(object);
  else deriveState(object);
}

/** Ends a job that its thread may have left between a page's flags and its counts, so they are taken afresh. */
export function cancelJob(job: Job): void {
  job.endPage = job.page + 1;
  endJob(job);
}
