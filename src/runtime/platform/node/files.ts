// Reading and writing a descriptor, and the file that a device pages to.
import fs from 'node:fs';
import { basename } from 'node:path';
import { type Liveness, type FileLocator, type OpenFile, type PageStore, IMMORTAL } from '../platform.js';
import { attempt } from './attempt.js';
import { identityOf, namesOf, openChecked, statOf } from './descriptors.js';
import { fileMover } from './file-mover.js';
import { isAlive } from './liveness.js';
import { diskDirectory, uniquePath } from './temp-directory.js';

interface StoreLocator extends FileLocator {
  readonly descriptor: number;
  readonly identity: string;
  /** The name that it had, which no other file has had. Its inode may be used again. */
  readonly name: string;
  /**
   * The liveness handle of the thread that opened the store. If that is a worker, the descriptor closes when it ends.
   */
  readonly opener: { readonly token: number; readonly lifeDescriptor: number };
}

/** Closing it leaves the descriptor open. */
export function fileStore(file: { readonly descriptor: number }, check?: (isWrite: boolean) => void): PageStore {
  return { read: fileMover('read', file, check), write: fileMover('write', file, check), close() {} };
}

export async function createStoreFile(
  directory: string | undefined,
  { token, lifeDescriptor }: Liveness,
): Promise<OpenFile> {
  const path = uniquePath(directory ?? diskDirectory());
  const descriptor = fs.openSync(path, 'wx+', 0o600);
  fs.unlinkSync(path);
  const locator: StoreLocator = {
    type: 'file',
    isRemote: false,
    descriptor,
    identity: identityOf(statOf(descriptor)),
    name: basename(path),
    opener: { token, lifeDescriptor },
  };
  return { locator, store: { ...fileStore(locator), close: () => fs.closeSync(descriptor) } };
}

const OPENER_ENDED = 'the thread that created the device has ended, and closed its store';

/** A descriptor of this thread's own for the store, where the system can give one. */
function reopenStore({ descriptor, identity, name }: StoreLocator): number | undefined {
  const isStore = (own: number): boolean =>
    identityOf(statOf(own)) === identity && (attempt(() => fs.readlinkSync(namesOf(own)[0]).includes(name)) ?? true);
  for (const path of namesOf(descriptor)) {
    const own = attempt(() =>
      fs.statSync(path).isFile() ? openChecked(path, fs.constants.O_RDWR, isStore) : undefined,
    );
    if (own !== undefined) return own;
  }
}

export function openStoreLocator(locator: FileLocator): PageStore {
  const { descriptor, identity, opener } = locator as StoreLocator;
  const isShared = attempt(() => identityOf(statOf(descriptor))) === identity;
  if (isShared && opener.lifeDescriptor === IMMORTAL) return fileStore({ descriptor });
  // A worker's descriptors close a little before its end shows, and their numbers may then be other files'.
  const own = reopenStore(locator as StoreLocator);
  if (own !== undefined) return { ...fileStore({ descriptor: own }), close: () => fs.closeSync(own) };
  const isOpen = (): boolean => isAlive(opener.token, opener.lifeDescriptor);
  if (!isShared)
    throw new Error(isOpen() ? "threads cannot reach each other's files here. Use a memory store" : OPENER_ENDED);
  return fileStore({ descriptor }, () => {
    if (!isOpen() || identityOf(statOf(descriptor)) !== identity) throw new Error(OPENER_ENDED);
  });
}
