import type { Exports } from '#wasm/block';
import { ABANDONED, ARENA_LOCK, HANDLE_MASK, Status } from '../../assembly/suballocation/protocol.js';
import { checkInteger, checkOptions, show } from '../base/checks.js';
import { MemoryError, invalidArgument, outOfMemory } from '../base/memory-error.js';
import type { Arena } from './arena.js';
import { MAX_SIZE, checkAlignment, checkSize } from './checks.js';
import type { DefragmentLimits, Move, SharedVirtualBlock, VirtualBlockOptions, VirtualBlockStats } from './types.js';
import { guarded, nap, retry, retryAsync } from './waiting.js';

/** No block has this serial, as it has the flags' bits set. */
const CLOSED = -1;

/** Takes back the bookkeeping of blocks that were dropped without `destroy`. */
let dropped: FinalizationRegistry<[Exports, number, number]> | undefined;

/** Whatever cannot be a handle becomes 0, which no allocation has. */
const toHandle = (allocation: number): number =>
  typeof allocation === 'number' && (allocation & HANDLE_MASK) === allocation ? allocation : 0;

/**
 * Hands out aligned ranges of offsets in O(1). An allocation is a positive integer, so making one leaves no garbage.
 */
export class VirtualBlock {
  readonly #arena: Arena;
  readonly #wasm: Exports;
  readonly #index: number;
  /** An index of the arena's words. */
  readonly #lock: number;
  readonly #shared: boolean;
  readonly #settings: Required<VirtualBlockOptions>;
  readonly #owned: boolean;
  #serial: number;

  /** @internal */
  constructor(arena: Arena, index: number, serial: number, settings: Required<VirtualBlockOptions>, owned: boolean) {
    this.#arena = arena;
    this.#wasm = arena.wasm;
    this.#index = index;
    this.#lock = arena.wasm.lockOf(index) / 4;
    this.#shared = settings.shared;
    this.#settings = settings;
    this.#owned = owned;
    this.#serial = serial;
    if (owned) (dropped ??= new FinalizationRegistry(destroyDropped)).register(this, [arena.wasm, index, serial], this);
  }

  /** The block's size in bytes. */
  get size(): number {
    return this.#settings.size;
  }

  /**
   * Takes `size` bytes at a multiple of `alignment`, a power of two. Throws `E_OUTOFMEMORY` with the `cause` `'bytes'`
   * if they fit nowhere, or `'handles'` if the block can hold no more allocations.
   */
  allocate(size: number, alignment = 1): number {
    const result = this.#allocate(size, alignment);
    if (result > 0) return result;
    throw this.#allocateError(result, size, alignment, 'allocateAsync');
  }

  /** Like `allocate`, but returns `undefined` if the bytes fit nowhere. Running out of handles still throws. */
  tryAllocate(size: number, alignment = 1): number | undefined {
    const result = this.#allocate(size, alignment);
    if (result > 0) return result;
    if (result === Status.NoRoom) return undefined;
    throw this.#allocateError(result, size, alignment, 'allocateAsync');
  }

  /** Like `allocate`, but waits for a shared block's lock without blocking the thread. It does not wait for room. */
  async allocateAsync(size: number, alignment = 1): Promise<number> {
    checkSize(size);
    const result = await retryAsync(this.#allocateAttempt(size, checkAlignment(alignment)), this.#settings.lockTimeout);
    if (result > 0) return result;
    throw this.#allocateError(result, size, alignment);
  }

  /** Gives an allocation back. Throws `E_INVALIDARG` if it was freed before or is another block's. */
  free(allocation: number): void {
    const handle = toHandle(allocation);
    let status = this.#freeOnce(handle);
    if (status === 0) return;
    if (status === Status.Busy) status = this.#retry(this.#freeAttempt(handle));
    if (status !== 0) throw this.#error(status, allocation, 'freeAsync');
  }

  /** Like `free`, but waits for a shared block's lock without blocking the thread. */
  async freeAsync(allocation: number): Promise<void> {
    const status = await retryAsync(this.#freeAttempt(toHandle(allocation)), this.#settings.lockTimeout);
    if (status !== 0) throw this.#error(status, allocation);
  }

  /** Where an allocation starts. Never waits. */
  offsetOf(allocation: number): number {
    const offset = this.#wasm.offsetOf(this.#index, this.#serial, toHandle(allocation));
    if (offset >= 0) return offset;
    throw this.#error(offset, allocation);
  }

  /** The size that an allocation was made with. Never waits. */
  sizeOf(allocation: number): number {
    const size = this.#wasm.sizeOf(this.#index, this.#serial, toHandle(allocation));
    if (size >= 0) return size;
    throw this.#error(size, allocation);
  }

  /** Takes O(1) and never waits. While other threads allocate, the count and the bytes may be a moment apart. */
  stats(): VirtualBlockStats {
    const usedBytes = this.#wasm.usedBytes(this.#index),
      allocationCount = this.#wasm.allocationCount(this.#index);
    this.checkAlive();
    return { size: this.size, usedBytes, freeBytes: this.size - usedBytes, allocationCount };
  }

  /** Frees every allocation. */
  clear(): void {
    this.#whileLocked(() => this.#wasm.clearLocked(this.#index));
  }

  /**
   * Moves allocations towards offset 0, keeping their handles and alignments, and returns the copies that you must make
   * before anything else touches the bytes: either in order, or all sources to scratch space and then on to the
   * targets. Call it until it returns no moves.
   */
  defragment(limits: DefragmentLimits = {}): Move[] {
    const { maxBytes = MAX_SIZE, maxMoves = MAX_SIZE } = checkOptions('limits', limits, ['maxBytes', 'maxMoves']);
    checkInteger('maxBytes', maxBytes, 1);
    checkInteger('maxMoves', maxMoves, 1);
    const wasm = this.#wasm,
      index = this.#index,
      moves: Move[] = [];
    this.#whileLocked(() => {
      for (let bytesLeft = maxBytes; moves.length < maxMoves;) {
        let allocation = wasm.moveNextLocked(index, bytesLeft, maxBytes);
        // The pass resumed near the top and found nothing there, but holes may have opened below.
        if (allocation === 0 && moves.length === 0) allocation = wasm.moveNextLocked(index, bytesLeft, maxBytes);
        if (allocation === 0) break;
        const size = this.sizeOf(allocation);
        moves.push({
          allocation,
          sourceOffset: this.offsetOf(allocation),
          targetOffset: wasm.lastTargetOffset(),
          size,
        });
        bytesLeft -= size;
      }
    });
    return moves;
  }

  /** Returns what `attachVirtualBlock` needs on another thread. From now on, only `destroy` ends the block. */
  share(): SharedVirtualBlock {
    this.checkAlive();
    if (!this.#shared) throw invalidArgument(`${this.#label} is not thread-safe. Create it with { shared: true }.`);
    if (globalThis.crossOriginIsolated === false) {
      throw new MemoryError(
        'E_NOTIMPL',
        `${this.#label} cannot be shared by a page that is not cross-origin isolated. ` +
          'Serve it with Cross-Origin-Opener-Policy: same-origin and Cross-Origin-Embedder-Policy: require-corp.',
      );
    }
    dropped?.unregister(this);
    const { memory, id } = this.#arena;
    return {
      kind: 'virtual-block',
      memory,
      arenaId: id,
      index: this.#index,
      serial: this.#serial,
      settings: { ...this.#settings },
    };
  }

  /** Ends the block, for every thread. Never waits, and may be repeated. */
  destroy(): void {
    dropped?.unregister(this);
    this.#wasm.destroy(this.#index, this.#serial);
  }

  /** Destroys a block that this thread created; only lets go of an attached one, whose allocations stay. */
  close(): void {
    if (this.#owned) this.destroy();
    else this.#serial = CLOSED;
  }

  /** Calls `close`. */
  [Symbol.dispose](): void {
    this.close();
  }

  /** @internal */
  checkAlive(): void {
    if (!this.#wasm.isAlive(this.#index, this.#serial)) throw this.#error(Status.Destroyed);
  }

  #allocate(size: number, alignment: number): number {
    checkSize(size);
    const alignmentLog = checkAlignment(alignment);
    const result = this.#allocateOnce(size, alignmentLog);
    return result === Status.Busy ? this.#retry(this.#allocateAttempt(size, alignmentLog)) : result;
  }

  #allocateOnce(size: number, alignmentLog: number): number {
    if (!this.#shared) return this.#wasm.allocate(this.#index, this.#serial, size, alignmentLog);
    try {
      return this.#wasm.allocateShared(this.#index, this.#serial, size, alignmentLog);
    } catch (error) {
      // As in `guarded`, whose closure this path cannot afford.
      const { words, token } = this.#arena;
      if (words[ARENA_LOCK / 4] === token) words[ARENA_LOCK / 4] = ABANDONED;
      if (words[this.#lock] === token) words[this.#lock] = ABANDONED;
      throw error;
    }
  }

  #freeOnce(handle: number): number {
    if (!this.#shared) return this.#wasm.free(this.#index, this.#serial, handle);
    try {
      return this.#wasm.freeShared(this.#index, this.#serial, handle);
    } catch (error) {
      // As in `guarded`, whose closure this path cannot afford.
      const { words, token } = this.#arena;
      if (words[this.#lock] === token) words[this.#lock] = ABANDONED;
      throw error;
    }
  }

  // These closures are made apart, because a function that holds one allocates its scope on every call.
  #allocateAttempt(size: number, alignmentLog: number): () => number {
    return () => this.#allocateOnce(size, alignmentLog);
  }

  #freeAttempt(handle: number): () => number {
    return () => this.#freeOnce(handle);
  }

  #retry(attempt: () => number): number {
    return retry(this.#arena, attempt, this.#settings.lockTimeout);
  }

  #whileLocked(change: () => void): void {
    const attempt = (): number => {
      const status = this.#wasm.lock(this.#index, this.#serial);
      if (status !== 0) return status;
      change();
      this.#wasm.unlock(this.#index);
      return 0;
    };
    const status = this.#retry(() => guarded(this.#arena, this.#lock, attempt));
    if (status !== 0) throw this.#error(status, undefined, 'it again later');
  }

  get #label(): string {
    return this.#settings.name ? `Virtual block '${this.#settings.name}'` : 'The virtual block';
  }

  #allocateError(status: Status, size: number, alignment: number, twin?: string): MemoryError {
    if (status === Status.Busy || status === Status.Destroyed) return this.#error(status, undefined, twin);
    const { freeBytes, allocationCount } = this.stats();
    if (status === Status.NoRoom) {
      return outOfMemory(
        `${this.#label} has no room for ${size} bytes aligned to ${alignment}: ` +
          `${freeBytes} of ${this.size} are free. ` +
          `Free allocations${freeBytes < size ? '' : ', defragment it,'} or use a larger block.`,
        { cause: 'bytes' },
      );
    }
    const limit = status === Status.ArenaFull ? 'the memory for bookkeeping is full' : 'that is its maxAllocations';
    return outOfMemory(
      `${this.#label} is out of handles: it holds ${allocationCount} allocations, and ${limit}. ` +
        'Free allocations, or spread them over more blocks.',
      { cause: 'handles' },
    );
  }

  /** `instead` is what to call on a thread that must not wait; calls that did not block give none. */
  #error(status: Status, allocation?: unknown, instead?: string): MemoryError {
    if (status === Status.Destroyed)
      return invalidArgument(`${this.#label} was ${this.#serial === CLOSED ? 'closed' : 'destroyed'}.`);
    if (status === Status.NotAllocated) {
      return invalidArgument(
        `${this.#label} has no allocation ${show(allocation)}: it was freed, or did not come from this block.`,
      );
    }
    if (instead && !nap(0)) {
      return new MemoryError(
        'DXGI_ERROR_WAS_STILL_DRAWING',
        `${this.#label} is locked by another thread, and this one must not wait. Call ${instead}.`,
      );
    }
    return new MemoryError(
      'DXGI_ERROR_WAIT_TIMEOUT',
      `${this.#label} stayed locked by another thread for ${this.#settings.lockTimeout} ms. ` +
        'Try again in a later task, or raise lockTimeout.',
    );
  }
}

function destroyDropped([wasm, index, serial]: [Exports, number, number]): void {
  wasm.destroy(index, serial);
}
