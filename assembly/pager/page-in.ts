// Brings the claimed members of a request into memory. Needs the lock.
import { Access, Goal, Mode, Role, Status } from '../base/abi';
import { clearRivals } from './coherence';
import { bytesOf, pageAt, pagesFor, shared } from '../tables/header';
import { isPinned } from '../tables/gate';
import { Charge, Flag, Record, blame } from '../tables/record';
import { frame, outgrowWindow } from './compaction';
import { makeRoom } from './eviction';
import { isClipped } from './frames';
import { Task, awaitJob, jobOf } from './job';
import { endOfCovered, firstCovered, isLoaded } from '../tables/page-table';
import { isDirty, loadPages, pageOut } from './load-store';
import { mayDiscard } from './overwrite';
import { Member, Request } from '../tables/request';
import { segmentOf } from '../tables/segment';
import { deriveState } from './derive';

/** How many members ahead a request that does not do its own I/O keeps in flight. */
const MAX_AHEAD: u32 = 32;

/** Takes an object's window away. Returns `Done` once it has none. */
export function closeWindow(object: Record, request: Request): Status {
  while (object.has(Flag.Windowed)) {
    if (object.job) return awaitJob(jobOf(object), request);
    if (isPinned(object)) return Status.Wait;
    const status = pageOut(object, request);
    if (status != Status.Again) return status;
  }
  return Status.Done;
}

/** Returns `OverBudget` if a request that is bound by the budget has lost the room that it was admitted to. */
export function place(object: Record, request: Request): Status {
  const keepsWindow = request.sparesStore && object.has(Flag.Windowed) && isDirty(object) && !isClipped(object);
  let status = keepsWindow ? Status.Done : closeWindow(object, request);
  if (status != Status.Done) return status;
  const segment = segmentOf(object);
  status = makeRoom(segment, 0, request);
  // Who may pass the budget and cannot wait does so, and the service thread trims afterwards.
  const mayHurry = !request.isBound && request.mode == Mode.Hurried;
  if (status != Status.Done && !(status == Status.Wait && mayHurry)) return status;
  if (segment.framedPages + object.pageCount > segment.budgetPages && !mayHurry) {
    if (segment.leavingPages || (segment.cachedPages && shared().activeJobs)) return Status.Wait;
    // An object that a queue has been told to make resident comes in whatever the budget.
    if (request.isBound && object.charge != <u8>Charge.Anchored) return Status.OverBudget;
  }
  status = keepsWindow ? outgrowWindow(object, request) : frame(object, request);
  if (status == Status.Done) deriveState(object);
  return status == Status.Fragmented ? blame(status, object, object.generation) : status;
}

/**
 * A transfer takes the lock while any page of its object is missing. That costs about this much less than loading a
 * page.
 */
const LOCKED_TRANSFERS_PER_PAGE: u32 = 32;
let lockedTransfers: u32 = 0;

/** Whether this thread has by now spent as much on locked transfers as it would cost to load the rest of the object. */
export function isWorthLoadingAll(memory: Record): bool {
  if (!memory.isFramed || (memory.has(Flag.Remote) && (memory.hasSlots || memory.has(Flag.Backed)))) return false;
  if (!memory.missingPages || ++lockedTransfers < LOCKED_TRANSFERS_PER_PAGE * memory.missingPages) return false;
  lockedTransfers = 0;
  return true;
}

/** A placed resource takes only its own pages, unless its heap has none in the store. */
function isLoadedAlone(member: Member): bool {
  return member.resource.role == <u8>Role.Placed && member.memory.hasSlots;
}

/** Neighbours that follow in the same lease are read along with a member that lacks pages [first, end). */
function endOfRun(member: Member, first: u32, end: u32): u32 {
  if (member.memory.job || isLoaded(member.memory, bytesOf(first), bytesOf(end))) return end;
  for (let next = member.following; next && next.memory == member.memory; next = next!.following) {
    if (next.access == Access.Overwrite || pageAt(next.begin) - first > end - first) break;
    end = max(end, pagesFor(next.end));
  }
  return end;
}

/** Loads what the member needs of its memory, which has frames for it. */
export function loadMember(member: Member, request: Request): Status {
  const memory = member.memory;
  const rivalry = memory.has(Flag.Aliased) ? clearRivals(member, request) : Status.Done;
  if (rivalry != Status.Done) return rivalry;
  const isTransfer = request.goal == Goal.Transfer;
  member.discards = isTransfer ? member.access == Access.Write : mayDiscard(member);
  let first: u32 = 0;
  let end = memory.pageCount;
  if (isTransfer && !(request.loadsAll && memory.isFramed)) {
    first = pageAt(member.begin);
    end = pagesFor(member.end);
  } else if (!isTransfer && request.goal != Goal.Resident && isLoadedAlone(member)) {
    // A map's view is of the whole resource, whichever part it names.
    first = pageAt(member.start);
    end = pagesFor(member.start + member.resource.size);
    if (!member.discards) end = endOfRun(member, first, end);
  }
  // The CPU cache tells stores by comparison, which takes the old bytes.
  const skips = member.discards && !Extension.hidesBytes(memory);
  const firstSkipped = skips ? firstCovered(member.begin) : 0;
  const endSkipped = skips ? endOfCovered(memory, member.end) : 0;
  const task = request.goal == Goal.Resident ? Task.Read : Task.Load;
  const status = loadPages(task, memory, first, end, firstSkipped, endSkipped, request);
  const changesPages = member.discards && (!isTransfer || memory.missingPages != 0);
  const awaitsJob = status == Status.Again || (status == Status.Done && changesPages && memory.job != 0);
  return awaitsJob ? awaitJob(jobOf(memory), request) : status;
}

function advanceFromCursor(request: Request): Status {
  let waiting: u32 = 0;
  for (let member = request.cursor; member && waiting < MAX_AHEAD; member = member!.following) {
    if (!member.isAlive) return blame(Status.Destroyed, member.resource, member.generation);
    let status = member.memory.isFramed ? Status.Done : place(member.memory, request);
    if (status != Status.Done) return status;
    status = loadMember(member, request);
    if (status == Status.Wait) waiting++;
    else if (status != Status.Done) return status;
    if (!waiting) request.cursor = member.following;
  }
  return waiting ? Status.Wait : Status.Done;
}

/** Returns `Done` when one pass under this hold of the lock has found every member ready. */
export function pageIn(request: Request): Status {
  const wasPartway = request.cursor != request.first;
  const status = advanceFromCursor(request);
  if (status != Status.Done) return status;
  // Meanwhile a member that was ready may have been destroyed, overwritten or pinned.
  request.cursor = request.first;
  return wasPartway ? pageIn(request) : Status.Done;
}
