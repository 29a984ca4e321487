// Prints a run's progress, and ends the process if there is none. It has a thread of its own, since the main one may be
// what is stuck.
import { writeSync } from 'node:fs';
import { Worker, isMainThread, workerData } from 'node:worker_threads';

const REPORT_MS = 10_000;
/** Longer than the races' own limit, whose error says more. */
const STALL_MS = 30_000;

/** Returns a function that takes the figures so far, under these names. */
export function watch(names) {
  const figures = new Int32Array(new SharedArrayBuffer(4 * names.length));
  new Worker(new URL(import.meta.url), { workerData: { names, figures } }).unref();
  return (latest) => figures.set(names.map((name) => latest[name]));
}

if (!isMainThread) {
  const { names, figures } = workerData;
  let [last, stalledMs] = ['', 0];
  setInterval(() => {
    const line = names.map((name, index) => `${name} ${figures[index]}`).join(', ');
    [last, stalledMs] = [line, line === last ? stalledMs + REPORT_MS : 0];
    // A worker's console goes through the main thread.
    writeSync(2, `  ${line}${stalledMs ? `: no progress for ${stalledMs / 1000} s` : ''}\n`);
    if (stalledMs >= STALL_MS) process.kill(process.pid, 'SIGKILL');
  }, REPORT_MS);
}
