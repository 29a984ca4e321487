import type { PageStore } from '../platform.js';
import { isDedicatedWorker } from './context.js';
import { heapStore } from './heap-store.js';
import { opfsStore } from './opfs.js';
import type { Send } from './page-worker.js';

/** The best store that this thread can have. */
export async function openStore(connect?: () => Send): Promise<PageStore> {
  return isDedicatedWorker() ? opfsStore().catch(() => heapStore()) : heapStore(connect);
}

/** For a thread whose transfers may be async: a device that never pages has no file, and does not wait for one. */
export function openOnDemand(): PageStore {
  let store: PageStore | undefined;
  let opening: Promise<PageStore> | undefined;
  const mover = (verb: 'read' | 'write') => (offset: number, bytes: Uint8Array) =>
    store
      ? store[verb](offset, bytes)
      : (opening ??= openStore()).then((opened) => (store = opened)[verb](offset, bytes));
  return { read: mover('read'), write: mover('write'), close: async () => (await opening)?.close() };
}
