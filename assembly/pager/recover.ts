// Makes the tables whole after the lock's holder has stopped at any step. docs/architecture.md lists what is the truth;
// all the rest is derived from that here. Each step can be taken twice, so a recovery may itself stop anywhere.
//
// Other threads go on pinning, unpinning and running their jobs meanwhile. Nothing that they read is ever unsettled.
import { Counter, PAGE_SHIFT, Removal, Role, Word } from '../base/abi';
import { POLICY_ENTRY_BYTES } from '../base/policy';
import { Entry } from '../base/policy/entry';
import { fileAddress, forgetAddresses } from '../tables/addresses';
import {
  SEGMENT_COUNT,
  SlowPath,
  WINDOW_COUNT,
  addToCounter,
  commit,
  counter,
  isRemoved,
  journal,
  layout,
  pageAt,
  setSlowPath,
  shared,
} from '../tables/header';
import { endPartMaps } from '../tables/map-counts';
import { Charge, Flag, Record, asRecord, recordAt } from '../tables/record';
import { KEPT, Request, memberAt, returnCell } from '../tables/request';
import { noteBudgetState, segmentAt, segmentOf } from '../tables/segment';
import { removeDevice, signal, wakeEveryThread } from '../tables/signals';
import { countSlots, forgetSlots } from '../tables/store-slots';
import { lastThreadId, threadAt } from '../tables/thread';
import { linkWaiter } from './admission';
import { keepAllBlocks } from './blocks';
import { finishMove } from './compaction';
import { listAsFree } from './derive';
import { framedPagesOf, seatAt, windowAt } from './frames';
import { withdraw } from './holds';
import { Task, jobAt, listFreeJob } from './job';
import { closeForGood, stepGeneration } from './lifetime';
import { cancelJob, settlePages } from './load-store';
import { reapThreads } from './reap';
import { relinkFiles } from './rivals';
import { finishHandOver } from './sharing';
import { deriveAll } from './touched';
import { findBroken } from './validate';

function endHandle(record: usize): void {
  if (record && asRecord(record).isLive) stepGeneration(asRecord(record));
}

function hasDeadOwner(object: Record): bool {
  const owner = Extension.ownerOf(object);
  return owner != null && (!owner.isLive || hasDeadOwner(owner));
}

/** Ends the handles of the doomed and of all that the dead own, and clears what is counted afresh. */
function decideLives(): void {
  endHandle(journal().doomedOwner);
  endHandle(journal().doomed);
  commit();
  for (let index: u32 = 1; index <= shared().objectHighWater; index++) {
    const object = recordAt(index);
    if (object.isLive && hasDeadOwner(object)) stepGeneration(object);
    if (!object.isLive) object.set(Flag.Released);
    object.clear(
      object.frameRange ? Flag.Counted | Flag.PrefetchQueued : Flag.Counted | Flag.PrefetchQueued | Flag.Windowed,
    );
    object.childCount = object.claimCount = 0;
    object.job = 0;
    object.chargedPages = 0;
    object.charge = <u8>Charge.Cached;
  }
  for (let index: u32 = 1; index <= shared().objectHighWater; index++) {
    const object = recordAt(index);
    if (object.isLive && object.parent) changetype<Record>(object.parent).childCount++;
    if (!object.isLive && object.role != <u8>Role.Free) endPartMaps(object);
  }
}

function resetSegments(): void {
  for (let index: u32 = 0; index < SEGMENT_COUNT; index++) {
    const segment = segmentAt(index);
    segment.cachedPages = segment.heldPages = segment.anchoredPages = segment.framedPages = segment.leavingPages = 0;
    segment.firstPrefetched = segment.lastPrefetched = null;
    segment.budgetPages = pageAt(<u64>segment.budget);
    segment.highestBudgetPages = max(segment.highestBudgetPages, segment.budgetPages);
    segment.policy.init(layout().policyEntries, layout().isLru);
  }
  for (let number: u32 = 1; number <= WINDOW_COUNT; number++) windowAt(number).object = null;
  shared().prefetchHead = shared().prefetchTail;
}

function relistCells(): void {
  const state = shared();
  state.freeCells = state.firstWaiter = state.lastWaiter = 0;
  for (let id: u32 = 1; id <= lastThreadId(); id++) threadAt(id).queuedCount = 0;
  for (let index: u32 = 0; index < state.cellHighWater; index++) {
    const member = memberAt(index);
    if (!member.thread) returnCell(member);
    if (member.thread == KEPT) member.thread = 0;
    if (member.isClaim) member.memory.claimCount++;
    if (changetype<Request>(member).isQueued) linkWaiter(changetype<Request>(member));
  }
}

/** The queue is left empty: one of the jobs that have no owner may be half made, so they will all be made again. */
function relistJobs(): void {
  const state = shared();
  state.freeJobs = state.firstQueuedJob = state.lastQueuedJob = 0;
  state.activeJobs = state.queuedJobs = 0;
  for (let index: u32 = 0; index < state.jobHighWater; index++) {
    const job = jobAt(index);
    if (job.task == Task.None) {
      listFreeJob(job);
      continue;
    }
    state.activeJobs++;
    job.object.job = changetype<usize>(job);
    segmentOf(job.object).leavingPages += job.leavingPages;
  }
}

/** Of all that the policy knows, only the priority is the truth. */
function forgetUses(object: Record): void {
  const entry = layout().policyEntries + <usize>object.index * POLICY_ENTRY_BYTES;
  const before = offsetof<Entry>('priorityBits');
  memory.fill(entry, 0, before);
  memory.fill(entry + before + 4, 0, POLICY_ENTRY_BYTES - before - 4);
}

function relistObject(object: Record): void {
  const tables = layout();
  addToCounter(Counter.Objects, 1);
  if (!object.isLive && !object.childCount && !object.has(Flag.Retired)) closeForGood(object);
  if (object.addressRange) fileAddress(object);
  tables.addressSpace.keep(object.addressRange);
  countSlots(object, true);
  if (object.has(Flag.InPolicy)) forgetUses(object);
  if (object.has(Flag.Prefetched)) segmentOf(object).addPrefetched(object);
  if (object.has(Flag.Windowed)) windowAt(object.frameRange).object = object;
  if (object.isFramed) {
    tables.frameSpace.keepAt(object.frameRange, (object.pointer - tables.frames) >> PAGE_SHIFT, object.pageCount);
    seatAt(object, object.frameRange, object.pointer);
  }
  segmentOf(object).framedPages += framedPagesOf(object);
  // A job's pages are its owner's, and are settled when it ends.
  if (!object.job) settlePages(object);
}

function relistObjects(): void {
  const tables = layout();
  tables.addressSpace.beginRebuild();
  forgetSlots();
  tables.frameSpace.beginRebuild();
  tables.arenaSpace.beginRebuild();
  forgetAddresses();
  shared().freeObjects = 0;
  addToCounter(Counter.Objects, -counter(Counter.Objects));
  for (let index: u32 = 1; index <= shared().objectHighWater; index++) {
    if (recordAt(index).role == <u8>Role.Free) listAsFree(recordAt(index));
    else relistObject(recordAt(index));
  }
  keepAllBlocks(true);
  tables.addressSpace.endRebuild();
  tables.frameSpace.endRebuild();
  tables.arenaSpace.endRebuild();
}

/** Needs the lock. */
export function recover(): void {
  const moved = asRecord(journal().moved);
  if (journal().moved && moved.role == <u8>Role.Pageable) finishMove(moved);
  else if (journal().moved) Extension.finishMove(moved);
  if (journal().heir) finishHandOver(asRecord(journal().heir));
  decideLives();
  relinkFiles();
  Extension.repair();
  resetSegments();
  relistCells();
  relistJobs();
  relistObjects();
  setSlowPath(SlowPath.Waiters, shared().firstWaiter != 0);
  setSlowPath(SlowPath.Tracing, shared().trace != 0);
  noteBudgetState();

  // The tables are whole, and ordinary changes can be made to them again.
  deriveAll();
  for (let index: u32 = 0; index < shared().jobHighWater; index++) {
    if (jobAt(index).task != Task.None && !jobAt(index).owner) cancelJob(jobAt(index));
  }
  if (journal().withdrawn) withdraw(changetype<Request>(journal().withdrawn));
  Extension.resume();
  reapThreads();
  commit();
  // Any wake may have been the step that was not taken.
  wakeEveryThread();
  signal(Word.Work);
  signal(Word.Budgets);
  if (isRemoved()) removeDevice(atomic.load<i32>(Word.Removal));
  if (findBroken()) removeDevice(Removal.Corrupt);
}
