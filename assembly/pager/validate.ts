// Checks every invariant of the tables. Needs the lock, and ends whatever the tables hold.
import { Broken, Counter, PAGE_SHIFT, Role } from '../base/abi';
import { MAX_JOBS, OBJECTS, SEGMENT_COUNT, WINDOW_COUNT, counter, layout, shared } from '../tables/header';
import { OPEN, countOf, gateHas } from '../tables/gate';
import { Charge, Flag, RECORD_SHIFT, Record, recordAt } from '../tables/record';
import { endOfFramedPages, firstFramedPage, framedPagesOf, ownerOf, windowAt } from './frames';
import { Job, Task, jobAt, jobOf } from './job';
import { countSlots } from '../tables/store-slots';
import { Page, countPages } from '../tables/page-table';
import { Request, Stage, memberAt, requestAt } from '../tables/request';
import { segmentAt, segmentOf } from '../tables/segment';
import { lastThreadId, selfId, threadAt } from '../tables/thread';
import { keepAllBlocks } from './blocks';
import { keptBlocks } from '../tables/arena';

@inline
function isRecord(object: Record): bool {
  const offset = changetype<usize>(object) - OBJECTS;
  return (offset & ((1 << RECORD_SHIFT) - 1)) == 0 && <u32>(offset >> RECORD_SHIFT) - 1 < shared().objectHighWater;
}

function checkPages(object: Record): Broken {
  const first = firstFramedPage(object);
  const end = endOfFramedPages(object);
  if (!object.has(Flag.HasPages)) return <u32>object.missingPages == end - first ? Broken.Nothing : Broken.PageTable;
  // Outside its frames a page can only be stored, or zero.
  const idle = ~(Page.Stored | Page.Written) & 0xff;
  const pageCount = object.pageCount;
  if (
    countPages(object, 0, first, idle, 0) + countPages(object, end, pageCount, idle, 0) !=
    pageCount - (end - first)
  ) {
    return Broken.PageTable;
  }
  if (!object.hasSlots && !object.has(Flag.Backed) && countPages(object, 0, pageCount, Page.Stored, Page.Stored)) {
    return Broken.PageTable;
  }
  if (object.job)
    return jobOf(object).task != Task.None && jobOf(object).object == object ? Broken.Nothing : Broken.Jobs;
  const isSound =
    countPages(object, first, end, Page.Loaded, 0) == <u32>object.missingPages &&
    !countPages(object, first, end, Page.Writing, Page.Writing) &&
    !countPages(object, first, end, Page.Loaded | Page.Dirty | Page.Stored, Page.Dirty | Page.Stored);
  return isSound ? Broken.Nothing : Broken.PageTable;
}

/** For an object with no frames. An enqueued object is counted as resident while it is still only claimed. */
@inline
function lacksFrames(object: Record): bool {
  return (object.residencyCount != 0 && !object.claimCount) || countOf(object.leases) != 0;
}

function checkPageable(object: Record): Broken {
  const frames = layout().frameSpace;
  if (object.isFramed) {
    const isSeated =
      ownerOf(object.frameRange) == object &&
      object.pointer == layout().frames + <usize>(frames.offsetOf(object.frameRange) << PAGE_SHIFT);
    if (!isSeated || frames.isFree(object.frameRange) || frames.sizeOf(object.frameRange) != <u64>object.pageCount) {
      return Broken.Frames;
    }
  } else if (object.has(Flag.Windowed) ? windowAt(object.frameRange).object != object : lacksFrames(object)) {
    return Broken.Frames;
  }
  const isInUse = object.isFramed && !object.has(Flag.Prefetched | Flag.Retired);
  const isOpen = isInUse && !object.missingPages && !object.has(Flag.Sealed | Flag.Aliased);
  if (gateHas(object.maps, OPEN) != isOpen || gateHas(object.leases, OPEN) != isOpen) return Broken.Gates;

  const charge = <Charge>object.charge;
  const pages = charge == Charge.Anchored || object.claimCount ? object.pageCount : framedPagesOf(object);
  const isChargedRight = <u32>object.chargedPages == pages && (!object.residencyCount || charge == Charge.Anchored);
  if (!isChargedRight || (object.claimCount && charge == Charge.Cached)) return Broken.Charges;
  if (segmentOf(object).policy.isOffered(object.index) != (isInUse && charge == Charge.Cached)) return Broken.Policy;
  return Extension.isObjectSound(object) ? checkPages(object) : Broken.Allocator;
}

function checkObjects(): Broken {
  let live: u32 = 0,
    addressed: u32 = 0,
    framed: u32 = 0,
    stored: u32 = 0,
    jobs: u32 = 0,
    unclaimedChildren: u32 = 0;
  for (let index: u32 = 1; index <= shared().objectHighWater; index++) {
    const object = recordAt(index);
    const isFree = object.role == <u8>Role.Free;
    if (object.isLive == (isFree || object.has(Flag.Released))) return Broken.ObjectTable;
    if (isFree) continue;
    if (object.has(Flag.Retired) != (object.has(Flag.Released) && !object.childCount)) return Broken.ObjectTable;
    live++;
    addressed += <u32>(object.addressRange != 0);
    framed += <u32>object.isFramed;
    stored += countSlots(object, false);
    jobs += <u32>(object.job != 0);
    unclaimedChildren += object.childCount - <u32>(object.parent != null && !object.has(Flag.Released));
    const broken = object.role == <u8>Role.Pageable ? checkPageable(object) : Broken.Nothing;
    if (broken) return broken;
  }
  let free: u32 = 0;
  for (let object = changetype<Record | null>(shared().freeObjects); object; object = object!.next) {
    if (!isRecord(object) || object.role != <u8>Role.Free || ++free + live > shared().objectHighWater)
      return Broken.Lists;
  }
  if (<i64>live != counter(Counter.Objects) || unclaimedChildren) return Broken.ObjectTable;
  if (jobs != shared().activeJobs) return Broken.Jobs;
  const tables = layout();
  const isAllAccounted =
    addressed == tables.addressSpace.allocationCount &&
    framed == tables.frameSpace.allocationCount &&
    stored == shared().usedSlots;
  return isAllAccounted ? Broken.Nothing : Broken.Allocator;
}

function checkSegment(number: u32): Broken {
  const segment = segmentAt(number);
  let cached: u32 = 0,
    held: u32 = 0,
    anchored: u32 = 0,
    framed: u32 = 0,
    leaving: u32 = 0,
    prefetched: u32 = 0;
  for (let index: u32 = 1; index <= shared().objectHighWater; index++) {
    const object = recordAt(index);
    if (object.role != <u8>Role.Pageable || <u32>object.segment != number) continue;
    if (object.charge == <u8>Charge.Cached) cached += object.chargedPages;
    else if (object.charge == <u8>Charge.Held) held += object.chargedPages;
    else anchored += object.chargedPages;
    framed += framedPagesOf(object);
    prefetched += <u32>object.has(Flag.Prefetched);
    if (object.job) leaving += jobOf(object).leavingPages;
  }
  let previous: Record | null = null;
  for (let object = segment.firstPrefetched; object; object = object!.next) {
    if (!isRecord(object) || object.previous != previous || !object.has(Flag.Prefetched) || !prefetched--)
      return Broken.Lists;
    previous = object;
  }
  if (prefetched || previous != segment.lastPrefetched) return Broken.Lists;
  const isSummed =
    cached == segment.cachedPages &&
    held == segment.heldPages &&
    anchored == segment.anchoredPages &&
    framed == segment.framedPages &&
    leaving == segment.leavingPages;
  if (!isSummed) return Broken.Charges;
  return segment.policy.validate() ? Broken.Nothing : Broken.Policy;
}

function checkJobs(): Broken {
  const state = shared();
  let active: u32 = 0,
    queued: u32 = 0;
  for (let index: u32 = 0; index < min(state.jobHighWater, MAX_JOBS); index++) {
    const job = jobAt(index);
    if (job.task == Task.None) continue;
    active++;
    queued += <u32>(job.owner == 0);
    if (!isRecord(job.object) || jobOf(job.object) != job) return Broken.Jobs;
  }
  if (active != state.activeJobs || queued != state.queuedJobs) return Broken.Jobs;
  let last: Job | null = null;
  for (let job = changetype<Job | null>(state.firstQueuedJob); job; job = job!.next) {
    if (job.task == Task.None || job.owner || !queued--) return Broken.Lists;
    last = job;
  }
  for (let number: u32 = 1; number <= WINDOW_COUNT; number++) {
    const object = windowAt(number).object;
    if (object && !(object.has(Flag.Windowed) && object.frameRange == number)) return Broken.Frames;
  }
  return queued || changetype<usize>(last) != state.lastQueuedJob ? Broken.Lists : Broken.Nothing;
}

function isAlone(): bool {
  for (let id: u32 = 1; id <= lastThreadId(); id++)
    if (id != selfId && threadAt(id).isLive && threadAt(id).mayPin) return false;
  return true;
}

/** Claims, and leases too if no other thread can be taking one just now, equal the members that hold them. */
function checkRequests(): Broken {
  const state = shared();
  const wasAlone = isAlone();
  let claims: u32 = 0,
    pins: u32 = 0,
    waiters: u32 = 0;
  for (let index: u32 = 0; index < state.cellHighWater; index++) {
    waiters += <u32>requestAt(index).isQueued;
    claims += <u32>memberAt(index).isClaim;
    pins += <u32>memberAt(index).isPin;
  }
  for (let index: u32 = 1; index <= state.objectHighWater; index++) {
    claims -= recordAt(index).claimCount;
    pins -= countOf(recordAt(index).leases);
  }
  let previous: Request | null = null;
  for (let request = changetype<Request | null>(state.firstWaiter); request; request = request!.nextWaiter) {
    if (request.previousWaiter != previous || request.stage != Stage.Queued || !waiters--) return Broken.Lists;
    previous = request;
  }
  if (waiters || changetype<usize>(previous) != state.lastWaiter) return Broken.Lists;
  return claims || (pins && wasAlone && isAlone()) ? Broken.Requests : Broken.Nothing;
}

export function findBroken(): Broken {
  const tables = layout();
  const spacesHold = tables.addressSpace.validate() && tables.frameSpace.validate() && tables.arenaSpace.validate();
  if (!spacesHold) return Broken.Allocator;
  let broken = Extension.isSound() ? checkJobs() : Broken.Lists;
  if (!broken) broken = checkObjects();
  for (let number: u32 = 0; !broken && number < SEGMENT_COUNT; number++) broken = checkSegment(number);
  if (broken) return broken;
  keepAllBlocks(false);
  return keptBlocks == tables.arenaSpace.allocationCount ? checkRequests() : Broken.Allocator;
}
