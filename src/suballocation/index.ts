export { VirtualBlock } from './block.js';
export type { DefragmentLimits, Move, SharedVirtualBlock, VirtualBlockOptions, VirtualBlockStats } from './types.js';
export { UploadRing, createUploadRing, type FenceLike, type UploadRingOptions } from './upload-ring.js';
