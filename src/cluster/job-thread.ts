// A worker's end of the thread that runs its jobs, which is thread.ts.
import { once } from 'node:events';
import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads';
import type { Permits } from './job.js';
import type { JobData } from './queue.js';

export interface ThreadData {
  readonly budget: number | undefined;
  readonly permits: Permits;
}

/** The thread answers on `port`, with why the job has failed if it has. */
export interface Order {
  readonly job: JobData;
  readonly port: MessagePort;
}

export class JobThread {
  hasEnded = false;
  /** Rejects if the thread ends first, as when it cannot make its device. */
  readonly ready: Promise<unknown>;
  readonly #worker: Worker;
  readonly #waiting = new Set<(error: Error) => void>();

  constructor(workerData: ThreadData) {
    const worker = new Worker(new URL('cluster-thread.js', import.meta.url), { workerData, execArgv: [] });
    const end = (error: Error): void => {
      this.hasEnded = true;
      for (const reject of this.#waiting) reject(error);
    };
    this.#worker = worker.on('error', end).on('exit', () => end(new Error("the worker's thread ended")));
    this.ready = this.#unlessEnded(once(worker, 'message'));
  }

  async run(job: JobData): Promise<void> {
    await this.ready;
    const { port1, port2: port } = new MessageChannel();
    this.#worker.postMessage({ job, port } satisfies Order, [port]);
    const [failure] = await this.#unlessEnded(once(port1, 'message')).finally(() => port1.close());
    if (typeof failure === 'string') throw new Error(failure);
  }

  async terminate(): Promise<void> {
    await this.#worker.terminate();
  }

  #unlessEnded<T>(answer: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.hasEnded) reject(new Error("the worker's thread ended"));
      this.#waiting.add(reject);
      void answer.then(resolve, reject).finally(() => this.#waiting.delete(reject));
    });
  }
}
