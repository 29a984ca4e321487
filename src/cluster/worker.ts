// A worker: takes jobs from the queue, and has its threads do them.
import { once } from 'node:events';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Job } from 'bullmq';
import { createDevice } from 'resheap';
import { checkArray, checkInteger, checkOptions, isUrl } from '../base/checks.js';
import { limiter } from '../grid/formats/in-parallel.js';
import type { Permits } from './job.js';
import { Lanes } from './lanes.js';
import { hashOfModule, portable } from './locations.js';
import { type JobData, QUEUE, VERSION, connect } from './queue.js';

export interface WorkerOptions {
  /** Valkey or Redis, such as `redis://127.0.0.1:6379`. */
  redis: string;
  /** As for `createDevice`. */
  budget?: number;
  /** That compute. By default one for each core. */
  threads?: number;
  /** It reads and writes only beneath these paths and URLs. By default, the working directory. */
  allow?: readonly string[];
  /** The only kernel modules that it loads. */
  modules?: readonly (string | URL)[];
  /** Told of each job that has ended, and why if it failed. */
  onJob?: (job: { folder: string; round: number; block: number; seconds: number; error?: Error }) => void;
}

export interface ClusterWorker extends AsyncDisposable {
  /** Hands its jobs back to the queue, and stops. */
  close(): Promise<void>;
}

/** A dead worker's job goes to another after at most the sum of the first two. */
const LOCKS = { lockDuration: 6000, stalledInterval: 2000, maxStalledCount: 5 };
const CLOSE_MS = 3000;

/** Resolves once it is connected. It works on until it is closed, and outlasts the server's restarts. */
export async function startWorker(options: WorkerOptions): Promise<ClusterWorker> {
  const {
    redis,
    budget,
    threads,
    allow = ['.'],
    modules = [],
    onJob,
  } = checkOptions('options', options, ['redis', 'budget', 'threads', 'allow', 'modules', 'onJob']);
  if (threads !== undefined) checkInteger('threads', threads, 1);
  const urls = checkArray('modules', modules).map((module) =>
    isUrl(module) ? module : pathToFileURL(resolve(module)),
  );
  const permits: Permits = {
    allowed: checkArray('allow', allow).map(portable),
    modules: new Map(urls.map((url) => [hashOfModule(url), url.href])),
    threads,
  };

  const { bullmq, connection } = await connect(redis, true);
  const closing = new AbortController();
  const start = async (): Promise<Lanes> => new Lanes(await createDevice({ budget }), permits, closing.signal);
  let lanes = await start().catch((error: unknown) => {
    connection.disconnect();
    throw error;
  });
  const inTurn = limiter(1);
  async function take(job: Job<JobData>, token?: string): Promise<void> {
    // A second job reads while the first computes, and computes while that writes.
    worker.concurrency = job.data.isEarly ? 2 : 1;
    const began = performance.now();
    const tell = (error?: Error): void => onJob?.({ ...job.data, seconds: (performance.now() - began) / 1000, error });
    try {
      if (job.data.version !== VERSION)
        throw new Error(
          `a worker has resheap ${VERSION}, and the submitter ${job.data.version}. They must be the same.`,
        );
      await inTurn(async () => {
        if (lanes.isSpoilt && !closing.signal.aborted) lanes = await start();
      });
      if (closing.signal.aborted) throw new Error('the worker is closing');
      await lanes.run(job.data);
    } catch (error) {
      if (closing.signal.aborted) await job.moveToWait(token);
      else tell(error as Error);
      throw closing.signal.aborted ? new bullmq.WaitingError() : error;
    }
    tell();
  }
  const worker = new bullmq.Worker<JobData>(QUEUE, take, { connection, ...LOCKS, removeOnFail: { age: 3600 } });
  // These are of the connection, which mends itself, or of a job that has passed to another worker.
  worker.on('error', () => {});
  await worker.waitUntilReady();

  async function close(): Promise<void> {
    closing.abort();
    const closed = worker.close().catch(() => {});
    await inTurn(() => lanes.close());
    // With the server gone, the job's lock runs out instead.
    await Promise.race([closed, once(AbortSignal.timeout(CLOSE_MS), 'abort').then(() => void worker.disconnect())]);
    connection.disconnect();
  }
  return { close, [Symbol.asyncDispose]: close };
}
