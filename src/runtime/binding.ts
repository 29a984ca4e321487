// One thread's instance of the core, and the views through which it talks to it.
import { platform } from '#platform';
import type { Exports } from '#wasm/core';
import { instantiateWasm } from '../base/wasm/instantiate.js';
import {
  INDEX_BITS,
  MAX_TEXT_LENGTH,
  MAX_THREADS,
  Result,
  SCRATCH_TEXT_OFFSET,
  type ThreadRole,
  Word,
} from '../../assembly/base/abi.js';
import { MemoryError, outOfMemory } from '../base/memory-error.js';
import type { Liveness } from './platform/platform.js';
import { importsFor } from './host.js';

export type Core = Exports;

/** A thread that cannot sleep spins for the lock, some 10 ms a round. It gives up rather than freeze for good. */
const MAX_STALLS_WITHOUT_BLOCKING = 500;
const CHECKS_PER_TURN = 8;
const RECHECK_MS = 10;

/** Exports that are called too often for `guarded`. Each either changes nothing, or has a handler at every call. */
const UNGUARDED: readonly (keyof Core)[] = [
  'abandon',
  'interrupt',
  'undoMap',
  'mapBuffer',
  'mapPart',
  'unmapBuffer',
  'unmapPart',
  'openRequest',
  'addMember',
  'narrowRequest',
  'advanceRequest',
  'closeRequest',
  'pointerOfMember',
  'lengthOfMember',
  'beginTransferHit',
  'endTransferHit',
  'isAlive',
  'copyBytes',
  'appendCommand',
  'valueOfFence',
  'wantsService',
  'currentJob',
  'budgetOf',
];

/**
 * The stack may overflow at any call inside the core, and the program may catch that and never call again. So no
 * exception leaves an export without telling the core. See assembly/pager/interrupt.ts.
 */
function guarded(core: Core): Core {
  const { interrupt } = core;
  // The first call of a function compiles it, for which a full stack has no room.
  interrupt();
  core.abandon(0);
  core.undoMap(0, -1, 0);
  // The frequent calls have few arguments, and spreading those would add a fifth to their time.
  const guard = (call: (...values: unknown[]) => unknown): typeof call =>
    call.length > 3
      ? (...values) => {
          try {
            return call(...values);
          } catch (error) {
            interrupt();
            throw error;
          }
        }
      : (a, b, c) => {
          try {
            return call(a, b, c);
          } catch (error) {
            interrupt();
            throw error;
          }
        };
  const entries = Object.entries(core).map(([name, call]) => [
    name,
    UNGUARDED.includes(name as keyof Core) ? call : guard(call as () => unknown),
  ]);
  return Object.freeze(Object.fromEntries(entries)) as Core;
}

export function instantiate(
  module: WebAssembly.Module,
  memory: WebAssembly.Memory,
  stalled: (rounds: number) => void = () => {},
): Promise<Core> {
  return instantiateWasm(module, importsFor(memory, stalled));
}

export class Binding {
  /** First, so that it is what `postMessage` names when it refuses a device or one of its objects. */
  readonly unclonable = Symbol('Send device.share() or object.handle: the device or object itself');
  core!: Core;
  buffer!: ArrayBufferLike;
  readonly canBlock = platform.canBlock();
  /** All of memory, so that an index is a pointer. */
  bytes!: Uint8Array;
  /** The start of memory, for `Word`s. */
  words!: Int32Array;
  /** What the last call into the core left in this thread's scratch area. */
  results!: Float64Array;
  /** The scratch area's text, as the words of a queue's command. */
  command!: Int32Array;
  private text!: Uint16Array;
  threadId = 0;
  private checks = 0;
  /** Until when the last check of all threads holds. 0 once the code that asked for it has ended. */
  private checkedUntil = 0;

  constructor(memory: WebAssembly.Memory) {
    this.look(memory.buffer);
  }

  private look(buffer: ArrayBufferLike): void {
    this.buffer = buffer;
    this.bytes = new Uint8Array(buffer);
    this.words = new Int32Array(buffer);
  }

  /** Uses the instance and the slot of a binding that has joined. */
  protected follow(joined: Binding): void {
    ({
      core: this.core,
      threadId: this.threadId,
      results: this.results,
      command: this.command,
      text: this.text,
    } = joined);
  }

  /** Swaps every view for a small copy, so that this no longer keeps the memory. */
  protected dropViews(): void {
    this.look(this.buffer.slice(0, Word.End));
    this.results = this.results.slice();
    this.command = this.command.slice();
    this.text = this.text.slice();
  }

  /** Instantiates the core. `prepare` runs before the thread takes its slot. */
  async join(
    module: WebAssembly.Module,
    memory: WebAssembly.Memory,
    role: ThreadRole,
    liveness: Liveness,
    prepare?: (core: Core) => void,
  ): Promise<void> {
    const core = (this.core = await instantiate(module, memory, (rounds) => this.onStall(rounds)));
    prepare?.(core);
    this.threadId = core.join(role, liveness.token, liveness.lifeDescriptor, this.canBlock);
    if (!this.threadId) {
      throw outOfMemory(
        `A device serves at most ${MAX_THREADS - 1} threads at once. Close it on those that are done with it.`,
      );
    }
    this.core = guarded(core);
    this.results = new Float64Array(this.buffer, core.scratch(), SCRATCH_TEXT_OFFSET / 8);
    this.command = new Int32Array(this.buffer, core.scratch() + SCRATCH_TEXT_OFFSET, MAX_TEXT_LENGTH / 2);
    this.text = new Uint16Array(this.buffer, core.scratch() + SCRATCH_TEXT_OFFSET, MAX_TEXT_LENGTH);
  }

  load(word: Word): number {
    return Atomics.load(this.words, word >> 2);
  }

  /** Resolves to false if the word still holds `seen` after the timeout. It keeps no program alive. */
  async changeOf(word: Word, seen: number, timeoutMs: number): Promise<boolean> {
    return (await Atomics.waitAsync(this.words, word >> 2, seen, timeoutMs).value) !== 'timed-out';
  }

  /** Marks the threads that have died. The next call that takes the lock releases what they held. */
  checkThreads(): void {
    for (let id = this.core.lastThreadId(); id > 0; id--) this.checkThread(id);
  }

  /**
   * For figures, which a loop may ask for often, while each thread costs a call to the system. A program learns of a
   * thread's end from an event, so code that runs without a break needs a fresh check only now and then.
   */
  checkThreadsOnce(): void {
    if (this.core.lastThreadId() < 2 || performance.now() < this.checkedUntil) return;
    if (!this.checkedUntil) queueMicrotask(() => (this.checkedUntil = 0));
    this.checkThreads();
    this.checkedUntil = performance.now() + RECHECK_MS;
  }

  /**
   * For a waiting thread: the next few in turn, from its own id on. If each checked all, hundreds would do nothing
   * else.
   */
  protected checkSomeThreads(): void {
    const count = this.core.lastThreadId();
    for (let left = Math.min(count, CHECKS_PER_TURN); left > 0; left--) {
      this.checkThread(((this.threadId + this.checks++) % count) + 1);
    }
  }

  private checkThread(id: number): void {
    const { core } = this;
    const token = id === this.threadId ? 0 : core.tokenOfThread(id);
    if (token && !platform.isAlive(token, core.lifeDescriptorOf(id))) core.markDead(id, token);
  }

  private onStall(rounds: number): void {
    this.checkSomeThreads();
    if (this.canBlock || rounds < MAX_STALLS_WITHOUT_BLOCKING) return;
    throw new MemoryError(
      'DXGI_ERROR_WAS_STILL_DRAWING',
      "Another thread has held the device's lock for seconds, and this one may not block. Try again.",
    );
  }

  /** Puts text in the scratch area, from position `at`, and returns its length. */
  writeText(text: string, at = 0): number {
    for (let i = 0; i < text.length; i++) this.text[at + i] = text.charCodeAt(i);
    return text.length;
  }

  readText(at: number, length: number): string {
    // Most texts are empty, and spreading a view is slow.
    return length ? Reflect.apply(String.fromCharCode, null, this.text.subarray(at, at + length)) : '';
  }

  /** An object's name and description, or undefined if it is gone. */
  labelOf(record: number, generation: number): { name: string; detail: string } | undefined {
    if (!this.core.describeLabel(record, generation)) return undefined;
    const { [Result.NameLength]: nameLength, [Result.DetailLength]: detailLength } = this.results;
    return { name: this.readText(0, nameLength), detail: this.readText(nameLength, detailLength) };
  }

  handleOf(record: number, generation: number): number {
    return generation * 2 ** INDEX_BITS + this.core.indexOfRecord(record);
  }
}
