import { Word } from '../../assembly/base/abi.js';
import { type PagedArrayOptions, createPagedArray } from '../memory/arrays/create.js';
import { PagedArray } from '../d3d12/resources/paged-array.js';
import { type Bytes, copy } from '../runtime/copy.js';
import type { Connection } from '../runtime/connection.js';
import type { Adapter, SharedDevice } from '../runtime/shared-device.js';
import { INNER_PART } from '../base/debug-message.js';
import type { MemoryError } from '../base/memory-error.js';
import type { DeviceObject, Handle } from '../memory/device-object.js';
import { removalReason } from '../memory/failures.js';
import type { TypedArray, TypedArrayClass } from '../base/typed-arrays.js';
import { type PoolOptions, createPool } from '../d3d12/pools/create.js';
import type { Pool } from '../d3d12/pools/pool.js';
import { type CommandList, type CommandListOptions, createCommandList } from '../d3d12/queue/command-list.js';
import {
  type CommandQueue,
  type CommandQueueOptions,
  type EnqueueOptions,
  createCommandQueue,
  enqueueMakeResident,
} from '../d3d12/queue/command-queue.js';
import {
  type Fence,
  type FenceOptions,
  type FenceValue,
  type MultipleWaitOptions,
  createFence,
  waitForFences,
  waitForFencesAsync,
} from '../d3d12/queue/fence.js';
import {
  type DescriptorHeap,
  type DescriptorHeapDesc,
  type QueryHeap,
  type QueryHeapDesc,
  createDescriptorHeap,
  createQueryHeap,
} from '../d3d12/queue/heaps.js';
import { dump } from './reports/dump.js';
import type { TracedView } from '../d3d12/write-combine/typed-view.js';
import type { MemoryDump } from './reports/dump-format.js';
import { type TraceOptions, startTrace, stopTrace } from './reports/trace.js';
import * as budgets from '../memory/budget.js';
import { type Lease, type LeaseSet, type ReadLease, acquire, acquireAsync } from '../memory/lease.js';
import type { Pageable } from '../memory/pageable.js';
import * as residency from '../memory/residency.js';
import {
  type CommittedResourceDesc,
  type PlacedResourceDesc,
  createCommittedResource,
  createHeap,
  createPlacedResource,
} from '../d3d12/resources/create.js';
import { type DeviceFeatures, featuresOf } from '../d3d12/resources/features.js';
import type { Heap, HeapDesc } from '../d3d12/resources/heap.js';
import type { Resource } from '../d3d12/resources/resource.js';
import { type ResourceAllocationInfo, getResourceAllocationInfo } from '../d3d12/texture/allocation-info.js';
import type { ResourceDesc } from '../d3d12/texture/desc.js';
import { type Barrier, createBarrier } from '../memory/barrier.js';
import type { WaitOptions } from '../runtime/waiting.js';
import { createReservedResource } from '../d3d12/tiles/reserved.js';
import { type DeviceLimits, type DeviceStats, limitsOf, stats, validate, whenLost } from './inspect.js';
import { closeDevice, letGo, share } from './lifecycle.js';
import { openHandle } from './open.js';
import { printAsJson } from './printing.js';

/** One shared memory, with its budget, its store and its objects. Every method is safe on every thread. */
export class Device implements AsyncDisposable {
  private closing?: Promise<void>;
  private loss?: Promise<MemoryError>;

  /** @internal */
  constructor(
    /** @internal */
    readonly connection: Connection,
    /** @internal */
    readonly isOwned: boolean,
  ) {
    printAsJson();
  }

  get adapter(): Adapter {
    return this.connection.settings.adapter;
  }

  get features(): DeviceFeatures {
    return featuresOf(this.connection.settings);
  }

  get limits(): DeviceLimits {
    return limitsOf(this.connection);
  }

  /**
   * The memory that every view is of. A Wasm module of your own can import it, and take `view.byteOffset` as a pointer.
   */
  get memory(): WebAssembly.Memory {
    return this.connection.shared.memory;
  }

  /**
   * Saves asking many buffers for their `version`: if this is as it was just before you asked one, so is that one's.
   */
  get version(): number {
    return this.connection.words[Word.Versions >> 2] & 0x3fffffff;
  }

  // Objects

  /** Creates a resource with a heap of its own, full of zeros. */
  createCommittedResource(desc: CommittedResourceDesc): Resource {
    return createCommittedResource(this.connection, desc);
  }

  /** Creates a heap, full of zeros, to place resources in. */
  createHeap(desc: HeapDesc): Heap {
    return createHeap(this.connection, desc);
  }

  /**
   * Creates a resource over the bytes of a heap from `offset` on, which it leaves as they are. Resources may overlap.
   */
  createPlacedResource(heap: Heap, offset: number, desc: PlacedResourceDesc): Resource {
    return createPlacedResource(this.connection, heap, offset, desc);
  }

  /** Creates a pool, which hands out small buffers and other resources from heaps that it manages. */
  createPool(options: PoolOptions): Pool {
    return createPool(this.connection, options);
  }

  /** Returns the size and alignment that a resource needs in a heap, or that several do when packed in order. */
  getResourceAllocationInfo(descs: ResourceDesc | readonly ResourceDesc[]): ResourceAllocationInfo {
    return getResourceAllocationInfo(descs);
  }

  /** Creates a resource with addresses but no memory. Its tiles read as zeros until a queue maps them to heaps. */
  createReservedResource(desc: PlacedResourceDesc): Resource {
    return createReservedResource(this.connection, desc);
  }

  createDescriptorHeap(desc: DescriptorHeapDesc): DescriptorHeap {
    return createDescriptorHeap(this.connection, desc);
  }

  createQueryHeap(desc: QueryHeapDesc): QueryHeap {
    return createQueryHeap(this.connection, desc);
  }

  /**
   * Creates a typed array of `length` elements, which may be far larger than memory. It starts as zeros, or as its
   * file.
   */
  createPagedArray<T extends TypedArray>(
    Type: TypedArrayClass<T>,
    length: number,
    options: PagedArrayOptions = {},
  ): PagedArray<T> {
    return createPagedArray(PagedArray, this.connection, Type, length, options) as PagedArray<T>;
  }

  createBarrier(parties: number, options: { name?: string } = {}): Barrier {
    return createBarrier(this.connection, parties, options);
  }

  /** Copies all of `source` to the start of `target`, by the fastest route. They may overlap, and lie in any memory. */
  copy(target: Bytes | TracedView<TypedArray>, source: Bytes | TracedView<TypedArray>): void {
    copy(this.connection, target as Bytes, source as Bytes);
  }

  // Queues

  createCommandQueue(options: CommandQueueOptions = {}): CommandQueue {
    return createCommandQueue(this.connection, options);
  }

  /** Creates a list, which is open. */
  createCommandList(options: CommandListOptions = {}): CommandList {
    return createCommandList(this.connection, options);
  }

  /** Takes options, or just the initial value. */
  createFence(options: FenceOptions | FenceValue = {}): Fence {
    const fence = createFence(this.connection, options);
    if (INNER_PART in Object(options)) this.connection.observer?.onInnerPart(fence.record);
    return fence;
  }

  /**
   * Waits until all the fences, or any one, have reached their values.
   * In mode `'any'` it returns the position of the first that has.
   */
  waitForFences(fences: readonly Fence[], values: readonly FenceValue[], options: MultipleWaitOptions = {}): number {
    return waitForFences(this.connection, fences, values, options);
  }

  waitForFencesAsync(
    fences: readonly Fence[],
    values: readonly FenceValue[],
    options: MultipleWaitOptions = {},
  ): Promise<number> {
    return waitForFencesAsync(this.connection, fences, values, options);
  }

  // Residency

  /**
   * Pages in and pins a set of objects, all or none, within the budget. It waits for room only while another thread
   * could free it.
   */
  acquire(set: { read: LeaseSet['read']; write?: never; overwrite?: never }, options?: WaitOptions): ReadLease;
  acquire(set: LeaseSet, options?: WaitOptions): Lease;
  acquire(set: LeaseSet, options?: WaitOptions): Lease | ReadLease {
    return acquire(this.connection, set, options);
  }

  /** As `acquire`, without blocking. It also waits for leases of this thread, which other tasks may release. */
  acquireAsync(
    set: { read: LeaseSet['read']; write?: never; overwrite?: never },
    options?: WaitOptions,
  ): Promise<ReadLease>;
  acquireAsync(set: LeaseSet, options?: WaitOptions): Promise<Lease>;
  acquireAsync(set: LeaseSet, options?: WaitOptions): Promise<Lease | ReadLease> {
    return acquireAsync(this.connection, set, options);
  }

  /** Starts paging objects in, in the background. It never waits, pins or passes the budget. */
  prefetch(objects: readonly Pageable[]): void {
    residency.prefetch(this.connection, objects);
  }

  /**
   * Adds 1 to each object's residency count, all or none, and returns once they are in memory. It may pass the budget.
   */
  makeResident(objects: readonly Pageable[], options?: WaitOptions): void {
    residency.makeResident(this.connection, objects, options);
  }

  makeResidentAsync(objects: readonly Pageable[], options?: WaitOptions): Promise<void> {
    return residency.makeResidentAsync(this.connection, objects, options);
  }

  /**
   * As `makeResident`, but returns at once, and sets the fence when the objects are in memory. Calls signal in order.
   */
  enqueueMakeResident(
    objects: readonly Pageable[],
    fence: Fence,
    value: FenceValue,
    options: EnqueueOptions = {},
  ): void {
    enqueueMakeResident(this.connection, objects, fence, value, options);
  }

  /** Takes 1 from each object's residency count, all or none. At 0 it may be paged out, when the room is needed. */
  evict(objects: readonly Pageable[]): void {
    residency.evict(this.connection, objects);
  }

  /** Takes one priority for all the objects, or one for each. */
  setResidencyPriority(
    objects: readonly Pageable[],
    priority: residency.ResidencyPriority | readonly residency.ResidencyPriority[],
  ): void {
    residency.setResidencyPriority(this.connection, objects, priority);
  }

  // Budgets

  queryVideoMemoryInfo(segment: budgets.MemorySegment = 'local'): budgets.VideoMemoryInfo {
    return budgets.queryVideoMemoryInfo(this.connection, segment);
  }

  /** Changes a budget, as the operating system would, and pages out the evicted data that no longer fits. */
  setBudget(bytes: number, segment: budgets.MemorySegment = 'local'): void {
    this.connection.observer?.onCheckAll('setBudget');
    budgets.setBudget(this.connection, bytes, segment);
  }

  /**
   * Calls `listener` after any thread has changed a budget. Returns a function that stops that. It keeps no program
   * alive.
   */
  onBudgetChange(listener: budgets.BudgetListener): () => void {
    return budgets.onBudgetChange(this.connection, listener);
  }

  /** Records the least that the program needs. As in Direct3D it is a hint, which never raises the budget. */
  setVideoMemoryReservation(bytes: number, segment: budgets.MemorySegment = 'local'): void {
    budgets.setVideoMemoryReservation(this.connection, bytes, segment);
  }

  /** Returns once no evicted data is in memory beyond the budget, and throws what the store does meanwhile. */
  trim(options?: WaitOptions): void {
    budgets.trim(this.connection, options);
  }

  trimAsync(options?: WaitOptions): Promise<void> {
    return budgets.trimAsync(this.connection, options);
  }

  // Inspection

  stats(): DeviceStats {
    return stats(this.connection);
  }

  /** Describes every heap and resource, in the JSON format of D3D12MemoryAllocator. `resheap report` draws it. */
  dump(): MemoryDump {
    return dump(this.connection);
  }

  /** Starts recording each use of memory, by any thread. Maps and leases take the lock meanwhile, and so are slower. */
  startTrace(options: TraceOptions = {}): void {
    startTrace(this.connection, options);
  }

  /**
   * Ends the recording, and returns it as CSV for `resheap replay`. If it is full, this throws unless told to
   * `truncate`.
   */
  stopTrace(options: { truncate?: boolean } = {}): string {
    return stopTrace(this.connection, options);
  }

  /** Throws if any invariant of the core is broken. It takes time in proportion to the objects and their pages. */
  validate(): void {
    this.connection.observer?.onCheckAll('validate');
    validate(this.connection);
  }

  /** Why the device can no longer be used, or undefined while it can. */
  get removedReason(): MemoryError | undefined {
    return this.connection.removal ? removalReason(this.connection) : undefined;
  }

  /** Resolves to `removedReason` when the device is removed or closed. It keeps no program alive. */
  get lost(): Promise<MemoryError> {
    return (this.loss ??= whenLost(this.connection));
  }

  // Threads

  /** What another thread needs for `attachDevice`. */
  share(): SharedDevice {
    return share(this.connection);
  }

  /** Borrows the object that a handle names: disposing of the result leaves the object alone. */
  open<T extends DeviceObject>(handle: Handle<T>): T {
    return openHandle(this.connection, handle) as T;
  }

  /**
   * For the device that `createDevice` returned: flushes arrays on files, then ends the device for every thread and
   * deletes its store. If a flush fails, it stays open. For one that `attachDevice` returned: only lets go, ending this
   * thread's leases.
   */
  async close(): Promise<void> {
    try {
      if (this.isOwned && !this.closing) this.connection.observer?.onClose();
    } finally {
      await (this.closing ??= (this.isOwned ? closeDevice : letGo)(this.connection).catch((error: unknown) => {
        this.closing = undefined;
        throw error;
      }));
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
