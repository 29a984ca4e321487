// Sleeping and waking. A waiter calls `beginWaiting`, then repeats: read `Word.Changes`, check, sleep on what it read.
// A waker changes state first and looks for sleepers second, so one of the two always sees the other.
import { Removal, Word, endsTables } from '../base/abi';
import { SlowPath, setSlowPath, shared } from './header';
import { wait } from './host';
import { self } from './thread';

/** Tens of microseconds: about what a sleep and a wake cost, and often as long as the I/O that is awaited. */
const SPINS = 100_000;

export function beginWaiting(): void {
  atomic.add<u32>(Word.Sleepers, 1);
  self().sleepers++;
}

export function endWaiting(): void {
  self().sleepers--;
  atomic.sub<u32>(Word.Sleepers, 1);
}

/** Returns false if the word still holds `seen` after the timeout. */
export function sleep(word: usize, seen: i32, timeoutMs: f64): bool {
  for (let spins = SPINS; spins > 0; spins--) if (atomic.load<i32>(word) != seen) return true;
  return wait(word, seen, timeoutMs);
}

export function signal(word: usize): void {
  atomic.add<i32>(word, 1);
  atomic.notify(word, -1);
}

@inline
export function wakeWaiters(): void {
  if (atomic.load<u32>(Word.Sleepers)) signal(Word.Changes);
}

/** Needs the lock, under which the service thread also finds that it has nothing to do. */
export function wakeService(): void {
  shared().wantsService = true;
  if (!load<bool>(Word.ServiceAsleep)) return;
  store<bool>(Word.ServiceAsleep, false);
  signal(Word.Work);
}

/** The first reason stays, unless a later one forbids using the tables. */
export function removeDevice(reason: Removal): void {
  if (endsTables(reason)) atomic.store<i32>(Word.Removal, reason);
  else atomic.cmpxchg<i32>(Word.Removal, Removal.None, reason);
  setSlowPath(SlowPath.Removed, true);
  atomic.notify(Word.Removal, -1);
  signal(Word.Budgets);
  signal(Word.Changes);
  signal(Word.Work);
}
