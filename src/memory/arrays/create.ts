import { platform } from '#platform';
import { ObjectField, PAGE_BYTES } from '../../../assembly/base/abi.js';
import { Backing } from '../../../assembly/memory/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { checkChoice, checkInteger, checkOptions, isUrl, show } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { type Identity, created, stageLabel } from '../device-object.js';
import { type TypedArray, type TypedArrayClass, checkTypedArrayClass, makeView } from '../../base/typed-arrays.js';
import { IMMORTAL, type UserFile } from '../../runtime/platform/platform.js';
import { Trait, isNonLocal, traitsOf } from '../heap-types.js';
import { type Resolved, resolveSource } from '../../runtime/sources/resolve.js';
import type { Source, SourceInfo } from '../../runtime/stores/store.js';
import type { ArrayDetail } from '../../runtime/stores/locator.js';
import { MiB } from '../../base/units.js';
import { flushAtExit } from './leaving.js';
import { sourcesOf } from './sources.js';
import { ChunkedArray } from './chunked-array.js';

export interface PagedArrayOptions {
  name?: string;
  /** Elements in a chunk. By default a chunk is 1 MiB: less under a small budget, more for a huge array. */
  chunkLength?: number;
  /** In Node, a raw file of elements in the machine's byte order, which the array pages from, and to, in place. */
  file?: string | URL;
  /** By default `'read'`. With `'read-write'`, a missing or empty file is created, full of zeros. */
  access?: 'read' | 'read-write';
  /** Anything else that holds the array's bytes: a URL, a `Blob`, a file handle, or code of your own. */
  source?: Source;
  /** Bytes to skip at the start of `file` or `source`. */
  offset?: number;
}

const MAX_ARRAY_BYTES = 2 ** 40;

function defaultChunkBytes(connection: Connection, bytes: number, segment: number): number {
  const fitsBudget = 2 ** Math.floor(Math.log2(connection.core.budgetOfSegment(segment) / 16));
  const fitsTable = 2 ** Math.ceil(Math.log2(bytes / (connection.settings.maxObjects / 8)));
  return Math.max(PAGE_BYTES, Math.min(MiB, fitsBudget), fitsTable);
}

/** The id of the thread that created the device. */
const OWNER = 1;

function openFile(
  { core, shared }: Connection,
  path: string | URL,
  begin: number,
  end: number,
  isWritable: boolean,
): UserFile {
  if (typeof path !== 'string' && !isUrl(path))
    throw invalidArgument(`file must be a path or a URL, not ${show(path)}.`);
  try {
    const owner = { id: shared.id, token: core.tokenOfThread(OWNER), lifeDescriptor: core.lifeDescriptorOf(OWNER) };
    return platform.openUserFile(path, begin, end, isWritable, owner);
  } catch (cause) {
    throw invalidArgument(`createPagedArray cannot use the file ${path}: ${(cause as Error).message}.`, { cause });
  }
}

export function createPagedArray<T extends TypedArray>(
  Class: typeof ChunkedArray,
  connection: Connection,
  Type: TypedArrayClass<T>,
  length: number,
  options: PagedArrayOptions,
): ChunkedArray<T> {
  const { adapter } = connection.settings;
  checkTypedArrayClass(Type);
  const elementBytes = Type.BYTES_PER_ELEMENT;
  const bytes = checkInteger('length', length, 0, MAX_ARRAY_BYTES / elementBytes) * elementBytes;
  // Chunks are coherent on every adapter, since a flush writes what their frames hold.
  const hostTraits = traitsOf('uma', 'host');
  const segment = Number(isNonLocal(adapter, hostTraits));
  checkOptions('options', options, ['name', 'chunkLength', 'file', 'access', 'source', 'offset']);
  const { name = '', file, access, source, offset = 0 } = options;
  const { chunkLength = defaultChunkBytes(connection, bytes, segment) / elementBytes } = options;
  const chunkBytes = Math.min(length || 1, checkInteger('chunkLength', chunkLength, 1)) * elementBytes;
  const isWritable = checkChoice('access', access ?? 'read', ['read', 'read-write']) === 1;
  checkInteger('offset', offset, 0, 2 ** 52);
  if (file !== undefined && source !== undefined)
    throw invalidArgument('A paged array takes a file or a source, not both.');
  if (file === undefined && source === undefined && (access !== undefined || offset)) {
    throw invalidArgument('access and offset describe a file or a source.');
  }
  if (bytes / chunkBytes >= connection.settings.maxObjects) {
    throw invalidArgument(
      `A chunkLength of ${chunkLength} makes more chunks than the device's limit of ${connection.settings.maxObjects} objects.`,
    );
  }
  stageLabel(connection, name);

  const opened = file === undefined ? undefined : openFile(connection, file, offset, offset + bytes, isWritable);
  const workers: Parameters<typeof resolveSource>[2] = [];
  try {
    const info: SourceInfo = { access: access ?? 'read', offset, byteLength: bytes, chunkBytes, isBlocking: false };
    const [place, store]: Partial<Resolved> = source === undefined ? [] : resolveSource(source, info, workers);
    const locator: ArrayDetail['backing'] = opened?.locator ?? (place && { type: 'source' });
    const remote = place?.[3] ? Backing.RemoteChunks : Backing.Remote;
    const backing = opened ? Backing.File : place ? remote : Backing.Store;
    const traits = hostTraits | (isWritable ? Trait.WritesToFile : locator ? Trait.ReadOnly : 0);
    // A subclass, such as Buffer, is known on other threads by the class that it extends.
    const type = makeView(Type, new ArrayBuffer(0), 0, 0)[Symbol.toStringTag];
    const detail = JSON.stringify({ type, offset, backing: locator } satisfies ArrayDetail);
    stageLabel(connection, name, detail);
    const result = connection.core.createPagedArray(
      bytes,
      chunkBytes,
      backing,
      segment,
      traits,
      name.length,
      detail.length,
      opened?.volume ?? 0n,
      opened?.inode ?? 0n,
      offset,
      isWritable,
    );
    const identity = created(connection, result, name, 'createPagedArray');
    const array = new Class(
      identity,
      classNamed(type) as TypedArrayClass<T>,
      length,
      chunkBytes / elementBytes,
      traits,
    );
    if (opened) connection.driver.backingOf(array.record, array.generation, opened.store);
    if (place) sourcesOf(connection).define(array.handle, [place, info, connection.settings.storeTimeout], store);
    if (isWritable) flushAtExit(connection);
    // It keeps the claim on the file alive, however long this thread computes.
    if (isWritable) connection.needService();
    return array;
  } catch (error) {
    opened?.abandon();
    for (const worker of workers) worker.terminate();
    throw error;
  }
}

function classNamed(name: string): TypedArrayClass {
  return (globalThis as unknown as Record<string, TypedArrayClass>)[name];
}

/** `fields` are the results of `identifyObject`. */
export function openPagedArray(
  Class: typeof ChunkedArray,
  identity: Identity,
  fields: Float64Array,
  detail: string,
): ChunkedArray {
  const Type = classNamed((JSON.parse(detail) as ArrayDetail).type);
  const elementBytes = Type.BYTES_PER_ELEMENT;
  const [length, chunkLength] = [fields[ObjectField.Size] / elementBytes, fields[ObjectField.Offset] / elementBytes];
  const traits = fields[ObjectField.Traits];
  // An owner that may be terminated cannot be left to flush what this thread writes.
  if (traits & Trait.WritesToFile && identity.connection.core.lifeDescriptorOf(OWNER) !== IMMORTAL)
    flushAtExit(identity.connection);
  return new Class(identity, Type, length, chunkLength, traits);
}
