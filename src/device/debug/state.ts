// What all of the layer's parts use: the device's tables, by way of the layer's own Wasm, and a second shared memory.
//
//   | header | work log | a watch for each frame | a snapshot of each frame |
//
// Only the parts that are touched cost anything, and none of it counts towards a budget.
import { unpack } from '#unpack';
import base64, { type Exports } from '#wasm/debug';
import { PAGE_BYTES } from '../../../assembly/base/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { describeObject, nameOf } from '../../memory/describe.js';
import type { Reporter, Subject } from './reporter.js';
import { importsFor } from '../../runtime/host.js';

/** Positions of the header's atomic words. */
export const enum Header {
  LastVersion,
  /** Calls under way that change bytes without saying beforehand which. While there are any, no change is a finding. */
  UntrackedWrites,
  LogLength,
}

export const LOG_START = 64;
export const LOG_BYTES = 8 * PAGE_BYTES - LOG_START;
export const WATCHES_START = LOG_START + LOG_BYTES;
export const WATCH_BYTES = 256;

const frameCountOf = ({ settings }: Connection): number => Math.floor(settings.maxMemory / PAGE_BYTES);
const snapshotStartOf = (frames: number): number =>
  WATCHES_START + Math.ceil((frames * WATCH_BYTES) / PAGE_BYTES) * PAGE_BYTES;

export function createDebugMemory(connection: Connection): WebAssembly.Memory {
  const frames = frameCountOf(connection);
  const pages = snapshotStartOf(frames) / PAGE_BYTES + frames;
  return new WebAssembly.Memory({ initial: pages, maximum: pages, shared: true });
}

let compiled: WebAssembly.Module | undefined;

export async function instantiateTables(connection: Connection): Promise<Exports> {
  compiled ??= await WebAssembly.compile(await unpack(base64));
  const imports = importsFor(connection.shared.memory, () => connection.checkThreads());
  const tables = (await WebAssembly.instantiate(compiled, imports)).exports as unknown as Exports;
  tables.actAs(connection.threadId, connection.canBlock);
  return tables;
}

export class State {
  readonly buffer: ArrayBufferLike;
  readonly header: Int32Array;
  readonly frameCount: number;
  readonly snapshotStart: number;

  constructor(
    readonly connection: Connection,
    /** Reads the core's tables, and takes its lock. */
    readonly tables: Exports,
    readonly reporter: Reporter,
  ) {
    this.buffer = connection.shared.debugMemory!.buffer;
    this.header = new Int32Array(this.buffer, 0, LOG_START / 4);
    this.frameCount = frameCountOf(connection);
    this.snapshotStart = snapshotStartOf(this.frameCount);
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
    return { name: nameOf(this.connection, record, generation) ?? '', toString: () => text };
  }
}
