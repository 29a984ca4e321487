// Leases that replace an object's bytes with zeros instead of reading them. Needs the lock.
//
// Nothing is discarded until the whole lease is certain, so a lease that fails leaves the old contents.
import { Access } from '../base/abi';
import { fillBytes } from '../base/copy';
import { sortList } from '../base/sort';
import { bytesOf, shared } from '../tables/header';
import { mapCountOf } from '../tables/map-counts';
import { isPinned } from '../tables/gate';
import { Flag } from '../tables/record';
import { Page, clearPages, countPages, endOfCovered, firstCovered, markDirty } from '../tables/page-table';
import { Member, Request, memberAt } from '../tables/request';

/** A member that is no pin yet has no use for `idleMs`. */
@unmanaged
class Sorted extends Member {
  @inline get sortKey(): u64 {
    return bytesOf(this.memory.firstPage) + this.begin;
  }

  @inline get sortLink(): usize {
    return this.idleMs;
  }

  @inline set sortLink(next: usize) {
    this.idleMs = <u32>next;
  }
}

/** Turns an overwrite into a write if the same lease also keeps any of its bytes. A lease lists its overwrites last. */
export function spareKeptBytes(request: Request): void {
  if (request.only.access == Access.Overwrite) return;
  for (let member = request.first; member; member = member!.following)
    changetype<Sorted>(member).sortLink = member.next;
  // In order of address, an overwrite overlaps what is kept if it does the furthest before it or the first after it.
  let keptEnd: u64 = 0;
  let undecided = sortList<Sorted>(request.next);
  for (let at = undecided; at; at = changetype<Sorted>(at).sortLink) {
    const member = changetype<Sorted>(at);
    if (member.access == Access.Overwrite) {
      if (member.sortKey < keptEnd) member.access = Access.Write;
      continue;
    }
    keptEnd = max(keptEnd, endOf(member));
    for (; undecided != at; undecided = changetype<Sorted>(undecided).sortLink) {
      const other = changetype<Sorted>(undecided);
      if (other.access == Access.Overwrite && endOf(other) > member.sortKey) other.access = Access.Write;
    }
  }
  for (let member = request.first; member; member = member!.following) member.idleMs = 0;
}

@inline
function endOf(member: Member): u64 {
  return bytesOf(member.memory.firstPage) + member.end;
}

/** Pages can only be discarded while nobody has their memory pinned. */
export function mayDiscard(member: Member): bool {
  return member.access == Access.Overwrite && !isPinned(member.memory);
}

/** Zeroes in place the placed resources that could not be discarded only because a neighbour has their heap pinned. */
export function zeroBesidePins(request: Request): void {
  let isAny = false;
  for (let member = request.first; member; member = member!.following) {
    const resource = member.resource;
    if (member.discards || resource == member.memory || member.access != Access.Overwrite || mapCountOf(resource))
      continue;
    resource.set(Flag.Counted);
    isAny = true;
  }
  if (!isAny) return;
  for (let index: u32 = 0; index < shared().cellHighWater; index++) {
    const other = memberAt(index);
    if (other.isPin && other.isAlive) other.resource.clear(Flag.Counted);
  }
  for (let member = request.first; member; member = member!.following) {
    if (!member.resource.has(Flag.Counted)) continue;
    member.resource.clear(Flag.Counted);
    markDirty(member.memory, member.begin, member.end);
    fillBytes(member.memory.pointer + <usize>member.begin, 0, <usize>(member.end - member.begin));
  }
}

/** Makes the member's bytes zero. Its memory must be shut, with no job; pages that it covers are left missing. */
export function discard(member: Member): void {
  const memory = member.memory;
  const first = firstCovered(member.begin);
  const end = endOfCovered(memory, member.end);
  memory.set(Flag.HasPages);
  markDirty(memory, member.begin, member.end);
  if (first >= end) {
    fillBytes(memory.pointer + <usize>member.begin, 0, <usize>(member.end - member.begin));
    return;
  }
  fillBytes(memory.pointer + <usize>member.begin, 0, <usize>(bytesOf(first) - member.begin));
  if (bytesOf(end) < member.end) fillBytes(memory.pointer + <usize>bytesOf(end), 0, <usize>(member.end - bytesOf(end)));
  memory.missingPages += <u16>countPages(memory, first, end, Page.Loaded, Page.Loaded);
  clearPages(memory, first, end, Page.Loaded | Page.Stored);
}
