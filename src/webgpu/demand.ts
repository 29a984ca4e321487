// What `require` and `makeResident` share: a set of entries gets onto the GPU, all or none.
import type { WaitOptions } from 'resheap';
import { MemoryError, outOfMemory } from '../base/memory-error.js';
import { type Entry, bytesOf, listOf } from './entry.js';
import type { Parts } from './parts.js';

/** Later frames may keep taking what the earlier ones leave, so only this many of them are waited for. */
const MAX_LATER_FRAMES = 8;

class Demand {
  private readonly lastAwaited: number;
  private isClaimed = false;
  private isWaiting = false;
  private isRepacking = false;
  private hasRepacked = false;
  private loadedCount = 0;
  private hasWaitedForLoads = false;

  constructor(
    private readonly parts: Parts,
    private readonly entries: readonly Entry[],
    private readonly frameId: number,
    private readonly call: string,
  ) {
    this.lastAwaited = parts.timeline.submittedCount + MAX_LATER_FRAMES;
  }

  /** Returns true once all are there. */
  advance(): boolean {
    const { entries, parts } = this;
    if (!this.isClaimed) {
      this.setWaiting(true);
      if (!this.claim()) return false;
      this.setWaiting(false);
      for (const entry of entries) if (this.needsUpload(entry)) parts.loads.demand(entry);
      parts.loads.advance();
    }
    for (; this.loadedCount < entries.length; this.loadedCount++) {
      const { isLoaded, loadFailure } = entries[this.loadedCount];
      if (loadFailure && !isLoaded) throw loadFailure;
      this.hasWaitedForLoads ||= !isLoaded;
      if (!isLoaded) return false;
    }
    // Other tasks may have written to the first while the last was loading.
    for (const entry of this.hasWaitedForLoads ? entries : []) {
      if (!entry.load && !parts.timeline.isInOpenFrame(entry, this.frameId) && entry.needsUpload()) {
        parts.uploads.tryUploadNow(entry);
      }
    }
    return true;
  }

  end(hasFailed: boolean): void {
    this.setWaiting(false);
    if (this.isClaimed) for (const entry of this.entries) entry.claims--;
    this.isClaimed = false;
    if (!hasFailed) return;
    for (const entry of this.entries) if (!entry.claims) entry.loadFailure = undefined;
    this.parts.loads.cancelUnwanted();
    this.parts.timeline.changed();
  }

  private setWaiting(isWaiting: boolean): void {
    this.parts.loads.waitingCalls += Number(isWaiting) - Number(this.isWaiting);
    this.isWaiting = isWaiting;
  }

  private needsUpload(entry: Entry): boolean {
    if (entry.isDestroyed) this.parts.table.get(entry.resource, this.call);
    if (!entry.needsUpload()) return false;
    if (!this.parts.timeline.isInOpenFrame(entry, this.frameId)) return true;
    throw new MemoryError(
      'DXGI_ERROR_WAS_STILL_DRAWING',
      `${this.call} cannot upload what the CPU wrote to ${entry.resource} while another open frame uses it. ` +
        'Submit that frame first.',
    );
  }

  /** Gives every entry a place and a claim, or none. */
  private claim(): boolean {
    const { entries, parts } = this;
    const { room, heaps } = parts;
    for (const entry of entries) this.needsUpload(entry);
    if (this.isRepacking) {
      if (room.isBusy) return false;
      heaps.destroyEmpty();
      this.isRepacking = false;
    }
    const absent = entries.filter(({ binding }) => !binding).sort((a, b) => b.size - a.size);
    const isLeaving = entries.some((entry) => room.mustLeave(entry));
    let wantedBytes = bytesOf(absent);
    if (isLeaving || (wantedBytes && heaps.usedBytes + wantedBytes > heaps.budget)) this.checkBudget();
    if (isLeaving) {
      room.tidy();
      return entries.some((entry) => room.mustLeave(entry)) ? false : this.claim();
    }

    for (const entry of entries) {
      entry.claims++;
      if (entry.binding) room.activate(entry);
    }
    this.isClaimed = true;
    if (wantedBytes) room.release(true);
    for (const entry of absent) {
      if (!room.place(entry, wantedBytes, true)) break;
      wantedBytes -= entry.size;
    }
    for (const entry of absent) {
      if (!wantedBytes) room.activate(entry);
      else if (entry.binding) heaps.free(entry);
    }
    if (!wantedBytes) return true;
    for (const entry of entries) entry.claims--;
    this.isClaimed = false;
    return this.isWorthWaiting() ? false : this.repack(wantedBytes);
  }

  private isWorthWaiting(): boolean {
    const { room, loads, timeline } = this.parts;
    const { inFlight, submittedCount } = timeline;
    if (room.isBusy || loads.running.size) return true;
    return inFlight.size > 0 && submittedCount - inFlight.size < this.lastAwaited;
  }

  /** The set itself may be spread so that no heap has room for the rest. Then it all starts afresh, once. */
  private repack(shortfall: number): boolean {
    const { room, heaps, readbacks } = this.parts;
    if (!this.hasRepacked) {
      for (const entry of this.entries) room.evictIfFree(entry);
      this.isRepacking = this.hasRepacked = true;
      return this.claim();
    }
    for (const failure of readbacks.failures.values()) throw failure;
    throw outOfMemory(
      `${this.call} is ${shortfall} bytes short for ${listOf(this.entries)}: the room in the GPU budget of ` +
        `${heaps.budget} is held or split by what is resident or in frames. Evict some of that, or raise the budget.`,
    );
  }

  /** Throws if the set would not fit even once every frame in flight has finished. */
  private checkBudget(): void {
    const { room, heaps, timeline } = this.parts;
    const own = new Set(this.entries);
    const neededBytes = bytesOf(own);
    let heldBytes = 0;
    for (const entry of room.active) {
      if (!own.has(entry) && (entry.pins || timeline.isInOpenFrame(entry)) && !entry.isDestroyed)
        heldBytes += entry.size;
    }
    const shortfall = neededBytes + heldBytes - heaps.budget;
    if (shortfall <= 0) return;
    throw outOfMemory(
      `${this.call} is ${shortfall} bytes short: it needs ${neededBytes} for ${listOf(this.entries)}, and ` +
        `${heldBytes} of the GPU budget of ${heaps.budget} are resident or in open frames. ` +
        'Ask for less at a time, evict something, or raise the budget.',
    );
  }
}

/** Calls `take` in the same task in which all are found to be there. */
export async function demand(
  parts: Parts,
  entries: readonly Entry[],
  frameId: number,
  call: string,
  options: WaitOptions | undefined,
  take: (entry: Entry) => void,
): Promise<void> {
  const { timeline, readbacks } = parts;
  const distinct = new Demand(parts, [...new Set(entries)], frameId, call);
  const step = (): boolean => {
    if (frameId && !timeline.open.has(frameId)) {
      throw new MemoryError('E_ABORT', `The frame ended while ${call} was waiting. Await it before submit.`);
    }
    if (!distinct.advance()) return false;
    for (const entry of entries) take(entry);
    distinct.end(false);
    return true;
  };
  readbacks.failures.clear();
  try {
    await timeline.until(step, call, options);
  } catch (error) {
    distinct.end(true);
    throw error;
  }
}
