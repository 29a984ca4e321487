// Turns a job into transfers, each a run of neighbouring pages. Only the job's owner calls this, without the lock.
import { Transfer, TransferField } from './abi';
import { fillBytes, isAllZero } from '../base/copy';
import { bytesOf } from '../tables/header';
import { Flag, Record } from '../tables/record';
import { yieldPoint } from '../tables/yield-point';
import { setResult } from '../tables/thread';
import { unlock } from '../tables/lock';
import { slotOf, takeSlot } from '../tables/store-slots';
import { noteFull } from './failure';
import { enter } from './enter';
import { endOfOwnBytes, firstOwnByte, frameMark } from './frames';
import { Job, Task } from './job';
import { Page, bytesIn, clearPages, framePointer, setPages, stateOf } from '../tables/page-table';

/** 16 MiB. A thread can only be terminated promptly if it returns to JavaScript now and then. */
const MAX_STEP_PAGES: u32 = 256;

/** Notes the last transfer as done, does what needs no I/O, and describes the next transfer in the scratch area. */
export function nextTransfer(jobPointer: usize): Transfer {
  const job = changetype<Job>(jobPointer);
  const object = job.object;
  const isWrite = job.task == Task.Write;
  if (job.transferPages) completeTransfer(job, isWrite);
  yieldPoint();

  const limit = object.has(Flag.Whole) ? job.endPage : min(job.endPage, job.page + MAX_STEP_PAGES);
  while (job.page < limit && !needsTransfer(job, job.page)) {
    doWithoutIo(job, job.page);
    job.page++;
  }
  if (job.page == limit) return limit == job.endPage ? Transfer.None : Transfer.Pause;

  let end = job.page + 1;
  while (end < limit && needsTransfer(job, end)) end++;
  let base = job.base;
  if (!object.has(Flag.Backed)) {
    if (isWrite && !takeSlots(job, end)) return Transfer.Full;
    const slot = slotOf(object, job.page);
    let length: u32 = 1;
    while (job.page + length < end && slotOf(object, job.page + length) == slot + length) length++;
    end = job.page + length;
    // May wrap below zero; adding the page's offset wraps back.
    base = bytesOf(slot) - bytesOf(job.page);
  }
  job.transferPages = <u16>(end - job.page);
  // Even a failed read may leave bytes behind.
  if (!isWrite) memory.fill(frameMark(framePointer(object, job.page)), 1, job.transferPages);
  describeTransfer(object, base, job.backingGeneration, job.page, end, isWrite);
  return isWrite ? Transfer.Write : Transfer.Read;
}

/** Gives slots to as many as it can of the job's pages up to `end`. Returns whether the first has one. */
function takeSlots(job: Job, end: u32): bool {
  let page = job.page;
  while (page < end && slotOf(job.object, page) >= 0) page++;
  if (page < end && enter()) {
    while (page < end && takeSlot(job.object, page)) page++;
    unlock();
  }
  if (page == job.page) noteFull();
  return page != job.page;
}

/** Fills in the `TransferField` results for pages [first, end) of an object whose first byte lies at `base`. */
export function describeTransfer(
  object: Record,
  base: u64,
  backingGeneration: u32,
  first: u32,
  end: u32,
  isWrite: bool,
): void {
  const begin = max(bytesOf(first), isWrite ? firstOwnByte(object) : 0);
  const stop = max(begin, min(bytesOf(end), isWrite ? endOfOwnBytes(object) : object.size));
  setResult(TransferField.Pointer, <f64>(object.pointer + <usize>begin));
  setResult(TransferField.Length, <f64>(stop - begin));
  setResult(TransferField.Offset, <f64>(base + begin));
  setResult(TransferField.Record, object.has(Flag.Backed) ? <f64>changetype<usize>(object.parent) : 0);
  setResult(TransferField.Generation, backingGeneration);
}

function completeTransfer(job: Job, isWrite: bool): void {
  const object = job.object;
  const end = job.page + job.transferPages;
  setPages(object, job.page, end, isWrite ? Page.Stored : Page.Loaded);
  if (isWrite) clearPages(object, job.page, end, Page.Writing);
  else job.loadedPages += job.transferPages;
  job.movedBytes += <u32>bytesIn(object, job.page, end);
  job.transferCount++;
  job.page = end;
  job.transferPages = 0;
}

@inline
function isToLoad(job: Job, page: u32): bool {
  return !(stateOf(job.object, page) & Page.Loaded) && (page < job.firstSkipped || page >= job.endSkipped);
}

function needsTransfer(job: Job, page: u32): bool {
  const object = job.object;
  const state = stateOf(object, page);
  if (job.task != Task.Write) return isToLoad(job, page) && (state & Page.Stored) != 0;
  if (!(state & Page.Writing)) return false;
  // An overwrite leaves a backed page dirty before it is zeroed.
  if (!(state & Page.Loaded)) zero(job, page);
  // The store keeps no zero pages, so a map that dirtied a whole object costs only what was really written.
  return object.has(Flag.Backed) || !isAllZero(framePointer(object, page), bytesIn(object, page, page + 1));
}

function doWithoutIo(job: Job, page: u32): void {
  if (job.task == Task.Load && isToLoad(job, page)) zero(job, page);
  else if (job.task == Task.Write && stateOf(job.object, page) & Page.Writing) {
    clearPages(job.object, page, page + 1, Page.Stored | Page.Writing);
  }
}

function zero(job: Job, page: u32): void {
  const object = job.object;
  const frame = framePointer(object, page);
  // A frame that was never used is zero already, and costs no memory until it is written.
  if (atomic.xchg<u8>(frameMark(frame), 1)) fillBytes(frame, 0, bytesIn(object, page, page + 1));
  setPages(object, page, page + 1, Page.Loaded);
  job.loadedPages++;
}
