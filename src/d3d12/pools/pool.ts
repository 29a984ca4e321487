import { Access, FIRST_RECORD, Kind, Result, Role, Status } from '../../../assembly/base/abi.js';
import { checkBoolean, checkObject } from '../../base/checks.js';
import { outOfMemory } from '../../base/memory-error.js';
import { DeviceObject, type Identity, created, stageLabel } from '../../memory/device-object.js';
import { queryVideoMemoryInfo } from '../../memory/budget.js';
import { transferInSteps } from '../../memory/transfer.js';
import { type PlacedResourceDesc, gateCountOf, kindOf, makeHeap } from '../resources/create.js';
import { detailOf } from '../resources/detail.js';
import { type Heap, checkHolds } from '../resources/heap.js';
import { Trait, isNonLocal } from '../../memory/heap-types.js';
import { Resource } from '../resources/resource.js';
import { type ResolvedResourceDesc, alignmentOf, checkDescKeys, resolveDesc } from '../texture/desc.js';
import { alignUp } from '../texture/extent.js';
import { storageSizeOf } from '../texture/storage.js';
import { type WaitOptions, checkWaitOptions } from '../../runtime/waiting.js';
import { MiB, formatBytes } from '../../base/units.js';
import { type PoolDefragmentOptions, type PoolDefragmentResult, defragment, defragmentAsync } from './defragment.js';
import { listHeaps } from './heaps.js';
import { TILE_BYTES } from '../../../assembly/d3d12/texels/abi.js';

export type PoolAllocationDesc = PlacedResourceDesc & {
  /** True gives it a heap of its own. So does a size above half of `heapSize`, or an alignment of 4 MiB. */
  dedicated?: boolean;
};

export interface PoolStats {
  heapCount: number;
  heapBytes: number;
  allocationCount: number;
  /** The sum of the allocations' sizes, with those that are destroyed but still leased. */
  allocatedBytes: number;
}

/** @internal Kept in the pool's label. */
export type PoolSettings = [resident: boolean, withinBudget: boolean];

/** Any range can then be a constant buffer. */
const LEAST_ALIGNMENT = 256;

/**
 * Hands out resources that are placed in heaps which it creates and destroys itself. Destroying it destroys them all.
 */
export class Pool extends DeviceObject {
  /** @internal */
  constructor(
    identity: Identity,
    /** The size of the heaps that allocations share. */
    readonly heapSize: number,
    private readonly traits: number,
    private readonly settings: PoolSettings,
  ) {
    super(identity);
  }

  /** @internal */
  get kind(): Kind {
    return Kind.Pool;
  }

  /**
   * Creates a buffer of this size, or the resource described, full of zeros. Its `destroy` gives the room back.
   * Unless it states an `alignment`, it takes the least that it can have, which for a buffer is 256 bytes.
   */
  allocate(request: number | PoolAllocationDesc): Resource {
    const call = 'allocate';
    const { connection } = this;
    const options =
      typeof request === 'number' ? { size: request } : checkDescKeys(checkObject('The size or description', request));
    const { name = '', dedicated = false } = options;
    const desc = resolveDesc(options, 'unknown', true);
    const size = storageSizeOf(desc);
    const alignment = Math.max(alignmentOf(desc), LEAST_ALIGNMENT);
    const isDedicated = checkBoolean('dedicated', dedicated) || size > this.heapSize / 2 || alignment > TILE_BYTES;
    const detail = detailOf(desc, true);
    checkHolds(this.traits, desc, call);
    stageLabel(connection, name, detail);
    let result = isDedicated ? Status.Again : this.place(0, false, desc, size, alignment, name, detail);
    let heap: Heap | undefined;
    try {
      if (result === Status.Again) {
        heap = this.grow(size, alignment, isDedicated);
        stageLabel(connection, name, detail);
        result = this.place(heap.record, isDedicated, desc, size, alignment, name, detail);
      }
      if (result === Status.Destroyed) throw this.goneError(call);
      const resource = new Resource(created(connection, result, name, call), Role.Placed, size, this.traits, desc);
      if (connection.results[Result.StaleBytes]) zeroNewborn(resource, connection.results[Result.StaleBytes]);
      return resource;
    } catch (error) {
      connection.core.interrupt();
      if (result < FIRST_RECORD) heap?.destroy();
      throw error;
    }
  }

  /**
   * Its heaps just now, oldest first, for `makeResident`, `evict` and `setResidencyPriority`. They are only borrowed.
   */
  get heaps(): Heap[] {
    return listHeaps(this, 'heaps').map(({ heap }) => heap);
  }

  stats(): PoolStats {
    const total = { heapCount: 0, heapBytes: 0, allocationCount: 0, allocatedBytes: 0 };
    for (const { heap, allocationCount, allocatedBytes } of listHeaps(this, 'stats')) {
      total.heapCount++;
      total.heapBytes += heap.size;
      total.allocationCount += allocationCount;
      total.allocatedBytes += allocatedBytes;
    }
    return total;
  }

  /**
   * One pass of moving allocations together and destroying the heaps that this empties. Resources keep their bytes and
   * handles; their `gpuAddress` changes. Nothing leaves a heap that has a map or a lease on it.
   */
  defragment(options: PoolDefragmentOptions = {}): PoolDefragmentResult {
    return defragment(this, options);
  }

  /** As `defragment`, without blocking while heaps are paged in. */
  async defragmentAsync(options: PoolDefragmentOptions & WaitOptions = {}): Promise<PoolDefragmentResult> {
    const { timeout, signal, ...limits } = checkObject('options', options);
    checkWaitOptions({ timeout, signal });
    return defragmentAsync(this, limits, { timeout, signal });
  }

  private place(
    newHeap: number,
    isDedicated: boolean,
    desc: ResolvedResourceDesc,
    size: number,
    alignment: number,
    name: string,
    detail: string,
  ): number {
    // The core zeroes what it hands out.
    const after = this.connection.observer?.onUntrackedWrite();
    let record = 0;
    try {
      return (record = this.connection.core.allocateFromPool(
        this.record,
        this.generation,
        newHeap,
        isDedicated,
        kindOf(desc),
        size,
        alignment,
        gateCountOf(desc, this.traits),
        name.length,
        detail.length,
      ));
    } finally {
      after?.(record >= FIRST_RECORD ? [{ record, size }] : []);
    }
  }

  /**
   * Creates a heap for an allocation that fits in none. Within the budget, it takes a smaller one if only that fits.
   */
  private grow(size: number, alignment: number, isDedicated: boolean): Heap {
    const { connection } = this;
    const [resident, withinBudget] = this.settings;
    const segment = isNonLocal(connection.settings.adapter, this.traits) ? 'non-local' : 'local';
    const needed = alignUp(size, TILE_BYTES);
    const roomFor = (bytes: number): number => {
      const { budget, currentUsage } = queryVideoMemoryInfo(connection, segment);
      const room = Math.floor((budget - (resident ? currentUsage : 0)) / TILE_BYTES) * TILE_BYTES;
      if (room >= bytes) return room;
      throw outOfMemory(
        `allocate needs a heap of ${formatBytes(needed)}, but ${this} stays within the budget of ${formatBytes(budget)}, ` +
          `of which ${formatBytes(currentUsage)} is in use. Destroy or evict something, or defragment the pool.`,
      );
    };
    this.checkAlive('allocate');
    const heapSize = Math.min(isDedicated ? needed : this.heapSize, withinBudget ? roomFor(needed) : Infinity);
    const traits = this.traits | (alignment > TILE_BYTES ? Trait.LargeAlignment : 0);
    connection.core.expectHeap();
    const heap = makeHeap(connection, heapSize, traits, resident, this.name, 'allocate');
    try {
      // Another thread may have taken the same room.
      if (withinBudget) roomFor(0);
      return heap;
    } catch (error) {
      heap.destroy();
      throw error;
    }
  }
}

/** Never written, so it takes no memory. */
let zeros: Uint8Array | undefined;

/**
 * Clears what an earlier allocation has left, where the core could not at once. If that fails, the resource is
 * destroyed.
 */
function zeroNewborn(resource: Resource, length: number): void {
  zeros ??= new Uint8Array(MiB);
  try {
    for (let at = 0; at < length; at += MiB) {
      transferInSteps([[resource, at, zeros.subarray(0, length - at)]], Access.Write, 'allocate');
    }
  } catch (error) {
    resource.destroy();
    throw error;
  }
}
