// Reading and writing a descriptor, and the file that a device pages to.
import fs from 'node:fs';
import { moveAll } from '../move-all.js';
import type { Liveness, FileLocator, OpenFile, PageStore } from '../platform.js';
import { isAlive } from './liveness.js';
import { diskDirectory, uniquePath } from './temp-directory.js';

interface StoreLocator extends FileLocator {
  readonly descriptor: number;
  /**
   * The liveness handle of the thread that opened the store. If that is a worker, the descriptor closes when it ends.
   */
  readonly opener: { readonly token: number; readonly lifeDescriptor: number };
}

/** Closing it leaves the descriptor open. */
export function fileStore(file: { readonly descriptor: number }, check?: (isWrite: boolean) => void): PageStore {
  return {
    read(offset, bytes) {
      check?.(false);
      moveAll('read', offset, bytes.length, (done) =>
        fs.readSync(file.descriptor, bytes, done, bytes.length - done, offset + done),
      );
    },
    write(offset, bytes) {
      check?.(true);
      moveAll('write', offset, bytes.length, (done) =>
        fs.writeSync(file.descriptor, bytes, done, bytes.length - done, offset + done),
      );
    },
    close() {},
  };
}

export async function createStoreFile(
  directory: string | undefined,
  { token, lifeDescriptor }: Liveness,
): Promise<OpenFile> {
  const path = uniquePath(directory ?? diskDirectory());
  const descriptor = fs.openSync(path, 'wx+', 0o600);
  fs.unlinkSync(path);
  const locator: StoreLocator = { type: 'file', isRemote: false, descriptor, opener: { token, lifeDescriptor } };
  return { locator, store: { ...fileStore(locator), close: () => fs.closeSync(descriptor) } };
}

export function openStoreLocator(locator: FileLocator): PageStore {
  const { opener } = locator as StoreLocator;
  return fileStore(locator as StoreLocator, () => {
    if (!isAlive(opener.token, opener.lifeDescriptor))
      throw new Error('the thread that created the device has ended, and closed its store');
  });
}
