// The GPUBuffers that hold resources, each with a virtual block that says where they lie.
import { MiB, type VirtualBlock, createVirtualBlock } from 'resheap';
import { type Entry, roundUp } from './entry.js';
import { Usage } from './usage.js';

/** A lower budget is met by giving up whole heaps, so there are several. Small ones would waste their ends. */
const HEAPS_PER_BUDGET = 4;
const MIN_HEAP_BYTES = 16 * MiB;
/** The largest texel, so that any binding can be copied to a texture. */
const MIN_ALIGNMENT = 16;

export interface Heap {
  readonly buffer: GPUBuffer;
  readonly block: VirtualBlock;
  readonly entries: Set<Entry>;
  /** It is to go, and takes nothing new. */
  isDraining: boolean;
}

/** Creates a buffer, unless the GPU is out of memory. */
export async function tryCreateBuffer(gpu: GPUDevice, desc: GPUBufferDescriptor): Promise<GPUBuffer | undefined> {
  gpu.pushErrorScope('out-of-memory');
  let buffer: GPUBuffer | undefined;
  try {
    buffer = gpu.createBuffer(desc);
  } catch {
    // Some implementations throw where they should report.
  }
  // It rejects only on a lost device, which is told apart.
  if (!(await gpu.popErrorScope().catch(() => null))) return buffer;
  buffer?.destroy();
}

export function bind(entry: Entry, heap: Heap, allocation: number): void {
  const offset = heap.block.offsetOf(allocation);
  entry.allocation = allocation;
  if (entry.binding?.offset === offset) return;
  entry.binding = Object.freeze({ buffer: heap.buffer, offset, size: roundUp(entry.resource.size, 4) });
}

export class Heaps {
  readonly all = new Set<Heap>();
  /** Every size is a multiple of this, and so every offset. */
  readonly alignment: number;
  readonly maxSize: number;
  allocatedBytes = 0;
  usedBytes = 0;
  outOfMemoryErrors = 0;

  constructor(
    private readonly gpu: GPUDevice,
    private readonly usage: number,
    public budget: number,
  ) {
    const { maxBufferSize, minStorageBufferOffsetAlignment, minUniformBufferOffsetAlignment } = gpu.limits;
    this.alignment = Math.max(
      MIN_ALIGNMENT,
      usage & Usage.Storage ? minStorageBufferOffsetAlignment : 0,
      usage & Usage.Uniform ? minUniformBufferOffsetAlignment : 0,
    );
    this.maxSize = maxBufferSize - (maxBufferSize % this.alignment);
  }

  /** The most that a new heap may have. */
  get spareBytes(): number {
    const bytes = Math.min(this.budget - this.allocatedBytes, this.maxSize);
    return bytes - (bytes % this.alignment);
  }

  tryPlace(entry: Entry): boolean {
    if (this.usedBytes + entry.size > this.budget) return false;
    for (const heap of this.all) {
      const allocation = heap.isDraining ? undefined : heap.block.tryAllocate(entry.size);
      if (allocation === undefined) continue;
      bind(entry, heap, allocation);
      entry.heap = heap;
      heap.entries.add(entry);
      this.usedBytes += entry.size;
      return true;
    }
    return false;
  }

  free(entry: Entry): void {
    entry.heap!.block.free(entry.allocation);
    entry.heap!.entries.delete(entry);
    entry.heap = entry.binding = undefined;
    entry.markUnloaded();
    this.usedBytes -= entry.size;
  }

  /**
   * Adds a heap, of `wantedBytes` or more if it can, in which resources of `unit` bytes leave nothing over. If the GPU
   * has no memory for it, the budget is lowered instead.
   */
  async grow(unit: number, wantedBytes: number): Promise<void> {
    const usual = roundUp(Math.max(this.budget / HEAPS_PER_BUDGET, MIN_HEAP_BYTES), unit);
    const wanted = Math.max(usual, wantedBytes);
    const size = this.spareBytes < wanted + MIN_HEAP_BYTES / 2 ? this.spareBytes : wanted;
    const usage = this.usage | Usage.CopySource | Usage.CopyTarget;
    const block = await createVirtualBlock({ size }).catch(() => undefined);
    // The budget may have been lowered meanwhile.
    if (size > this.spareBytes) return block?.destroy();
    const buffer = block && (await tryCreateBuffer(this.gpu, { label: 'resheap resources', size, usage }));
    if (block && buffer) {
      this.all.add({ buffer, block, entries: new Set(), isDraining: false });
      this.allocatedBytes += size;
    } else {
      block?.destroy();
      this.outOfMemoryErrors++;
      this.budget = Math.min(this.budget, this.allocatedBytes + Math.floor(size / 2));
    }
  }

  destroy(heap: Heap): void {
    for (const entry of heap.entries) this.free(entry);
    this.all.delete(heap);
    this.allocatedBytes -= heap.block.size;
    heap.block.destroy();
    heap.buffer.destroy();
  }

  destroyEmpty(): void {
    for (const heap of this.all) if (!heap.entries.size) this.destroy(heap);
  }
}
