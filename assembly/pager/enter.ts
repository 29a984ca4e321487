// Every export that needs the lock takes it here.
import { Status, Word, endsTables } from '../base/abi';
import { isRemoved } from '../tables/header';
import { asRecord } from '../tables/record';
import { deriveTouched } from './touched';
import { lock, unlock } from '../tables/lock';
import { reapThreads } from './reap';
import { recover } from './recover';

/**
 * Takes the lock and brings the tables up to date. Returns false, without the lock, if they may not be used any more.
 */
export function enter(): bool {
  const isInherited = lock();
  if (isInherited && isUsable()) recover();
  if (!isUsable()) {
    unlock();
    return false;
  }
  if (atomic.load<i32>(Word.Unreaped)) reapThreads();
  deriveTouched();
  return true;
}

/** For calls that a removed device refuses. It still lets its objects be described, flushed and destroyed. */
@inline
export function enterUnlessRemoved(): bool {
  return !isRemoved() && enter();
}

/** Takes the lock and returns `Done` if the object lives. Otherwise it returns a failure, without the lock. */
export function enterIfAlive(record: usize, generation: u32): Status {
  if (!enter()) return Status.Removed;
  return asRecord(record).isAt(generation) ? Status.Done : leave(Status.Destroyed);
}

/** As `enterIfAlive`, for calls that a removed device refuses. */
export function enterFor(record: usize, generation: u32): Status {
  return isRemoved() ? Status.Removed : enterIfAlive(record, generation);
}

/** Releases the lock, and passes a result through. */
@inline
export function leave<T>(result: T): T {
  unlock();
  return result;
}

@inline
function isUsable(): bool {
  return !endsTables(atomic.load<i32>(Word.Removal));
}
