// Budgets, figures and the end of a device or of a thread's part in it.
import { Broken, Counter, Removal, Status, Word } from '../base/abi';
import { HolderField, SegmentField } from './abi';
import { bytesOf, counter, layout, pageAt, shared } from '../tables/header';
import { Charge, Record, asRecord } from '../tables/record';
import { countOf } from '../tables/gate';
import { growWithBudgets } from '../pager/compaction';
import { Task, jobAt } from '../pager/job';
import { needsTrim, noteBudgetState, segmentAt, segmentOf, totalFramedPages } from '../tables/segment';
import { resetTrace } from '../tables/trace';
import { lock, unlock } from '../tables/lock';
import { removeDevice, signal, wakeWaiters } from '../tables/signals';
import { ThreadState, self, selfId, setResult, threadAt } from '../tables/thread';
import { enter, leave } from '../pager/enter';
import { releaseThread } from '../pager/reap';
import { findBroken } from '../pager/validate';

export function setBudget(number: u32, bytes: f64): Status {
  if (!enter()) return Status.Removed;
  const segment = segmentAt(number);
  const hasChanged = segment.budget != bytes;
  segment.budget = bytes;
  segment.budgetPages = pageAt(<u64>bytes);
  segment.highestBudgetPages = max(segment.highestBudgetPages, segment.budgetPages);
  growWithBudgets();
  noteBudgetState();
  if (hasChanged) signal(Word.Budgets);
  wakeWaiters();
  return leave(needsTrim() ? Status.DoneOverBudget : Status.Done);
}

export function setReservation(number: u32, bytes: f64): Status {
  if (!enter()) return Status.Removed;
  segmentAt(number).reservation = bytes;
  return leave(Status.Done);
}

/** These two are hints for sizing work, read without the lock. */
export function budgetOfSegment(number: u32): f64 {
  return segmentAt(number).budget;
}

export function budgetOf(record: usize): f64 {
  return segmentOf(asRecord(record)).budget;
}

/** Fills in the `SegmentField` results. */
export function describeSegment(number: u32): Status {
  if (!enter()) return Status.Removed;
  const segment = segmentAt(number);
  setResult(SegmentField.Budget, segment.budget);
  setResult(SegmentField.Usage, <f64>bytesOf(segment.wantedPages));
  setResult(SegmentField.Reservation, segment.reservation);
  setResult(SegmentField.FramedBytes, <f64>bytesOf(segment.framedPages));
  return leave(Status.Done);
}

/** Fills in the `Counter` results, which stay readable after the device has gone. */
export function describeDevice(): void {
  const isLocked = enter();
  for (let which = 0; which < Counter.Count; which++) setResult(which, <f64>counter(which));
  setResult(Counter.FramedBytes, <f64>bytesOf(totalFramedPages()));
  setResult(Counter.StoreBytes, <f64>bytesOf(shared().usedSlots));
  if (isLocked) unlock();
}

/** The next wanted object whose frames start at or after `frame`, or 0. Fills in the `HolderField` results. */
export function nextHolder(frame: u32): usize {
  if (!enter()) return 0;
  const space = layout().frameSpace;
  for (; <u64>frame < space.size; frame++) {
    const object = load<Record>(layout().frameOwners + ((<usize>frame) << 2));
    if (!changetype<usize>(object) || !object.isFramed || space.offsetOf(object.frameRange) != <u64>frame) continue;
    if (object.charge == <u8>Charge.Cached) continue;
    setResult(HolderField.Generation, object.generation);
    setResult(HolderField.Bytes, <f64>bytesOf(object.pageCount));
    setResult(HolderField.ResidencyCount, object.residencyCount);
    setResult(HolderField.MapCount, countOf(object.maps));
    setResult(HolderField.LeaseCount, countOf(object.leases));
    setResult(HolderField.NextFrame, frame + object.pageCount);
    return leave(changetype<usize>(object));
  }
  return leave<usize>(0);
}

/** Returns a `Broken`, or -1 if the tables may not be used any more. */
export function validate(): Broken {
  return enter() ? leave(findBroken()) : -1;
}

export function startTrace(capacity: u32): Status {
  if (!enter()) return Status.Removed;
  return leave(resetTrace(capacity) ? Status.Done : Status.OutOfArena);
}

export function tracePointer(): usize {
  return shared().trace;
}

/** Brings the tables up to date, which includes clearing up after dead threads. */
export function catchUp(): void {
  if (enter()) unlock();
}

/** Under the lock, so that no job starts once the device is closed. */
export function remove(reason: Removal): void {
  if (!enter()) lock();
  removeDevice(reason);
  unlock();
}

/** After closing: whether another live thread may still be using the store. */
export function isStoreInUse(): bool {
  for (let index: u32 = 0; index < shared().jobHighWater; index++) {
    const job = jobAt(index);
    // A transfer that is filling pages does no I/O, and a closed device never hears of its end.
    if (job.task == Task.None || job.task == Task.Receive || !job.owner || job.owner == selfId) continue;
    const owner = threadAt(job.owner);
    if (owner.isLive && owner.mayPin && !owner.hasLeftJobs) return true;
  }
  return false;
}

/** Gives up this thread's slot and all that it holds. The instance must not be used again. */
export function leaveDevice(): void {
  if (!enter()) return;
  releaseThread(selfId);
  unlock();
  // Only now: whoever takes the slot next could otherwise pass for the lock's owner.
  atomic.store<i32>(self().stateWord, ThreadState.Free);
}
