import type { ResidencyPriority, Resource } from 'resheap';
import { MemoryError } from '../base/memory-error.js';
import { priorityValue } from '../memory/residency.js';
import type { Heap } from './heaps.js';
import type { GpuBinding } from './types.js';

/** What `Resource.version` is once the resource has been destroyed. */
const DESTROYED = -1;
/** No device has these for its version. */
const NOT_READY = -1;
const UNCHECKED = -2;
const MAX_NAMED = 8;

export const roundUp = (bytes: number, multiple: number): number => Math.ceil(bytes / multiple) * multiple;

export const bytesOf = (entries: Iterable<Entry>): number => [...entries].reduce((sum, { size }) => sum + size, 0);

/**
 * What a residency knows of one resource. With a place on the GPU, it is either *active* or a candidate for eviction.
 * The fields of a hit come first, to share a cache line.
 */
export class Entry {
  /** The table that has it. */
  owner: object | undefined = undefined;
  /** Of its place on the GPU. */
  readonly size: number = 0;
  /** If it is ready: the device's version when the resource's was last found to be `version`. */
  private readyAt = NOT_READY;
  /** The last frame that took it. */
  frameId = 0;
  /** Its count of `makeResident`. */
  pins = 0;
  binding: GpuBinding | undefined = undefined;
  givenPriority: ResidencyPriority | undefined = undefined;
  /** The resource's version that the GPU's copy started from. */
  version = DESTROYED;
  /** Frames that were still open when a later one took it. */
  otherFrameIds: number[] | undefined = undefined;

  heap: Heap | undefined = undefined;
  allocation = 0;
  isActive = false;
  isLoaded = false;
  /** Calls of `require` and `makeResident` that are on their way to it. */
  claims = 0;

  /** The last frame that wanted it and did not get it. */
  missedBy = 0;
  /** As it was when the entry was queued for loading, or last given. */
  priority = 0;
  order = 0;
  load: AbortController | undefined = undefined;
  loadFailure: unknown = undefined;

  /** Submitted frames that write to it, and how many of them the resource has the result of. */
  writes = 0;
  savedWrites = 0;
  /** The residency itself is writing to the resource, so its version says nothing. */
  isBeingStored = false;

  readonly resource: Resource;
  /** For the policy. */
  readonly id: number;
  readonly handle: number;
  /** The pages of the device's address space under which the table has filed it. */
  readonly pages: readonly number[];

  constructor(owner: object, resource: Resource, size: number, id: number, pages: readonly number[]) {
    this.owner = owner;
    this.size = size;
    this.resource = resource;
    this.id = id;
    this.handle = resource.handle;
    this.pages = pages;
  }

  get currentPriority(): number {
    const given = this.givenPriority ?? this.resource.residency.priority;
    return typeof given === 'number' ? given : priorityValue(given);
  }

  get isDirty(): boolean {
    return this.writes !== this.savedWrites;
  }

  get isDestroyed(): boolean {
    return this.resource.version === DESTROYED;
  }

  /** Whether the CPU has written to the resource since the GPU's copy was made. */
  get isStale(): boolean {
    return !this.isBeingStored && this.resource.version !== this.version;
  }

  /** Ready is active, loaded and staying, so that a frame may take it with no more than a look at the versions. */
  setReady(isReady: boolean): void {
    this.readyAt = isReady ? UNCHECKED : NOT_READY;
  }

  markUnloaded(): void {
    this.isLoaded = false;
    this.setReady(false);
  }

  /** Whether it is ready, and as it was uploaded. The resource is asked only if the device's version has changed. */
  isReadyAt(deviceVersion: number): boolean {
    if (this.readyAt === deviceVersion) return true;
    if (this.readyAt === NOT_READY || this.resource.version !== this.version) return false;
    this.readyAt = deviceVersion;
    return true;
  }

  /** As `isStale`, but throws if shaders have written too. */
  needsUpload(): boolean {
    if (this.isLoaded && !this.isStale) return false;
    if (!this.isDirty) return true;
    throw new MemoryError(
      'DXGI_ERROR_INVALID_CALL',
      `Both a shader and the CPU have written to ${this.resource}, and each version is still whole. Choose one with ` +
        'resolveConflict. To avoid this, await flush() before a write, a map or a lease for writing.',
    );
  }
}

export function listOf(entries: readonly Entry[]): string {
  const names = entries.slice(0, MAX_NAMED).map(({ resource }) => `${resource}`);
  return names.join(', ') + (entries.length > MAX_NAMED ? ` and ${entries.length - MAX_NAMED} more` : '');
}
