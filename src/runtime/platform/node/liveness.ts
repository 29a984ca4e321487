// How a worker's end is noticed, however it ends and whatever its parent is doing. Its lifeDescriptor names the proof:
//
// - Below `UNPROVEN`: minus the system's id of the thread, which Linux lists for as long as it runs. The low bits of
//   the token are those of its start time, since ids are used again.
// - From 0: the descriptor of an unlinked file whose modification time is the token. That serves only if other threads
//   can see it and the runtime closes it with its worker, so both are tried out first.
import fs from 'node:fs';
import { getEnvironmentData, isMainThread, setEnvironmentData } from 'node:worker_threads';
import { delay } from '../../../base/event-loop.js';
import { type Liveness, IMMORTAL, UNPROVEN } from '../platform.js';
import { attempt } from './attempt.js';
import { peek } from './descriptors.js';
import { birthOf, ownTask } from './proc.js';
import { spawn } from './spawn.js';
import { diskDirectory, uniquePath } from './temp-directory.js';

const BIRTH_MODULUS = 4096;
const TRIAL_KEY = 'resheap: a descriptor ends with its worker';
const TRIAL_SOURCE = `const { parentPort, workerData } = require('node:worker_threads');
require('node:fs').promises.open(workerData).then((handle) => {
  parentPort.on('message', () => handle).postMessage(handle.fd);
});`;
/** A runtime may report a worker's end a little before it closes its files. */
const TRIAL_DELAYS_MS = [0, 10, 100, 400];

/** A handle that was collected would close, and its thread would pass for dead. */
const held = /* @__PURE__ */ new Set<object>();

/** Holds 1 once the trial has succeeded. Workers that start later inherit it, so that few have to repeat the trial. */
function trialRecord(): Int32Array {
  if (!getEnvironmentData(TRIAL_KEY)) setEnvironmentData(TRIAL_KEY, new SharedArrayBuffer(4));
  return new Int32Array(getEnvironmentData(TRIAL_KEY) as SharedArrayBuffer);
}

/** Has a worker hold the file, and terminates it. Throws unless `isAlive` is right both before and after. */
async function tryOutDescriptors(path: string, token: number): Promise<void> {
  const worker = spawn(TRIAL_SOURCE, path, 'resheap trial');
  const descriptor = await new Promise<number>((resolve, reject) => {
    worker.once('message', resolve).on('error', reject);
    worker.once('exit', () => reject(new Error('a trial worker ended early')));
  });
  const wasSeen = isAlive(token, descriptor);
  await worker.terminate();
  if (!wasSeen) throw new Error("threads cannot see each other's descriptors");
  for (const ms of TRIAL_DELAYS_MS) {
    if (ms) await delay(ms);
    // Another thread may be given the number meanwhile, but not for this file.
    if (!isAlive(token, descriptor)) return void Atomics.store(trialRecord(), 0, 1);
  }
  throw new Error("an ended worker's files stay open");
}

async function holdDescriptor(token: number, directory: string): Promise<Liveness> {
  const path = uniquePath(directory);
  fs.closeSync(fs.openSync(path, 'wx', 0o600));
  try {
    fs.utimesSync(path, token, token);
    if (!Atomics.load(trialRecord(), 0)) await tryOutDescriptors(path, token);
    // Unlike a bare descriptor, a FileHandle is closed with its worker even under `trackUnmanagedFds: false`.
    const handle = await fs.promises.open(path);
    const release = (): Promise<void> => (held.delete(handle), handle.close());
    held.add(handle);
    if (isAlive(token, handle.fd)) return { token, lifeDescriptor: handle.fd, release };
    await release();
    throw new Error(`${directory} does not keep a file's time`);
  } finally {
    attempt(() => fs.unlinkSync(path));
  }
}

export async function openLiveness(directory?: string): Promise<Liveness> {
  // Even seconds between 1982 and 2001, which every file system can store.
  const token = 4e8 + 2 * Math.floor(Math.random() * 3e8);
  const task = ownTask();
  // The process's first thread needs no proof, and knowing that it is spares it the loading of `worker_threads`.
  const isFirst = task === process.pid;
  if (!isFirst) attempt(trialRecord);
  if (isFirst || isMainThread) return { token, lifeDescriptor: IMMORTAL, release() {} };
  const birth = task && -task < UNPROVEN ? birthOf(process.pid, task) : undefined;
  if (typeof birth === 'number') {
    return { token: token - (token % BIRTH_MODULUS) + (birth % BIRTH_MODULUS), lifeDescriptor: -task!, release() {} };
  }
  try {
    return await holdDescriptor(token, diskDirectory(directory));
  } catch (error) {
    const obstacle = `nothing here would show this worker's end. /proc does not list it, and ${(error as Error).message}`;
    return { token, lifeDescriptor: UNPROVEN, obstacle, release() {} };
  }
}

/** Whether a thread of any process lives, if the system says. */
export function isListed(pid: number, token: number, lifeDescriptor: number): boolean | undefined {
  const birth = lifeDescriptor < UNPROVEN ? birthOf(pid, -lifeDescriptor) : undefined;
  return birth === undefined ? birth : birth !== 'ended' && birth % BIRTH_MODULUS === token % BIRTH_MODULUS;
}

export function isAlive(token: number, lifeDescriptor: number): boolean {
  if (lifeDescriptor < 0) return isListed(process.pid, token, lifeDescriptor) ?? true;
  return attempt(() => peek(lifeDescriptor)?.mtimeMs === BigInt(token * 1000)) ?? true;
}
