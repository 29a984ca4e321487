// The thread on which a worker computes, so that its event loop stays free to renew the job's lock.
import { parentPort, workerData } from 'node:worker_threads';
import { createDevice } from 'resheap';
import { type Permits, runJob } from './job.js';
import type { JobData } from './queue.js';

const { budget, permits } = workerData as { budget?: number; permits: Permits };
const device = await createDevice({ budget });
// A failure is left unhandled: it ends this thread and its device, and the next job gets new ones.
parentPort!.on('message', (job: JobData) => void runJob(device, job, permits).then(() => parentPort!.postMessage(0)));
parentPort!.postMessage(0);
