import source from '#service-source';
import { type RunService, type StartService, WorkerRefused } from '../platform.js';
import { type Order, servePages } from './page-worker.js';
import { openOnDemand } from './stores.js';

/** What the thread posts. */
type Report = 'started' | { readonly failure?: unknown };

const REFUSED = 'its worker was refused. A Content-Security-Policy must allow worker-src blob:';

/** Never revoked, since a worker fetches it some time after it is constructed. */
let url: string | undefined;

export function spawn(onRefusal: (error: WorkerRefused) => void): Worker | undefined {
  try {
    url ??= URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
    const worker = new Worker(url, { type: 'module', name: 'resheap service' });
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
    worker?.addEventListener('message', ({ data }: MessageEvent<Report>) =>
      data === 'started' ? resolve() : end(data.failure),
    );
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
    start(data)
      .then((serve) => {
        report('started');
        return serve();
      })
      .then(() => report({}), fail);
  };
};
