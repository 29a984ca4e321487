// The threads that compute a run.
import type { Device } from 'resheap';
import type { KernelFactory } from '../kernel.js';
import { runTaskAsync } from '../task.js';
import type { Board } from './board.js';
import { type Failure, failureOf } from './error.js';
import type { Pass } from './problem.js';
import { type Job, Sweeper } from './sweeper.js';

/** Each call resolves once no thread is at work, to the first failure if there was one. None rejects. */
export interface Crew {
  begin(): Promise<Failure | undefined>;
  sweep(pass: Pass): Promise<Failure | undefined>;
  /** Makes the call that is under way end soon, and every later pass do nothing. */
  stop(): void;
  end(): Promise<void>;
}

export function callingThread(device: Device, job: Job, factory: KernelFactory, board: Board): Crew {
  let sweeper: Sweeper | undefined;
  const stopper = new AbortController();
  const settle = (work: Promise<unknown>): Promise<Failure | undefined> => work.then(() => undefined, failureOf);
  return {
    begin: () => settle(Sweeper.create(device, job, factory, board, 0).then((made) => (sweeper = made))),
    sweep: (pass) => settle(runTaskAsync(device, sweeper!.sweep(pass), { signal: stopper.signal })),
    stop() {
      board.stop();
      stopper.abort();
    },
    async end() {
      sweeper?.release();
      sweeper = undefined;
    },
  };
}
