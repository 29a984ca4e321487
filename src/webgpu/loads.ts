// Decides what is uploaded when: first what calls are waiting for, then what frames want, by priority.
import type { Entry } from './entry.js';
import type { Room } from './room.js';
import type { Timeline } from './timeline.js';
import type { Uploads } from './uploads.js';

/** Of each of the two kinds. */
const MAX_RUNNING = 32;

export class Loads {
  readonly running = new Set<Entry>();
  /** Calls that are waiting for room, which wants must not take from them. */
  waitingCalls = 0;
  cancelledLoads = 0;
  /** Open frames that have missed something, which loads only once they are submitted. */
  openFramesWithMisses = 0;
  private readonly claimed = new Set<Entry>();
  private runningClaimed = 0;
  private readonly missed = new Set<Entry>();
  /** What the latest frame missed, the most urgent last. */
  private queue: Entry[] = [];
  /** Bytes that have been uploaded for wants in this frame, or still may be. */
  private spentBytes = 0;

  constructor(
    private readonly room: Room,
    private readonly uploads: Uploads,
    private readonly timeline: Timeline,
    private readonly bytesPerFrame: number,
  ) {}

  noteMiss(entry: Entry, frameId: number): void {
    if (!this.missed.has(entry) || entry.givenPriority !== undefined) entry.priority = entry.currentPriority;
    entry.missedBy = Math.max(entry.missedBy, frameId);
    this.missed.add(entry);
  }

  /** For a claimed entry, which has its place. */
  demand(entry: Entry): void {
    entry.markUnloaded();
    entry.loadFailure = undefined;
    this.claimed.add(entry);
  }

  /** Call when a frame has become the latest. */
  beginRound(): void {
    this.cancelUnwanted();
    this.spentBytes = 0;
    for (const { size } of this.running) this.spentBytes += size;
    for (const entry of this.missed) if (!this.timeline.isWanted(entry)) this.missed.delete(entry);
    this.queue = [...this.missed].sort((a, b) => b.priority - a.priority || a.order - b.order).reverse();
  }

  cancelUnwanted(): void {
    for (const entry of this.running) {
      const isNeeded = !this.timeline.failure && (entry.claims || this.timeline.isWanted(entry));
      if (isNeeded || entry.load!.signal.aborted) continue;
      entry.load!.abort();
      this.cancelledLoads++;
    }
  }

  advance(): void {
    for (const entry of this.claimed) {
      if (this.runningClaimed >= MAX_RUNNING) return;
      if (!entry.load && entry.claims && !entry.isLoaded && !entry.loadFailure) void this.load(entry, 1);
      // One that is under way stays, since it may yet be cancelled.
      if (!entry.load) this.claimed.delete(entry);
    }
    const { queue, room } = this;
    for (; queue.length && this.running.size < MAX_RUNNING && !this.waitingCalls; queue.pop()) {
      const entry = queue.at(-1)!;
      if (entry.isLoaded || entry.load || entry.loadFailure || entry.isDestroyed) continue;
      if (entry.binding ? this.timeline.isInOpenFrame(entry) : entry.size > room.obtainableBytes) continue;
      if (this.spentBytes && this.spentBytes + entry.size > this.bytesPerFrame) return;
      if (!entry.binding && !room.place(entry, entry.size, false)) {
        if (room.isBusy) return;
        continue;
      }
      room.activate(entry);
      this.spentBytes += entry.size;
      void this.load(entry, 0);
    }
  }

  /** What is in memory is uploaded before this returns. */
  private async load(entry: Entry, claimedCount: number): Promise<void> {
    try {
      if (this.uploads.tryUploadNow(entry)) return;
    } catch (error) {
      return void (entry.loadFailure = error);
    }
    const { signal } = (entry.load = new AbortController());
    this.running.add(entry);
    this.runningClaimed += claimedCount;
    try {
      await this.uploads.upload(entry, signal);
    } catch (error) {
      if (!signal.aborted) entry.loadFailure = error;
    }
    entry.load = undefined;
    this.running.delete(entry);
    this.runningClaimed -= claimedCount;
    this.timeline.changed();
  }
}
