// Every public operation, on the main thread with 10 live objects. Beside it stands the same with a million, in a
// worker and in Chromium, so a ratio well under 1 is the gap to look for: it says that that setting is slower.
import { once } from 'node:events';
import { Worker, isMainThread, parentPort } from 'node:worker_threads';
import { inChromium } from '../support/chromium.js';
import { Unavailable, row } from '../support/index.js';
import { OPERATIONS, operationTimer } from '../support/operations.js';

/** These two run in the page. */
const onPage = async (name) => (await import('/operations.js'), globalThis.measure(name));
function onPageWorker(name) {
  const worker = (globalThis.worker ??= new Worker('operations.js', { type: 'module' }));
  worker.postMessage(name);
  return new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data)));
}

if (isMainThread) {
  const [few, many] = [await operationTimer(10), await operationTimer(1_000_000)];
  const worker = new Worker(new URL(import.meta.url));
  const rows = async (page) => {
    const inPage = (code, name) => () =>
      page?.evaluate(code, name) ?? Promise.reject(new Unavailable('needs Chromium'));
    for (const name of OPERATIONS) {
      await row(name, { unit: 'ns', rounds: 2, atMost: {} }, () => ({
        ours: () => few.measure(name),
        'among 1M objects': () => many.measure(name),
        'in a worker': async () => (await once(worker, 'message', worker.postMessage(name)))[0],
        'Chromium, main thread': inPage(onPage, name),
        'Chromium, worker': inPage(onPageWorker, name),
      }));
    }
  };
  let hasRun = false;
  await inChromium(async (openPage) => (hasRun = !(await rows(await openPage()))));
  if (!hasRun) await rows();
  await Promise.all([few.close(), many.close(), worker.terminate()]);
} else {
  const timer = await operationTimer(10);
  parentPort.on('message', async (name) => parentPort.postMessage(await timer.measure(name)));
}
