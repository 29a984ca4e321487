import type { PageStore, Platform } from '../platform.js';
import { isDedicatedWorker, isIsolated } from './context.js';
import { heapStore } from './heap-store.js';
import { isAlive, takeBadge } from './liveness.js';
import { opfsStore, removeAbandonedFiles } from './opfs.js';

const NOT_ISOLATED = 'the page is not cross-origin isolated. Serve it with the headers '
  + 'Cross-Origin-Opener-Policy: same-origin and Cross-Origin-Embedder-Policy: require-corp';

async function openStore(): Promise<PageStore> {
  return isDedicatedWorker() ? opfsStore().catch(heapStore) : heapStore();
}

/** For the service thread, whose transfers may be async: a device that never pages has no file, and does not wait for one. */
function openOnDemand(): PageStore {
  let store: PageStore | undefined;
  let opening: Promise<PageStore> | undefined;
  const mover = (verb: 'read' | 'write') => (offset: number, bytes: Uint8Array) =>
    store ? store[verb](offset, bytes) : (opening ??= openStore()).then((opened) => (store = opened)[verb](offset, bytes));
  return { read: mover('read'), write: mover('write'), close: async () => (await opening)?.close() };
}

export const platform: Platform = {
  defaultBudget: 268_435_456, // 256 MiB, as a literal so that bundlers can drop this object
  defaultMaxObjects: 65536,
  dependsOnEventLoop: true,
  // Without isolation there is no other thread to wait for, and sleeping would stop this one's service loop.
  canBlock: () => isIsolated() && isDedicatedWorker(),
  sharingObstacle: () => (isIsolated() ? undefined : NOT_ISOLATED),
  copy: (target, source) => target.set(source),
  takeBadge,
  isAlive,
  onExit: () => () => {},
  async createStoreFile() {
    removeAbandonedFiles().catch(() => {});
    // Firefox allows one handle to a file, so where there are threads, the service thread does the I/O of all.
    const isRemote = isIsolated();
    return { ticket: { type: 'file', isRemote }, store: isRemote ? undefined : await openStore() };
  },
  openUserFile() {
    throw new Error('a browser has no file paths. Give the array a source module instead');
  },
  openTicket: openOnDemand,
  moduleUrl: (specifier) => new URL(specifier, globalThis.document?.baseURI ?? location.href).href,
};

export { unpack } from './packing.js';
export { runService, startService } from './service-thread.js';
