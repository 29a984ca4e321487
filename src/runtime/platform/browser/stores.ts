import { type FileLocator, type PageStore, Place } from '../platform.js';
import { isDedicatedWorker } from './context.js';
import { heapStore } from './heap-store.js';
import { keepStoreFile, newFileName, opfsStore } from './opfs.js';
import type { Send } from './page-worker.js';

/** The best store that this thread can have. */
export async function openStore(heapPages?: Int32Array, connect?: () => Send): Promise<PageStore> {
  if (!isDedicatedWorker()) return heapStore(heapPages, connect);
  const name = newFileName();
  const discard = keepStoreFile(name);
  return opfsStore(name, true, discard).catch(() => (void discard(), heapStore(heapPages)));
}

/** The store that the owner keeps. What one thread has written is never replaced by an empty store. */
async function openKept({ kept, heapPages }: FileLocator): Promise<PageStore> {
  const { name, place } = kept!;
  if (place[0]) {
    if (place[0] === Place.Heap) throw new Error('the thread that held its pages has ended');
    return opfsStore(name, false);
  }
  const file = isDedicatedWorker() && (await opfsStore(name, true).catch(() => {}));
  place[0] = file ? Place.File : Place.Heap;
  return file || heapStore(heapPages);
}

/** For a thread whose transfers may be async: a device that never pages has no file, and does not wait for one. */
export function openOnDemand(locator?: FileLocator): PageStore {
  let store: PageStore | undefined;
  let opening: Promise<PageStore> | undefined;
  const mover = (verb: 'read' | 'write') => (offset: number, bytes: Uint8Array) =>
    store
      ? store[verb](offset, bytes)
      : (opening ??= locator?.kept ? openKept(locator) : openStore()).then(
          (opened) => (store = opened)[verb](offset, bytes),
          (error: unknown) => {
            opening = undefined;
            throw error;
          },
        );
  return { read: mover('read'), write: mover('write'), close: async () => (await opening)?.close() };
}
