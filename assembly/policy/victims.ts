// The order in which candidates leave: by priority, then by their queue's turn, then by age.
import { KEPT, KEPT_RECENT, QUEUE_COUNT, TRIAL } from './entry';
import { NO_PRIORITY } from './queues';
import { PolicyState } from './state';

/** The queues give victims in their order, except that TRIAL waits for this turn while what is kept is too much, or stale. */
function trialTurn(policy: PolicyState, priority: u32): u32 {
  if (policy.room >= 0 && !policy.isOldestStale(priority)) return TRIAL;
  const isYounger = policy.ageOf(policy.queues.oldest(priority, TRIAL)) < policy.ageOf(policy.queues.oldest(priority, KEPT_RECENT));
  return isYounger ? KEPT_RECENT : KEPT;
}

@inline
export function turnOf(policy: PolicyState, priority: u32, queue: u32): u32 {
  const trials = trialTurn(policy, priority);
  return queue == TRIAL ? trials : queue - u32(queue > TRIAL && queue <= trials);
}

@inline
function queueAt(policy: PolicyState, priority: u32, turn: u32): u32 {
  if (turn < TRIAL) return turn;
  const trials = trialTurn(policy, priority);
  return turn == trials ? TRIAL : turn + u32(turn < trials);
}

/** On a sweep, the kept object that was used last is the one needed last, unless some will never be. */
export function goesNewestFirst(policy: PolicyState, priority: u32, queue: u32): bool {
  if (queue != KEPT || policy.isOldestStale(priority)) return false;
  return policy.isFar(policy.queues.entry(policy.queues.newest(priority, KEPT)).gap, policy.horizon(priority));
}

export function firstOf(policy: PolicyState, priority: u32, queue: u32): u32 {
  const oldest = policy.queues.oldest(priority, queue);
  return oldest && goesNewestFirst(policy, priority, queue) ? policy.queues.entry(oldest).older : oldest;
}

export function firstFrom(policy: PolicyState, priority: u64, turn: u32): u32 {
  for (; priority != NO_PRIORITY; priority = policy.queues.lowestPriority(priority + 1), turn = 0) {
    for (; turn < QUEUE_COUNT; turn++) {
      const id = firstOf(policy, <u32>priority, queueAt(policy, <u32>priority, turn));
      if (id) return id;
    }
  }
  return 0;
}
