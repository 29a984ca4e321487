import { platform } from '#platform';
import { Kind, Mode, Result, Status, isWaiting } from '../../../assembly/base/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { checkArray, checkChoice, checkInteger, checkOptions } from '../../base/checks.js';
import { MemoryError } from '../../base/memory-error.js';
import { DeviceObject, checkOwn, created, stageLabel } from '../../memory/device-object.js';
import { failure } from '../../memory/failures.js';
import { checkBatchLength } from '../../memory/lease.js';
import { LONG_PATIENCE_MS, SHORT_PATIENCE_MS, type WaitOptions, gaveUp } from '../../runtime/waiting.js';
import { checkFenceValue } from '../../suballocation/checks.js';
import { beforePublishing } from './publish.js';
import { Work } from './work.js';

/** A whole number from 0 to 2^64 - 1. Past 2^53 it must be a bigint. */
export type FenceValue = number | bigint;

export interface FenceOptions {
  /** By default 0. */
  initialValue?: FenceValue;
  name?: string;
}

export interface MultipleWaitOptions extends WaitOptions {
  /** Whether `'all'` the fences must reach their values, which is the default, or `'any'` one. */
  mode?: 'all' | 'any';
}

/** A 64-bit value that threads and queues signal and wait for. */
export class Fence extends DeviceObject {
  /** @internal */
  get kind(): Kind {
    return Kind.Fence;
  }

  /** The value last signalled. After the device's removal it is 2^64 - 1. */
  get completedValue(): bigint {
    const { connection } = this;
    // With no other thread to run the queues, a loop that polls would never end.
    const isAlone = platform.dependsOnEventLoop && connection.supervisor?.isAlone;
    try {
      if (isAlone && connection.core.runQueues(connection.mode, false) === Status.Run) {
        void connection.driver.run(connection.core.currentJob());
      }
    } catch (error) {
      connection.core.abandon(0);
      throw error;
    }
    const value = BigInt.asUintN(64, connection.core.valueOfFence(this.record));
    if (connection.removal) return 2n ** 64n - 1n;
    this.checkAlive('completedValue');
    connection.observer?.onReached(this, value, 'completedValue');
    return value;
  }

  /** Sets the value at once, to a lower one too. Waits that it has satisfied stay released. */
  signal(value: FenceValue): void {
    const checked = checkFenceValue(value);
    beforePublishing(this.connection, false);
    this.check(this.connection.core.signalFence(this.record, this.generation, checked), 'signal');
    this.connection.observer?.onSignalled();
  }

  /**
   * Returns once the fence has reached `value`, and runs queued work meanwhile.
   * It throws if the device is removed or the fence destroyed.
   */
  wait(value: FenceValue, options?: WaitOptions): void {
    new FenceWait(this.connection, [this], [value], true, 'wait', options).run();
  }

  async waitAsync(value: FenceValue, options?: WaitOptions): Promise<void> {
    await new FenceWait(this.connection, [this], [value], true, 'waitAsync', options).run();
  }

  /** Ends the fence for every thread. Queues that wait for it go on, and threads that do get an error. */
  override destroy(): void {
    if (this.connection.isOpen) this.connection.core.destroyFence(this.record, this.generation);
  }
}

/** The core knows of it from the start, so that no value can come and go unseen. */
class FenceWait extends Work {
  readonly request: number;
  /** Why it was given up although it has no timeout. */
  private stall: unknown;

  constructor(
    connection: Connection,
    readonly fences: readonly Fence[],
    readonly values: readonly FenceValue[],
    private readonly needsAll: boolean,
    readonly call: string,
    options: WaitOptions | undefined,
  ) {
    super(connection, call.endsWith('Async'), options);
    const checked = values.map(checkFenceValue);
    for (const fence of fences) fence.checkAlive(call);
    this.request = connection.core.openWatch();
    if (!this.request) throw failure(connection, Status.OutOfCells, call);
    try {
      for (let i = 0; i < fences.length; i++) {
        const status: Status = connection.core.watchFence(
          this.request,
          fences[i].record,
          fences[i].generation,
          checked[i],
        );
        if (status !== Status.Done) this.finish(status);
      }
    } catch (error) {
      connection.core.abandon(this.request);
      throw error;
    }
  }

  run(): number | Promise<number> {
    try {
      return this.isAsync ? this.defer((status) => this.finish(status)) : this.finish(this.block());
    } catch (error) {
      this.connection.core.abandon(this.request);
      throw error;
    }
  }

  patience(): number {
    if (!this.connection.core.isWatchIdle(this.request)) return 0;
    return this.isAsync ? LONG_PATIENCE_MS : SHORT_PATIENCE_MS;
  }

  protected turn(mode: Mode): Status {
    const { core } = this.connection;
    let status: Status = core.pollFences(this.request, this.needsAll);
    if (status !== Status.Wait) return status;
    status = core.runQueuesFor(this.request, this.needsAll, mode);
    return status === Status.Done || status === Status.Blocked ? this.checkStall(mode) : status;
  }

  /** A blocked thread that has never shared its device is the only one that could signal, or step a queue. */
  private checkStall(mode: Mode): Status {
    const { core, observer, supervisor, isShared } = this.connection;
    const isAlone = mode === Mode.Blocking && supervisor && !isShared;
    if (!(isAlone || observer) || (this.options?.timeout ?? Infinity) < Infinity || !core.isWatchIdle(this.request))
      return Status.Blocked;
    // A queue may have gone idle by signalling.
    const status: Status = core.pollFences(this.request, this.needsAll);
    if (status !== Status.Wait) return status;
    try {
      if (isAlone) {
        throw new MemoryError(
          'DXGI_ERROR_INVALID_CALL',
          `${this.call} would wait for ever for ${this.awaited}, as no queue is at work and the device is not shared. ` +
            (observer?.explainEndlessWait(this) ?? 'Queue the signal first, and step its queue if that is manual.'),
        );
      }
      observer!.onIdleWait(this);
      return Status.Blocked;
    } catch (error) {
      this.stall = error;
      return Status.Done;
    }
  }

  private get awaited(): string {
    const { fences } = this;
    return fences.length > 1 ? `${fences.length} fences` : `${fences[0]} to reach ${this.values[0]}`;
  }

  /** Returns the position of the fence that ended the wait, or throws. */
  private finish(status: Status): number {
    const first = this.close(status);
    this.fences.forEach((fence, i) => {
      if (this.needsAll || i === first) this.connection.observer?.onReached(fence, BigInt(this.values[i]), this.call);
    });
    return first;
  }

  private close(status: Status): number {
    const { connection, call, fences } = this;
    try {
      if (this.stall) throw this.stall;
      // The last turn may have been the one that it waited for.
      if (isWaiting(status)) status = connection.core.pollFences(this.request, this.needsAll);
      if (status === Status.Done) return connection.results[Result.Position];
      if (isWaiting(status)) throw gaveUp(connection, call, this.awaited, this.options);
      throw status === Status.Destroyed
        ? fences.find(({ record }) => record === connection.results[Result.Record])!.goneError(call)
        : failure(connection, status, call);
    } finally {
      connection.core.closeRequest(this.request);
    }
  }
}

/** @internal */
export function createFence(connection: Connection, options: FenceOptions | FenceValue): Fence {
  const { initialValue = 0, name = '' } =
    typeof options === 'object'
      ? checkOptions('options', options, ['initialValue', 'name'])
      : { initialValue: options };
  const value = checkFenceValue(initialValue);
  stageLabel(connection, name);
  return new Fence(created(connection, connection.core.createFence(value, name.length), name, 'createFence'));
}

function waitForSeveral(
  connection: Connection,
  fences: readonly Fence[],
  values: readonly FenceValue[],
  options: MultipleWaitOptions,
  call: string,
): FenceWait {
  const { mode = 'all', timeout, signal } = checkOptions('options', options, ['mode', 'timeout', 'signal']);
  checkBatchLength(checkInteger('The number of fences', checkArray('fences', fences).length, 1), call);
  checkInteger('The number of values', checkArray('values', values).length, fences.length, fences.length);
  for (const fence of fences) checkOwn(connection, fence, Fence, call, 'fences');
  const needsAll = checkChoice('mode', mode, ['any', 'all']) === 1;
  return new FenceWait(connection, [...fences], [...values], needsAll, call, { timeout, signal });
}

/** @internal */
export function waitForFences(
  connection: Connection,
  fences: readonly Fence[],
  values: readonly FenceValue[],
  options: MultipleWaitOptions,
): number {
  return waitForSeveral(connection, fences, values, options, 'waitForFences').run() as number;
}

/** @internal */
export async function waitForFencesAsync(
  connection: Connection,
  fences: readonly Fence[],
  values: readonly FenceValue[],
  options: MultipleWaitOptions,
): Promise<number> {
  return waitForSeveral(connection, fences, values, options, 'waitForFencesAsync').run();
}
