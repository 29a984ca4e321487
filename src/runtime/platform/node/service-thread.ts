import { Worker } from 'node:worker_threads';
import source from '#service-source';
import type { StartService } from '../platform.js';

export const startService: StartService = (message) => {
  // The program's own flags, such as --input-type, are not meant for this source.
  const worker = new Worker(source, { eval: true, workerData: message, execArgv: [], name: 'resheap service' });
  let failure: unknown;
  worker.on('error', (error) => (failure = error));
  const ended = new Promise<unknown>((resolve) => worker.once('exit', () => resolve(failure)));
  const started = new Promise<void>((resolve, reject) => {
    worker.once('message', () => resolve());
    void ended.then(reject);
  });
  worker.unref();
  return {
    started,
    ended,
    async stop(graceMs) {
      worker.ref();
      const timer = setTimeout(() => void worker.terminate(), graceMs);
      await ended;
      clearTimeout(timer);
    },
  };
};
