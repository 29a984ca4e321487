// The state dump of D3D12MemoryAllocator and VulkanMemoryAllocator, with what resheap adds where its schema allows.

/**
 * Wanted by its residency count; by a map or lease; evicted but still in memory; in the store; or all zeros and
 * nowhere.
 */
export type DumpResidency = 'resident' | 'pinned' | 'cached' | 'stored' | 'empty';

export interface DumpStats {
  BlockCount: number;
  BlockBytes: number;
  AllocationCount: number;
  AllocationBytes: number;
  UnusedRangeCount: number;
}

export interface DumpAllocation {
  /** Such as `'BUFFER'` or `'TEXTURE2D'`; `'FREE'` for a free range; `'UNKNOWN'` for a descriptor or query heap. */
  Type: string;
  /** What has memory of its own takes whole pages. */
  Size: number;
  /** Its `D3D12_RESOURCE_FLAGS`. */
  Usage?: number;
  Name?: string;
  /** In a block. */
  Offset?: number;
  /** In resheap's dumps, the `DumpResidency` of what has memory of its own. */
  CustomData?: string;
}

/** A heap. */
export interface DumpBlock {
  TotalBytes: number;
  UnusedBytes: number;
  Allocations: number;
  UnusedRanges: number;
  /** They cover the block in order, with no gap or overlap. */
  Suballocations?: DumpAllocation[];
  Name?: string;
  Residency?: DumpResidency;
  /** Resources that start inside another, at their full size. Only what juts out is in `Suballocations`. */
  Aliases?: DumpAllocation[];
}

export interface DumpPool {
  Name?: string;
  PreferredBlockSize?: number;
  Blocks?: Record<string, DumpBlock>;
  /** Committed resources, chunks of paged arrays, descriptor heaps and query heaps. */
  DedicatedAllocations?: DumpAllocation[];
  /** For each of those, in order: its exact type, and its size without padding. */
  Requested?: DumpAllocation[];
}

/** What `device.dump()` returns: plain data, for `JSON.stringify` and then `resheap report`. */
export interface MemoryDump {
  General: { API: string; GPU: string };
  Total: DumpStats;
  /** By memory pool. */
  MemoryInfo: Record<string, { Budget: { BudgetBytes?: number; UsageBytes?: number }; Stats: DumpStats }>;
  /** What belongs to no pool, by heap type. */
  DefaultPools?: Record<string, DumpPool>;
  /** The pools, by heap type. */
  CustomPools?: Record<string, DumpPool[]>;
}
