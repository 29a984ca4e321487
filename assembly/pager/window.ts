// A transfer to or from an object that the budget has no room for goes through a window. Needs the lock.
import { Goal, Status } from '../base/abi';
import { gapBegin, gapEnd } from './coherence';
import { WINDOW_COUNT, pageAt } from '../tables/header';
import { isPinned } from '../tables/gate';
import { Flag } from '../tables/record';
import { endOfOwnBytes, firstOwnByte, openWindow, windowAt } from './frames';
import { awaitAnyJob } from './job';
import { isDirty } from './load-store';
import { pinUnderLock } from './holds';
import { closeWindow, loadMember } from './page-in';
import { Hold, Member, Request } from '../tables/request';
import { deriveState } from './derive';
import { tracePiece } from '../tables/trace';

function isInWindow(member: Member): bool {
  const memory = member.memory;
  return memory.has(Flag.Windowed) && member.begin >= firstOwnByte(memory) && member.begin < endOfOwnBytes(memory);
}

/** Whether the transfer can have a window without anything being written back. */
export function isWindowAtHand(member: Member): bool {
  if (member.memory.has(Flag.Windowed)) return isInWindow(member) || !isDirty(member.memory);
  for (let number: u32 = 1; number <= WINDOW_COUNT; number++) {
    const other = windowAt(number).object;
    if (!other || !isDirty(other)) return true;
  }
  return false;
}

function findWindow(member: Member, request: Request): Status {
  for (let number: u32 = 1; number <= WINDOW_COUNT; number++) {
    if (windowAt(number).object) continue;
    openWindow(member.memory, number, pageAt(member.begin), gapBegin, gapEnd);
    return Status.Done;
  }
  for (let number: u32 = 1; number <= WINDOW_COUNT; number++) {
    const other = windowAt(number).object;
    if (!other || other.job || isPinned(other) || (request.sparesStore && isDirty(other))) continue;
    const status = closeWindow(other, request);
    return status == Status.Done ? Status.Again : status;
  }
  return awaitAnyJob(request);
}

/** Pins and loads a window on the start of the transfer, and shortens the transfer to it. */
export function pageInWindow(request: Request): Status {
  const member = request.only;
  const memory = member.memory;
  if (member.hold != <u8>Hold.Pin) {
    if (!isInWindow(member)) {
      let status = closeWindow(memory, request);
      if (status == Status.Done) status = findWindow(member, request);
      if (status != Status.Done) return status;
    }
    // Pinned before it is loaded, or another thread could move the window on each time that it was ready.
    pinUnderLock(member, Goal.Transfer);
    member.end = min(member.end, endOfOwnBytes(memory));
    deriveState(memory);
    tracePiece(memory);
  }
  return loadMember(member, request);
}
