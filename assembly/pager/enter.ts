// Every export that needs the lock takes it here.
import { Removal, Status, Word, endsTables } from '../base/abi';
import { isRemoved, shared } from '../tables/header';
import { asRecord } from '../tables/record';
import { resetWorkingState } from './derive';
import { deriveTouched } from './touched';
import { lock, unlock } from '../tables/lock';
import { removeDevice } from '../tables/signals';
import { reapDeadThreads } from './reap';
import { findBroken } from './validate';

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
  if (atomic.load<i32>(Word.Unreaped)) reapDeadThreads();
  deriveTouched();
  return true;
}

/** For calls that a removed device refuses. It still lets its objects be described, flushed and destroyed. */
@inline
export function enterUnlessRemoved(): bool {
  return !isRemoved() && enter();
}

/**
 * Takes the lock and returns `Done` if the object and the device live. Otherwise it returns a failure, without the
 * lock.
 */
export function enterFor(record: usize, generation: u32): Status {
  if (!enterUnlessRemoved()) return Status.Removed;
  return asRecord(record).isAt(generation) ? Status.Done : leave(Status.Destroyed);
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

/** A thread died holding the lock. Mostly it was between changes, which the invariants prove. */
function recover(): void {
  resetWorkingState();
  if (shared().isMidChange || findBroken()) removeDevice(Removal.Corrupt);
  atomic.store<i32>(Word.Unreaped, 1);
}
