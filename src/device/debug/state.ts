// What all of the layer's parts use: the device's tables, by way of the layer's own Wasm, and a second shared memory.
//
//   | header | work log | a watch for each frame | a snapshot of each frame | births |
//
// Only the parts that are touched cost anything, and none of it counts towards a budget.
import base64, { type Exports } from '#wasm/debug';
import { ObjectField, PAGE_BYTES, Role } from '../../../assembly/base/abi.js';
import { compileInlined } from '../../base/wasm/compile.js';
import { instantiateWasm } from '../../base/wasm/instantiate.js';
import type { Connection } from '../../runtime/connection.js';
import { describeObject, nameOf } from '../../memory/describe.js';
import { type Bytes, firstCommonByte } from './boxes.js';
import type { MemoryError } from '../../base/memory-error.js';
import { Reporter, type Subject } from './reporter.js';
import { importsFor } from '../../runtime/host.js';

/** Positions of the header's atomic words. */
export const enum Header {
  LastVersion,
  /** Calls under way that change bytes without saying beforehand which. While there are any, no change is a finding. */
  UntrackedWrites,
  LogLength,
  LinesLength,
  /** A bit for each warning that counts as an error. It is set before the device is shared. */
  Promoted,
}

export const LOG_START = 64;
export const LOG_BYTES = 17 * PAGE_BYTES - LOG_START;
export const WATCHES_START = LOG_START + LOG_BYTES;
export const WATCH_BYTES = 256;
export const LINES_BYTES = 16 * PAGE_BYTES;

const frameCountOf = ({ settings }: Connection): number => Math.floor(settings.maxMemory / PAGE_BYTES);
const snapshotStartOf = (frames: number): number =>
  WATCHES_START + Math.ceil((frames * WATCH_BYTES) / PAGE_BYTES) * PAGE_BYTES;

export function createDebugMemory(connection: Connection): WebAssembly.Memory {
  const frames = frameCountOf(connection);
  const birthBytes = LINES_BYTES + 4 * (connection.settings.maxObjects + 1);
  const pages = frames + Math.ceil((snapshotStartOf(frames) + birthBytes) / PAGE_BYTES);
  return new WebAssembly.Memory({ initial: pages, maximum: pages, shared: true });
}

let compiled: WebAssembly.Module | undefined;

export async function instantiateTables(connection: Connection): Promise<Exports> {
  compiled ??= await compileInlined(base64);
  const imports = importsFor(connection.shared.memory, () => connection.checkThreads());
  const tables = await instantiateWasm<Exports>(compiled, imports);
  tables.actAs(connection.threadId, connection.canBlock);
  return tables;
}

export class State {
  readonly buffer: ArrayBufferLike;
  readonly header: Int32Array;
  readonly frameCount: number;
  readonly snapshotStart: number;
  readonly birthsStart: number;
  readonly reporter: Reporter;

  constructor(
    readonly connection: Connection,
    /** Reads the core's tables, and takes its lock. */
    readonly tables: Exports,
    ErrorClass: typeof MemoryError,
  ) {
    this.buffer = connection.shared.debugMemory!.buffer;
    this.header = new Int32Array(this.buffer, 0, LOG_START / 4);
    this.frameCount = frameCountOf(connection);
    this.snapshotStart = snapshotStartOf(this.frameCount);
    this.birthsStart = this.snapshotStart + this.frameCount * PAGE_BYTES;
    this.reporter = new Reporter(ErrorClass, this.header[Header.Promoted], (subject) => this.heapOf(subject));
  }

  /**
   * Runs `action` under the device's lock, if its tables may still be used. It must not call what takes the lock
   * itself.
   */
  locked<T>(action: () => T): T | undefined {
    try {
      if (this.connection.removal || !this.tables.enter()) return undefined;
      const result = action();
      this.tables.unlock();
      return result;
    } catch (error) {
      this.connection.core.interrupt();
      throw error;
    }
  }

  get hasUntrackedWrites(): boolean {
    return Atomics.load(this.header, Header.UntrackedWrites) !== 0;
  }

  /** Takes the lock. */
  subjectOf(record: number, generation: number): Subject {
    const text = describeObject(this.connection, record, generation);
    return { name: nameOf(this.connection, record, generation) ?? '', record, generation, toString: () => text };
  }

  valueOfFence(record: number): bigint {
    return BigInt.asUintN(64, this.connection.core.valueOfFence(record));
  }

  /** The first byte of `a` that `b` may have too, or -1. They may be of different objects in one heap. */
  firstShared(a: Bytes & { record: number }, b: Bytes & { record: number }): number {
    const { tables } = this;
    if (tables.memoryOf(a.record) !== tables.memoryOf(b.record)) return -1;
    return firstCommonByte(a, b, tables.startOf(b.record) - tables.startOf(a.record));
  }

  /** Names the heap of a placed resource. Takes the lock. */
  private heapOf({ record, generation }: Subject): string | undefined {
    const { core, results, removal } = this.connection;
    if (!record || removal || !core.identifyObject(record, generation!)) return undefined;
    const { [ObjectField.ParentRecord]: heap, [ObjectField.ParentGeneration]: heapGeneration } = results;
    const isPlaced = results[ObjectField.Role] === Role.Placed;
    return isPlaced ? describeObject(this.connection, heap, heapGeneration) : undefined;
  }
}
