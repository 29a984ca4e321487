// Leases that replace an object's bytes with zeros instead of reading them. Needs the lock.
//
// Nothing is discarded until the whole lease is certain, so a lease that fails leaves the old contents.
import { Access } from '../abi';
import { fillBytes } from '../copy';
import { bytesOf } from '../layout/header';
import { isPinned } from '../objects/gate';
import { Flag } from '../objects/record';
import { Page, clearPages, countPages, endOfCovered, firstCovered, setPages } from '../paging/page-table';
import { Member, Request } from './request';

/** An overwrite acts as a write if someone else has the memory pinned, or the same lease also keeps those bytes. */
export function mayDiscard(member: Member, request: Request): bool {
  if (member.access != Access.Overwrite || isPinned(member.memory)) return false;
  if (member.memory.claimCount == 1) return true;
  for (let other = request.first; other; other = other!.following) {
    const overlaps = other.memory == member.memory && other.begin < member.end && member.begin < other.end;
    if (overlaps && other.access != Access.Overwrite) return false;
  }
  return true;
}

/** Makes the member's bytes zero. Its memory must be shut, with no job; pages that it covers are left missing. */
export function discard(member: Member): void {
  const memory = member.memory;
  const first = firstCovered(member.begin);
  const end = endOfCovered(memory, member.end);
  if (first >= end) {
    fillBytes(memory.pointer + <usize>member.begin, 0, <usize>(member.end - member.begin));
    return;
  }
  fillBytes(memory.pointer + <usize>member.begin, 0, <usize>(bytesOf(first) - member.begin));
  if (bytesOf(end) < member.end) fillBytes(memory.pointer + <usize>bytesOf(end), 0, <usize>(member.end - bytesOf(end)));
  memory.set(Flag.HasPages);
  memory.missingPages += <u16>countPages(memory, first, end, Page.Loaded, Page.Loaded);
  setPages(memory, first, end, Page.Dirty);
  clearPages(memory, first, end, Page.Loaded | Page.Stored);
}
