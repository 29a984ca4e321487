// Decides what has a place on the GPU.
//
// An entry is active from the first frame that takes it until no frame holds it and the latest did not want it. The
// policy sees that whole run as one use, so a hit costs it nothing.
import { KiB } from 'resheap';
import { compact } from './compaction.js';
import type { Entry } from './entry.js';
import { type Heap, type Heaps, tryCreateBuffer } from './heaps.js';
import type { Policy } from './policy.js';
import type { Readbacks } from './readbacks.js';
import type { Table } from './table.js';
import type { Timeline } from './timeline.js';
import { Usage } from './usage.js';

const SCRATCH_BYTES = 256 * KiB;
/** While there is something to evict, a heap with less than this share free is not worth compacting. */
const MIN_FREE_SHARE = 1 / 16;
/** How many entries are asked, before each eviction, whether their resources still exist. */
const CHECKED_FOR_ROOM = 256;
const MAX_PRIORITY = 0xffffffff;

export class Room {
  readonly active = new Set<Entry>();
  pinnedBytes = 0;
  candidateBytes = 0;
  evictions = 0;
  bytesMoved = 0;
  private isGrowing = false;
  /** Victims that go once they have been read back. */
  private readonly leaving = new Set<Entry>();
  private leavingBytes = 0;
  private scratch: GPUBuffer | undefined;

  constructor(
    private readonly gpu: GPUDevice,
    private readonly heaps: Heaps,
    private readonly table: Table,
    private readonly policy: Policy,
    private readonly timeline: Timeline,
    private readonly readbacks: Readbacks,
  ) {}

  /** The most that could be had without waiting for a frame. */
  get obtainableBytes(): number {
    return this.heaps.budget - this.heaps.usedBytes + this.candidateBytes + this.leavingBytes;
  }

  /** Whether something is under way that will bring room. */
  get isBusy(): boolean {
    return this.isGrowing || this.leaving.size > 0;
  }

  /** Call for an entry that has just been given its place, too. */
  activate(entry: Entry): void {
    if (entry.isActive) return;
    if (this.leaving.delete(entry)) this.leavingBytes -= entry.size;
    else if (entry.isLoaded) this.candidateBytes -= entry.size;
    entry.isActive = true;
    this.active.add(entry);
    this.policy.beginUse(entry.id, entry.size, Math.max(0, this.heaps.budget - this.pinnedBytes));
  }

  pin(entry: Entry, change: number): void {
    if (entry.pins) this.pinnedBytes -= entry.size;
    entry.pins += change;
    if (entry.pins) this.pinnedBytes += entry.size;
  }

  /** Makes candidates of the entries that nothing holds and, if `sparesWanted`, the next frame is unlikely to want. */
  release(sparesWanted: boolean): void {
    const { timeline } = this;
    const released: Entry[] = [];
    for (const entry of this.active) {
      if (sparesWanted && (entry.frameId === timeline.latestId || timeline.isWanted(entry))) continue;
      if (!this.isHeld(entry)) released.push(entry);
    }
    for (const entry of released.sort((a, b) => a.frameId - b.frameId)) this.deactivate(entry);
  }

  /** Whether it must not be handed out, so that its heap can go. */
  mustLeave(entry: Entry): boolean {
    if (!entry.heap?.isDraining || entry.pins || entry.claims) return false;
    return !this.readbacks.failures.has(entry) && !this.timeline.isInOpenFrame(entry);
  }

  /**
   * Gives the entry a place if it can at once, and otherwise starts what may lead to one. `wantedBytes` is the sum of
   * those that are to be placed with it.
   */
  place(entry: Entry, wantedBytes: number, isUrgent: boolean): boolean {
    const { heaps } = this;
    if (heaps.tryPlace(entry)) return true;
    if (this.isGrowing || this.tryGrow(entry, wantedBytes)) return false;
    this.forgetDestroyed(CHECKED_FOR_ROOM);
    // Looking for a run to move takes a sort, so it is done ever less often.
    for (let evicted = 0, nextLook = 0; !heaps.tryPlace(entry);) {
      if (evicted >= nextLook) {
        nextLook = 2 * evicted + entry.size;
        if (this.placeByMoving(entry, MIN_FREE_SHARE)) return true;
      }
      if (this.leavingBytes >= wantedBytes) return false;
      const victim = this.table.at(this.policy.victim());
      if (!victim) return this.placeAsLastResort(entry, wantedBytes, isUrgent);
      evicted += victim.size;
      this.evict(victim);
    }
    return true;
  }

  /** Evicts it, now or once it is read back, unless something holds it. */
  evictIfFree(entry: Entry): void {
    if (!entry.binding || this.leaving.has(entry) || this.isHeld(entry)) return;
    if (entry.isActive) this.deactivate(entry);
    if (entry.binding) this.evict(entry);
  }

  /** Frees the victims that have been read back, and works towards a budget that was lowered. */
  tidy(): void {
    const { heaps } = this;
    for (const entry of this.leaving) {
      if (this.readbacks.failures.has(entry)) this.activate(entry);
      // A call may have cleared its failure, to have it tried again.
      else if (entry.isDirty) this.readbacks.request(entry);
      else {
        this.leaving.delete(entry);
        this.leavingBytes -= entry.size;
        this.free(entry);
      }
    }
    this.chooseHeapsToDrain();
    if (heaps.allocatedBytes <= heaps.budget) return;
    for (const heap of heaps.all) {
      if (!heap.isDraining) continue;
      for (const entry of heap.entries) {
        entry.setReady(false);
        this.evictIfFree(entry);
      }
      if (!heap.entries.size) heaps.destroy(heap);
    }
  }

  /** Looks at the next `count` entries. */
  forgetDestroyed(count: number): void {
    for (const entry of this.table.findDestroyed(count)) {
      this.pin(entry, -entry.pins);
      if (!this.timeline.isInOpenFrame(entry)) this.readbacks.settle(entry);
      this.evictIfFree(entry);
      if (!entry.binding && !entry.claims && !this.timeline.isWanted(entry)) this.table.remove(entry);
    }
  }

  destroy(): void {
    for (const heap of this.heaps.all) this.heaps.destroy(heap);
    this.scratch?.destroy();
    this.active.clear();
  }

  private isHeld(entry: Entry): boolean {
    return entry.claims > 0 || !!entry.load || this.timeline.isFixed(entry) || this.readbacks.failures.has(entry);
  }

  private deactivate(entry: Entry): void {
    entry.isActive = false;
    entry.setReady(false);
    this.active.delete(entry);
    const priority = entry.isDestroyed ? 0 : Math.min(Math.max(entry.currentPriority, 0), MAX_PRIORITY);
    this.policy.endUse(entry.id, entry.size, priority);
    if (entry.isLoaded) return void (this.candidateBytes += entry.size);
    this.policy.pagedOut(entry.id);
    this.heaps.free(entry);
  }

  private evict(candidate: Entry): void {
    this.policy.pagedOut(candidate.id);
    this.candidateBytes -= candidate.size;
    if (!candidate.isDirty) return this.free(candidate);
    this.leaving.add(candidate);
    this.leavingBytes += candidate.size;
    this.readbacks.request(candidate);
  }

  private free(entry: Entry): void {
    this.heaps.free(entry);
    this.evictions++;
  }

  private placeAsLastResort(entry: Entry, wantedBytes: number, isUrgent: boolean): boolean {
    if (this.placeByMoving(entry, 0)) return true;
    if (isUrgent) {
      this.forgetDestroyed(Infinity);
      this.release(false);
      if (this.candidateBytes) return this.place(entry, wantedBytes, true);
      if (this.heaps.tryPlace(entry)) return true;
    }
    // They are too small for it.
    this.heaps.destroyEmpty();
    this.tryGrow(entry, wantedBytes);
    return false;
  }

  private placeByMoving(entry: Entry, minFreeShare: number): boolean {
    const { heaps, scratch } = this;
    if (!scratch || heaps.usedBytes + entry.size > heaps.budget) return false;
    for (const heap of heaps.all) {
      const { size, freeBytes } = heap.block.stats();
      if (heap.isDraining || freeBytes < Math.max(entry.size, size * minFreeShare)) continue;
      this.bytesMoved += compact(this.gpu, heap, scratch, entry.size, (other) => this.timeline.isFixed(other));
      if (heaps.tryPlace(entry)) return true;
    }
    return false;
  }

  private tryGrow(entry: Entry, wantedBytes: number): boolean {
    if (this.heaps.spareBytes < entry.size) return false;
    void this.grow(entry.size, wantedBytes);
    return true;
  }

  private async grow(unit: number, wantedBytes: number): Promise<void> {
    this.isGrowing = true;
    const usage = Usage.CopySource | Usage.CopyTarget;
    this.scratch ??= await tryCreateBuffer(this.gpu, { label: 'resheap moves', size: SCRATCH_BYTES, usage });
    if (this.heaps.spareBytes >= unit && !this.timeline.failure) await this.heaps.grow(unit, wantedBytes);
    this.isGrowing = false;
    if (this.timeline.failure) this.destroy();
    this.timeline.changed();
  }

  /** Marks heaps until the rest are within the budget. One with a resident entry cannot go. */
  private chooseHeapsToDrain(): void {
    const { all, allocatedBytes, budget } = this.heaps;
    let excess = allocatedBytes - budget;
    const cost = (heap: Heap): number => (heap.isDraining ? -1 : heap.block.stats().usedBytes);
    for (const heap of excess > 0 ? [...all].sort((a, b) => cost(a) - cost(b)) : all) {
      heap.isDraining = excess > 0 && ![...heap.entries].some(({ pins }) => pins);
      if (heap.isDraining) excess -= heap.block.size;
    }
  }
}
