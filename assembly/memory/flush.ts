// What a flush has to write, and what the disk is known to have.
//
// After a failed sync the system may have dropped any write since the last good one, and it says so only once. So a
// chunk that has stayed in memory since then is written again, and one that has not is lost: reading it back would
// prove nothing.
import { Mode, Result, Status } from '../base/abi';
import { SyncField } from './abi';
import { enter, enterIfAlive, leave } from '../pager/enter';
import { bytesOf, isRemoved, journal, pagesFor } from '../tables/header';
import { Flag, Record, asRecord } from '../tables/record';
import { endOfFramedPages, firstFramedPage } from '../pager/frames';
import { Task, backgroundRequest, jobOf } from '../pager/job';
import { Page, isWhollyDirty, setPages, stateOf } from '../tables/page-table';
import { isDirty, writeBack } from '../pager/load-store';
import { describeTransfer } from '../pager/steps';
import { lastThreadId, self, selfId, setResult, threadAt } from '../tables/thread';
import { File, Span, chunkCountOf, liveChunk, positionOf, slotAt, spanOf } from '../tables/array';
import { dropIfUnused, nextRivalSpan } from '../pager/rivals';

/** Takes the lock if it returns the span. */
function enterSpan(record: usize, generation: u32): Span | null {
  return enterIfAlive(record, generation) == Status.Done ? spanOf(asRecord(record)) : null;
}

/**
 * A write to an array may be in the frames of a rival. The one with the next record after `after`, with its generation
 * in `Result.Generation`.
 */
export function nextWritableRival(record: usize, generation: u32, after: usize): usize {
  const span = enterSpan(record, generation);
  if (!span) return 0;
  let found: usize = 0;
  let rival: Span | null = null;
  while (span.rivalCount && (rival = nextRivalSpan(span, rival, span.begin, span.end))) {
    const array = changetype<usize>(rival.array);
    if (rival.isWritable && array > after && (!found || array < found)) found = array;
  }
  setResult(Result.Generation, asRecord(found).generation);
  return leave(found);
}

/**
 * The index of the first chunk from `index` on that is dirty or busy, or -1. It sets `Result.Record` and
 * `Result.Generation`.
 */
export function nextUnflushedChunk(record: usize, generation: u32, index: u32): i32 {
  const span = enterSpan(record, generation);
  if (!span) return -1;
  for (const count = chunkCountOf(span.array); index < count; index++) {
    const chunk = liveChunk(span.array, index);
    if (!chunk || !(chunk.job || isDirty(chunk))) continue;
    // A flush's request waits for one write at a time, so those to a source are all started here.
    if (chunk.has(Flag.Remote) && !chunk.job && !isRemoved()) writeBack(chunk, false, backgroundRequest(Mode.Async));
    setResult(Result.Record, <f64>changetype<usize>(chunk));
    setResult(Result.Generation, chunk.generation);
    return leave(<i32>index);
  }
  return leave(-1);
}

function lose(span: Span, begin: u64, end: u64): void {
  span.lostBegin = max(span.begin, span.lostEnd ? min(span.lostBegin, begin) : begin);
  span.lostEnd = min(span.end, max(span.lostEnd, end));
}

function loseChunk(span: Span, chunk: Record): void {
  const begin = positionOf(chunk);
  const end = begin + chunk.size;
  lose(span, begin, end);
  let rival: Span | null = null;
  while (span.rivalCount && (rival = nextRivalSpan(span, rival, begin, end))) lose(rival, begin, end);
}

function redoWrites(file: File, hasFailed: bool): void {
  for (let span = file.first; span; span = span!.next) {
    for (let index = span.isWritable ? chunkCountOf(span.array) : 0; index-- > 0;) {
      const slot = slotAt(span.array, index);
      const chunk = changetype<Record>(slot.chunk);
      if (hasFailed && slot.droppedAt > file.syncedAt) loseChunk(span, chunk);
      if (slot.writtenAt <= file.syncedAt && !(chunk.job && jobOf(chunk).task == Task.Write)) continue;
      for (let page = firstFramedPage(chunk); page < endOfFramedPages(chunk); page++) {
        if (stateOf(chunk, page) & (Page.Loaded | Page.Writing)) setPages(chunk, page, page + 1, Page.Dirty);
      }
    }
  }
}

function hasUnsyncedDrops(file: File): bool {
  for (let span = file.first; span; span = span!.next) {
    for (let index = span.isWritable ? chunkCountOf(span.array) : 0; index-- > 0;) {
      if (slotAt(span.array, index).droppedAt > file.syncedAt) return true;
    }
  }
  return false;
}

/**
 * The first other thread from `id` on whose sync the array's first flush on this thread must wait for, or 0.
 *
 * A descriptor opened after a failed sync has been reported is never told of it. So before its first sync can vouch
 * for writes that have left memory, every sync that was under way must have had its outcome recorded.
 */
export function nextSyncingThread(record: usize, generation: u32, id: u32): u32 {
  const span = enterSpan(record, generation);
  if (!span) return 0;
  const file = changetype<File>(span.file);
  if (!file.pendingSyncs || !hasUnsyncedDrops(file)) return leave(0);
  for (; id <= lastThreadId(); id++) if (id != selfId && threadAt(id).pendingSyncs) return leave(id);
  return leave(0);
}

/**
 * Call before a flush writes. Returns the file's count of failed syncs, for `endSync`; or -1 - count if
 * `mayMissFailure` and another sync is pending. That one may be the only one to hear of a failure, so this flush writes
 * all that it can again.
 */
export function beginFlush(record: usize, generation: u32, mayMissFailure: bool): i32 {
  const span = enterSpan(record, generation);
  if (!span) return 0;
  const file = changetype<File>(span.file);
  const isInDoubt = mayMissFailure && file.pendingSyncs != 0;
  if (isInDoubt) redoWrites(file, false);
  return leave<i32>(isInDoubt ? ~file.failedSyncs : file.failedSyncs);
}

/** Returns the epoch that the sync covers, or 0 if the array is gone. `Result.File` is for `endSync`. */
export function beginSync(record: usize, generation: u32): u32 {
  const span = enterSpan(record, generation);
  if (!span) return 0;
  const file = changetype<File>(span.file);
  file.pendingSyncs++;
  self().pendingSyncs++;
  setResult(Result.File, <f64>changetype<usize>(file));
  return leave(file.epoch++);
}

/**
 * Returns `Done` and fills in the `SyncField` results; `Again` if another sync has failed since `beginFlush`; or a
 * failure.
 */
export function endSync(
  record: usize,
  generation: u32,
  filePointer: usize,
  epoch: u32,
  mark: i32,
  hasFailed: bool,
  isNameless: bool,
): Status {
  if (!enter()) return Status.Removed;
  const file = changetype<File>(filePointer);
  const isOvertaken = file.failedSyncs != <u32>max(mark, ~mark);
  if (hasFailed) {
    file.failedSyncs++;
    redoWrites(file, true);
  } else if (!isOvertaken && mark >= 0) {
    file.syncedAt = max(file.syncedAt, epoch);
  }
  file.pendingSyncs--;
  self().pendingSyncs--;
  dropIfUnused(file);
  if (!asRecord(record).isAt(generation)) return leave(Status.Destroyed);
  if (isOvertaken && !hasFailed) return leave(Status.Again);
  const span = spanOf(asRecord(record));
  const isBeyondRepair = span.lostEnd != 0 || isNameless;
  setResult(SyncField.LostBegin, <f64>span.lostBegin);
  setResult(SyncField.LostEnd, <f64>span.lostEnd);
  setResult(SyncField.HasNewWrites, <f64>(span.writtenAt > span.flushedAt));
  setResult(SyncField.WasDoomed, <f64>span.isDoomed);
  span.isDoomed = isBeyondRepair;
  if (!isBeyondRepair && !hasFailed) span.flushedAt = max(span.flushedAt, epoch);
  return leave(Status.Done);
}

/**
 * For tables that are no longer whole, and so with no lock. Describes the write of the first changed page from byte
 * `position` of an array on, and returns where that ends. Returns 0 if there is none, and -1 if writes have been lost.
 */
export function nextSalvage(record: usize, position: f64): f64 {
  const array = asRecord(record);
  for (let index = <u32>(<u64>position / array.offset); index < chunkCountOf(array); index++) {
    const chunk = liveChunk(array, index);
    if (!chunk) continue;
    const first = max(pagesFor(max(<u64>position, chunk.offset) - chunk.offset), firstFramedPage(chunk));
    for (let page = first; page < endOfFramedPages(chunk); page++) {
      const state = stateOf(chunk, page);
      if (!(state & Page.Loaded) || !(state & (Page.Dirty | Page.Writing) || isWhollyDirty(chunk))) continue;
      // Its bytes may have been half moved.
      if (journal().moved == changetype<usize>(chunk)) return -1;
      describeTransfer(chunk, chunk.offset, array.generation, page, page + 1, true);
      return <f64>(chunk.offset + min(bytesOf(page + 1), chunk.size));
    }
  }
  return spanOf(array).lostEnd ? -1 : 0;
}
