// Lets the lease of a chunk use the frames of a rival, where waiting for that rival would never end. Needs the lock.
//
// Such a member is a *guest*, and the rival its *host*: it pins, dirties and is written back as its host. A writer is
// never the guest of a read-only array. If a chunk with just the same bytes is only being read, it takes over its
// frames.
import { Access, Mode, Status } from '../base/abi';
import { isWritable, noteDropped, noteWrittenElsewhere, positionOf } from '../tables/array';
import { DIRTY, countOf, isPinned, unpin } from '../tables/gate';
import { journal, shared } from '../tables/header';
import { Page, clearPages, collectDirty, setPages } from '../tables/page-table';
import { Flag, Record, asRecord } from '../tables/record';
import { Member, Request, memberAt } from '../tables/request';
import { segmentOf } from '../tables/segment';
import { selfId } from '../tables/thread';
import { deriveState, noteAbsence, noteUse } from './derive';
import { frameMark, noteFramed, seatAt } from './frames';
import { awaitJob, backgroundRequest, jobOf } from './job';
import { isDirty, pageOut } from './load-store';

/** Of the largest element. */
const VIEW_ALIGNMENT: u64 = 8;

/** As for a page that comes in, this tells the debug layer that no stray view makes the changes to come. */
function unwatch(chunk: Record): void {
  memory.fill(frameMark(chunk.pointer), 1, chunk.pageCount);
}

/** Makes a member the guest of a rival that has all its bytes, if it can be. `Member.follow` undoes this. */
export function lodge(member: Member, host: Record): bool {
  const own = member.resource;
  const shift = positionOf(own) - positionOf(host);
  const writes = member.access != Access.Read;
  const isInside = shift < host.size && shift + own.size <= host.size && shift % VIEW_ALIGNMENT == 0;
  if (!isInside || isPinned(own) || (own.flags | host.flags) & Flag.Sealed || (writes && !isWritable(host)))
    return false;
  member.memory = host;
  member.begin = member.start = shift;
  member.end = shift + own.size;
  if (!writes) return true;
  member.access = Access.Write;
  noteWrittenElsewhere(own);
  if (host.isFramed) unwatch(host);
  return true;
}

/**
 * Gives a chunk the frames and the leases of a rival with the same bytes, which only this thread's leases may hold.
 * Returns `Done` if that is so now, `Aliased` if it cannot be, and otherwise what comes first.
 */
export function handOver(from: Record, to: Record, request: Request): Status {
  let others = countOf(from.leases) + countOf(from.maps) + from.residencyCount;
  for (let index: u32 = 0; index < shared().cellHighWater; index++) {
    const member = memberAt(index);
    if (member.isPin && member.isLeased && member.memory == from && <u32>member.thread == selfId) others--;
  }
  const isTwin = positionOf(from) == positionOf(to) && from.size == to.size;
  if (!isTwin || others || from.missingPages || isPinned(to) || to.residencyCount) return Status.Aliased;
  if (from.claimCount | to.claimCount) return Status.Poll;
  if (from.job | to.job) return awaitJob(jobOf(from.job ? from : to), request);
  if (to.frameRange) return pageOut(to, request);

  const move = journal();
  move.range = from.frameRange;
  move.to = from.pointer;
  move.from = changetype<usize>(from);
  noteDropped(from);
  finishHandOver(to);
  segmentOf(from).framedPages -= from.pageCount;
  noteFramed(to, to.pageCount);
  to.missingPages = 0;
  noteAbsence(from);
  noteUse(to);
  deriveState(from);
  deriveState(to);
  return Status.Done;
}

/**
 * Each step can be taken twice. Nothing is called until the pins have moved, so only a thread that is dead, and cannot
 * be ending its leases meanwhile, leaves any of them to a recovery.
 */
export function finishHandOver(to: Record): void {
  const move = journal();
  const from = asRecord(move.from);
  move.heir = changetype<usize>(to);
  for (let index: u32 = 0; index < shared().cellHighWater; index++) {
    const member = memberAt(index);
    if (!member.isPin || member.memory != from) continue;
    member.memory = to;
    // Only the lease of an array that is ending can be a writer here, and its view may no longer be used.
    if (!isWritable(to)) member.access = Access.Read;
    atomic.add<u64>(to.leases, 1);
    unpin(from.leases);
  }
  if (isDirty(from) && isWritable(to)) atomic.or<u64>(to.leases, DIRTY);
  seatAt(to, move.range, move.to);
  setPages(to, 0, to.pageCount, Page.Loaded);
  collectDirty(from, true);
  clearPages(from, 0, from.pageCount, Page.Loaded | Page.Dirty);
  from.frameRange = 0;
  unwatch(to);
  move.heir = 0;
}

/** Before a flushed array ends: hands each of its hosts' frames to a guest. Returns false if that cannot be done. */
export function bequeath(array: Record): bool {
  for (let pass = 0; pass < 2; pass++) {
    for (let index: u32 = 0; index < shared().cellHighWater; index++) {
      const member = memberAt(index);
      if (!member.isPin || !member.isLeased || member.memory.parent != array) continue;
      // Writers inherit first.
      const isGuest = member.resource != member.memory && member.isAlive;
      if (!isGuest || (!pass && member.access == Access.Read)) continue;
      const heir = member.resource;
      // What would take I/O is refused instead.
      if (member.memory.job | heir.job || isDirty(heir)) return false;
      const request = backgroundRequest(Mode.Async);
      if (heir.frameRange && !isPinned(heir) && !(heir.claimCount | heir.residencyCount)) pageOut(heir, request);
      if (heir.frameRange || handOver(member.memory, heir, request) != Status.Done) return false;
    }
  }
  return true;
}
