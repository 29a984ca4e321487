// The demo's worker threads, as the main thread sees them.
import { Worker } from 'node:worker_threads';
import type { Barrier, Device, Handle, PagedArray, SharedDevice } from 'resheap';
import type { Terrain } from '../../demo/index.js';

export interface Assignment {
  shared: SharedDevice;
  heights: Handle<PagedArray<Float32Array>>;
  barrier: Handle<Barrier>;
  width: number;
  index: number;
  count: number;
}

export type Order = { job: 'raise' | 'finish' } | { job: 'erode'; steps: number; talus: number };
export type Reply = 'stepped' | 'done';

export class Crew implements AsyncDisposable {
  private readonly workers: Worker[];
  private readonly barrier: Barrier;
  /** Rejects when any worker fails or ends. */
  private readonly failure: Promise<never>;

  constructor(device: Device, { heights, width }: Terrain, count: number) {
    this.barrier = device.createBarrier(count);
    const common = { shared: device.share(), heights: heights.handle, barrier: this.barrier.handle, width, count };
    this.workers = Array.from(
      { length: count },
      (_, index) =>
        new Worker(new URL('./demo-worker.js', import.meta.url), {
          workerData: { ...common, index } satisfies Assignment,
        }),
    );
    this.failure = new Promise((_, reject) => {
      for (const worker of this.workers) {
        worker.on('error', (cause) => reject(new Error(`A worker failed: ${cause.message}`, { cause })));
        worker.on('exit', (code) => reject(new Error(`A worker ended early, with exit code ${code}.`)));
      }
    });
    this.failure.catch(() => {});
  }

  /** Gives every worker the order, and resolves when all have carried it out. */
  async perform(order: Order, onStep?: () => void): Promise<void> {
    const done = this.workers.map(
      (worker) =>
        new Promise<void>((resolve) => {
          worker
            .removeAllListeners('message')
            .on('message', (reply: Reply) => (reply === 'done' ? resolve() : onStep?.()));
          worker.postMessage(order);
        }),
    );
    await Promise.race([Promise.all(done), this.failure]);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.terminate()));
    this.barrier.destroy();
  }
}
