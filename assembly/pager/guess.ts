// Learns the order in which a thread needs objects paged in, and runs ahead of it once it repeats. Needs the lock.
import { Role } from '../base/abi';
import { MAX_DEPTH } from './abi';
import { layout, shared } from '../tables/header';
import { Flag, Record } from '../tables/record';
import { segmentOf } from '../tables/segment';
import { wakeService } from '../tables/signals';
import { self } from '../tables/thread';
import { depthAhead } from './depth';
import { queuePrefetch, takeBack } from './prefetch';

/** A thread's misses must repeat an earlier order this many times running before the next ones are fetched unasked. */
const FORESEEN_MISSES_NEEDED: u32 = 3;
/** Guesses run further ahead of a slow store each time that so many more have been right. */
const FORESEEN_MISSES_PER_STEP: u32 = 16;
/** Below this, handing I/O to another thread costs more than doing it. */
const MIN_BACKGROUND_PAGES: u32 = 4;

/** Prefetches the objects that followed this one last time or, when that has proved wrong, takes that back. */
function guessAfter(object: Record, isWrong: bool): void {
  // A guess may be wrong, so it gets less of the budget than a sweep would.
  const least = depthAhead(object, 0, MAX_DEPTH);
  const most = max(least * object.pageCount, segmentOf(object).budgetPages >> 3);
  const depth = depthAhead(object, self().foreseenMisses / FORESEEN_MISSES_PER_STEP, MAX_DEPTH);
  let allowance = <i32>min(depth * object.pageCount, most);
  for (let guess = object.nextMiss; guess && guess.role == <u8>Role.Pageable;) {
    allowance -= max<u32>(1, guess.pageCount);
    if (allowance < 0) break;
    const next = guess.nextMiss;
    if (isWrong) takeBack(guess);
    else queuePrefetch(guess);
    guess = next;
  }
}

export function noteMiss(object: Record, isOverwritten: bool): void {
  if (layout().isLru || (object.pageCount < MIN_BACKGROUND_PAGES && !object.has(Flag.Remote))) return;
  // Guessing an overwrite would read what is about to be discarded.
  if (isOverwritten) return cleanAhead(object);
  const thread = self();
  const last = changetype<Record | null>(thread.lastMiss);
  thread.lastMiss = changetype<usize>(object);
  if (!last || last == object) return;
  const isForeseen = last.nextMiss == object;
  if (!isForeseen && thread.foreseenMisses >= FORESEEN_MISSES_NEEDED) guessAfter(last, true);
  thread.foreseenMisses = isForeseen ? thread.foreseenMisses + 1 : 0;
  last.nextMiss = object;
  if (thread.foreseenMisses >= FORESEEN_MISSES_NEEDED) guessAfter(object, false);
  else cleanAhead(object);
}

/** With no idea of what comes next, the room for it can still be got ready. */
function cleanAhead(object: Record): void {
  if (segmentOf(object).excessPages <= 0) return;
  shared().mayCleanAhead = true;
  wakeService();
}
