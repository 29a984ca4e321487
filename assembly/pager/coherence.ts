// Keeps rival chunks coherent. Their gates stay closed, so every use of one comes through here. Needs the lock.
//
// Every copy of a byte that a call can reach is current, because:
//   - a chunk is read only once its rivals' changes are in the file, and written only once they have left memory;
//   - beside a rival that is held for reading, which cannot leave, only a transfer may write, and it updates that
//     rival too;
//   - beside a rival that is held for writing, a transfer uses that rival's frames for the bytes that they share, and
//     a window clipped to the gap for the others;
//   - a lease that cannot wait for a rival uses the same frames, if it lies within it (sharing.ts).
// Any other view would go stale, so it waits or is refused.
import { Access, Goal, Mode, Result, Status } from '../base/abi';
import { bytesOf, pageAt, pagesFor, shared } from '../tables/header';
import { countOf, isPinned, noteWrite, pin } from '../tables/gate';
import { Flag, Record, blame } from '../tables/record';
import { endOfOwnBytes, firstOwnByte, frameMark } from './frames';
import { awaitJob, jobOf } from './job';
import { Page, clearPages, collectDirty, framePointer, markDirty, stateOf } from '../tables/page-table';
import { isDirty, pageOut, writeBack } from './load-store';
import { isIdle } from './idle';
import { Hold, Member, Request, Stage, memberAt } from '../tables/request';
import { deriveState } from './derive';
import { self, selfId, setResult, threadAt } from '../tables/thread';
import { isWritable, noteWrittenElsewhere, positionOf } from '../tables/array';
import { nextRival } from './rivals';
import { handOver, lodge } from './sharing';

const enum Use {
  None,
  Reading,
  /** In a transfer, which ends by itself. */
  Busy,
  Writing,
}

/**
 * From the last `useOf`: the thread whose lease holds the chunk, this one if it is among them; 0 if it is mapped or
 * resident.
 */
let holder: u32 = 0;
/** From the last `arbitrate`: the bytes around a transfer's start that no rival holds for writing. */
export let gapBegin: u64 = 0;
export let gapEnd: u64 = u64.MAX_VALUE;

@inline
export function isInGap(chunk: Record): bool {
  return gapBegin != 0 || gapEnd < chunk.size;
}

/** Queues may write to whatever is resident. */
@inline
function writes(member: Member, request: Request): bool {
  const isOpenEnded = request.goal == Goal.Map || request.goal == Goal.Resident;
  return isOpenEnded ? isWritable(member.memory) : member.access != Access.Read;
}

function useOf(chunk: Record): Use {
  holder = 0;
  let use = Use.None;
  let pins = countOf(chunk.leases);
  for (let index: u32 = 0; countOf(chunk.leases) && index < shared().cellHighWater; index++) {
    const member = memberAt(index);
    if (!member.isPin || member.memory != chunk || !member.isLeased) continue;
    pins--;
    use = max(use, member.access == Access.Read ? Use.Reading : Use.Writing);
    if (holder != selfId) holder = member.thread;
  }
  if (pins) use = max(use, Use.Busy);
  if (!countOf(chunk.maps) && !(chunk.residencyCount && chunk.isFramed)) return use;
  holder = 0;
  return max(use, isWritable(chunk) ? Use.Writing : Use.Reading);
}

function refuse(member: Member, rival: Record): Status {
  setResult(Result.Rival, <f64>changetype<usize>(rival));
  setResult(Result.RivalGeneration, rival.generation);
  return blame(Status.Aliased, member.resource, member.generation);
}

/** Straight after `useOf`. Only the lease of another thread, which is not itself held up, is sure to end. */
function mayStayHeld(): bool {
  return !holder || holder == selfId || threadAt(holder).parkedOn != 0 || isIdle(threadAt(holder));
}

function outwait(member: Member, rival: Record, request: Request): Status {
  if (mayStayHeld()) return refuse(member, rival);
  if (request.mode == Mode.Async) return self().leaseCount ? Status.QueuedBehindSelf : Status.Poll;
  if (request.thread) self().parkedOn = changetype<usize>(request);
  return Status.Poll;
}

/** Grants the start of a transfer in the frames of a rival, as far as its pages are loaded. */
function divert(member: Member, rival: Record, request: Request): Status {
  const own = member.memory;
  if (own.has(Flag.Sealed)) return blame(Status.Destroyed, member.resource, member.generation);
  const shift = positionOf(own) - positionOf(rival);
  const begin = member.begin + shift;
  const end = min(member.end + shift, rival.size);
  let page = pageAt(begin);
  while (bytesOf(page) < end && stateOf(rival, page) & Page.Loaded) page++;
  if (page == pageAt(begin) || rival.has(Flag.Sealed)) return Status.Poll;
  // If the pin fails, the next step follows the resource back.
  member.memory = rival;
  if (!pin(rival.leases, rival, rival.generation, 0, 0)) return Status.Poll;
  member.hold = <u8>Hold.Pin;
  member.begin = begin;
  member.end = min(end, bytesOf(page));
  request.stage = Stage.Granted;
  deriveState(rival);
  if (member.access == Access.Read) return Status.Done;
  noteWrittenElsewhere(own);
  markDirty(rival, member.begin, member.end);
  return Status.Done;
}

/** Reading a rival's changes where they are saves writing them to the file first. */
function mayReadFrom(rival: Record, offset: u64): bool {
  if (offset >= rival.size || !rival.isFramed || rival.claimCount || rival.has(Flag.Sealed)) return false;
  return (stateOf(rival, pageAt(offset)) & Page.Loaded) != 0 && isDirty(rival);
}

function routeTransfer(request: Request): Status {
  const member = request.only;
  const chunk = member.memory;
  const base = positionOf(chunk);
  const position = base + member.begin;
  let status = Status.Done;
  for (let rival = nextRival(chunk, null); rival; rival = nextRival(chunk, rival)) {
    const use = useOf(rival);
    const begin = positionOf(rival);
    if (member.access == Access.Read && mayReadFrom(rival, position - begin)) return divert(member, rival, request);
    if (use != Use.Writing) {
      if (use == Use.Busy || rival.claimCount) status = Status.Poll;
      continue;
    }
    if (position < begin) gapEnd = min(gapEnd, begin - base);
    else if (position >= begin + rival.size) gapBegin = max(gapBegin, begin + rival.size - base);
    else return divert(member, rival, request);
  }
  return status;
}

/** Gives a member of a lease the frames of a rival that is held already, or that the same lease has taken. */
function share(member: Member, request: Request): Status {
  const own = member.resource;
  const isWrite = member.access != Access.Read;
  for (let rival = nextRival(own, null); rival; rival = nextRival(own, rival)) {
    const use = useOf(rival);
    const isInWay = use == Use.Writing || (use == Use.Reading && (isWrite || holder == selfId));
    if (!(isInWay ? mayStayHeld() : rival.has(Flag.Counted))) continue;
    const status = isWrite && use == Use.Reading ? handOver(rival, own, request) : Status.Aliased;
    if (status != Status.Aliased) return status;
    if (lodge(member, rival)) break;
  }
  return Status.Done;
}

/** Writers take their frames first, then readers; then a writer may still lie within a reader. */
function shareAll(request: Request): Status {
  for (let round = 0; round < 3; round++) {
    for (let member = request.first; member; member = member!.following) {
      const isDue = (member.access == Access.Read) == (round == 1) && member.memory == member.resource;
      if (!isDue || !member.memory.has(Flag.Aliased)) continue;
      const status = share(member, request);
      if (status != Status.Done) return status;
      member.resource.clear(Flag.Counted);
      member.memory.set(Flag.Counted);
    }
  }
  return Status.Done;
}

/** The request's members have `Flag.Counted`. */
function checkView(member: Member, request: Request): Status {
  const isWrite = writes(member, request);
  for (let rival = nextRival(member.memory, null); rival; rival = nextRival(member.memory, rival)) {
    if (isWrite && rival.has(Flag.Counted)) return refuse(member, rival);
    const use = useOf(rival);
    if (use == Use.Writing || (use == Use.Reading && isWrite)) return outwait(member, rival, request);
    if (use == Use.Busy || rival.claimCount) return Status.Poll;
  }
  return Status.Done;
}

/**
 * Returns `Done` if a request that holds nothing may take its members under this hold of the lock, which then keeps the
 * calls for their rivals off. A transfer may have been granted.
 */
export function arbitrate(request: Request): Status {
  gapBegin = 0;
  gapEnd = u64.MAX_VALUE;
  let member = request.first;
  while (member && !member.memory.has(Flag.Aliased)) member = member.following;
  if (!member) return Status.Done;
  for (let other = request.first; other; other = other!.following) {
    const chunk = other.memory;
    if (!chunk.has(Flag.Aliased) || !writes(other, request)) continue;
    noteWrite(chunk);
    for (let rival = nextRival(chunk, null); rival; rival = nextRival(chunk, rival)) noteWrite(rival);
  }
  if (request.goal == Goal.Transfer) return routeTransfer(request);
  let status = request.goal == Goal.Lease ? shareAll(request) : Status.Done;
  for (let other = request.first; other; other = other!.following) other.memory.set(Flag.Counted);
  for (let other = request.first; other && status == Status.Done; other = other!.following) {
    if (other.memory.has(Flag.Aliased)) status = checkView(other, request);
  }
  for (let other = request.first; other; other = other!.following) other.memory.clear(Flag.Counted);
  return status;
}

/** Writes back a rival that nobody can be writing to, though it may be pinned. */
function clean(rival: Record, request: Request): Status {
  const status = writeBack(rival, false, request);
  if (rival.job) {
    collectDirty(rival, true);
    clearPages(rival, jobOf(rival).page, jobOf(rival).endPage, Page.Dirty);
  }
  return status;
}

function sharesBytes(one: Record, other: Record): bool {
  const begin = max(positionOf(one) + firstOwnByte(one), positionOf(other) + firstOwnByte(other));
  return begin < min(positionOf(one) + endOfOwnBytes(one), positionOf(other) + endOfOwnBytes(other));
}

/** Returns `Done` once the rivals of a member that has its frames allow it to be loaded and granted. */
export function clearRivals(member: Member, request: Request): Status {
  const chunk = member.memory;
  const isWrite = writes(member, request);
  for (let rival = nextRival(chunk, null); rival; rival = nextRival(chunk, rival)) {
    if (!rival.frameRange || !sharesBytes(chunk, rival)) continue;
    // Only an enqueued request, which claims without arbitration, brings about these two.
    const use = useOf(rival);
    if (use == Use.Writing || (use == Use.Reading && isWrite && request.goal != Goal.Transfer))
      return refuse(member, rival);
    if (use == Use.Busy || (isWrite && rival.claimCount && !rival.residencyCount)) return Status.Poll;
    if (rival.job) return awaitJob(jobOf(rival), request);
    if (isDirty(rival)) return clean(rival, request);
    if (isWrite && !isPinned(rival) && use == Use.None) pageOut(rival, request);
  }
  return Status.Done;
}

/** Needs no lock: a rival that appears after the grant has nothing in memory. */
@inline
export function owesRivals(request: Request): bool {
  if (request.goal != Goal.Transfer || !request.first) return false;
  return request.only.access == Access.Write && request.only.memory.has(Flag.Aliased);
}

/** Copies what a transfer has written to the rivals that could not leave memory. */
export function updateRivals(member: Member): void {
  const chunk = member.memory;
  if (chunk.has(Flag.Released)) return;
  const base = positionOf(chunk);
  for (let rival = nextRival(chunk, null); rival; rival = nextRival(chunk, rival)) {
    if (!rival.isFramed) continue;
    const rivalBase = positionOf(rival);
    const end = min(base + member.end, rivalBase + rival.size);
    const begin = max(base + member.begin, rivalBase);
    // As for a page that comes in, which tells the debug layer that no view made the change.
    for (let page = pageAt(begin - rivalBase); begin < end && page < pagesFor(end - rivalBase); page++) {
      atomic.store<u8>(frameMark(framePointer(rival, page)), 1);
    }
    for (let at = begin; at < end;) {
      const page = pageAt(at - base);
      const stop = min(end, base + bytesOf(page + 1));
      // A transfer that was given up has left the pages that it covers missing.
      if (stateOf(chunk, page) & Page.Loaded) {
        memory.copy(rival.pointer + <usize>(at - rivalBase), chunk.pointer + <usize>(at - base), <usize>(stop - at));
      }
      at = stop;
    }
  }
}
