// Sleeping and waking. A waiter calls `beginWaiting`, then repeats: read `Word.Changes`, check, sleep on what it read.
// A waker changes state first and looks for sleepers second, so one of the two always sees the other.
//
// A thread that waits only in the budget's queue, behind another's request, sleeps on a word of its own until its turn.
import { Removal, Word, endsTables } from '../base/abi';
import { SlowPath, isRemoved, setSlowPath, shared } from './header';
import { wait } from './host';
import { Request } from './request';
import { lastThreadId, self, selfId, threadAt } from './thread';

/** Tens of microseconds: about what a sleep and a wake cost, and often as long as the I/O that is awaited. */
const SPINS = 100_000;
const MAX_SPINNERS: u32 = 4;

export function beginWaiting(): void {
  atomic.add<u32>(Word.Sleepers, 1);
  self().sleepers++;
}

export function endWaiting(): void {
  self().sleepers--;
  atomic.sub<u32>(Word.Sleepers, 1);
}

/** The word for a thread whose waits are all `Status.Queued` to sleep on. `seen` is what it read of `Word.Changes`. */
export function wordOfQueued(seen: i32): usize {
  const thread = self();
  atomic.store<i32>(thread.turnWord, seen);
  const first = changetype<Request | null>(shared().firstWaiter);
  // A thread that holds a lease does not wait for its turn.
  const isBehind = first != null && <u32>first.thread != selfId && !thread.leaseCount && !isRemoved();
  return isBehind ? thread.turnWord : <usize>Word.Changes;
}

/** Returns false if the word still holds `seen` after the timeout. */
export function sleep(word: usize, seen: i32, timeoutMs: f64): bool {
  // In a crowd, a spin only takes the processor from the thread that is awaited.
  const isCrowded = atomic.load<u32>(Word.Sleepers) > MAX_SPINNERS;
  for (let spins = isCrowded ? 0 : SPINS; spins > 0; spins--) if (atomic.load<i32>(word) != seen) return true;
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

export function wakeEveryThread(): void {
  for (let id: u32 = 1; id <= lastThreadId(); id++) signal(threadAt(id).turnWord);
  signal(Word.Changes);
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
  wakeEveryThread();
  signal(Word.Work);
}
