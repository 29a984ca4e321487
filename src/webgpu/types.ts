import type { MemoryError, ResidencyPriority, Resource } from 'resheap';

/** The options of `createGpuResidency`. */
export interface GpuResidencyOptions {
  /** The most that the `GPUBuffer`s which hold resources may add up to, in bytes. */
  budget: number;
  /** `GPUBufferUsage` flags, to which `COPY_SRC` and `COPY_DST` are added. By default `STORAGE`. */
  usage?: number;
  /** How much `want` loads in one frame. One larger buffer still loads, alone. By default 16 MiB. */
  uploadBytesPerFrame?: number;
}

/** Where a resource is on the GPU. It serves as the `resource` of a bind group's entry. */
export interface GpuBinding {
  readonly buffer: GPUBuffer;
  readonly offset: number;
  /** The resource's size, rounded up to a multiple of 4. */
  readonly size: number;
}

/** The options of `GpuFrame.want`. */
export interface WantOptions {
  /**
   * Higher priorities load first and are evicted last. By default, what `device.setResidencyPriority` gave the
   * resource.
   */
  priority?: ResidencyPriority;
  /** Within a priority, lower values load first: a distance, for example. It has no say in eviction. By default 0. */
  order?: number;
}

/** The buffers of `GpuFrame.require`, by what shaders will do with them. */
export interface GpuFrameSet {
  read?: readonly Resource[];
  /** May be read and written. */
  write?: readonly Resource[];
}

/** What `GpuResidency.stats` returns. */
export interface GpuResidencyStats {
  /** As set, or less once the GPU has run out of memory. */
  budget: number;
  /** The sum of the sizes of the `GPUBuffer`s that hold resources, and their number. */
  allocatedBytes: number;
  bufferCount: number;
  /** What resources take of them, and how many do. */
  usedBytes: number;
  resourceCount: number;
  /** What shaders have written, and is not yet back in the resources. */
  dirtyBytes: number;
  /** What the last frame wanted, and what is resident, over the budget. Above 1 it cannot all be there. */
  pressure: number;
  /** What the last frame wanted and did not get. */
  missingBytes: number;
  /** Frames that were submitted, and that the GPU has not finished. */
  framesInFlight: number;
  /** These six are totals. */
  bytesUploaded: number;
  bytesReadBack: number;
  bytesMoved: number;
  evictions: number;
  cancelledLoads: number;
  outOfMemoryErrors: number;
}

/** What calls fail with once the `GPUDevice` is lost. Its code is `DXGI_ERROR_DEVICE_REMOVED`. */
export interface GpuLoss extends MemoryError {
  /** The resources that lack something which a shader wrote. Each is as it was when last read back. */
  readonly lostWrites: readonly Resource[];
}
