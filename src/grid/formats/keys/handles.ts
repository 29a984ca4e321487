// A directory handle, a file handle or a blob. A browser writes to a copy, which replaces the file when it is closed.
import { type Found, type GetOptions, type KeyStore, type Place, type Upload, partsOf, spanOf } from './store.js';

type Directory = FileSystemDirectoryHandle;

/** A `File` cannot be read once its file has been replaced. */
const READ_TRIES = 3;

const orMissing = <T>(work: Promise<T>): Promise<T | undefined> =>
  work.catch((error: Error) => (error.name === 'NotFoundError' ? undefined : Promise.reject(error)));

async function keysIn(folder: Directory, isShallow?: boolean): Promise<string[]> {
  const keys: string[][] = [];
  for await (const [name, entry] of folder.entries()) {
    if (entry.kind === 'file') keys.push([name]);
    else keys.push((isShallow ? [''] : await keysIn(entry as Directory)).map((key) => `${name}/${key}`));
  }
  return keys.flat();
}

export function handleStore(place: Place & { kind: 'handle' }): KeyStore {
  const { root } = place;

  async function folderAt(parts: readonly string[], create = false): Promise<Directory> {
    if (!('getDirectoryHandle' in root)) throw new Error('it is a file, not a directory');
    let folder = root;
    for (const name of parts) folder = await folder.getDirectoryHandle(name, { create });
    return folder;
  }

  async function fileAt(key: string, create = false): Promise<FileSystemFileHandle> {
    const parts = [...place.path, ...partsOf(key)];
    if (parts.length) return (await folderAt(parts.slice(0, -1), create)).getFileHandle(parts.at(-1)!, { create });
    if ('getFile' in root) return root;
    throw new Error('it is not a file handle');
  }

  async function removeEntry(parts: readonly string[], recursive = false): Promise<void> {
    await orMissing(folderAt(parts.slice(0, -1)).then((folder) => folder.removeEntry(parts.at(-1)!, { recursive })));
  }

  async function upload(key: string): Promise<Upload> {
    const old = await orMissing(fileAt(key));
    const stream = await (old ?? (await fileAt(key, true))).createWritable();
    return {
      isSequential: false,
      write: (position, data) => stream.write({ type: 'write', position, data: data as Uint8Array<ArrayBuffer> }),
      commit: () => stream.close(),
      async abort() {
        await stream.abort().catch(() => {});
        if (!old) await removeEntry([...place.path, ...partsOf(key)]);
      },
    };
  }

  async function get(key: string, options: GetOptions = {}, tries = READ_TRIES): Promise<Found | undefined> {
    const isFolder = !key && (await folderAt(place.path).catch(() => undefined));
    if (isFolder) return undefined;
    const blob = 'size' in root && !key ? root : await orMissing(fileAt(key).then((file) => file.getFile()));
    if (!blob) return undefined;
    const part = blob.slice(...spanOf(blob.size, options));
    const version = `${blob === root || (blob as File).lastModified} ${blob.size}`;
    return part.arrayBuffer().then(
      (buffer) => ({ bytes: new Uint8Array(buffer), size: blob.size, version }),
      (error: unknown) => (tries > 1 ? get(key, options, tries - 1) : Promise.reject(error)),
    );
  }

  return {
    place,
    get,
    async put(key, bytes) {
      const file = await upload(key);
      await file
        .write(0, bytes)
        .then(file.commit)
        .catch((error: unknown) => file.abort().then(() => Promise.reject(error)));
    },
    async delete(keys) {
      for (const key of keys) await removeEntry([...place.path, ...partsOf(key)]);
    },
    list: async (isShallow) => (await orMissing(folderAt(place.path).then((one) => keysIn(one, isShallow)))) ?? [],
    async clear() {
      if (place.path.length) return removeEntry(place.path, true);
      for (const name of await this.list(true)) await removeEntry([name.replace(/\/$/, '')], true);
    },
    async sync() {},
    upload,
  };
}
