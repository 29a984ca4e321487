// What a handler calls when an exception has thrown its thread out of the core, or out of a call of the library's.
//
// The stack may be all but full, so these call nothing: they only leave word for the lock's next holder (see reap.ts).
import { ARRIVAL, Word } from '../base/abi';
import { tryUnpin, unpin } from '../tables/gate';
import { holdsLock, orphanLock } from '../tables/lock';
import { isMappedByPart, partGate } from '../tables/map-counts';
import { asRecord } from '../tables/record';
import { CellType, Request } from '../tables/request';
import { self, selfId } from '../tables/thread';
import { undoHalfMap } from './map';
import { Job, Task } from './job';

/** The request that the core has opened for itself, for a transfer that hits or for a turn at a queue; or 0. */
export let innerRequest: usize = 0;

@inline
export function setInnerRequest(request: usize): void {
  innerRequest = request;
}

/** Does nothing if the request has been closed or handed to a queue. */
@inline
function disown(pointer: usize): void {
  const request = changetype<Request>(pointer);
  if (!pointer || <u32>request.thread != selfId || request.type != <u8>CellType.Request) return;
  if (request.isCounted) self().leaseCount--;
  request.type = <u8>CellType.Abandoned;
  atomic.store<i32>(Word.Unreaped, 1);
}

@inline
function letGo(): void {
  disown(innerRequest);
  innerRequest = 0;
  undoHalfMap(self());
  orphanLock();
}

/** For an exception out of any export. The thread's requests and its job stay, since the caller may go on with them. */
export function interrupt(): void {
  self().hasLeftQueues = true;
  letGo();
  atomic.store<i32>(Word.Unreaped, 1);
}

/** For an exception that ends a call: gives up its request, if it has one, and its job. Cheap if neither is left. */
export function abandon(request: usize): void {
  const thread = self();
  const job = changetype<Job>(thread.job);
  thread.parkedOn = 0;
  if (thread.job && job.task != Task.None && job.owner == selfId && !job.isDeferred) {
    thread.hasLeftJobs = true;
    atomic.store<i32>(Word.Unreaped, 1);
  }
  if (request == <usize>ARRIVAL) {
    thread.hasLeftBarrier = thread.hasLeftQueues = true;
    atomic.store<i32>(Word.Unreaped, 1);
  } else {
    disown(request);
  }
  letGo();
}

/** For a thread's event loop, where it is in no call. A handler may itself have found no room on the stack. */
export function recoverIfStranded(): void {
  if (!selfId || !holdsLock()) return;
  abandon(0);
  interrupt();
}

/** Takes back a map whose caller an exception has kept from hearing of it. */
export function undoMap(record: usize, generation: u32, subresource: u32): void {
  const resource = asRecord(record);
  const memory = resource.memory;
  const isPart = isMappedByPart(resource);
  const gate = partGate(resource, subresource);
  if (resource.isAt(generation) && tryUnpin(gate, resource, generation) && isPart) unpin(memory.maps);
  atomic.store<i32>(Word.Unreaped, 1);
}
