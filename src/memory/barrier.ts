import { ARRIVAL, Kind, MAX_THREADS, Result, Status } from '../../assembly/base/abi.js';
import type { Connection } from '../runtime/connection.js';
import { checkInteger, checkOptions } from '../base/checks.js';
import { MemoryError } from '../base/memory-error.js';
import { DeviceObject, type Identity, created, stageLabel } from './device-object.js';
import { SHORT_PATIENCE_MS, type Wait, type WaitOptions, checkWaitOptions, gaveUp } from '../runtime/waiting.js';

/**
 * Steps threads together. A thread takes part from when it opens the barrier or first waits at it. If one that takes
 * part ends or closes the device, every wait that is not yet complete fails with `E_ABORT`, then and from then on.
 */
export class Barrier extends DeviceObject {
  /** How many must arrive before they all go on. */
  readonly parties: number;

  /** @internal */
  constructor(identity: Identity, parties: number) {
    super(identity);
    this.parties = parties;
    if (!identity.isOwned) this.check(this.connection.core.joinBarrier(this.record, this.generation), 'open');
  }

  /** @internal */
  get kind(): Kind {
    return Kind.Barrier;
  }

  /** Returns once all the parties have arrived: true for the last of them, false for the others. */
  wait(options?: WaitOptions): boolean {
    return this.arrive(true, 'wait', options, (wait, finish) =>
      finish(this.connection.waiter.block(wait, options?.timeout)),
    );
  }

  async waitAsync(options?: WaitOptions): Promise<boolean> {
    return this.arrive(false, 'waitAsync', options, (wait, finish) =>
      this.connection.waiter.defer(wait, options, finish),
    );
  }

  /** Waits the round out by `sitOut`, unless this arrival completes it. */
  private arrive<T>(
    blocks: boolean,
    call: string,
    options: WaitOptions | undefined,
    sitOut: (wait: Wait, finish: (status: Status) => false) => T,
  ): T | true {
    const { core, results } = this.connection;
    checkWaitOptions(options);
    const status: Status = core.arriveAtBarrier(this.record, this.generation, blocks);
    if (status === Status.Done) return true;
    if (status !== Status.Wait) this.checkStatus(status, call);
    try {
      const round = results[Result.Round];
      const poll = (): Status => this.connection.core.pollBarrier(this.record, this.generation, round, false);
      return sitOut({ request: ARRIVAL, poll, patience: () => SHORT_PATIENCE_MS }, (last) =>
        this.finish(round, last, call, options),
      );
    } catch (error) {
      core.abandon(ARRIVAL);
      throw error;
    }
  }

  private finish(round: number, status: Status, call: string, options: WaitOptions | undefined): false {
    if (status === Status.Wait) status = this.connection.core.pollBarrier(this.record, this.generation, round, true);
    if (status === Status.Wait) throw gaveUp(this.connection, call, `the other parties of ${this}`, options);
    this.checkStatus(status, call);
    return false;
  }

  private checkStatus(status: Status, call: string): void {
    if (status !== Status.BrokenBarrier && status !== Status.MissingParty) return this.check(status, call);
    const why =
      status === Status.BrokenBarrier
        ? 'is broken: a thread that took part has died, ended or closed the device'
        : 'lacks a party: a thread has ended without opening it, and no other has come. A party that is slow should open it first';
    throw new MemoryError('E_ABORT', `${call} failed because ${this} ${why}.`);
  }
}

/** @internal */
export function createBarrier(connection: Connection, parties: number, options: { name?: string }): Barrier {
  const { name = '' } = checkOptions('options', options, ['name']);
  checkInteger('parties', parties, 1, MAX_THREADS - 1);
  stageLabel(connection, name);
  return new Barrier(
    created(connection, connection.core.createBarrier(parties, name.length), name, 'createBarrier'),
    parties,
  );
}
