// The files that users put arrays on. On each thread, a device's arrays on one file share one descriptor.
import fs from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { FileOwner, FileLocator, UserFile, UserStore } from '../platform.js';
import { attempt, codeOf } from './attempt.js';
import { checkClaims, claimBytes, releaseClaims } from './claims.js';
import { identityOf, namesOf, openChecked, peek, statOf } from './descriptors.js';
import { digest } from './digest.js';
import { fileStore } from './files.js';

export interface UserLocator extends FileLocator {
  readonly path: string;
  readonly size: number;
  readonly isWritable: boolean;
  readonly identity: string;
  /** Equal for the arrays that share a descriptor. */
  readonly key: string;
  /** What the thread that named the file found: its descriptor, and how many names the file had. */
  readonly descriptor: number;
  readonly links: number;
  readonly claims: readonly string[];
}

interface Shared {
  descriptor: number;
  isWritable: boolean;
  /** Stores, and async syncs. */
  users: number;
  hasSynced: boolean;
  /** The last async sync in line. They take turns, since a descriptor reports a failure once. */
  syncing?: Promise<unknown>;
  /** Opened before the async sync in progress, and so told of the same failures, for a blocking sync meanwhile. */
  witness?: number;
}

/** Devices do not share, or one would take the report of a failed sync from the other. */
const open = /* @__PURE__ */ new Map<string, Shared>();

/** What systems and sandboxes that cannot sync a directory say. */
const CANNOT_SYNC_DIRECTORY = ['EISDIR', 'EPERM', 'EACCES', 'EINVAL', 'EBADF', 'ENOTSUP', 'ERR_ACCESS_DENIED'];

let refusesSync: boolean | undefined;

/** Node's permission model may refuse `fsync`. Each write then waits for the disk, which leaves a sync no work. */
function writesThrough(): boolean {
  if (refusesSync === undefined && 'permission' in process && 'O_SYNC' in fs.constants) {
    try {
      fs.fsyncSync(2 ** 31 - 1);
    } catch (error) {
      refusesSync = codeOf(error) === 'ERR_ACCESS_DENIED';
    }
  }
  return refusesSync === true;
}

function flagsFor(isWritable: boolean): number {
  const { O_RDONLY, O_RDWR, O_SYNC } = fs.constants;
  return isWritable ? O_RDWR | (writesThrough() ? O_SYNC : 0) : O_RDONLY;
}

/** By its path or, if it has been moved, through a descriptor where the system offers that. */
function reopen({ path, identity }: UserLocator, descriptor: number, isWritable: boolean): number {
  let failure: unknown;
  for (const name of [path, ...namesOf(descriptor)]) {
    try {
      const found = name === path ? fs.statSync(path, { bigint: true }) : peek(descriptor);
      const isSame = (own: number): boolean => identityOf(statOf(own)) === identity;
      const own = found && identityOf(found) === identity ? openChecked(name, flagsFor(isWritable), isSame) : undefined;
      if (own !== undefined) return own;
      throw new Error(`${path} has been replaced by another file`);
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure;
}

function lossOfName({ path, identity, links }: UserLocator, descriptor: number): string | undefined {
  const found = attempt(() => fs.statSync(path, { bigint: true }));
  if (found) return identityOf(found) === identity ? undefined : `${path} has been replaced by another file`;
  // One that still has as many names has only been moved.
  return statOf(descriptor).nlink < links ? `${path} has been deleted` : undefined;
}

/** `opened` is a descriptor that the caller gives up. */
export function openUserLocator(locator: UserLocator, opened?: number): UserStore {
  const { path, size, isWritable, key } = locator;
  let found = open.get(key);
  if (!found || (isWritable && !found.isWritable)) {
    const descriptor = opened ?? reopen(locator, found?.descriptor ?? locator.descriptor, isWritable);
    if (found) fs.closeSync(found.descriptor);
    open.set(key, (found = Object.assign(found ?? { users: 0, hasSynced: false }, { descriptor, isWritable })));
  } else if (opened !== undefined) {
    fs.closeSync(opened);
  }
  const file = found;
  file.users++;

  function close(): void {
    if (--file.users) return;
    open.delete(key);
    fs.closeSync(file.descriptor);
  }
  async function syncInTurn(before: Promise<unknown> | undefined): Promise<void> {
    if (writesThrough()) return;
    if (before) await before;
    const witness = (file.witness = attempt(() => reopen(locator, file.descriptor, true)));
    try {
      await new Promise<void>((done, fail) => fs.fsync(file.descriptor, (error) => (error ? fail(error) : done())));
    } finally {
      file.witness = undefined;
      if (witness !== undefined) fs.closeSync(witness);
    }
  }
  return {
    ...fileStore(file, (isWrite) => {
      // A write past a truncation would leave a hole, which would then read as zeros.
      if (isWrite && fs.fstatSync(file.descriptor).size < size)
        throw new Error(`${path} has been cut to less than its ${size} bytes`);
      if (isWrite) checkClaims(locator.claims);
    }),
    close,
    sync() {
      if (writesThrough()) return;
      fs.fsyncSync(file.descriptor);
      if (file.witness !== undefined) fs.fsyncSync(file.witness);
      file.hasSynced = true;
    },
    syncAsync() {
      file.users++;
      const synced = syncInTurn(file.syncing);
      const ended = (file.syncing = synced
        .then(
          () => (file.hasSynced = true),
          () => {},
        )
        .then(() => {
          if (file.syncing === ended) file.syncing = undefined;
          attempt(close);
        }));
      return synced;
    },
    mayMissFailure: (isAsync) => !writesThrough() && (file.syncing ? !isAsync : !file.hasSynced),
    lossOfName: () => lossOfName(locator, file.descriptor),
  };
}

function openOrCreate(path: string, isWritable: boolean): { descriptor: number; isNew: boolean } {
  const { O_CREAT, O_EXCL, O_NONBLOCK } = fs.constants;
  const flags = flagsFor(isWritable) | (isWritable ? O_CREAT : 0) | O_NONBLOCK;
  try {
    // Only an exclusive open proves that the file is this call's to remove.
    if (isWritable) return { descriptor: fs.openSync(path, flags | O_EXCL), isNew: true };
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  return { descriptor: fs.openSync(path, flags), isNew: false };
}

/** A file's name is durable only once its directory has been synced. */
function syncDirectoryOf(path: string): void {
  let descriptor: number | undefined;
  try {
    fs.fsyncSync((descriptor = fs.openSync(dirname(fs.realpathSync(path)), 'r')));
  } catch (error) {
    if (!CANNOT_SYNC_DIRECTORY.includes(codeOf(error))) throw error;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

export function openUserFile(
  name: string | URL,
  begin: number,
  size: number,
  isWritable: boolean,
  owner: FileOwner,
): UserFile {
  const path = typeof name === 'string' ? resolve(name) : fileURLToPath(name.href);
  const { descriptor, isNew } = openOrCreate(path, isWritable);
  let claims: string[] = [];
  let isGrown = false;
  function restore(descriptor: number): void {
    // If its length is not what this call made it, another process is using it.
    if (isGrown && [0, size].includes(fs.fstatSync(descriptor).size)) {
      fs.ftruncateSync(descriptor, 0);
      if (isNew) fs.rmSync(path, { force: true });
    }
    releaseClaims(claims);
  }
  try {
    const stats = statOf(descriptor);
    if (!stats.isFile()) throw new Error('it is not a regular file');
    const grows = isWritable && stats.size === 0n;
    if (!grows && stats.size < size) throw new Error(`it holds ${stats.size} bytes, and the array needs ${size}`);
    // Some network file systems number every file 0.
    const inode = stats.ino || digest(fs.realpathSync(path));
    if (isWritable && begin < size) claims = claimBytes(path, stats.dev, inode, begin, size, owner);
    if (grows && fs.fstatSync(descriptor).size < size) {
      isGrown = true;
      // Unlike a truncation, this cannot cut what another process has just added.
      if (begin < size) fs.writeSync(descriptor, new Uint8Array(1), 0, 1, size - 1);
      else fs.ftruncateSync(descriptor, size);
    }
    if (grows) syncDirectoryOf(path);
    isGrown ||= isNew && size === 0;
    const identity = identityOf(stats);
    const key = `${owner.id} ${identity}${stats.ino ? '' : inode}`;
    const known = { path, size, isWritable, identity, key, links: Number(stats.nlink), claims };
    const store = openUserLocator({ type: 'file', isRemote: false, descriptor, ...known }, descriptor);
    const locator: UserLocator = { type: 'file', isRemote: false, descriptor: open.get(key)!.descriptor, ...known };
    function abandon(): void {
      restore(locator.descriptor);
      void store.close();
    }
    return { locator, store, volume: stats.dev, inode, abandon };
  } catch (error) {
    restore(descriptor);
    fs.closeSync(descriptor);
    throw error;
  }
}

export function releaseUserFile(locator: FileLocator): void {
  releaseClaims((locator as UserLocator).claims);
}
