// Gives objects frames and takes them back. Needs the lock.
//
// An object has no frames, frames for all its pages, or a window: a few spare frames through which `read` and `write`
// reach an object that the budget has no room for.
import { Counter, PAGE_SHIFT } from '../base/abi';
import { noteDropped } from '../tables/array';
import { WINDOWS, WINDOW_BYTES, addToCounter, bytesOf, counter, layout, shared } from '../tables/header';
import { Flag, Record } from '../tables/record';
import { noteBudgetState, segmentOf, totalFramedPages } from '../tables/segment';
import { Page, clearPages } from '../tables/page-table';

export const WINDOW_PAGES: u32 = 16;

@unmanaged
export class Window {
  /**
   * The bytes of the object that it stands for. The rest of its pages is another array's, and is never written back.
   */
  begin: u64;
  end: u64;
  object: Record | null;
  firstPage: u32;
}

if (offsetof<Window>() > WINDOW_BYTES) ERROR('Window has outgrown WINDOW_BYTES');

/** Windows are numbered from 1. */
@inline
export function windowAt(number: u32): Window {
  return changetype<Window>(WINDOWS + <usize>(number - 1) * WINDOW_BYTES);
}

@inline
export function firstFramedPage(object: Record): u32 {
  return object.has(Flag.Windowed) ? windowAt(object.frameRange).firstPage : 0;
}

@inline
export function endOfFramedPages(object: Record): u32 {
  if (object.has(Flag.Windowed)) return min(object.pageCount, firstFramedPage(object) + WINDOW_PAGES);
  return object.frameRange ? object.pageCount : 0;
}

export function firstOwnByte(object: Record): u64 {
  return object.has(Flag.Windowed) ? windowAt(object.frameRange).begin : 0;
}

export function endOfOwnBytes(object: Record): u64 {
  return object.has(Flag.Windowed) ? windowAt(object.frameRange).end : object.size;
}

/** Whether its frames hold bytes that it does not stand for. */
export function isClipped(object: Record): bool {
  const end = min(bytesOf(endOfFramedPages(object)), object.size);
  return firstOwnByte(object) > bytesOf(firstFramedPage(object)) || endOfOwnBytes(object) < end;
}

export function framedPagesOf(object: Record): u32 {
  return endOfFramedPages(object) - firstFramedPage(object);
}

@inline
function ownerSlot(range: u32): usize {
  return layout().frameOwners + ((<usize>layout().frameSpace.offsetOf(range)) << 2);
}

@inline
export function ownerOf(range: u32): Record {
  return load<Record>(ownerSlot(range));
}

/** The byte that says whether the frame at this pointer has ever held a page. It is set to 1 before a page goes in. */
@inline
export function frameMark(pointer: usize): usize {
  return layout().frameMarks + ((pointer - layout().frames) >> PAGE_SHIFT);
}

@inline
export function pointerOfFrames(range: u32): usize {
  return layout().frames + ((<usize>layout().frameSpace.offsetOf(range)) << PAGE_SHIFT);
}

/** Points the object at the range, which it has been given or which has moved. */
@inline
export function seatAt(object: Record, range: u32, pointer: usize): void {
  object.pointer = pointer;
  object.frameRange = range;
  store<Record>(layout().frameOwners + (((pointer - layout().frames) >> PAGE_SHIFT) << 2), object);
}

@inline
export function seat(object: Record, range: u32): void {
  seatAt(object, range, pointerOfFrames(range));
}

@inline
export function noteFramed(object: Record, pages: u32): void {
  object.missingPages = <u16>pages;
  segmentOf(object).framedPages += pages;
  shared().placedPages += pages;
  addToCounter(Counter.PeakFramedBytes, max<i64>(0, bytesOf(totalFramedPages()) - counter(Counter.PeakFramedBytes)));
  noteBudgetState();
}

/** Returns false if no hole is large enough. */
export function tryFrame(object: Record): bool {
  const range = layout().frameSpace.allocate(object.pageCount, 1);
  if (!range) return false;
  seat(object, range);
  noteFramed(object, object.pageCount);
  return true;
}

export function openWindow(object: Record, number: u32, page: u32, begin: u64, end: u64): void {
  const window = windowAt(number);
  window.object = object;
  window.firstPage = page & ~(WINDOW_PAGES - 1);
  window.begin = max(begin, bytesOf(window.firstPage));
  window.end = min(min(end, object.size), bytesOf(window.firstPage + WINDOW_PAGES));
  // May wrap below zero; adding the offset of a page in the window wraps back.
  object.pointer =
    layout().windowFrames + <usize>bytesOf((number - 1) * WINDOW_PAGES) - <usize>bytesOf(window.firstPage);
  object.set(Flag.Windowed);
  object.frameRange = number;
  noteFramed(object, framedPagesOf(object));
}

/** The caller clears `Flag.Windowed`, once `frameRange` no longer names the window. */
export function closeWindowOf(object: Record): void {
  segmentOf(object).framedPages -= framedPagesOf(object);
  windowAt(object.frameRange).object = null;
}

/** The object must be shut or dead, with no job. Whatever only the frames held is gone. */
export function dropFrames(object: Record): void {
  const segment = segmentOf(object);
  noteDropped(object);
  if (object.has(Flag.HasPages)) clearPages(object, firstFramedPage(object), endOfFramedPages(object), Page.Loaded);
  if (object.has(Flag.Prefetched)) segment.removePrefetched(object);
  if (object.has(Flag.Windowed)) {
    closeWindowOf(object);
  } else {
    segment.framedPages -= object.pageCount;
    layout().frameSpace.free(object.frameRange);
  }
  object.frameRange = 0;
  object.clear(Flag.Windowed);
  object.missingPages = 0;
  noteBudgetState();
}
