// Finds contiguous frames when the free ones are scattered. Needs the lock.
//
// Frames that have been touched can never be given back, so the frame space grows last: first objects are moved, then
// evicted ones that are in the way are paged out.
import { Counter, Goal, Status } from '../base/abi';
import { copyBytes } from '../base/copy';
import { SEGMENT_COUNT, addToCounter, bytesOf, journal, layout, shared } from '../tables/header';
import { isPinned, shut } from '../tables/gate';
import { Flag, Record } from '../tables/record';
import { Request } from '../tables/request';
import { segmentAt, totalFramedPages } from '../tables/segment';
import { deriveState } from './derive';
import { chooseVictim, isEvictable } from './eviction';
import {
  closeWindowOf,
  frameMark,
  framedPagesOf,
  noteFramed,
  ownerOf,
  pointerOfFrames,
  seatAt,
  tryFrame,
} from './frames';
import { Page, bytesIn, framePointer, stateOf } from '../tables/page-table';
import { pageOut } from './load-store';

/** Which ranges may count towards a stretch, besides the free ones. */
const enum Gain {
  Nothing,
  Evictable,
  Movable,
}

const MAX_PLUGS: u32 = 1024;

/** The last range of the stretch that `findStretch` found. */
let stretchEnd: u32 = 0;

@inline
function isMovable(object: Record): bool {
  return !object.job && !isPinned(object);
}

/**
 * Frames beyond the budgets: with a twentieth to spare, gathering a hole seldom moves more than a few times its size.
 */
function softLimit(): u32 {
  const budgets = segmentAt(0).highestBudgetPages + segmentAt(1).highestBudgetPages;
  return budgets + max<u32>(budgets / 20, 16);
}

/** Call when a budget has risen. */
export function growWithBudgets(): void {
  growTo(softLimit());
}

function growTo(pages: u32): bool {
  const space = layout().frameSpace;
  const size = <u64>min(pages, layout().wallPages);
  if (size <= space.size) return false;
  space.grow(size);
  return true;
}

function gainOf(range: u32, gain: Gain, request: Request): u32 {
  const space = layout().frameSpace;
  const counts =
    space.isFree(range) || gain == Gain.Movable || (gain == Gain.Evictable && isEvictable(ownerOf(range), request));
  return counts ? <u32>space.sizeOf(range) : 0;
}

@inline
function costOf(range: u32): u32 {
  return layout().frameSpace.isFree(range) ? 0 : <u32>layout().frameSpace.sizeOf(range);
}

/** Finds neighbouring ranges, none of them pinned, that gain `pages` and hold little. Returns the first, or 0. */
function findStretch(pages: u32, gain: Gain, request: Request): u32 {
  const space = layout().frameSpace;
  let best: u32 = 0;
  let bestCost = u32.MAX_VALUE;
  let first: u32 = 0;
  let gained: u32 = 0;
  let cost: u32 = 0;
  for (let last = space.first(); last; last = space.next(last)) {
    if (!space.isFree(last) && !isMovable(ownerOf(last))) {
      first = gained = cost = 0;
      continue;
    }
    if (!first) first = last;
    gained += gainOf(last, gain, request);
    cost += costOf(last);
    for (; gained >= pages; first = first == last ? 0 : space.next(first)) {
      if (cost < bestCost) {
        best = first;
        bestCost = cost;
        stretchEnd = last;
      }
      gained -= gainOf(first, gain, request);
      cost -= costOf(first);
    }
    // Moving this little costs less than the I/O that brings the object in.
    if (gain == Gain.Nothing && bestCost <= pages) break;
  }
  return best;
}

function moveTo(object: Record, range: u32): void {
  const move = journal();
  move.range = range;
  move.from = object.pointer;
  move.to = pointerOfFrames(range);
  move.arrived = 0;
  move.moved = changetype<usize>(object);
  finishMove(object);
}

/**
 * Copies a shut object's loaded pages as the journal says. They go in ascending order and by whole pages, so even in a
 * slide down, the page that was under way can be copied again.
 */
export function finishMove(object: Record): void {
  const move = journal();
  seatAt(object, move.range, move.to);
  object.clear(Flag.Windowed);
  for (let page = <u32>move.arrived, end = object.pageCount; page < end; move.arrived = ++page) {
    if (!(stateOf(object, page) & Page.Loaded)) continue;
    const frame = framePointer(object, page);
    store<u8>(frameMark(frame), 1);
    copyBytes(frame, move.from + <usize>bytesOf(page), bytesIn(object, page, page + 1));
    addToCounter(Counter.BytesMoved, bytesIn(object, page, page + 1));
  }
  move.moved = 0;
}

/** Slides the objects of a stretch down, which leaves its holes joined at its end. */
function slide(hole: u32): void {
  const space = layout().frameSpace;
  const end = space.offsetOf(stretchEnd);
  for (let range = hole; range && space.offsetOf(range) < end; range = space.next(range)) {
    if (space.isFree(range)) continue;
    const object = ownerOf(range);
    const isShut = shut(object);
    if (isShut) {
      const offset = space.offsetOf(range);
      space.slideDown(range);
      if (space.offsetOf(range) != offset) moveTo(object, range);
    }
    deriveState(object);
    if (!isShut) return;
  }
}

/** Moves one object out of a stretch, into a hole elsewhere. */
function evacuate(first: u32): bool {
  const space = layout().frameSpace;
  const begin = space.offsetOf(first);
  const end = space.offsetOf(stretchEnd) + space.sizeOf(stretchEnd);
  let range = first;
  while (space.isFree(range)) range = space.next(range);
  const object = ownerOf(range);
  const target = allocateOutside(object.pageCount, begin, end, MAX_PLUGS);
  if (!target) return false;
  const isShut = shut(object);
  if (isShut) moveTo(object, target);
  space.free(isShut ? range : target);
  deriveState(object);
  return true;
}

/** The allocator cannot be told to avoid [begin, end), so holes there are plugged until it picks another. */
function allocateOutside(pages: u32, begin: u64, end: u64, tries: u32): u32 {
  const space = layout().frameSpace;
  const range = space.allocate(pages, 1);
  if (!range || space.offsetOf(range) >= end || space.offsetOf(range) + pages <= begin) return range;
  const outside = tries ? allocateOutside(pages, begin, end, tries - 1) : 0;
  space.free(range);
  return outside;
}

function firstEvictableIn(first: u32, request: Request): Record | null {
  const space = layout().frameSpace;
  for (let range = first; range != space.next(stretchEnd); range = space.next(range)) {
    if (!space.isFree(range) && isEvictable(ownerOf(range), request)) return ownerOf(range);
  }
  return null;
}

/** Takes one step towards a hole of `pages`. Returns `Again` if it made progress. */
function widen(pages: u32, request: Request): Status {
  const space = layout().frameSpace;
  if (totalFramedPages() + pages > softLimit() && growTo(<u32>space.usedEnd + pages)) return Status.Again;

  const scattered = findStretch(pages, Gain.Nothing, request);
  if (scattered) {
    slide(scattered);
    return Status.Again;
  }
  if (request.goal == Goal.Background) return Status.Fragmented;
  const occupied = findStretch(pages, Gain.Evictable, request);
  if (occupied) {
    // There is none if a pin has ended since the first search, so that sliding now does.
    const victim = firstEvictableIn(occupied, request);
    return victim ? pageOut(victim, request) : Status.Again;
  }
  if (shared().activeJobs) return Status.Wait;
  if (growTo(<u32>space.usedEnd + pages)) return Status.Again;

  // At the wall, and every stretch between pins is short of room. Make room elsewhere, and move what is resident there.
  const crowded = findStretch(pages, Gain.Movable, request);
  if (!crowded) return Status.Fragmented;
  if (evacuate(crowded)) return Status.Again;
  for (let index: u32 = 0; index < SEGMENT_COUNT; index++) {
    const victim = chooseVictim(segmentAt(index), request, false);
    if (victim) return pageOut(victim, request);
  }
  return Status.Fragmented;
}

/** Gives frames to an object that has none. */
export function frame(object: Record, request: Request): Status {
  while (!tryFrame(object)) {
    const status = widen(object.pageCount, request);
    if (status != Status.Again) return status;
  }
  return Status.Done;
}

/**
 * Gives frames for all its pages to an object whose window cannot be written back, and moves the window's pages there.
 */
export function outgrowWindow(object: Record, request: Request): Status {
  const space = layout().frameSpace;
  if (!isMovable(object)) return Status.Wait;
  let range = space.allocate(object.pageCount, 1);
  for (; !range; range = space.allocate(object.pageCount, 1)) {
    const status = widen(object.pageCount, request);
    if (status != Status.Again) return status;
  }
  const loadedPages = <u16>framedPagesOf(object) - object.missingPages;
  closeWindowOf(object);
  moveTo(object, range);
  noteFramed(object, object.pageCount);
  object.missingPages -= loadedPages;
  return Status.Done;
}
