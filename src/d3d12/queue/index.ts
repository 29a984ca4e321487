export type { QueueFault } from '../../base/queue-fault.js';
export type { TileCopyDirection } from '../tiles/copy-tiles.js';
export type { TileMappings, TileRange } from '../tiles/mappings.js';
export type { TileCoordinate, TileRegionSize } from '../tiles/region.js';
export type { CommandList, CommandListOptions, CommandListType, Usage } from './command-list.js';
export type { CommandQueue, CommandQueueOptions, EnqueueOptions, ExecuteOptions } from './command-queue.js';
export type { TextureCopyLocation } from './copies.js';
export type { Fence, FenceOptions, FenceValue, MultipleWaitOptions } from './fence.js';
export type { DescriptorHeap, DescriptorHeapDesc, QueryHeap, QueryHeapDesc, ResourceView } from './heaps.js';
