// The device core's exports.
import '../d3d12/extension';

export {
  chunkOfArray,
  createPagedArray,
  destroyPagedArray,
  isSynced,
  nextWritableArray,
  sealPagedArray,
} from '../memory/paged-array';
export * from '../memory/flush';
export { copyBytes } from '../base/copy';
export { refreshMap } from '../d3d12/cpu-cache/calls';
export * from '../memory/device';
export { initialize, overheadPages } from '../pager/plan';
export { mapBuffer, mapPart, unmapBuffer, unmapPart } from '../pager/map';
export { copyTexels } from '../d3d12/texels/calls';
export {
  createPageable,
  createPlaced,
  describeLabel,
  describeResidency,
  destroyObject,
  identifyObject,
  indexOfRecord,
  isAlive,
  nextObject,
  recordOfIndex,
  setPriority,
} from '../memory/objects';
export { abandon, interrupt, recoverIfStranded, undoMap } from '../pager/interrupt';
export { nextTransfer } from '../pager/steps';
export { allocateFromPool, createPool, describeNextHeap, expectHeap } from '../memory/pools/calls';
export { moveAllocations } from '../memory/pools/defragment';
export * from '../d3d12/queue/calls';
export * from '../pager/requests';
export { attachSource } from '../tables/attachments';
export * from '../pager/hints';
export * from '../pager/driving';
export { arriveAtBarrier, createBarrier, joinBarrier, pollBarrier } from '../memory/barrier';
export { beginWaiting, endWaiting, signal, sleep, wordOfQueued } from '../tables/signals';
export {
  hasServiceThread,
  join,
  lastThreadId,
  markDead,
  lifeDescriptorOf,
  scratch,
  tokenOfThread,
} from '../tables/thread';
export * from '../d3d12/write-combine/calls';
export { versionOf } from '../memory/version';
export { isSameEdition } from '../memory/edition';
