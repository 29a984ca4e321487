// Which frames are open or in flight, and waiting for that and all else to change.
import type { WaitOptions } from 'resheap';
import { onAbort } from '../base/abort.js';
import { MemoryError } from '../base/memory-error.js';
import { MAX_TIMER_MS } from '../base/event-loop.js';
import { checkWaitOptions } from '../runtime/waiting.js';
import type { Entry } from './entry.js';

export class Timeline {
  readonly open = new Set<number>();
  readonly inFlight = new Set<number>();
  /** The last frame whose wants count. What it had or missed, the next will probably want too. */
  latestId = 0;
  submittedCount = 0;
  /** Why the residency can no longer be used. */
  failure: MemoryError | undefined = undefined;
  /** Starts whatever has become possible. */
  onChange = (): void => {};
  private lastId = 0;
  private readonly waiters = new Set<() => void>();

  constructor(private readonly queue: GPUQueue) {}

  check(): void {
    if (this.failure) throw this.failure;
  }

  begin(): number {
    this.open.add(++this.lastId);
    return this.lastId;
  }

  /** The queue runs in order, so the frame also stands for all that were submitted before it. */
  end(id: number): void {
    this.open.delete(id);
    this.inFlight.add(id);
    this.submittedCount++;
    const finish = (): void => {
      this.inFlight.delete(id);
      this.changed();
    };
    this.queue.onSubmittedWorkDone().then(finish, finish);
  }

  hold(entry: Entry, id: number): void {
    if (entry.frameId !== id && this.open.has(entry.frameId)) {
      const others = (entry.otherFrameIds ?? []).filter((other) => other !== entry.frameId && this.open.has(other));
      entry.otherFrameIds = [...others, entry.frameId];
    }
    entry.frameId = id;
  }

  isInOpenFrame(entry: Entry, exceptId = 0): boolean {
    return isIn(entry, this.open, exceptId);
  }

  /** Whether somebody may have its binding, so that it must stay where it is. */
  isFixed(entry: Entry): boolean {
    return entry.pins > 0 || isIn(entry, this.inFlight) || isIn(entry, this.open);
  }

  isWanted({ missedBy }: Entry): boolean {
    return missedBy > 0 && (missedBy >= this.latestId || this.open.has(missedBy));
  }

  changed(): void {
    if (!this.failure) this.onChange();
    for (const wake of this.waiters) wake();
  }

  /** Calls `isDone` at once, and after every change until it returns true. */
  async until(isDone: () => boolean, call: string, options: WaitOptions = {}): Promise<void> {
    checkWaitOptions(options);
    this.check();
    if (isDone()) return;
    const { timeout = Infinity, signal } = options;
    let resume = (): void => {};
    let isLate = false;
    const wake = (): void => resume();
    const timer = timeout <= MAX_TIMER_MS ? setTimeout(() => ((isLate = true), wake()), timeout) : undefined;
    const stopListening = onAbort(signal, wake);
    this.waiters.add(wake);
    try {
      do {
        if (isLate) throw new MemoryError('DXGI_ERROR_WAIT_TIMEOUT', `${call} timed out after ${timeout} ms.`);
        await new Promise<void>((resolve) => (resume = resolve));
        checkWaitOptions(options);
        this.check();
      } while (!isDone());
    } finally {
      this.waiters.delete(wake);
      clearTimeout(timer);
      stopListening();
    }
  }
}

function isIn({ frameId, otherFrameIds }: Entry, frames: Set<number>, exceptId = 0): boolean {
  if (frameId !== exceptId && frames.has(frameId)) return true;
  for (const id of otherFrameIds ?? NONE) if (id !== exceptId && frames.has(id)) return true;
  return false;
}

const NONE: readonly number[] = [];
