// The device core's exports.
export { chunkOfArray, createPagedArray, destroyPagedArray, nextWritableArray, sealPagedArray } from '../arrays/paged-array';
export * from '../arrays/sync';
export { copyBytes } from '../copy';
export { refreshMap } from '../cpu-cache/calls';
export * from '../device/calls';
export { initialize, overheadPages } from '../layout/plan';
export { mapBuffer, mapPart, unmapBuffer, unmapPart } from '../mapping/map';
export { copyTexels } from '../mapping/texels';
export {
  createPageable, createPlaced, describeLabel, describeResidency, destroyObject, identifyObject, indexOfRecord, isAlive, nextObject,
  recordOfIndex, setPriority,
} from '../objects/calls';
export { nextTransfer } from '../paging/steps';
export { allocateFromPool, createPool, describeNextHeap } from '../pools/calls';
export { moveAllocations } from '../pools/defragment';
export * from '../queue/calls';
export * from '../residency/calls';
export * from '../threads/barrier';
export { beginWaiting, endWaiting, signal, sleep } from '../threads/signals';
export { join, lastThreadId, markDead, probeOfThread, scratch, tokenOfThread } from '../threads/thread';
export * from '../write-combine/calls';
