/** The options of `createVirtualBlock`. */
export interface VirtualBlockOptions {
  /** From 1 to 2^48 bytes. No memory stands behind them. */
  size: number;
  /** Makes the block thread-safe, so that `share()` can hand it to workers. Default false. */
  shared?: boolean;
  /** How many allocations may be live at once. The default is the most, 4,000,000; bookkeeping grows as needed. */
  maxAllocations?: number;
  /** How many milliseconds a call waits for another thread to leave a shared block. Default 5,000. */
  lockTimeout?: number;
  /** Names the block in errors. */
  name?: string;
}

/** What `VirtualBlock.stats` returns. */
export interface VirtualBlockStats {
  size: number;
  /** The sum of the live allocations' sizes. */
  usedBytes: number;
  /** `size - usedBytes`, not necessarily in one piece. */
  freeBytes: number;
  allocationCount: number;
}

/** Bounds on one pass of `VirtualBlock.defragment`. By default there are none. */
export interface DefragmentLimits {
  /** The most that the moves' sizes add up to. Larger allocations stay where they are. */
  maxBytes?: number;
  maxMoves?: number;
}

/** Bytes to copy because an allocation has a new offset. The source and the target may overlap. */
export interface Move {
  allocation: number;
  sourceOffset: number;
  targetOffset: number;
  size: number;
}

/** What `VirtualBlock.share` returns: post it to a worker, and give it to `attachVirtualBlock` there. */
export interface SharedVirtualBlock {
  readonly kind: 'virtual-block';
  /** @internal */
  readonly memory: WebAssembly.Memory;
  /** @internal */
  readonly arenaId: string;
  /** @internal */
  readonly index: number;
  /** @internal */
  readonly serial: number;
  /** @internal */
  readonly settings: Required<VirtualBlockOptions>;
}
