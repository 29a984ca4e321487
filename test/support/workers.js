import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { onTestFinished } from 'vitest';

/**
 * Runs `work(device, data, tools)` on a real worker that has attached to `device`. The function travels as text, so it
 * can use only its arguments. `result` is what it returns, `said` the first thing that it passes to `tools.say`.
 */
export function startWorker(device, work, data, options) {
  const workerData = { source: String(work), shared: device?.share(), data };
  const worker = new Worker(new URL('worker-main.js', import.meta.url), { workerData, ...options });
  const first = (key) => {
    const promise = new Promise((resolve, reject) => {
      worker.on('message', (posted) => key in posted && resolve(posted[key]));
      worker.once('error', reject).once('exit', (code) => reject(new Error(`The worker exited with code ${code}.`)));
    });
    promise.catch(() => {});
    return promise;
  };
  onTestFinished(() => worker.terminate());
  return {
    worker,
    result: first('result'),
    said: first('message'),
    exited: new Promise((resolve) => worker.once('exit', resolve)),
  };
}

export const inWorker = (device, work, data) => startWorker(device, work, data).result;

/** Runs `work` on `count` workers at once, with `data.index` telling them apart. */
export const inWorkers = (count, device, work, data) =>
  Promise.all(Array.from({ length: count }, (_, index) => inWorker(device, work, { ...data, index })));

/** Runs a module's text as a program of its own. */
export function runProgram(source, env) {
  return new Promise((resolve) => {
    const options = { cwd: new URL('../..', import.meta.url), env: { ...process.env, ...env }, timeout: 50_000 };
    execFile(process.execPath, ['--input-type=module', '-e', source], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, signal: error?.signal ?? null, stdout, stderr }),
    );
  });
}

export function temporaryDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'resheap-test-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}
