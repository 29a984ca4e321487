import { Goal, Kind, Mode, Result, Status, isWaiting } from '../../../assembly/base/abi.js';
import { Action, At, MANUAL, MAX_LISTS, ReferenceWord } from '../../../assembly/d3d12/queue/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { checkArray, checkBoolean, checkChoice, checkInteger, checkOptions } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { checkFenceValue } from '../../suballocation/checks.js';
import { DeviceObject, type Identity, checkOwn, created, stageLabel } from '../../memory/device-object.js';
import { failure } from '../../memory/failures.js';
import type { Pageable } from '../../memory/pageable.js';
import { addMembers, openRequest } from '../../memory/requests.js';
import { checkBatch, failByChance } from '../../memory/residency.js';
import type { Resource } from '../resources/resource.js';
import { type WaitOptions, gaveUp } from '../../runtime/waiting.js';
import { type TileMappings, copyTileMappings, updateTileMappings } from '../tiles/mappings.js';
import type { TileCoordinate, TileRegionSize } from '../tiles/region.js';
import {
  CommandList,
  type CommandListOptions,
  type CommandListType,
  LIST_TYPES,
  createCommandList,
} from './command-list.js';
import { NO_BYTES, type Verb, writeCommand } from './encode.js';
import { Fence, type FenceValue } from './fence.js';
import { beforePublishing } from './publish.js';
import type { Recorder } from './recorder.js';
import { Work } from './work.js';

export interface CommandQueueOptions extends CommandListOptions {
  /** If true, nothing runs until `step` is called, so that a test is deterministic. */
  manual?: boolean;
}

export interface ExecuteOptions {
  /** Makes each object resident when a list comes to it, and evicts it again when that list is done. */
  makeResident?: boolean;
}

function stageFenceCommand(connection: Connection, action: Action, fence: Fence, value: bigint): void {
  const words = connection.command;
  writeCommand(words, action, action === Action.Signal ? 'signal' : 'wait', [fence, 0, 0], NO_BYTES);
  words[(At.Target >> 2) + ReferenceWord.Offset] = Number(value & 0xffffffffn);
  words[(At.Target >> 2) + ReferenceWord.OffsetHigh] = Number(value >> 32n);
}

function checkFence(connection: Connection, fence: Fence, value: FenceValue, call: string): bigint {
  checkOwn(connection, fence, Fence, call, 'a fence');
  fence.checkAlive(call);
  return checkFenceValue(value);
}

/** Runs submissions in order, beside the CPU. Each of its calls but `step` returns at once, and is one submission. */
export class CommandQueue extends DeviceObject {
  readonly type: CommandListType;
  /** Whether it is stepped by hand. */
  readonly manual: boolean;
  /** Ticks of a timestamp in a second. They count from the start of 1970. */
  readonly timestampFrequency = 1e9;

  /** @internal */
  constructor(identity: Identity, type: number) {
    super(identity);
    this.type = LIST_TYPES[type & ~MANUAL];
    this.manual = type >= MANUAL;
  }

  /** @internal */
  get kind(): Kind {
    return Kind.Queue;
  }

  /**
   * Submits closed lists of the queue's type. As in Direct3D, any other list removes the device: see its
   * `removedReason`.
   */
  executeCommandLists(lists: readonly CommandList[], options?: ExecuteOptions): void {
    const call = 'executeCommandLists';
    const { makeResident = false } = options === undefined ? {} : checkOptions('options', options, ['makeResident']);
    checkInteger('The number of lists', checkArray('lists', lists).length, 0, MAX_LISTS);
    for (const list of lists) {
      checkOwn(this.connection, list, CommandList, call, 'command lists');
      list.checkAlive(call);
    }
    checkBoolean('makeResident', makeResident);
    const after = this.connection.observer?.onSubmit(this, lists, makeResident);
    let submission: number | undefined;
    try {
      this.submitLists(lists, makeResident, call);
      submission = this.connection.results[Result.Submission];
    } finally {
      after?.(submission);
    }
  }

  /** Sets a fence once the work before it is done. */
  signal(fence: Fence, value: FenceValue): void {
    this.submitFenceCommand(Action.Signal, fence, value, 'signal');
  }

  /** Holds back this queue's later work until the fence has reached `value`. */
  wait(fence: Fence, value: FenceValue): void {
    this.submitFenceCommand(Action.Wait, fence, value, 'wait');
  }

  /**
   * Maps tiles of a reserved resource to tiles of a heap, or unmaps them. A mapping does not keep its heap alive or
   * resident.
   */
  updateTileMappings(resource: Resource, mappings: TileMappings): void {
    this.submitRecorded('updateTileMappings', (recorder) => updateTileMappings(recorder, resource, mappings));
  }

  /** Gives a region of `target` the mappings that a region of `source` has. The two may overlap. */
  copyTileMappings(
    target: Resource,
    targetCoordinate: TileCoordinate,
    source: Resource,
    sourceCoordinate: TileCoordinate,
    size: TileRegionSize,
  ): void {
    this.submitRecorded('copyTileMappings', (recorder) =>
      copyTileMappings(recorder, target, targetCoordinate, source, sourceCoordinate, size),
    );
  }

  /**
   * For a manual queue: runs up to `count` submissions (`Infinity` for all) on this thread, and returns how many.
   * It stops at a wait that holds.
   */
  step(count = 1, options?: WaitOptions): number {
    const stepping = new Stepping(this, count, 'step', options);
    return stepping.finish(stepping.block());
  }

  async stepAsync(count = 1, options?: WaitOptions): Promise<number> {
    const stepping = new Stepping(this, count, 'stepAsync', options);
    return stepping.defer((status) => stepping.finish(status));
  }

  /** Ends the queue for every thread. What has been submitted still runs, by itself. */
  override destroy(): void {
    const { connection } = this;
    if (connection.isOpen && connection.core.destroyQueue(this.record, this.generation)) connection.needService();
  }

  private submitLists(lists: readonly CommandList[], isManaged: boolean, call: string): void {
    const { connection } = this;
    beforePublishing(connection, !this.manual || isManaged);
    for (let i = 0; i < lists.length; i++) {
      connection.command[2 * i] = lists[i].record;
      connection.command[2 * i + 1] = lists[i].generation;
    }
    const status: Status = connection.core.submitLists(this.record, this.generation, lists.length, isManaged);
    if (status !== Status.BadList) this.check(status, call);
  }

  private submitFenceCommand(action: Action, fence: Fence, value: FenceValue, call: string): void {
    const { connection } = this;
    const checked = checkFence(connection, fence, value, call);
    connection.observer?.onFenceCommand(this, fence, checked, action === Action.Wait);
    beforePublishing(connection, !this.manual);
    stageFenceCommand(connection, action, fence, checked);
    this.check(connection.core.submitCommand(this.record, this.generation), call);
  }

  /** By way of a list, so that a call that fails halfway has submitted nothing. */
  private submitRecorded(call: Verb, record: (recorder: Recorder) => void): void {
    const list = createCommandList(this.connection, { type: this.type }, call);
    try {
      list.recorder.call = call;
      list.recorder.number = 0;
      record(list.recorder);
      list.close();
      this.submitLists([list], false, call);
    } finally {
      list.destroy();
    }
  }
}

class Stepping extends Work {
  private done = 0;

  constructor(
    private readonly queue: CommandQueue,
    private readonly count: number,
    private readonly call: string,
    options: WaitOptions | undefined,
  ) {
    super(queue.connection, call !== 'step', options);
    if (!queue.manual)
      throw invalidArgument(`${call} was called on ${queue}, which runs by itself. Create it with manual: true.`);
    if (count !== Infinity) checkInteger('count', count, 0);
  }

  protected turn(mode: Mode): Status {
    if (this.done >= this.count) return Status.Done;
    const status: Status = this.connection.core.stepQueue(this.queue.record, this.queue.generation, mode);
    if (status === Status.Done) return ++this.done < this.count ? Status.Again : status;
    return status === Status.Blocked ? Status.Done : status;
  }

  finish(status: Status): number {
    if (isWaiting(status)) throw gaveUp(this.connection, this.call, `the work of ${this.queue}`, this.options);
    this.queue.check(status, this.call);
    this.connection.observer?.onStepped(this.queue, this.call);
    return this.done;
  }
}

/** @internal */
export function createCommandQueue(connection: Connection, options: CommandQueueOptions): CommandQueue {
  const { type = 'direct', manual = false, name = '' } = checkOptions('options', options, ['type', 'manual', 'name']);
  const bits = checkChoice('type', type, LIST_TYPES) | (checkBoolean('manual', manual) ? MANUAL : 0);
  stageLabel(connection, name);
  return new CommandQueue(
    created(connection, connection.core.createQueue(bits, name.length), name, 'createCommandQueue'),
    bits,
  );
}

export interface EnqueueOptions {
  /** Fails the call with `E_OUTOFMEMORY` if it would take the usage past the budget. */
  denyOverBudget?: boolean;
}

/** @internal */
export function enqueueMakeResident(
  connection: Connection,
  objects: readonly Pageable[],
  fence: Fence,
  value: FenceValue,
  options: EnqueueOptions,
): void {
  const call = 'enqueueMakeResident';
  const { denyOverBudget = false } = checkOptions('options', options, ['denyOverBudget']);
  checkBoolean('denyOverBudget', denyOverBudget);
  checkBatch(connection, objects, false, call);
  for (const object of objects) object.checkAlive(call);
  const checked = checkFence(connection, fence, value, call);
  failByChance(connection, objects, call);
  beforePublishing(connection, true);
  let request = 0;
  try {
    request = openRequest(connection, Goal.Resident, Mode.Async, call);
    addMembers(request, { connection, goal: Goal.Resident, objects, call });
    stageFenceCommand(connection, Action.Signal, fence, checked);
    const status: Status = connection.core.enqueueResident(request, denyOverBudget);
    if (status !== Status.Done) throw failure(connection, status, call);
  } catch (error) {
    connection.core.abandon(request);
    throw error;
  }
}
