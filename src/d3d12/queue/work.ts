// A thread that waits for a queue runs it meanwhile, which is far quicker than sleeping until the service thread has.
import { Mode, Status, isWaiting } from '../../../assembly/base/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { type Wait, type WaitOptions, checkWaitOptions } from '../../runtime/waiting.js';

/**
 * An async call works, or watches another thread work, for this long at a time. It is about what a sleep and a wake
 * cost.
 */
const ASYNC_WORK_MS = 0.1;
const MAX_TURNS = 4096;

/** A wait that is brought nearer by taking turns at queues. */
export abstract class Work implements Wait {
  private status = Status.Again;
  private readonly deadline: number;

  constructor(
    protected readonly connection: Connection,
    protected readonly isAsync: boolean,
    protected readonly options: WaitOptions | undefined,
  ) {
    checkWaitOptions(options);
    this.deadline = options?.timeout === undefined ? Infinity : performance.now() + options.timeout;
  }

  /** Takes one turn. Returns `Again` or `Run` to go on, and `Wait` only while another thread is running a queue. */
  protected abstract turn(mode: Mode): Status;

  poll(): Status {
    const { connection, isAsync } = this;
    const { core } = connection;
    let end = isAsync ? performance.now() + ASYNC_WORK_MS : this.deadline;
    try {
      for (let turns = 1; ; turns++) {
        const status = (this.status = this.turn(isAsync ? Mode.Async : connection.mode));
        if (status === Status.Run) void connection.driver.run(core.currentJob());
        else if (status === Status.Blocked) return Status.Wait;
        else if (status !== Status.Again && !(isAsync && status === Status.Wait)) return status;
        // Other threads may keep the queues busy for ever, and the waiter has its rounds to make.
        if (turns === MAX_TURNS && connection.canBlock) end = 0;
        if (end < Infinity && performance.now() >= end) return status === Status.Wait ? status : Status.Poll;
      }
    } catch (error) {
      core.abandon(0);
      throw error;
    }
  }

  /** A thread that may not block spins while another does the work, which takes no longer than doing it itself. */
  isCommitted(): boolean {
    return this.status === Status.Wait && !this.isAsync && !this.connection.canBlock && this.deadline === Infinity;
  }

  block(): Status {
    const status = this.poll();
    return isWaiting(status) ? this.connection.waiter.block(this, this.deadline - performance.now()) : status;
  }

  defer<T>(finish: (status: Status) => T): T | Promise<T> {
    const status = this.poll();
    return isWaiting(status) ? this.connection.waiter.defer(this, this.options, finish) : finish(status);
  }
}
