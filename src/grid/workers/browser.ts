import { invalidArgument } from '../../base/memory-error.js';
import type { Host, Thread } from './host.js';

/** Chromium lets a busy worker run on for two seconds after `terminate()`. */
const LINGER_MS = 3000;

/** Never revoked, since a worker fetches it some time after it is constructed. */
let url: string | undefined;

/** A browser does not say when a worker ends. So it holds a Web Lock for life, and first posts that lock's name. */
export const host: Host = {
  cores: () => navigator.hardwareConcurrency || 1,

  spawn(source) {
    url ??= URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
    return new Worker(url, { type: 'module', name: 'resheap stencil' });
  },

  adopt(worker) {
    if (!(worker instanceof Worker)) throw invalidArgument('worker must return a new Worker.');
    let end!: () => void;
    let reason = new Error('it closed');
    let isServing = false;
    const unsent: unknown[] = [];
    const thread: Thread = {
      post: (message) => (isServing ? worker.postMessage(message) : void unsent.push(structuredClone(message))),
      onMessage() {},
      ended: new Promise((resolve) => (end = () => resolve(reason))),
      terminate() {
        worker.terminate();
        setTimeout(end, isServing ? LINGER_MS : 0);
      },
      hold() {},
    };
    worker.addEventListener('error', ({ message }) => {
      reason = new Error(message || 'its script did not load. A Content-Security-Policy must allow worker-src blob:');
      thread.terminate();
    });
    worker.addEventListener('message', ({ data }: MessageEvent<unknown>) => {
      if (isServing) return thread.onMessage(data);
      isServing = true;
      if (data) void navigator.locks.request(data as string, end);
      unsent.splice(0).forEach(thread.post);
    });
    return thread;
  },

  serve(answer) {
    if (!('DedicatedWorkerGlobalScope' in globalThis)) return;
    const reply: (message: unknown) => void = (message) => postMessage(message);
    addEventListener('message', ({ data }: MessageEvent<unknown>) => answer(data, reply));
    const name = `resheap-stencil-${Math.random()}`;
    const holdForLife = (): Promise<never> => new Promise(() => reply(name));
    (async () => navigator.locks.request(name, holdForLife))().catch(() => reply(''));
  },
};
