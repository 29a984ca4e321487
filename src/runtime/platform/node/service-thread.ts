import type { Worker } from 'node:worker_threads';
import source from '#service-source';
import { type StartService, WorkerRefused } from '../platform.js';
import { codeOf } from './attempt.js';
import { spawn } from './spawn.js';

function refused(cause: unknown): WorkerRefused {
  return new WorkerRefused(`its worker was refused: ${(cause as Error).message}`, { cause });
}

export const startService: StartService = (message) => {
  let worker: Worker;
  try {
    worker = spawn(source, message, 'resheap service');
  } catch (cause) {
    const refusal = refused(cause);
    return { refusal, started: Promise.resolve(), ended: Promise.resolve(refusal), async stop() {} };
  }
  let failure: unknown;
  worker.on(
    'error',
    (error) => (failure = error && codeOf(error) === 'ERR_WORKER_INIT_FAILED' ? refused(error) : error),
  );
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
