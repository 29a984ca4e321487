import { checkOptions, show } from '../base/checks.js';
import { type MemoryError, invalidArgument, outOfMemory } from '../base/memory-error.js';
import { checkAlignment, checkFenceValue, checkName, checkSize } from './checks.js';

/** What an upload ring needs of a fence. A device's fences have it. */
export interface FenceLike {
  readonly completedValue: bigint;
  waitAsync(value: bigint): Promise<void>;
}

/** The options of `createUploadRing`. */
export interface UploadRingOptions {
  /** From 1 to 2^48 bytes. No memory stands behind them. */
  size: number;
  /** Names the ring in errors. */
  name?: string;
}

interface Work {
  isDone(): boolean;
  wait(): Promise<unknown>;
}

/** Allocations that were retired together. `bytes` includes their padding. */
interface Batch {
  work: Work;
  bytes: number;
}

function promisedWork(promise: PromiseLike<unknown>): Work {
  let done = false;
  const finish = (): void => void (done = true);
  const settled = Promise.resolve(promise).then(finish, finish);
  return { isDone: () => done, wait: () => settled };
}

/** The fence is polled, so a loop that never yields still gets its bytes back. */
function fencedWork(fence: FenceLike, value: unknown): Work {
  if (typeof fence?.completedValue !== 'bigint' || typeof fence.waitAsync !== 'function') {
    throw invalidArgument(`retire needs a promise, or a fence and a value, not ${show(fence)}.`);
  }
  const target = checkFenceValue(value);
  let reached = false;
  return {
    isDone: () => (reached ||= fence.completedValue >= target),
    wait: () => fence.waitAsync(target).then(() => (reached = true)),
  };
}

/**
 * Hands out offsets for short-lived data in a circle, and takes them back a batch at a time. It belongs to one thread.
 */
export class UploadRing {
  readonly #size: number;
  readonly #label: string;
  readonly #batches: Batch[] = [];
  /** The bytes in use end here, and reach back `#usedBytes`, round the end if need be. */
  #head = 0;
  #usedBytes = 0;
  #unretiredBytes = 0;

  /** @internal */
  constructor(size: number, name: string) {
    this.#size = size;
    this.#label = name ? `Upload ring '${name}'` : 'The upload ring';
  }

  /** The ring's size in bytes. */
  get size(): number {
    return this.#size;
  }

  /** The bytes that have not come back yet, padding included. */
  get usedBytes(): number {
    this.#reclaim();
    return this.#usedBytes;
  }

  /**
   * Returns the offset of `size` bytes at a multiple of `alignment`, a power of two. Throws `E_OUTOFMEMORY` if the ring
   * is full.
   */
  allocate(size: number, alignment = 1): number {
    const offset = this.tryAllocate(size, alignment);
    if (offset === undefined) throw this.#full(size, alignment);
    return offset;
  }

  /** Like `allocate`, but returns `undefined` if the ring is full. Mind that 0 is an offset. */
  tryAllocate(size: number, alignment = 1): number | undefined {
    checkSize(size);
    checkAlignment(alignment);
    const offset = this.#take(size, alignment);
    if (offset !== undefined) return offset;
    this.#reclaim();
    return this.#take(size, alignment);
  }

  /** Like `allocate`, but waits for retired batches to come back. It fails only when they cannot make room. */
  async allocateAsync(size: number, alignment = 1): Promise<number> {
    for (;;) {
      const offset = this.tryAllocate(size, alignment);
      if (offset !== undefined) return offset;
      if (this.#batches.length === 0 || size > this.#size - this.#unretiredBytes) throw this.#full(size, alignment);
      await this.#batches[0].work.wait();
    }
  }

  /** Makes a batch of all that was allocated since the last call. It comes back once `done` settles, either way. */
  retire(done: PromiseLike<unknown>): void;
  /** Makes a batch of all that was allocated since the last call. It comes back once `fence` reaches `value`. */
  retire(fence: FenceLike, value: number | bigint): void;
  retire(until: PromiseLike<unknown> | FenceLike, value?: number | bigint): void {
    const promise = until as PromiseLike<unknown> | undefined;
    const work = typeof promise?.then === 'function' ? promisedWork(promise) : fencedWork(until as FenceLike, value);
    if (this.#unretiredBytes > 0) this.#batches.push({ work, bytes: this.#unretiredBytes });
    this.#unretiredBytes = 0;
    this.#reclaim();
  }

  #take(size: number, alignment: number): number | undefined {
    let offset = Math.ceil(this.#head / alignment) * alignment;
    const wraps = offset + size > this.#size;
    const bytes = (wraps ? this.#size : offset) - this.#head + size;
    if (bytes > this.#size - this.#usedBytes) return undefined;
    if (wraps) offset = 0;
    this.#head = offset + size;
    this.#usedBytes += bytes;
    this.#unretiredBytes += bytes;
    return offset;
  }

  #reclaim(): void {
    while (this.#batches[0]?.work.isDone()) this.#usedBytes -= this.#batches.shift()!.bytes;
    if (this.#usedBytes === 0) this.#head = 0;
  }

  #full(size: number, alignment: number): MemoryError {
    const remedy =
      size > this.#size ? 'Use' : this.#batches.length > 0 ? 'Call allocateAsync, or use' : 'Call retire, or use';
    return outOfMemory(
      `${this.#label} has no room for ${size} bytes aligned to ${alignment}: ${this.#usedBytes} of ${this.#size} ` +
        `are in use, ${this.#unretiredBytes} of them not retired. ${remedy} a larger ring.`,
    );
  }
}

/**
 * Creates an allocator of offsets for per-frame data, whose bytes come back when a promise settles or a fence passes a
 * value.
 */
export function createUploadRing(options: UploadRingOptions): UploadRing {
  const { size, name = '' } = checkOptions('options', options, ['size', 'name']);
  checkSize(size);
  return new UploadRing(size, checkName(name));
}
