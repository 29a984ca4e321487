// Finds the entry of a resource.
import { type Device, PAGE_SIZE, type Resource } from 'resheap';
import { show } from '../base/checks.js';
import { invalidArgument, outOfMemory } from '../base/memory-error.js';
import { Entry, roundUp } from './entry.js';
import type { Heaps } from './heaps.js';
import type { Policy } from './policy.js';

/** A resource remembers its last entry, since a `Map` would take longer than all the rest of a hit. */
const ENTRY = Symbol('GPU entry');
type Marked = Resource & { [ENTRY]?: Entry };

export class Table {
  /** By id. The policy has no id 0. */
  private readonly entries: (Entry | undefined)[] = [undefined];
  private readonly freeIds: number[] = [];
  private readonly byHandle = new Map<number, Entry>();
  private readonly byPage = new Map<number, Entry>();
  private cursor = 0;

  constructor(
    private readonly device: Device,
    private readonly heaps: Heaps,
    private readonly policy: Policy,
  ) {}

  get all(): Entry[] {
    return [...this.byHandle.values()];
  }

  at(id: number): Entry | undefined {
    return this.entries[id];
  }

  /** Takes anything, and may miss an entry that `get` finds. */
  peek(resource: Marked): Entry | undefined {
    const entry = resource?.[ENTRY];
    return entry !== undefined && entry.owner === this ? entry : undefined;
  }

  /** Throws unless it is a live buffer of the device. */
  get(resource: Marked, call: string): Entry {
    if (resource?.desc?.dimension !== 'buffer') {
      const given = resource?.handle === undefined ? show(resource) : resource;
      throw invalidArgument(`${call} takes buffers and chunks of arrays, not ${given}.`);
    }
    const entry = this.peek(resource) ?? this.byHandle.get(resource.handle) ?? this.add(resource, call);
    if (entry.isDestroyed) throw invalidArgument(`${call} was given ${resource}, which has been destroyed.`);
    resource[ENTRY] = entry;
    return entry;
  }

  /** Looks at the next `count` entries in turn, and returns those whose resources have been destroyed. */
  findDestroyed(count: number): Entry[] {
    const found: Entry[] = [];
    for (let left = Math.min(count, this.entries.length); left > 0; left--) {
      const entry = this.entries[(this.cursor = (this.cursor + 1) % this.entries.length)];
      if (entry?.isDestroyed) found.push(entry);
    }
    return found;
  }

  remove(entry: Entry): void {
    this.policy.forget(entry.id);
    entry.owner = undefined;
    this.entries[entry.id] = undefined;
    this.freeIds.push(entry.id);
    this.byHandle.delete(entry.handle);
    for (const page of entry.pages) if (this.byPage.get(page) === entry) this.byPage.delete(page);
  }

  private add(resource: Resource, call: string): Entry {
    try {
      void this.device.open(resource.handle).heapProperties;
    } catch (cause) {
      const reasons = "has been destroyed, is reserved or is another device's";
      throw this.device.removedReason ?? invalidArgument(`${call} was given ${resource}, which ${reasons}.`, { cause });
    }
    const { alignment, maxSize } = this.heaps;
    const size = roundUp(resource.size, alignment);
    if (size > maxSize) {
      throw invalidArgument(
        `${call} was given ${resource} of ${resource.size} bytes, and the GPUDevice's maxBufferSize is ${maxSize}. ` +
          'Split it, or ask requestDevice for a higher limit.',
      );
    }
    const pages = this.unsharedPages(resource, call);
    if (!this.policy.reserve(this.entries.length)) throw outOfMemory(`${call} has no memory to keep track of more.`);
    const entry = new Entry(this, resource, size, this.freeIds.pop() ?? this.entries.length, pages);
    this.entries[entry.id] = entry;
    this.byHandle.set(entry.handle, entry);
    for (const page of pages) this.byPage.set(page, entry);
    return entry;
  }

  /** Two copies of the same bytes could not be kept alike. Only buffers that start on a page can overlap. */
  private unsharedPages(resource: Resource, call: string): number[] {
    const { gpuAddress, size } = resource;
    const pages: number[] = [];
    for (let at = gpuAddress; gpuAddress % PAGE_SIZE === 0 && at < gpuAddress + size; at += PAGE_SIZE) {
      const other = this.byPage.get(at / PAGE_SIZE);
      // A pool may have moved the other one since.
      if (other && !other.isDestroyed && other.resource.gpuAddress === other.pages[0] * PAGE_SIZE) {
        throw invalidArgument(`${call} was given ${resource}, which overlaps ${other.resource}. Destroy that first.`);
      }
      pages.push(at / PAGE_SIZE);
    }
    return pages;
  }
}
