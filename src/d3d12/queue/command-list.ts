import { Kind, Result, type Status } from '../../../assembly/base/abi.js';
import { Action, ListState, VIEW_BYTES } from '../../../assembly/d3d12/queue/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { checkArray, checkChoice, checkInteger, checkObject, checkOptions } from '../../base/checks.js';
import { MemoryError, invalidArgument } from '../../base/memory-error.js';
import { DeviceObject, type Identity, checkOwn, created, stageLabel } from '../../memory/device-object.js';
import type { Resource } from '../resources/resource.js';
import type { Box } from '../texture/region.js';
import { type TileCopyDirection, copyTiles } from '../tiles/copy-tiles.js';
import type { TileCoordinate, TileRegionSize } from '../tiles/region.js';
import { type TextureCopyLocation, bufferRange, copyBufferRegion, copyResource, copyTextureRegion } from './copies.js';
import { NOTHING, NO_BYTES, type Reference, type Verb, rangeAt } from './encode.js';
import { DescriptorHeap, QUERY_BYTES, QueryHeap, type ResourceView, rangeOfView } from './heaps.js';
import { Recorder } from './recorder.js';

/** A queue runs only lists of its own type. A `'copy'` list cannot `use`. */
export type CommandListType = 'direct' | 'compute' | 'copy';

export interface CommandListOptions {
  /** By default `'direct'`. */
  type?: CommandListType;
  name?: string;
}

/** Bytes of a resource, or whatever `count` views (by default 1) from `index` on refer to when the command runs. */
export type Usage = ResourceView | { heap: DescriptorHeap; index: number; count?: number };

/** @internal */
export const LIST_TYPES: readonly CommandListType[] = ['direct', 'compute', 'copy'];

/**
 * Commands for a queue. A list starts open. Recording throws nothing for a bad argument: `close` reports the first.
 * Commands read memory when they run, and keep nothing alive or resident.
 */
export class CommandList extends DeviceObject {
  readonly type: CommandListType;
  /** @internal */
  readonly recorder = new Recorder(this);
  private error?: MemoryError;

  /** @internal */
  constructor(identity: Identity, type: number) {
    super(identity);
    this.type = LIST_TYPES[type];
  }

  /** @internal */
  get kind(): Kind {
    return Kind.CommandList;
  }

  /** Copies `size` bytes from one buffer to another. */
  copyBufferRegion(target: Resource, targetOffset: number, source: Resource, sourceOffset: number, size: number): void {
    this.recordCall('copyBufferRegion', (recorder) =>
      copyBufferRegion(recorder, target, targetOffset, source, sourceOffset, size),
    );
  }

  /** Copies `box` of `source`, by default all of it, to the texel (x, y, z) of `target`. */
  copyTextureRegion(
    target: TextureCopyLocation,
    x: number,
    y: number,
    z: number,
    source: TextureCopyLocation,
    box?: Box | null,
  ): void {
    this.recordCall('copyTextureRegion', (recorder) => copyTextureRegion(recorder, target, x, y, z, source, box));
  }

  /** Copies a whole resource to another of the same dimension, size and format family. */
  copyResource(target: Resource, source: Resource): void {
    this.recordCall('copyResource', (recorder) => copyResource(recorder, target, source));
  }

  /** Copies between a region of tiles and a buffer, in which each tile takes 64 KiB, row by row. */
  copyTiles(
    tiled: Resource,
    coordinate: TileCoordinate,
    size: TileRegionSize,
    buffer: Resource,
    bufferOffset: number,
    direction: TileCopyDirection = 'tiles-to-buffer',
  ): void {
    this.recordCall('copyTiles', (recorder) =>
      copyTiles(recorder, tiled, coordinate, size, buffer, bufferOffset, direction),
    );
  }

  /** Stores 32-bit values at GPU addresses of buffers, which are multiples of 4. */
  writeBufferImmediate(writes: readonly { gpuAddress: number; value: number }[]): void {
    this.recordCall('writeBufferImmediate', (recorder) => {
      for (const write of checkArray('writes', writes)) {
        const { gpuAddress, value } = checkObject('A write', write);
        const target = rangeAt(this.connection, gpuAddress, 4, true);
        if (gpuAddress % 4) throw invalidArgument(`The GPU address ${gpuAddress} is not a multiple of 4.`);
        recorder.add(Action.Store, target, [NOTHING, checkInteger('value', value, 0, 0xffffffff), 0]);
      }
    });
  }

  /** Stores the time at which the commands before it have finished. See the queue's `timestampFrequency`. */
  endQuery(heap: QueryHeap, index: number): void {
    this.recordCall('endQuery', (recorder) =>
      recorder.add(Action.Timestamp, this.itemsOf(heap, QueryHeap, index, 1), NO_BYTES),
    );
  }

  /** Copies `count` timestamps, as 64-bit integers, to a buffer at a multiple of 8. */
  resolveQueryData(heap: QueryHeap, index: number, count: number, target: Resource, targetOffset = 0): void {
    this.recordCall('resolveQueryData', (recorder) => {
      const queries = this.itemsOf(heap, QueryHeap, index, count);
      const bytes = bufferRange(recorder, target, targetOffset, queries[2], true);
      if (targetOffset % QUERY_BYTES)
        throw invalidArgument(`The target offset ${targetOffset} is not a multiple of 8.`);
      recorder.add(Action.Copy, bytes, queries);
    });
  }

  /** Stands in for a draw or a dispatch. It changes no byte, but faults as one would if something is not resident. */
  use(set: { read?: readonly Usage[]; write?: readonly Usage[] }): void {
    this.recordCall('use', (recorder) => {
      if (this.type === 'copy') throw new MemoryError('E_FAIL', "A 'copy' list can only copy.");
      if (Array.isArray(set)) throw invalidArgument('It takes { read, write }, not an array.');
      for (const [key, usages = []] of Object.entries(checkObject('The set', set))) {
        const writes = checkChoice('A key of the set', key, ['read', 'write']);
        for (const usage of checkArray(key, usages)) {
          if (!(usage instanceof DeviceObject) && 'heap' in checkObject('A usage', usage)) {
            const { heap, index, count = 1 } = usage as Extract<Usage, { index: number }>;
            recorder.add(Action.UseViews, [NOTHING, writes, 0], this.itemsOf(heap, DescriptorHeap, index, count));
          } else {
            const range = rangeOfView(this.connection, usage as ResourceView, !!writes, 'use');
            recorder.add(Action.Use, writes ? range : NO_BYTES, writes ? NO_BYTES : range);
          }
        }
      }
    });
  }

  /** Ends recording. If a call had a bad argument, it throws that error, and the list is of no further use. */
  close(): void {
    const state = this.change(ListState.Open, ListState.Closed, 'close');
    if (state === ListState.Open) return;
    if (state !== ListState.Failing)
      throw new MemoryError('E_FAIL', `close was called on ${this}, which is closed already.`);
    this.change(state, ListState.Failed, 'close');
    throw this.firstError();
  }

  /** Empties a closed list, and opens it. What has been submitted is not affected. */
  reset(): void {
    const state = this.change(ListState.Closed, ListState.Open, 'reset');
    if (state === ListState.Failed) throw this.firstError();
    if (state !== ListState.Closed)
      throw new MemoryError('E_FAIL', `reset was called on ${this}, which is open. Close it first.`);
    this.recorder.number = -1;
  }

  private itemsOf(
    heap: unknown,
    Class: typeof QueryHeap | typeof DescriptorHeap,
    index: number,
    count: number,
  ): Reference {
    const { call } = this.recorder;
    const itemBytes = Class === QueryHeap ? QUERY_BYTES : VIEW_BYTES;
    checkOwn<QueryHeap>(this.connection, heap, Class, call, Class === QueryHeap ? 'a query heap' : 'a descriptor heap');
    heap.checkAlive(call);
    return [
      heap,
      checkInteger('index', index, 0, heap.count - 1) * itemBytes,
      checkInteger('count', count, 0, heap.count - index) * itemBytes,
    ];
  }

  /** Returns the state that it had. */
  private change(from: ListState, to: ListState, call: string): ListState {
    const status: Status = this.connection.core.changeList(this.record, this.generation, from, to);
    this.check(status, call);
    return this.connection.results[Result.ListState];
  }

  private firstError(): MemoryError {
    return this.error ?? invalidArgument(`${this} was given a bad argument through another of its wrappers.`);
  }

  private recordCall(call: Verb, record: (recorder: Recorder) => void): void {
    const { recorder } = this;
    recorder.call = call;
    recorder.number++;
    try {
      record(recorder);
    } catch (cause) {
      if (!(cause instanceof MemoryError)) throw cause;
      // After a removal, close says so.
      if (this.connection.removal) return;
      const state = this.change(ListState.Open, ListState.Failing, call);
      if (state === ListState.Closed || state === ListState.Failed) {
        throw invalidArgument(`${call} was called on ${this}, which is closed. Reset it first.`);
      }
      this.error ??= new MemoryError(
        cause.code,
        `${call} (command ${recorder.number} of ${this}) failed. ${cause.message}`,
        { cause },
      );
    }
  }
}

/** @internal */
export function createCommandList(
  connection: Connection,
  options: CommandListOptions,
  call = 'createCommandList',
): CommandList {
  const { type = 'direct', name = '' } = checkOptions('options', options, ['type', 'name']);
  const index = checkChoice('type', type, LIST_TYPES);
  stageLabel(connection, name);
  return new CommandList(created(connection, connection.core.createList(index, name.length), name, call), index);
}
