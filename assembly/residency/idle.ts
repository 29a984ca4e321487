// A thread that waits at a fence, or in an async call, may still end its leases: a third thread may signal, or another task
// may release. Nothing can prove that it will not. So each such wait has a patience, and a lease counts as stuck once the
// wait, the lease and the request that needs its room have all lasted that long.
import { enter } from '../device/enter';
import { shared } from '../layout/header';
import { unlock } from '../threads/lock';
import { Thread, self, selfId } from '../threads/thread';
import { Member, cellAt } from './request';

/** How long the request that this thread is advancing has waited. */
let waitedMs: u32 = 0;

export function setWaited(ms: u32): void {
  waitedMs = ms;
}

@inline
export function isIdle(thread: Thread): bool {
  return thread.patienceMs != 0 && waitedMs >= thread.patienceMs;
}

/** This thread has spent `elapsedMs` more in such waits. `patienceMs` is the least that one of them has outlasted, or 0. */
export function noteIdle(elapsedMs: u32, patienceMs: u32): void {
  if (!self().leaseCount || !enter()) return;
  self().patienceMs = patienceMs;
  for (let index: u32 = 0; index < shared().cellHighWater; index++) {
    const member = changetype<Member>(cellAt(index));
    if (<u32>member.thread == selfId && member.isPin) member.idleMs = min<u32>(member.idleMs + elapsedMs, i32.MAX_VALUE);
  }
  unlock();
}

export function endIdle(): void {
  self().patienceMs = 0;
}
