// A thread that waits at a fence, or in an async call, may still end its leases: a third thread may signal, or another
// task may release. Nothing can prove that it will not. So each such wait has a patience, and a lease counts as stuck
// once the wait, the lease and the request that needs its room have all lasted that long.
import { Thread } from '../tables/thread';

/** How long the request that this thread is advancing has waited. */
let waitedMs: u32 = 0;

export function setWaited(ms: u32): void {
  waitedMs = ms;
}

@inline
export function isIdle(thread: Thread): bool {
  return thread.patienceMs != 0 && waitedMs >= thread.patienceMs;
}
