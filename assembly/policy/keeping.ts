// Learns each object's gap between uses, and decides at the end of its grace period whether it is kept or spare.
import { Entry, KEPT, KEPT_RECENT, NEVER, SPARE, TRIAL } from './entry';
import { PolicyState } from './state';

/** No call moves more objects than this between queues, so none takes long. The rest wait for the next call. */
const MAX_MOVES = 4;
/** A round lasts one horizon, within 1 and this many capacities. */
export const LONGEST_ROUND: i64 = 32;
/** The most that the reserve grows by in one step. */
const MAX_GROWTH: f64 = 4;

/** Time spent pinned counts towards the gap, or an object that is prefetched would seem to come back sooner than the rest. */
@inline
export function extendUse(policy: PolicyState, entry: Entry): void {
  entry.gap = min(entry.gap + policy.now - entry.lastUse, NEVER);
}

@inline
export function learnFromUse(policy: PolicyState, entry: Entry): void {
  const age = policy.now - entry.lastUse;
  // Hits that are reported before the first offer still count as a return if they are long after.
  if (entry.inUse && age <= policy.capacity >> 2) {
    extendUse(policy, entry);
    return;
  }
  if (!entry.inUse) policy.shadow.score(entry, policy.capacity);
  if (policy.shadow.forgives(entry, age * 8 < policy.grace.period, policy.capacity)) policy.grace.reset();
  if (entry.gap) {
    learnFromReturn(policy, entry, age);
  } else {
    entry.gap = NEVER;
    policy.phases.noteNew(entry.bytes, policy.now, policy.capacity);
  }
  entry.onTrial = !entry.kept;
  if (entry.kept) return;
  policy.grace.noteTrial(entry.bytes);
  if (policy.grace.isDue(policy.capacity)) {
    policy.grace.review(policy.capacity, policy.horizon(entry.priority), policy.shadow.trust(policy.capacity));
  }
}

@inline
function learnFromReturn(policy: PolicyState, entry: Entry, age: i64): void {
  if (entry.onTrial) policy.grace.noteReturn(age, entry.bytes);
  // An absence that a scan caused does not lengthen a gap.
  if (policy.phases.noteReturn(entry, age, policy.capacity) && entry.gap != NEVER) return;
  // Uses within the grace period are one burst, such as a stencil's three looks at a chunk.
  if (age < policy.grace.period) return;
  // A gap shrinks slowly, or a thread that gets ahead of the others for one pass would make its objects seem popular.
  entry.gap = entry.gap == NEVER ? age : age + max<i64>(0, min(entry.gap - age, age * 2)) * 7 / 8;
}

/** Settles the objects whose grace period is over, oldest first. */
export function endGrace(policy: PolicyState, priority: u32): void {
  if (policy.lru) return;
  for (let moves = 0; moves < MAX_MOVES; moves++) {
    const trial = policy.queues.oldest(priority, TRIAL), recent = policy.queues.oldest(priority, KEPT_RECENT);
    const id = policy.ageOf(trial) > policy.ageOf(recent) ? trial : recent;
    if (policy.ageOf(id) < policy.grace.period) return;
    const keep = shouldKeep(policy, policy.queues.entry(id));
    policy.unlink(id);
    policy.link(id, keep ? KEPT : SPARE);
  }
}

function shouldKeep(policy: PolicyState, entry: Entry): bool {
  const isNear = !policy.isFar(entry.gap, policy.horizon(entry.priority));
  if ((!entry.kept && displaceOldest(policy, entry)) || isNear) return true;
  if (entry.gap != NEVER) {
    return policy.spacing.shouldKeep(policy.now, entry.gap, entry.bytes, entry.kept, policy.room, policy.capacity - policy.reserve);
  }
  const keep = entry.kept || policy.room >= entry.bytes;
  policy.spacing.noteNew(entry.bytes, keep);
  return keep;
}

/** The oldest kept objects give way to one that came back sooner than they have or, if they are stale, to a new one. */
function displaceOldest(policy: PolicyState, entry: Entry): bool {
  let freed: i64 = 0;
  for (let moves = 0; moves < MAX_MOVES && freed < entry.bytes && policy.room < entry.bytes; moves++) {
    const id = policy.queues.oldest(entry.priority, KEPT);
    if (entry.gap == NEVER ? !policy.isOldestStale(entry.priority) : policy.isFar(entry.gap, policy.ageOf(id))) break;
    freed += policy.queues.entry(id).bytes;
    policy.unlink(id);
    policy.link(id, SPARE);
  }
  return freed > 0;
}

/** Memory is full as `victim` leaves, so whatever is neither kept nor spare is needed for trials and pins. */
export function measureReserve(policy: PolicyState, victim: Entry): void {
  let needed = policy.capacity - policy.keptBytes - policy.spareBytes;
  if (victim.queue == TRIAL) {
    const shortfall = <f64>policy.grace.period / <f64>(policy.now - victim.lastUse + 1);
    needed = <i64>min(<f64>policy.capacity, <f64>victim.bytes + <f64>needed * max(1, min(shortfall, MAX_GROWTH)));
  }
  if (policy.now >= policy.roundEnd) {
    policy.reserve = policy.roundReserve;
    policy.roundReserve = 0;
    policy.roundEnd = policy.now + max(policy.capacity, min(policy.horizon(victim.priority), policy.capacity * LONGEST_ROUND));
  }
  policy.roundReserve = max(policy.roundReserve, needed);
  policy.reserve = max(policy.reserve, needed);
}
