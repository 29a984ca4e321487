// The one way to files, wherever they are: bytes by key, under a folder, an S3 prefix, a URL or a directory handle.
//
//   place.ts   `placeOf(location, options)` checks what a user gave; `within(place, 'a/b')` goes down a folder
//   open.ts    `storeAt(place)` gives its `KeyStore`
import { invalidArgument } from '../../../base/memory-error.js';

export interface S3Credentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

export interface WebPlace {
  readonly kind: 'http' | 's3';
  /** For S3, of the bucket. */
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
  readonly region?: string;
  readonly credentials?: S3Credentials;
}

/** Where a file or a folder is. It survives `structuredClone`, and may hold credentials: show only `nameOf` it. */
export type Place = { readonly rootName: string; readonly path: readonly string[] } & (
  | { readonly kind: 'folder'; readonly root: string }
  | { readonly kind: 'handle'; readonly root: FileSystemDirectoryHandle | FileSystemFileHandle | Blob }
  | WebPlace
);

/** A negative offset counts from the end. */
export type ByteRange = readonly [offset: number, length: number];

export interface GetOptions {
  /** What lies past the end is left out. */
  range?: ByteRange;
  /** More bytes than this are an error, and are not read. */
  limit?: number;
  /** Where the bytes may be put, if they fit. */
  spare?: Uint8Array;
  signal?: AbortSignal;
}

export interface Found {
  readonly bytes: Uint8Array;
  /** Of the whole value. A server on another origin may hide it. */
  readonly size: number | undefined;
  /** It differs once the value has been replaced. */
  readonly version: string;
  /** When it was written and when it was read, in milliseconds by the store's clock, where that is known. */
  readonly modifiedAt?: number;
  readonly servedAt?: number;
}

/** A value that is written in pieces, and appears whole at `commit`. */
export interface Upload {
  /** Pieces must then come in order. */
  readonly isSequential: boolean;
  write(offset: number, bytes: Uint8Array): Promise<void>;
  commit(): Promise<void>;
  abort(): Promise<void>;
}

/** A folder that is filled out of sight, and takes another's place at `commit`. */
export interface Staging extends Pick<Upload, 'commit' | 'abort'> {
  readonly place: Place;
}

/** Keys are paths with `/`, and `''` is the place itself as a file. Bytes that are written must not be shared. */
export interface KeyStore {
  readonly place: Place;
  /** `undefined` means that there certainly is no such key. Anything else that goes wrong throws. */
  get(key: string, options?: GetOptions): Promise<Found | undefined>;
  /** Readers see the old value or the new, whoever else puts it meanwhile. It survives a power cut after `sync`. */
  put(key: string, bytes: Uint8Array, signal?: AbortSignal): Promise<void>;
  /** A key that is missing is no error. */
  delete(keys: readonly string[], signal?: AbortSignal): Promise<void>;
  /** All the keys. With `isShallow`, only the top folder's names, of which a folder's ends in `/`. */
  list(isShallow?: boolean): Promise<string[]>;
  /** Deletes the folder and all that is in it. */
  clear(): Promise<void>;
  /** Makes what any thread has done to these keys durable. */
  sync(keys: Iterable<string>): Promise<void>;
  upload(key: string, size: number, signal?: AbortSignal): Promise<Upload>;
  /** A line for the file, or for each in the folder, that changes with its contents. A web server lists nothing. */
  stamps?(): Promise<string[]>;
  /** Only a local folder can tell itself from one that has taken its place, change a file in place, or be renamed. */
  identity?(): string | undefined;
  patch?(key: string, version: string, pieces: Iterable<readonly [offset: number, bytes: Uint8Array]>): void;
  stage?(): Promise<Staging>;
}

/** For one tile. */
export const REQUESTS_IN_FLIGHT = 8;

/** Refuses a key that would leave its folder. */
export function partsOf(key: string): string[] {
  const parts = key ? key.split('/') : [];
  if (parts.every((part) => !/^\.{0,2}$|[\\\0]/.test(part))) return parts;
  throw invalidArgument(`'${key}' is not a path within a folder: it has an empty part, '.', '..' or a backslash.`);
}

export const within = (place: Place, key: string): Place => ({ ...place, path: [...place.path, ...partsOf(key)] });

/** For messages. It has no credentials and no query. */
export const nameOf = ({ rootName, path }: Place, key = ''): string =>
  [rootName, ...path, ...(key ? [key] : [])].join('/');

export const randomName = (): string => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

export const isRemote = ({ kind }: Place): boolean => kind === 'http' || kind === 's3';

/** Returns a test for the file or folder that is in `store` now. On a local disk it follows links and renames. */
export function recognizerOf(store: KeyStore): (other: KeyStore) => boolean {
  const rootOf = (place: Place): unknown => ('root' in place ? place.root : place.url);
  const [{ place }, identity] = [store, store.identity?.()];
  if (identity) return (other) => other.identity?.() === identity;
  return (other) => rootOf(other.place) === rootOf(place) && nameOf(other.place) === nameOf(place);
}

/** On S3, a key may have the name of a folder, and is not in its way. */
export const isFileInTheWay = async (store: KeyStore): Promise<boolean> =>
  Boolean(store.stage && (await store.get('', { range: [0, 1] })));

/** The bytes of a value that a `get` asks for. */
export function spanOf(size: number, { range, limit = Infinity }: GetOptions): [begin: number, end: number] {
  const [offset, length] = range ?? [0, size];
  const begin = offset < 0 ? Math.max(0, size + offset) : Math.min(size, offset);
  const end = Math.min(size, begin + length);
  if (end - begin > limit) throw new Error(`it has ${size} bytes, and can have at most ${limit}`);
  return [begin, end];
}
