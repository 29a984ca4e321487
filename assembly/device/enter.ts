// Every export that needs the lock takes it here.
import { Removal, Word } from '../abi';
import { UNREAPED, shared } from '../layout/header';
import { resetWorkingState } from '../residency/settle';
import { settleTouched } from '../residency/touched';
import { lock, unlock } from '../threads/lock';
import { removeDevice } from '../threads/signals';
import { reapDeadThreads } from './reap';
import { findBroken } from './validate';

/** Takes the lock and brings the tables up to date. Returns false, without the lock, if they may not be used any more. */
export function enter(): bool {
  const isInherited = lock();
  if (isInherited && isUsable()) recover();
  if (!isUsable()) {
    unlock();
    return false;
  }
  if (atomic.load<i32>(UNREAPED)) reapDeadThreads();
  settleTouched();
  return true;
}

/** Releases the lock, and passes a result through. */
@inline
export function leave<T>(result: T): T {
  unlock();
  return result;
}

@inline
function isUsable(): bool {
  return atomic.load<i32>(Word.Removal) < Removal.Corrupt;
}

/** A thread died holding the lock. Mostly it was between changes, which the invariants prove. */
function recover(): void {
  resetWorkingState();
  if (shared().isMidChange || findBroken()) removeDevice(Removal.Corrupt);
  atomic.store<i32>(UNREAPED, 1);
}
