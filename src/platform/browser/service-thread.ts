import source from '#service-source';
import { type RunService, type StartService, WorkerRefused } from '../platform.js';

/** What the thread posts. */
type Report = 'started' | { readonly failure?: unknown };

const REFUSED = 'its worker was refused. A Content-Security-Policy must allow worker-src blob:';

/** Never revoked, since a worker fetches it some time after it is constructed. */
let url: string | undefined;

export const startService: StartService = (message) => {
  let worker: Worker | undefined;
  let end!: (failure?: unknown) => void;
  const ended = new Promise<unknown>((resolve) => (end = resolve)).finally(() => worker?.terminate());
  const started = new Promise<void>((resolve, reject) => {
    void ended.then(reject);
    try {
      url ??= URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
      worker = new Worker(url, { type: 'module', name: 'resheap service' });
      // An error with a message was thrown by a running worker, which carries on.
      worker.onerror = (event) => event.message || end(new WorkerRefused(REFUSED));
      worker.onmessage = ({ data }: MessageEvent<Report>) => (data === 'started' ? resolve() : end(data.failure));
      worker.postMessage(message);
    } catch (cause) {
      end(new WorkerRefused(REFUSED, { cause }));
    }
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
  onmessage = ({ data }) =>
    start(data)
      .then((serve) => {
        report('started');
        return serve();
      })
      .then(() => report({}), fail);
};
