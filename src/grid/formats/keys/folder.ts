// A local folder, in Node. A value is written under a temporary name, synced, and renamed.
import * as fs from 'node:fs';
import { hostname } from 'node:os';
import { basename, dirname, join, relative, sep } from 'node:path';
import { promisify } from 'node:util';
import { MiB } from '../../../base/units.js';
import { roomFor } from '../cells.js';
import { type KeyStore, type Place, type Staging, type Upload, partsOf, spanOf } from './store.js';

const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;
const versionOf = ({ ino, size }: fs.Stats): string => `${ino} ${size}`;

/** Resolves to `undefined` if `work` fails with one of these codes. */
const unless = <T>(work: Promise<T>, ...codes: string[]): Promise<T | undefined> =>
  work.catch((error: unknown) => (codes.includes(codeOf(error)!) ? undefined : Promise.reject(error)));

const remove = (path: string): Promise<void> => fs.promises.rm(path, { recursive: true, force: true });

const temporaryStem = (path: string): string =>
  `.${basename(path).slice(0, 40)}.partial-${hostname().replace(/\W/g, '').slice(0, 40)}-`;
const temporaryFor = (path: string): string =>
  join(dirname(path), `${temporaryStem(path)}${process.pid}-${Math.random().toString(36).slice(2)}`);

/** A long file goes to the disk while it is written, rather than all at its end. */
const SYNC_BYTES = 4 * MiB;
const REPLACED = '.replaced';

/** Follows a link, makes the parent, and removes what killed processes of this host left of their saves there. */
async function prepare(path: string): Promise<string> {
  const real = (await unless(fs.promises.realpath(path), 'ENOENT')) ?? path;
  await fs.promises.mkdir(dirname(real), { recursive: true });
  const stem = temporaryStem(real);
  for (const name of (await unless(fs.promises.readdir(dirname(real)), 'EACCES')) ?? []) {
    try {
      if (name.startsWith(stem)) process.kill(parseInt(name.slice(stem.length)), 0);
    } catch (error) {
      if (codeOf(error) !== 'ESRCH') continue;
      // It was killed between the two renames, so this is the only whole copy.
      if (name.endsWith(REPLACED) && !fs.existsSync(real)) fs.renameSync(join(dirname(real), name), real);
      else await remove(join(dirname(real), name));
    }
  }
  return real;
}

async function syncPath(path: string): Promise<void> {
  // Windows syncs no directory, and a file only if it is open for writing.
  const isFile = (await unless(fs.promises.stat(path), 'ENOENT'))?.isFile();
  const file = await unless(fs.promises.open(path, isFile ? 'r+' : 'r'), 'ENOENT', 'EISDIR', 'EPERM', 'EACCES');
  if (file) await unless(file.sync(), 'EINVAL', 'EPERM', 'ENOTSUP').finally(() => file.close());
}

function writeAll(descriptor: number, offset: number, bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length;)
    done += fs.writeSync(descriptor, bytes, done, Math.min(bytes.length - done, 2 ** 30), offset + done);
}

async function beginFile(path: string, mode?: number): Promise<Upload> {
  const temporary = temporaryFor(path);
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(temporary, 'wx', mode);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    fs.mkdirSync(dirname(path), { recursive: true });
    descriptor = fs.openSync(temporary, 'wx', mode);
  }
  const close = (): void => {
    const open = descriptor;
    descriptor = undefined;
    if (open !== undefined) fs.closeSync(open);
  };
  const sync = (): Promise<void> => promisify(fs.fdatasync)(descriptor!);
  // One that has failed stays, since the system reports a failure only once.
  let syncing: Promise<unknown> | undefined;
  let unsyncedBytes = 0;
  return {
    isSequential: false,
    async write(offset, bytes) {
      writeAll(descriptor!, offset, bytes);
      if ((unsyncedBytes += bytes.length) < SYNC_BYTES || syncing) return;
      unsyncedBytes = 0;
      (syncing = sync()).then(
        () => (syncing = undefined),
        () => {},
      );
    },
    async commit() {
      await syncing;
      await sync();
      close();
      fs.renameSync(temporary, path);
    },
    async abort() {
      await syncing?.catch(() => {});
      close();
      await remove(temporary);
    },
  };
}

async function stage(given: string, rootName: string): Promise<Staging> {
  const path = await prepare(given);
  const [root, old] = [temporaryFor(path), temporaryFor(path) + REPLACED];
  await fs.promises.mkdir(root, (await unless(fs.promises.stat(path), 'ENOENT'))?.mode);
  return {
    place: { kind: 'folder', root, rootName, path: [] },
    async commit() {
      // With no turn between the two, only a kill can leave the name empty.
      const hasOld = fs.existsSync(path);
      if (hasOld) fs.renameSync(path, old);
      try {
        fs.renameSync(root, path);
      } catch (error) {
        if (hasOld) fs.renameSync(old, path);
        throw error;
      }
      await syncPath(dirname(path));
      // Under its own name, a folder that is half removed could be put back.
      if (hasOld) fs.renameSync(old, root);
      await remove(root);
    },
    abort: () => remove(root),
  };
}

async function stampsOf(path: string, key = ''): Promise<string[]> {
  const stats = await unless(fs.promises.stat(path), 'ENOENT');
  if (!stats?.isDirectory()) return stats ? [`${key} ${stats.size} ${stats.mtimeMs}`] : [];
  const names = await fs.promises.readdir(path);
  return (await Promise.all(names.map((name) => stampsOf(join(path, name), `${key}/${name}`)))).flat();
}

export function folderStore(place: Place & { kind: 'folder' }): KeyStore {
  const root = join(place.root, ...place.path);
  const pathOf = (key: string): string => join(root, ...partsOf(key));

  async function list(folder: string, isShallow?: boolean): Promise<string[]> {
    const keys: string[][] = [];
    for (const entry of (await unless(fs.promises.readdir(folder, { withFileTypes: true }), 'ENOENT')) ?? []) {
      const path = join(folder, entry.name);
      const key = relative(root, path).replaceAll(sep, '/');
      keys.push(!entry.isDirectory() ? [key] : isShallow ? [`${key}/`] : await list(path));
    }
    return keys.flat();
  }

  return {
    place,
    // Blocking reads are several times cheaper, and the threads that make most of them have nothing else to do.
    async get(key, options = {}) {
      const path = pathOf(key);
      let descriptor: number;
      try {
        descriptor = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
      } catch (error) {
        if (codeOf(error) !== 'ENOENT') throw error;
        if (fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) throw new Error('it is a broken link');
        return undefined;
      }
      try {
        const stats = fs.fstatSync(descriptor);
        if (!key && stats.isDirectory()) return undefined;
        if (!stats.isFile()) throw new Error('it is not a regular file');
        const [begin, end] = spanOf(stats.size, options);
        const bytes = roomFor(end - begin, options.spare);
        for (let done = 0, count; done < bytes.length; done += count) {
          count = fs.readSync(descriptor, bytes, done, Math.min(bytes.length - done, 2 ** 30), begin + done);
          if (!count) throw new Error('it was cut short while it was read');
        }
        return { bytes, size: stats.size, version: versionOf(stats), modifiedAt: stats.mtimeMs };
      } finally {
        fs.closeSync(descriptor);
      }
    },
    async put(key, bytes) {
      const file = await beginFile(pathOf(key));
      try {
        await file.write(0, bytes);
        await file.commit();
      } catch (error) {
        await file.abort();
        throw error;
      }
    },
    async delete(keys) {
      for (const key of keys) await unless(fs.promises.unlink(pathOf(key)), 'ENOENT');
    },
    list: (isShallow) => list(root, isShallow),
    clear: () => remove(root),
    async sync(keys) {
      const paths = new Set([root, dirname(root)]);
      for (const key of keys) for (let path = pathOf(key); path !== root;) paths.add((path = dirname(path)));
      for (const path of paths) await syncPath(path);
    },
    async upload(key) {
      const path = await prepare(pathOf(key));
      const stats = await unless(fs.promises.stat(path), 'ENOENT');
      if (stats && !stats.isFile()) throw new Error('it is not a regular file, so it is not replaced');
      const file = await beginFile(path, stats?.mode);
      return { ...file, commit: () => file.commit().then(() => syncPath(dirname(path))) };
    },
    stamps: () => stampsOf(root),
    identity() {
      const stats = fs.statSync(root, { bigint: true, throwIfNoEntry: false });
      // An inode is soon used again.
      return stats && `${stats.dev} ${stats.ino} ${stats.birthtimeNs}`;
    },
    patch(key, version, pieces) {
      const descriptor = fs.openSync(pathOf(key), 'r+');
      try {
        if (versionOf(fs.fstatSync(descriptor)) !== version) throw new Error('it has changed since it was opened');
        for (const [offset, bytes] of pieces) writeAll(descriptor, offset, bytes);
      } finally {
        fs.closeSync(descriptor);
      }
    },
    stage: () => stage(root, [place.rootName, ...place.path].join('/')),
  };
}
