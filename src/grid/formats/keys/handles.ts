// A directory handle, a file handle or a blob. A browser writes to a copy, which replaces the file when it is closed.
import { type KeyStore, type Place, type Upload, partsOf, spanOf } from './store.js';

type Directory = FileSystemDirectoryHandle;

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

  return {
    place,
    async get(key, options = {}) {
      const isFolder = !key && (await folderAt(place.path).catch(() => undefined));
      if (isFolder) return undefined;
      const blob = 'size' in root && !key ? root : await orMissing(fileAt(key).then((file) => file.getFile()));
      if (!blob) return undefined;
      const bytes = new Uint8Array(await blob.slice(...spanOf(blob.size, options)).arrayBuffer());
      return { bytes, size: blob.size, version: `${blob === root || (blob as File).lastModified} ${blob.size}` };
    },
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
