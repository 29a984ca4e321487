// Runs a trace through the policy on sizes alone.
import { Policy, POLICY_BYTES, POLICY_ENTRY_BYTES } from '../base/policy';
import { Trace } from './trace';

export function simulationBytes(objectCount: u32): usize {
  return POLICY_BYTES + <usize>(objectCount + 1) * POLICY_ENTRY_BYTES;
}

/**
 * The bytes paged in. Memory starts empty, and an object larger than the budget streams through without displacing any.
 */
export function simulate(trace: Trace, budget: u64, lru: bool, scratch: usize): u64 {
  memory.fill(scratch, 0, simulationBytes(trace.objectCount));
  const policy = changetype<Policy>(scratch);
  policy.init(scratch + POLICY_BYTES, lru);
  policy.setCapacity(budget);
  let used: u64 = 0,
    pagedIn: u64 = 0;
  for (let index: u32 = 0; index < trace.length; index++) {
    const id = trace.idAt(index),
      bytes = trace.sizeOf(id);
    if (bytes > budget) {
      pagedIn += bytes;
      continue;
    }
    policy.access(id, bytes);
    if (policy.isOffered(id)) continue;
    pagedIn += bytes;
    for (used += bytes; used > budget;) {
      const victim = policy.victim();
      policy.pagedOut(victim);
      used -= trace.sizeOf(victim);
    }
    policy.offer(id, bytes);
  }
  return pagedIn;
}
