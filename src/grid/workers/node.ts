import { availableParallelism } from 'node:os';
import { Worker, parentPort } from 'node:worker_threads';
import { invalidArgument } from '../../base/memory-error.js';
import type { Host, Thread } from './host.js';

export const host: Host = {
  cores: availableParallelism,

  // The worker inherits the program's loaders, for the kernel, and so its --input-type: the text suits either type.
  spawn: (source) =>
    new Worker(
      `import('node:module').then(({ createRequire }) => { const require = createRequire(process.execPath); ${source}\n})`,
      { eval: true, name: 'resheap stencil' },
    ),

  adopt(worker) {
    if (!(worker instanceof Worker)) throw invalidArgument('worker must return a new Worker of node:worker_threads.');
    let failure: unknown;
    worker.on('error', (error) => (failure = error)).on('message', (message) => thread.onMessage(message));
    const thread: Thread = {
      post: (message) => worker.postMessage(message),
      onMessage() {},
      ended: new Promise((resolve) => {
        worker.once('exit', (code) => resolve(failure ?? new Error(`it exited with code ${code}`)));
      }),
      terminate: () => void worker.terminate(),
      hold: (isHeld) => (isHeld ? worker.ref() : worker.unref()),
    };
    return thread;
  },

  serve(answer) {
    parentPort?.on('message', (message) => answer(message, (reply) => parentPort!.postMessage(reply)));
  },
};
