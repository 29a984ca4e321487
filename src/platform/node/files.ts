import fs from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { moveAll } from '../move-all.js';
import type { Badge, FileTicket, OpenFile, PageStore, UserFile } from '../platform.js';
import { isAlive } from './liveness.js';
import { diskDirectory, uniquePath } from './temp-directory.js';

interface NodeTicket extends FileTicket {
  readonly descriptor: number;
  readonly identity: string;
  /** The badge of the thread that opened the store. If that is a worker, the descriptor closes when it ends. */
  readonly opener?: { readonly token: number; readonly probe: number };
  /** Only a user's file has these. */
  readonly user?: { readonly path: string; readonly size: number; readonly isWritable: boolean };
}

function identityOf(descriptor: number): string | undefined {
  try {
    const { dev, ino } = fs.fstatSync(descriptor, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    return undefined;
  }
}

function fileStore(descriptor: number, isOwned: boolean, check?: (isWrite: boolean) => void): PageStore {
  return {
    read(offset, bytes) {
      check?.(false);
      moveAll('read', offset, bytes.length, (done) => fs.readSync(descriptor, bytes, done, bytes.length - done, offset + done));
    },
    write(offset, bytes) {
      check?.(true);
      moveAll('write', offset, bytes.length, (done) => fs.writeSync(descriptor, bytes, done, bytes.length - done, offset + done));
    },
    sync: () => fs.fsyncSync(descriptor),
    syncAsync: () => new Promise((done, fail) => fs.fsync(descriptor, (error) => (error ? fail(error) : done()))),
    close() {
      if (isOwned) fs.closeSync(descriptor);
    },
  };
}

function userFileStore(descriptor: number, path: string, size: number): PageStore {
  // A write past a truncation would leave a hole, which would then read as zeros.
  return fileStore(descriptor, true, (isWrite) => {
    if (isWrite && fs.fstatSync(descriptor).size < size) throw new Error(`${path} has been cut to less than its ${size} bytes`);
  });
}

function ticketFor(descriptor: number, details: Pick<NodeTicket, 'opener' | 'user'>): NodeTicket {
  return { type: 'file', isRemote: false, descriptor, identity: identityOf(descriptor)!, ...details };
}

export async function createStoreFile(directory: string | undefined, { token, probe }: Badge): Promise<OpenFile> {
  const path = uniquePath(directory ?? diskDirectory());
  const descriptor = fs.openSync(path, 'wx+', 0o600);
  fs.unlinkSync(path);
  return { ticket: ticketFor(descriptor, { opener: { token, probe } }), store: fileStore(descriptor, true) };
}

function openOrCreate(path: string, isWritable: boolean): { descriptor: number; isNew: boolean } {
  const { O_CREAT, O_EXCL, O_NONBLOCK, O_RDONLY, O_RDWR } = fs.constants;
  const flags = (isWritable ? O_RDWR | O_CREAT : O_RDONLY) | O_NONBLOCK;
  try {
    // Only an exclusive open proves that the file is this call's to remove.
    if (isWritable) return { descriptor: fs.openSync(path, flags | O_EXCL), isNew: true };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
  return { descriptor: fs.openSync(path, flags), isNew: false };
}

export function openUserFile(name: string | URL, size: number, isWritable: boolean): UserFile {
  const path = name instanceof URL ? fileURLToPath(name) : resolve(name);
  const { descriptor, isNew } = openOrCreate(path, isWritable);
  let isGrown = false;
  function abandon(): void {
    if (isGrown) fs.ftruncateSync(descriptor, 0);
    fs.closeSync(descriptor);
    if (isNew) fs.rmSync(path, { force: true });
  }
  try {
    const stats = fs.fstatSync(descriptor);
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (isWritable && stats.size === 0) {
      fs.ftruncateSync(descriptor, size);
      isGrown = true;
    } else if (stats.size < size) {
      throw new Error(`it holds ${stats.size} bytes, and the array needs ${size}`);
    }
  } catch (error) {
    abandon();
    throw error;
  }
  const ticket = ticketFor(descriptor, { user: { path, size, isWritable } });
  return { ticket, store: userFileStore(descriptor, path, size), abandon };
}

export function openTicket(ticket: FileTicket): PageStore {
  const { descriptor, identity, opener, user } = ticket as NodeTicket;
  if (!user) {
    return fileStore(descriptor, false, () => {
      if (!isAlive(opener!.token, opener!.probe)) {
        throw new Error('the thread that created the device has ended, and closed its store');
      }
    });
  }
  // Each thread opens a user's file for itself, so that it outlives the thread that named it. By descriptor, it may have been renamed.
  const isStillOpen = process.platform !== 'win32' && identityOf(descriptor) === identity;
  const own = fs.openSync(isStillOpen ? `/dev/fd/${descriptor}` : user.path, user.isWritable ? 'r+' : 'r');
  if (identityOf(own) === identity) return userFileStore(own, user.path, user.size);
  fs.closeSync(own);
  throw new Error(`${user.path} has been replaced by another file`);
}
