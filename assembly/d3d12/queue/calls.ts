// The queues' exports.
import { Kind, Result } from '../../base/abi';
import { enter, leave } from '../../pager/enter';
import { addressOf, objectAt } from '../../tables/addresses';
import { Flag } from '../../tables/record';
import { setResult } from '../../tables/thread';
import { birthOf } from './command';

export { createReserved } from '../tiles';
export { isWatchIdle } from './awaited';
export { describeFault } from './fault';
export { createFence, destroyFence, openWatch, pollFences, signalFence, valueOfFence, watchFence } from './fence';
export { appendCommand, changeList, createList, showCommand } from './list';
export { runQueues, runQueuesFor, stepQueue } from './run';
export { createQueue, destroyQueue, enqueueResident, hasFinished, submitCommand, submitLists } from './submit';

/**
 * The buffer or heap that has all these bytes now, or 0. Results: its generation, the address's offset in it, and its
 * traits. Work that holds on to the answer cannot stray into whatever gets the address next.
 */
export function resolveAddress(address: f64, size: f64): usize {
  if (!enter()) return 0;
  const object = objectAt(<u64>address);
  if (!object || object.has(Flag.Retired) || (object.kind != <u8>Kind.Buffer && object.kind != <u8>Kind.Heap))
    return leave<usize>(0);
  const offset = <u64>address - addressOf(object);
  setResult(Result.Generation, birthOf(object.generation));
  setResult(Result.Offset, <f64>offset);
  setResult(Result.Traits, object.traits);
  return leave(offset + <u64>size <= object.size ? changetype<usize>(object) : 0);
}
