import type { Platform } from '../platform.js';
import { isDedicatedWorker, isIsolated } from './context.js';
import { isAlive, openLiveness } from './liveness.js';
import { keepStoreFile, newFileName, removeAbandonedFiles } from './opfs.js';
import { connectPageWorker } from './page-worker.js';
import { spawn } from './service-thread.js';
import { openOnDemand, openStore } from './stores.js';

const NOT_ISOLATED =
  'the page is not cross-origin isolated. Serve it with the headers ' +
  'Cross-Origin-Opener-Policy: same-origin and Cross-Origin-Embedder-Policy: require-corp';

export const platform: Platform = {
  defaultBudget: 268_435_456, // 256 MiB, as a literal so that bundlers can drop this object
  defaultMaxObjects: 65536,
  dependsOnEventLoop: true,
  // Without isolation there is no other thread to wait for, and sleeping would stop this one's service loop.
  canBlock: () => isIsolated() && isDedicatedWorker(),
  sharingObstacle: () =>
    isIsolated() ? undefined : globalThis.crossOriginIsolated ? 'this browser has no SharedArrayBuffer' : NOT_ISOLATED,
  copy: (target, source) => target.set(source),
  openLiveness,
  isAlive,
  onExit: () => () => {},
  async createStoreFile() {
    setTimeout(() => removeAbandonedFiles().catch(() => {}));
    // Firefox allows one handle to a file, so where there are threads, the service thread does the I/O of all.
    const isRemote = isIsolated();
    const newWord = (): Int32Array => new Int32Array(new (isRemote ? SharedArrayBuffer : ArrayBuffer)(4));
    const locator = { type: 'file', isRemote, heapPages: newWord() } as const;
    if (isRemote) return { locator: { ...locator, kept: { name: newFileName(), place: newWord() } } };
    return { locator, store: await openStore(locator.heapPages, () => connectPageWorker(spawn)) };
  },
  keepStoreFile,
  openUserFile() {
    throw new Error('a browser has no file paths. Give the array a File or a file handle as its source');
  },
  openChannel: (name) => new BroadcastChannel(name),
  onGreeting: (action) => addEventListener('message', ({ data }) => action(data, () => close()), { once: true }),
  openLocator: openOnDemand,
  moduleUrl: (specifier) => new URL(specifier, globalThis.document?.baseURI ?? location.href).href,
};

/** The views have equal lengths, and start at multiples of 4. */
export function isSame(a: Uint8Array, b: Uint8Array): boolean {
  const count = a.length >>> 2;
  const x = new Int32Array(a.buffer, a.byteOffset, count);
  const y = new Int32Array(b.buffer, b.byteOffset, count);
  for (let i = 0; i < count; i++) if (x[i] !== y[i]) return false;
  return a.subarray(count * 4).every((byte, i) => byte === b[count * 4 + i]);
}

export { prepareThreads, runService, startService } from './service-thread.js';
