// The files behind a browser's handles.
import { moveAll } from '../platform/move-all.js';
import type { SourceInfo, Store } from '../stores/store.js';
import { blobStore } from './blobs.js';

/** TypeScript declares these only for workers. */
export interface SyncFile {
  read(bytes: Uint8Array, options: { at: number }): number;
  write(bytes: Uint8Array, options: { at: number }): number;
  flush(): void;
  close(): void;
}
export type SyncFileHandle = FileSystemFileHandle & { createSyncAccessHandle(): Promise<SyncFile> };

export function syncMover(file: SyncFile, verb: 'read' | 'write'): (offset: number, bytes: Uint8Array) => number {
  return (offset, bytes) => {
    moveAll(verb, offset, bytes.length, (done) => file[verb](bytes.subarray(done), { at: offset + done }));
    return bytes.length;
  };
}

/** Where there is no sync handle, writes go to a copy of the file, which replaces it when they are flushed or read. */
function streamedStore(handle: FileSystemFileHandle): Store {
  let stream: FileSystemWritableFileStream | undefined;
  let written: [begin: number, end: number][] = [];
  /** A failure takes earlier writes with it, which the next flush must report. */
  let loss: unknown;
  let last: Promise<unknown> = Promise.resolve();
  const inTurn = <T>(action: () => Promise<T>): Promise<T> => (last = last.then(action, action));
  async function change(action: () => Promise<void> | undefined): Promise<void> {
    try {
      await action();
    } catch (error) {
      stream = undefined;
      throw (loss = error);
    }
  }
  async function commit(): Promise<void> {
    await change(() => stream?.close());
    stream = undefined;
    written = [];
  }
  return {
    read: (offset, target, call) =>
      inTurn(async () => {
        if (written.some(([begin, end]) => begin < offset + target.length && offset < end)) {
          if (loss) throw loss;
          await commit();
        }
        return blobStore(await handle.getFile()).read(offset, target, call);
      }),
    write: (position, data) =>
      inTurn(async () => {
        stream ??= await handle.createWritable({ keepExistingData: true });
        written.push([position, position + data.length]);
        await change(() => stream!.write({ type: 'write', position, data: data as Uint8Array<ArrayBuffer> }));
        return data.length;
      }),
    flush: () =>
      inTurn(async () => {
        const failure = await commit().then(
          () => loss,
          (error: unknown) => error,
        );
        loss = undefined;
        if (failure) throw failure;
      }),
    close: () => inTurn(commit),
  };
}

export async function handleStore(handle: SyncFileHandle, { access, offset, byteLength }: SourceInfo): Promise<Store> {
  const blob = await handle.getFile();
  const end = offset + byteLength;
  const isReadOnly = access === 'read';
  if (blob.size < end && (blob.size || isReadOnly))
    throw new Error(`${handle.name} holds ${blob.size} bytes, and the array needs ${end}`);
  if (isReadOnly) return blobStore(blob);
  const file = await handle.createSyncAccessHandle?.().catch((error: Error) => {
    // Only a file in OPFS has one.
    if (error.name !== 'InvalidStateError') throw error;
  });
  const store: Store = file
    ? {
        read: syncMover(file, 'read'),
        write: syncMover(file, 'write'),
        flush: () => file.flush(),
        close: () => file.close(),
        borrows: true,
      }
    : streamedStore(handle);
  try {
    const call = { signal: new AbortController().signal };
    if (blob.size < end) {
      await store.write!(end - 1, new Uint8Array(1), call);
      await store.flush!(call);
    }
    return store;
  } catch (error) {
    await store.close!();
    throw error;
  }
}
