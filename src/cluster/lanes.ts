// A worker's device, and a thread on it for each job under way. Only one computes, while another reads or writes.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Device } from 'resheap';
import { limiter } from '../grid/formats/in-parallel.js';
import type { Permits } from './job.js';
import type { JobData } from './queue.js';

/** One thread.ts. */
class Lane {
  readonly #thread: Worker;
  readonly #ready: Promise<unknown>;
  #failure: Error | undefined;

  constructor(device: Device, permits: Permits) {
    const workerData = { shared: device.share(), permits };
    this.#thread = new Worker(new URL('cluster-thread.js', import.meta.url), { workerData, execArgv: [] })
      .on('error', (error) => (this.#failure ??= error))
      .on('exit', () => this.#thread.emit('error', new Error("the worker's thread ended")));
    this.#ready = once(this.#thread, 'message');
    this.#ready.catch(() => {});
  }

  /** Begins a job, or does the next stage of the last one. Resolves to whether another stage follows. */
  async advance(job: JobData | null = null): Promise<boolean> {
    await this.#ready;
    if (this.#failure) throw this.#failure;
    this.#thread.postMessage(job);
    return (await once(this.#thread, 'message'))[0];
  }

  terminate(): Promise<unknown> {
    return this.#thread.terminate();
  }
}

export class Lanes {
  /** A job has failed, and its thread may have left anything on the device. That is closed when the other has ended. */
  isSpoilt = false;
  readonly #all: Lane[] = [];
  readonly #idle: Lane[];
  readonly #alone = limiter(1);
  #running = 0;

  /** It owns the device. The signal stops its jobs. */
  constructor(
    private readonly device: Device,
    private readonly permits: Permits,
    private readonly signal: AbortSignal,
  ) {
    this.#idle = [this.#start()];
  }

  async run(job: JobData): Promise<void> {
    const lane = this.#idle.pop() ?? this.#start();
    const stop = (): void => void lane.terminate();
    this.signal.addEventListener('abort', stop);
    this.#running++;
    try {
      if ((await lane.advance(job)) && (await this.#alone(() => lane.advance()))) await lane.advance();
      this.#idle.push(lane);
    } catch (error) {
      this.isSpoilt = true;
      throw error;
    } finally {
      this.signal.removeEventListener('abort', stop);
      if (!--this.#running && this.isSpoilt) await this.close();
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.#all.map((lane) => lane.terminate()));
    await this.device.close();
  }

  #start(): Lane {
    this.#all.push(new Lane(this.device, this.permits));
    return this.#all.at(-1)!;
  }
}
