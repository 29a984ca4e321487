import { Buffer } from 'node:buffer';
import { pathToFileURL } from 'node:url';
import { parentPort, workerData } from 'node:worker_threads';
import { GiB } from '../../units.js';
import type { Platform, RunService, Unpack } from '../platform.js';
import { createStoreFile, openTicket, openUserFile } from './files.js';
import { isAlive, takeBadge } from './liveness.js';

/** V8 copies shared memory word by word, or byte by byte. From here on, Buffer's native `fill` repays its call. */
const NATIVE_COPY_BYTES = 256;

/** One listener serves all devices, however many there are. */
const exitActions = /* @__PURE__ */ new Set<() => void>();

function runExitActions(): void {
  for (const action of exitActions) action();
}

/** The program's own exit listeners may still write to arrays, so the flush must come after them. */
function stayLast(event: string | symbol, listener: unknown): void {
  if (event !== 'exit' || listener === runExitActions) return;
  // The new listener is added only after this event.
  queueMicrotask(() => exitActions.size && process.off('exit', runExitActions).on('exit', runExitActions));
}

export const platform: Platform = {
  defaultBudget: GiB,
  defaultMaxObjects: 1048576,
  dependsOnEventLoop: false,
  wantsDebug: () => process.env.RESHEAP_DEBUG === '1',
  canBlock: () => true,
  sharingObstacle: () => undefined,
  copy(target, source) {
    if (source.length < NATIVE_COPY_BYTES) target.set(source);
    else Buffer.prototype.fill.call(target, source);
  },
  takeBadge,
  isAlive,
  onExit(action) {
    if (exitActions.size === 0) process.on('exit', runExitActions).on('newListener', stayLast);
    const guarded = (): void => {
      try {
        action();
      } catch (error) {
        console.error(error);
        process.exitCode ||= 1;
      }
    };
    exitActions.add(guarded);
    return () => {
      if (exitActions.delete(guarded) && exitActions.size === 0) process.off('exit', runExitActions).off('newListener', stayLast);
    };
  },
  createStoreFile,
  openUserFile,
  openTicket,
  moduleUrl: (specifier) =>
    specifier instanceof URL || /^[a-z][a-z\d+.-]+:/i.test(specifier) ? String(specifier) : pathToFileURL(specifier).href,
};

export const unpack: Unpack = (base64) => Buffer.from(base64, 'base64');

export const runService: RunService = (start) => {
  // A wait on an atomic does not keep a thread alive.
  setInterval(() => {}, 2 ** 30);
  void start(workerData)
    .then((serve) => {
      parentPort!.postMessage('started');
      return serve();
    })
    .then(() => process.exit());
};

export { startService } from './service-thread.js';
