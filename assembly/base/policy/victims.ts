// The order in which candidates leave: by priority, then HIR, LIR and recent, each from its oldest. There are two
// exceptions.
import { Queue } from './entry';
import { Lirs } from './lirs';
import { NO_PRIORITY } from './queues';
import { HAS_SWEEPS } from './rules';

/** When the guard demands it, an older LIR object goes before a HIR one that LRU holds. */
@inline
function firstQueue(lirs: Lirs, priority: u32): Queue {
  const hir = lirs.queues.oldest(priority, Queue.Hir);
  if (!lirs.guard.demandsLru || !hir || !lirs.queues.entry(hir).inLru) return Queue.Hir;
  return lirs.ageOf(lirs.queues.oldest(priority, Queue.Lir)) > lirs.ageOf(hir) ? Queue.Lir : Queue.Hir;
}

/** On a sweep, the LIR object that was used last is the one needed last (MRU). The queue must not be empty. */
function isNewestFirst(lirs: Lirs, priority: u32, queue: Queue): bool {
  if (!HAS_SWEEPS || queue != Queue.Lir || lirs.guard.demandsLru) return false;
  const oldest = lirs.queues.entry(lirs.queues.oldest(priority, queue));
  return !lirs.phases.isStale(oldest) && !lirs.isReusedWithin(lirs.queues.entry(oldest.older), lirs.horizon(priority));
}

function firstOf(lirs: Lirs, priority: u32, queue: Queue): u32 {
  const oldest = lirs.queues.oldest(priority, queue);
  return oldest && isNewestFirst(lirs, priority, queue) ? lirs.queues.entry(oldest).older : oldest;
}

/** The first victim after all those of this priority and queue, or 0. */
function firstAfter(lirs: Lirs, priority: u32, queue: Queue): u32 {
  if (queue == Queue.Recent) return firstFrom(lirs, <u64>priority + 1);
  const next = queue != firstQueue(lirs, priority) ? Queue.Recent : queue == Queue.Hir ? Queue.Lir : Queue.Hir;
  return firstOf(lirs, priority, next) || firstAfter(lirs, priority, next);
}

/** The first victim whose priority is `floor` or more, or 0. */
export function firstFrom(lirs: Lirs, floor: u64): u32 {
  const priority = lirs.queues.lowestPriority(floor);
  if (priority == NO_PRIORITY) return 0;
  const queue = firstQueue(lirs, <u32>priority);
  return firstOf(lirs, <u32>priority, queue) || firstAfter(lirs, <u32>priority, queue);
}

export function successorOf(lirs: Lirs, id: u32): u32 {
  const entry = lirs.queues.entry(id);
  const next = isNewestFirst(lirs, entry.priority, entry.queue) ? entry.older : entry.newer;
  return next != firstOf(lirs, entry.priority, entry.queue) ? next : firstAfter(lirs, entry.priority, entry.queue);
}
