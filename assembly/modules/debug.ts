// The debug layer's exports. It runs beside a thread's instance of the core, on the same memory and under the same
// lock.
import '../d3d12/extension';

export {
  childCountOf,
  exists,
  firstFrame,
  firstMark,
  hasOtherUsers,
  isAtHand,
  isOpenToThreads,
  isReserved,
  leasesOf,
  mapsOf,
  memoryOf,
  parentOf,
  pointerOf,
  residencyOf,
  startOf,
  traitsOf,
} from '../debug/objects';
export { avoidQuarantine, destroyAndPoison } from '../debug/quarantine';
export * from '../debug/queues';
export { enter } from '../pager/enter';
export { unlock } from '../tables/lock';
export { actAs } from '../tables/thread';
