// Store files in the origin private file system. The device's owner, or else the thread that opens one, holds a Web
// Lock of the same name from before it exists until it is gone, so a file whose lock can be had is abandoned.
import { type SyncFile, type SyncFileHandle, syncMover } from '../../sources/handles.js';
import type { PageStore } from '../platform.js';
import { afterRelease, holdLock } from './liveness.js';

const PREFIX = 'resheap-store-';
/** A dead thread's lock may be released a little before its file is. */
const RETRY_DELAYS_MS = [100, 1000, 5000];

const awaited = /* @__PURE__ */ new Set<string>();

export const newFileName = (): string => PREFIX + crypto.randomUUID();

async function patiently<T>(action: () => Promise<T>): Promise<T> {
  for (let tries = 0; ; await new Promise((resolve) => setTimeout(resolve, RETRY_DELAYS_MS[tries++]))) {
    try {
      return await action();
    } catch (error) {
      if (!RETRY_DELAYS_MS[tries] || (error as Error).name === 'NotFoundError') throw error;
    }
  }
}

async function remove(name: string): Promise<void> {
  try {
    const root = await navigator.storage.getDirectory();
    await patiently(() => root.removeEntry(name));
  } catch {
    // It was never made, or is left for the next device.
  }
  awaited.delete(name);
}

/** Removes each store file that exists now as soon as it is abandoned, which may be at once. */
export async function removeAbandonedFiles(): Promise<void> {
  const root = await navigator.storage.getDirectory();
  for await (const name of root.keys()) {
    if (!name.startsWith(PREFIX) || awaited.has(name)) continue;
    awaited.add(name);
    afterRelease(name, () => remove(name));
  }
}

/** Returns what removes the file. */
export function keepStoreFile(name: string): () => Promise<void> {
  const holding = holdLock(name).catch(() => {});
  return () => remove(name).then(async () => (await holding)?.());
}

/** Makes the file, or opens what an ended thread has left. Only a dedicated worker can. */
export async function opfsStore(name: string, create: boolean, discard?: () => Promise<void>): Promise<PageStore> {
  const root = await navigator.storage.getDirectory();
  const handle = (await root.getFileHandle(name, { create })) as SyncFileHandle;
  const open = async (): Promise<SyncFile> => handle.createSyncAccessHandle();
  const file = await (create ? open() : patiently(open));
  const [read, write] = [syncMover(file, 'read'), syncMover(file, 'write')];
  return {
    read: (offset, bytes) => void read(offset, bytes),
    write: (offset, bytes) => void write(offset, bytes),
    close() {
      file.close();
      return discard?.();
    },
  };
}
