// Poisons the frames of destroyed objects, and keeps new objects off them. The frames are free all along, so a
// quarantine counts towards no budget, and ends when paging needs the room. Needs the lock.
import { PAGE_SHIFT, Role } from '../base/abi';
import { layout } from '../tables/header';
import { countOf, shut } from '../tables/gate';
import { Flag, Record, asRecord } from '../tables/record';
import { releaseObject } from '../pager/lifetime';
import { frameMark, seat } from '../pager/frames';
import { Page, countPages, framePointer, stateOf } from '../tables/page-table';
import { segmentAt, totalFramedPages } from '../tables/segment';
import { deriveState } from '../pager/derive';
import { Mark, POISON } from './abi';

/** 64 MiB. */
const MAX_SLACK_PAGES: i32 = 1024;
const MAX_TRIES: u32 = 64;

@inline
function isIdle(object: Record): bool {
  return (
    object.role == <u8>Role.Pageable && object.isFramed && !(object.claimCount | object.childCount | (<u32>object.job))
  );
}

/**
 * Destroys an object whose frames go with it at once, and poisons those that hold a page.
 * Returns its pointer, or 0 if it did nothing.
 */
export function destroyAndPoison(record: usize, generation: u32): usize {
  const object = asRecord(record);
  if (!object.isAt(generation) || !isIdle(object) || object.has(Flag.Pooled) || countOf(object.leases)) return 0;
  const pointer = object.pointer;
  // Claimed, it keeps its page table while its gates close for good.
  object.claimCount++;
  releaseObject(object);
  const isUnused = !(countOf(object.leases) | countOf(object.maps));
  for (let page: u32 = 0; isUnused && page < object.pageCount; page++) {
    if (!(stateOf(object, page) & Page.Loaded)) continue;
    store<u8>(frameMark(framePointer(object, page)), <u8>Mark.Quarantined);
    memory.fill(framePointer(object, page), <u8>POISON, 1 << PAGE_SHIFT);
  }
  object.claimCount--;
  deriveState(object);
  return pointer;
}

function isQuarantined(range: u32): bool {
  const space = layout().frameSpace;
  const marks = layout().frameMarks + <usize>space.offsetOf(range);
  for (let page: usize = 0; page < <usize>space.sizeOf(range); page++)
    if (load<u8>(marks + page) == <u8>Mark.Quarantined) return true;
  return false;
}

/** Allocates frames below `limit` that are not in quarantine, or returns 0. */
function allocateClean(pages: u32, limit: u64, tries: u32): u32 {
  const space = layout().frameSpace;
  const range = tries ? space.allocate(pages, 1) : 0;
  if (!range || (space.offsetOf(range) + pages <= limit && !isQuarantined(range))) return range;
  const other = allocateClean(pages, limit, tries - 1);
  space.free(range);
  return other;
}

/**
 * Gives a new object other frames, if its own are in quarantine and there is room to spare between the budgets and the
 * wall.
 */
export function avoidQuarantine(record: usize, generation: u32): void {
  const object = asRecord(record);
  if (!object.isAt(generation) || !isIdle(object) || !isQuarantined(object.frameRange)) return;
  if (countPages(object, 0, object.pageCount, Page.Loaded, Page.Loaded)) return;
  const spare = <i32>layout().wallPages - <i32>segmentAt(0).budgetPages - <i32>segmentAt(1).budgetPages;
  const limit = <u64>min<i32>(layout().wallPages, <i32>totalFramedPages() + min(MAX_SLACK_PAGES, spare >> 2));
  if (spare > 0 && shut(object)) {
    const space = layout().frameSpace;
    if (space.size < limit) space.grow(limit);
    const range = allocateClean(object.pageCount, limit, MAX_TRIES);
    if (range) {
      space.free(object.frameRange);
      seat(object, range);
    }
  }
  deriveState(object);
}
