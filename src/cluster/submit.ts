// The submitter: asks the store what is missing, and keeps the queue filled with that. It holds no state of its own.
import { existsSync, renameSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Queue } from 'bullmq';
import { internals } from 'resheap/grid';
import { MemoryError } from '../base/memory-error.js';
import { nameOf } from '../grid/formats/keys/store.js';
import { type Ledger, documentOf } from './ledger.js';
import { type ClusterOptions, type ClusterResult, checkClusterOptions } from './options.js';
import { prepare } from './prepare.js';
import { type JobData, QUEUE, type Server, VERSION, connect } from './queue.js';

const JOB_OPTIONS = { attempts: 4, backoff: { type: 'exponential', delay: 250 }, removeOnComplete: true };
/** Tells the folder of the last round from one that a late job has made again. */
const BEGUN = '.begun';
const MAX_QUEUED = 4096;
const POLL_MS = 20;
/** How often the queue is asked for failures and workers, and given again whatever it may have forgotten. */
const REVIEW_MS = 500;
const MAX_OUTAGE_MS = 120_000;

class Submitter {
  private workers: number | undefined;
  private reachedAt = Date.now();

  constructor(
    private readonly ledger: Ledger,
    private readonly queue: Queue<JobData>,
    private readonly server: Server,
    private readonly options: ClusterOptions,
  ) {}

  async finishRound(round: number): Promise<void> {
    const { ledger, options } = this;
    for (let reviewedAt = 0; ;) {
      if (options.signal?.aborted)
        throw new MemoryError('E_ABORT', 'The run was aborted. The same call resumes it.', {
          cause: options.signal.reason,
        });
      const began = Date.now();
      const done = new Set(await ledger.doneBlocks(round));
      if (done.size === ledger.blockCount) return ledger.markPassed(round);
      // However many blocks there are, most of the time is left to others.
      const restMs = Math.max(POLL_MS, 4 * (Date.now() - began));
      if (began - reviewedAt >= REVIEW_MS) {
        if (!(await ledger.isCurrent()))
          throw new MemoryError('E_FAIL', `Another submitter has ended the run in ${ledger.folder}.`);
        if (!(await ledger.isOpen(round))) return;
        await this.review(round, done);
        reviewedAt = Date.now();
        const fraction = (round - 1 + done.size / ledger.blockCount) / ledger.rounds;
        options.onProgress?.({
          step: ledger.stepAfter(round - 1),
          steps: options.steps,
          fraction,
          workers: this.workers,
        });
      }
      await sleep(restMs);
    }
  }

  /** Takes this run's failed jobs off the queue, and returns why one of `round` failed. */
  async takeFailures(round?: number): Promise<string | undefined> {
    const failed = (await this.queue.getFailed()).filter((job) => job?.data.id === this.ledger.manifest.id);
    for (const job of failed) await job.remove();
    return failed.find(({ data }) => data.round === round)?.failedReason;
  }

  private async review(round: number, done: Set<number>): Promise<void> {
    const {
      folder,
      blockCount,
      manifest: { id },
    } = this.ledger;
    const missing: number[] = [];
    for (let block = 0; block < blockCount && missing.length < MAX_QUEUED; block++)
      if (!done.has(block)) missing.push(block);
    const jobOf = (block: number, position: number): Parameters<Queue<JobData>['addBulk']>[0][number] => {
      const isEarly = missing.length - position > Math.max(2, this.workers!);
      // The queue ignores a job whose id it has.
      const opts = { ...JOB_OPTIONS, jobId: `${id}-${round}-${block}` };
      return { name: 'block', data: { version: VERSION, folder, id, round, block, isEarly }, opts };
    };
    let failure: string | undefined;
    try {
      failure = await this.takeFailures(round);
      this.workers = await this.queue.getWorkersCount();
      if (failure === undefined) await this.queue.addBulk(missing.map(jobOf));
      this.reachedAt = Date.now();
    } catch (error) {
      this.workers = undefined;
      if (Date.now() - this.reachedAt > MAX_OUTAGE_MS)
        failure = `the server at ${this.server.name} is lost: ${(error as Error).message}`;
    }
    if (failure !== undefined)
      throw new MemoryError('E_FAIL', `The run stopped at step ${this.ledger.stepAfter(round - 1)}: ${failure}`);
  }
}

/** Makes the last round the output. It can be repeated from any point. */
async function publish(ledger: Ledger, name: string): Promise<void> {
  const { problem, last } = ledger.manifest;
  const [output, document] = [problem.outputs[name], documentOf(last[name])];
  const [store, result] = [internals.placeOf(output), ledger.placeOfField(ledger.rounds, name)].map(internals.storeAt);
  if (!store.stage) return internals.commitBeside(store, document);
  const path = nameOf(result.place);
  // It has been renamed already, and whatever is there now is a late job's.
  if (!(await result.get(BEGUN)) && !(await result.get('zarr.json'))) return;
  await internals.publishArray(result.place, document);
  // With the mark goes whatever killed workers left half written.
  await result.delete((await result.list()).filter((key) => /(^|\/)\./.test(key)));
  await internals.checkReplaceable(store);
  if (existsSync(output)) renameSync(output, `${path}-replaced`);
  renameSync(path, output);
  await store.sync([]);
}

/**
 * Runs a stencil on the workers that `resheap worker` or `startWorker` has started, from files to files. The result has
 * the bits of `runStencil`'s. If anything dies, the run carries on, or the same call resumes it.
 */
export async function runOnCluster(options: ClusterOptions): Promise<ClusterResult> {
  const began = performance.now();
  checkClusterOptions(options);
  const server = await connect(options.redis, false);
  const queue = new server.bullmq.Queue<JobData>(QUEUE, { connection: server.connection });
  // Each review finds out for itself.
  queue.on('error', () => {});
  try {
    const ledger = await prepare(options, await queue.getWorkersCount());
    const submitter = new Submitter(ledger, queue, server, options);
    const passed = await ledger.lastPassed();
    await submitter.takeFailures();
    for (let round = passed + 1; round <= ledger.rounds; round++) {
      // The next round need not wait for the old ones to go.
      const removing = ledger.removeBefore(round - 1).catch(() => {});
      if (round === ledger.rounds) await makeOutputFolders(ledger);
      await submitter.finishRound(round).finally(() => removing);
    }
    for (const name of Object.keys(options.outputs)) await publish(ledger, name);
    await ledger.remove();
    const { block, stepsPerRound } = ledger.manifest;
    return {
      step: options.steps,
      resumedAt: ledger.stepAfter(passed),
      seconds: (performance.now() - began) / 1000,
      block,
      stepsPerRound,
    };
  } finally {
    await queue.close().catch(() => {});
    server.connection.disconnect();
  }
}

async function makeOutputFolders(ledger: Ledger): Promise<void> {
  for (const name of Object.keys(ledger.manifest.last)) {
    const store = internals.storeAt(ledger.placeOfField(ledger.rounds, name));
    if (store.stage) await store.put(BEGUN, Uint8Array.of(1));
  }
}
