// Store files in the origin private file system. The thread that opens one holds a Web Lock of the same name from
// before it exists until it is gone, so a file whose lock can be had is abandoned.
import { type SyncFile, type SyncFileHandle, syncMover } from '../../sources/blobs.js';
import type { PageStore } from '../platform.js';
import { afterRelease, holdLock } from './liveness.js';

const PREFIX = 'resheap-store-';
/** A dead thread's lock may be released a little before its file is. */
const REMOVAL_DELAYS_MS = [0, 100, 1000, 5000];

const awaited = /* @__PURE__ */ new Set<string>();

async function remove(root: FileSystemDirectoryHandle, name: string): Promise<void> {
  for (const ms of REMOVAL_DELAYS_MS) {
    if (ms) await new Promise((resolve) => setTimeout(resolve, ms));
    if (
      await root.removeEntry(name).then(
        () => true,
        (error: Error) => error.name === 'NotFoundError',
      )
    )
      break;
  }
  awaited.delete(name);
}

/** Removes each store file that exists now as soon as it is abandoned, which may be at once. */
export async function removeAbandonedFiles(): Promise<void> {
  const root = await navigator.storage.getDirectory();
  for await (const name of root.keys()) {
    if (!name.startsWith(PREFIX) || awaited.has(name)) continue;
    awaited.add(name);
    afterRelease(name, () => remove(root, name));
  }
}

/** Makes a new file, which is removed when it is closed. Only a dedicated worker can. */
export async function opfsStore(): Promise<PageStore> {
  const name = PREFIX + crypto.randomUUID();
  const root = await navigator.storage.getDirectory();
  const release = await holdLock(name);
  const discard = (): Promise<void> => remove(root, name).then(release);
  let file: SyncFile;
  try {
    file = await ((await root.getFileHandle(name, { create: true })) as SyncFileHandle).createSyncAccessHandle();
  } catch (error) {
    void discard();
    throw error;
  }
  const [read, write] = [syncMover(file, 'read'), syncMover(file, 'write')];
  return {
    read: (offset, bytes) => void read(offset, bytes),
    write: (offset, bytes) => void write(offset, bytes),
    close() {
      file.close();
      return discard();
    },
  };
}
