// What callers tell the pager of I/O to come. None of it can lose data.
import { Status } from '../base/abi';
import { OPEN, gateHas } from '../tables/gate';
import { shared } from '../tables/header';
import { unlock } from '../tables/lock';
import { asRecord } from '../tables/record';
import { wakeService } from '../tables/signals';
import { queuePrefetch, takeBack } from './prefetch';
import { depthAhead } from './depth';
import { enter, enterIfAlive, leave } from './enter';

/** Returns `Done` if the object is in memory, `Wait` if it has been left to the service thread, or a failure. */
export function prefetch(record: usize, generation: u32): Status {
  const resource = asRecord(record);
  if (gateHas(resource.memory.leases, OPEN) && resource.isAt(generation)) return Status.Done;
  const entered = enterIfAlive(record, generation);
  if (entered != Status.Done) return entered;
  queuePrefetch(resource);
  return leave(Status.Wait);
}

/** For an object with pages of its own. */
export function cancelPrefetch(record: usize, generation: u32): void {
  if (enterIfAlive(record, generation) != Status.Done) return;
  takeBack(asRecord(record));
  unlock();
}

/** See `depthAhead`. */
export function depthOf(record: usize, stalls: u32, eagerness: u32): u32 {
  return depthAhead(asRecord(record), stalls, eagerness);
}

/** Asks for room for `count` more objects like this one, so that the writes which that takes overlap. */
export function makeRoomAhead(record: usize, count: u32): void {
  if (!enter()) return;
  shared().pagesAhead = count * asRecord(record).pageCount;
  shared().segmentAhead = asRecord(record).segment;
  wakeService();
  unlock();
}
