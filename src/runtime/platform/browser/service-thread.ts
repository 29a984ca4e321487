import source from '#service-source';
import { type RunService, type StartService, WorkerRefused } from '../platform.js';
import { afterRelease, holdLock } from './liveness.js';
import { type Order, servePages } from './page-worker.js';
import { openOnDemand } from './stores.js';

/** What the thread posts: once it has started, the name of a lock that it holds for life, if it may; then its end. */
type Report = string | { readonly failure?: unknown };

const REFUSED = 'its worker was refused. A Content-Security-Policy must allow worker-src blob:';

/** Never revoked, since a worker fetches it some time after it is constructed. */
let url: string | undefined;

/** Workers that were started ahead of need, and have yet to be told what they are for. */
const spares: Worker[] = [];

function newWorker(): Worker {
  url ??= URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
  return new Worker(url, { type: 'module', name: 'resheap service' });
}

/** Lets so many threads load while this one does other work. A refusal is left for `spawn` to meet and report. */
export function prepareThreads(count: number): void {
  try {
    while (spares.length < count) {
      const worker = newWorker();
      worker.onerror = () => spares.splice(0).forEach((spare) => spare.terminate());
      spares.push(worker);
    }
  } catch {
    // As above.
  }
}

export function spawn(onRefusal: (error: WorkerRefused) => void): Worker | undefined {
  try {
    const worker = spares.shift() ?? newWorker();
    // An error with a message was thrown by a running worker, which carries on.
    worker.onerror = (event) => event.message || onRefusal(new WorkerRefused(REFUSED));
    return worker;
  } catch (cause) {
    onRefusal(new WorkerRefused(REFUSED, { cause }));
  }
}

export const startService: StartService = (message) => {
  let end!: (failure?: unknown) => void;
  const ended = new Promise<unknown>((resolve) => (end = resolve)).finally(() => worker?.terminate());
  const worker = spawn(end);
  const started = new Promise<void>((resolve, reject) => {
    void ended.then(reject);
    worker?.addEventListener('message', ({ data }: MessageEvent<Report>) => {
      if (typeof data !== 'string') return end(data.failure);
      if (data) afterRelease(data, () => end());
      resolve();
    });
    worker?.postMessage(message);
  });
  return {
    started,
    ended,
    async stop(graceMs) {
      const timer = setTimeout(end, graceMs);
      await ended;
      clearTimeout(timer);
    },
  };
};

export const runService: RunService = (start) => {
  const report: (report: Report) => void = postMessage;
  const fail = (error: unknown): void => report({ failure: error instanceof Error ? error : new Error(String(error)) });
  onmessageerror = () => fail('its worker cannot receive shared memory');
  const takeOrder = servePages(openOnDemand());
  onmessage = ({ data }: MessageEvent<unknown>) => {
    if (Array.isArray(data)) return takeOrder(data as unknown as Order);
    const name = `resheap-service-${Math.random()}`;
    const holding = holdLock(name).then(
      () => name,
      () => '',
    );
    start(data)
      .then(async (serve) => {
        report(await holding);
        return serve();
      })
      .then(() => report({}), fail);
  };
};
