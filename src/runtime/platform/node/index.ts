import { Buffer } from 'node:buffer';
import { pathToFileURL } from 'node:url';
import { BroadcastChannel, parentPort, workerData } from 'node:worker_threads';
import { isUrl } from '../../../base/checks.js';
import { MAX_TIMER_MS } from '../../../base/event-loop.js';
import { GiB } from '../../../base/units.js';
import type { Platform, RunService } from '../platform.js';
import { keepClaims, releaseClaimsOf } from './claims.js';
import { onExit, watchExit } from './exit.js';
import { createStoreFile, openStoreLocator } from './files.js';
import { isAlive, openLiveness } from './liveness.js';
import { type UserLocator, openUserFile, openUserLocator, releaseUserFile } from './user-files.js';

/** V8 copies shared memory word by word, or byte by byte. From here on, Buffer's native `fill` repays its call. */
const NATIVE_COPY_BYTES = 256;

export const platform: Platform = {
  // The wall is twice the budget, and the program needs memory of its own. With no limit, this is 0, undefined or about
  // 2^64.
  get defaultBudget() {
    return Math.min(GiB, Math.floor((process.constrainedMemory?.() || Infinity) / 4));
  },
  defaultMaxObjects: 1048576,
  dependsOnEventLoop: false,
  wantsDebug: () => globalThis.process.env.RESHEAP_DEBUG === '1',
  canBlock: () => true,
  sharingObstacle: () => undefined,
  copy(target, source) {
    if (source.length < NATIVE_COPY_BYTES) target.set(source);
    else Buffer.prototype.fill.call(target, source);
  },
  openLiveness(directory) {
    watchExit();
    return openLiveness(directory);
  },
  openChannel: (name) => new BroadcastChannel(name),
  onGreeting(action) {
    parentPort!.once('message', (message) => action(message, () => process.exit()));
    setInterval(() => {}, MAX_TIMER_MS);
  },
  isAlive,
  onExit,
  createStoreFile,
  openUserFile,
  releaseUserFile,
  releaseUserFilesOf: releaseClaimsOf,
  keepUserFiles: (list) => keepClaims(() => [...list()].flatMap((locator) => (locator as UserLocator).claims)),
  openLocator: (locator) => ('path' in locator ? openUserLocator(locator as UserLocator) : openStoreLocator(locator)),
  moduleUrl: (specifier) =>
    isUrl(specifier) || /^[a-z][a-z\d+.-]+:/i.test(specifier) ? String(specifier) : pathToFileURL(specifier).href,
};

export const isSame = (a: Uint8Array, b: Uint8Array): boolean => Buffer.compare(a, b) === 0;

export const runService: RunService = (start) => {
  // A wait on an atomic does not keep a thread alive.
  setInterval(() => {}, MAX_TIMER_MS);
  void start(workerData)
    .then((serve) => {
      parentPort!.postMessage('started');
      return serve();
    })
    .then(() => process.exit());
};

/** A thread starts here whether or not its parent is idle, so none is started ahead of need. */
export const prepareThreads: (count: number) => void = () => {};

export { startService } from './service-thread.js';
