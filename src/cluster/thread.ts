// The thread on which a worker computes, so that its event loop stays free to renew the jobs' locks.
import { parentPort, workerData } from 'node:worker_threads';
import { createDevice } from 'resheap';
import { runJob } from './job.js';
import type { Order, ThreadData } from './job-thread.js';

const { budget, permits } = workerData as ThreadData;
const device = await createDevice({ budget });

parentPort!.on('message', ({ job, port }: Order) => {
  void runJob(device, job, permits).then(
    () => port.postMessage(undefined),
    (error: unknown) => {
      // This ends the thread, and the next job gets a new one with a new device.
      if (device.removedReason) throw error;
      port.postMessage(error instanceof Error ? error.message : String(error));
    },
  );
});
parentPort!.postMessage('ready');
