// A thread that does a worker's jobs, one stage for each message, so that the worker's event loop stays free to renew
// their locks.
import { parentPort, workerData } from 'node:worker_threads';
import { type SharedDevice, attachDevice } from 'resheap';
import { type Permits, type Stages, stagesOf } from './job.js';
import type { JobData } from './queue.js';

const { shared, permits } = workerData as { shared: SharedDevice; permits: Permits };
const device = await attachDevice(shared);
let stages: Stages;

// A failure is left unhandled, and ends this thread.
parentPort!.on('message', (job: JobData | null) => {
  if (job) stages = stagesOf(device, job, permits);
  void stages.next().then(({ done }) => parentPort!.postMessage(!done));
});
parentPort!.postMessage(true);
