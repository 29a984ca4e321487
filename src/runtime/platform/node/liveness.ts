// Node closes a worker's files when it ends, however it ends and whatever its parent is doing. So each worker holds an
// unlinked file whose modification time is its token, and any thread can ask the descriptor whether it still does.
import fs from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import { type Liveness, IMMORTAL } from '../platform.js';
import { diskDirectory, uniquePath } from './temp-directory.js';

/** A handle that was collected would close, and its thread would pass for dead. */
const held = /* @__PURE__ */ new Set<object>();

export async function openLiveness(): Promise<Liveness> {
  // Even seconds between 1982 and 2001, which every file system can store.
  const token = 4e8 + 2 * Math.floor(Math.random() * 3e8);
  if (isMainThread) return { token, lifeDescriptor: IMMORTAL, release() {} };
  const path = uniquePath(diskDirectory());
  // Unlike a bare descriptor, a FileHandle is closed with its worker even under `trackUnmanagedFds: false`.
  const handle = await fs.promises.open(path, 'wx', 0o600);
  fs.unlinkSync(path);
  fs.futimesSync(handle.fd, token, token);
  held.add(handle);
  return {
    token,
    lifeDescriptor: handle.fd,
    release() {
      held.delete(handle);
      return handle.close();
    },
  };
}

export function isAlive(token: number, lifeDescriptor: number): boolean {
  if (lifeDescriptor === IMMORTAL) return true;
  try {
    return fs.fstatSync(lifeDescriptor).mtimeMs === token * 1000;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'EBADF';
  }
}
