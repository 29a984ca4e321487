// All that differs between Node and browsers. The build resolves `#platform` to one implementation of it.

/** Moves all of `bytes` to or from `offset`, or fails. */
export interface PageStore {
  read(offset: number, bytes: Uint8Array, cancel?: AbortController): void | Promise<void>;
  write(offset: number, bytes: Uint8Array, cancel?: AbortController): void | Promise<void>;
  close(): void | Promise<void>;
}

/** A `BroadcastChannel`. */
export interface Channel {
  onmessage: unknown;
  postMessage(message: unknown): void;
  close(): void;
  unref?(): void;
}

/** One thread's way to a user's file. */
export interface UserStore extends PageStore {
  /** Makes what was written durable. A failure may be reported only once. */
  sync(): void;
  syncAsync(): Promise<void>;
  /**
   * Whether a sync that is already pending, on any thread, could take the report of a failure from the next one here.
   */
  mayMissFailure(isAsync: boolean): boolean;
  /** Says so if the file has been deleted, or its path now names another. */
  lossOfName(): string | undefined;
}

/** A device, and the liveness handle of the thread that it ends with. */
export interface FileOwner {
  readonly id: string;
  readonly token: number;
  readonly lifeDescriptor: number;
}

/** What another thread needs in order to reach a store or file that the platform has opened. It is plain JSON. */
export interface FileLocator {
  readonly type: 'file';
  /** Only the service thread can open it. */
  readonly isRemote: boolean;
  /** Of a remote one: its name, and a shared word that holds its `Place`. */
  readonly kept?: { readonly name: string; readonly place: Int32Array };
  /** Of a browser's store: a word that counts the pages which it keeps in ordinary memory. */
  readonly heapPages?: Int32Array;
}

/** Where the first service thread to page has put the store. Only a file outlives that thread. */
export const enum Place {
  Nowhere,
  File,
  Heap,
}

/** An open file, and the way to it for other threads. A remote one has no `store` on the thread that made it. */
export interface OpenFile {
  locator: FileLocator;
  store?: PageStore;
}

export interface UserFile extends OpenFile {
  /** These two are the same by whatever path the file is opened. */
  volume: bigint;
  inode: bigint;
  /** Closes it, and leaves it as it was before it was opened: missing, empty or untouched. */
  abandon(): void;
}

/** The lifeDescriptor of a thread that outlives all others. */
export const IMMORTAL = -1;
/** The lifeDescriptor of a thread whose end no other could notice. It always passes for alive. */
export const UNPROVEN = -2;

/** Proof of life of this thread, by which others notice its death. */
export interface Liveness {
  /** From 3 to 2^31 - 1, and different for each thread. */
  readonly token: number;
  readonly lifeDescriptor: number;
  /** Why it is `UNPROVEN`. Such a thread may have a device only to itself. */
  readonly obstacle?: string;
  release(): void | Promise<void>;
}

/** Why a service thread did not start, if none of its code ran. */
export class WorkerRefused extends Error {}

export interface ServiceThread {
  /** Set if it was refused at once, which its caller may need to know before it blocks. */
  readonly refusal?: WorkerRefused;
  /** Settles when the thread has reported its start, or has ended before that. */
  readonly started: Promise<void>;
  /** Resolves once it has ended, with what it threw, if anything. */
  readonly ended: Promise<unknown>;
  /** Waits for it to end by itself, and ends it after `graceMs`. */
  stop(graceMs: number): Promise<void>;
}

export interface Platform {
  readonly defaultBudget: number;
  readonly defaultMaxObjects: number;
  /** Whether `isAlive` learns of a death, and a new thread starts, only between this thread's tasks. */
  readonly dependsOnEventLoop: boolean;
  /** Whether the environment asks for the debug layer. */
  wantsDebug?(): boolean;
  /** Whether this thread may sleep. */
  canBlock(): boolean;
  /** Why memory cannot be shared with other threads here, if it cannot. */
  sharingObstacle(): string | undefined;
  /** Copies between views of different buffers and equal length, either of which may be shared. */
  copy(target: Uint8Array, source: Uint8Array): void;

  /** `directory` is one that the user has named as writable. */
  openLiveness(directory?: string): Promise<Liveness>;
  /** Never false for a live thread, however slow. It may take a few calls to turn false for a dead one. */
  isAlive(token: number, lifeDescriptor: number): boolean;
  /** Runs `action` when this thread ends normally, and returns a function that cancels that. */
  onExit(action: () => void): () => void;

  /** Makes the private file that a device pages to, which is gone once it is closed or the program ends in any way. */
  createStoreFile(directory: string | undefined, owner: Liveness): Promise<OpenFile>;
  /** Keeps a remote file from one service thread to the next. Returns what removes it. */
  keepStoreFile?(name: string): () => Promise<void>;
  /**
   * Opens the user's file of at least `end` bytes. If `isWritable`, a missing or empty one is made that large, and
   * other devices cannot open its bytes [begin, end) for writing until the locator is released or the owner ends.
   */
  openUserFile(path: string | URL, begin: number, end: number, isWritable: boolean, owner: FileOwner): UserFile;
  releaseUserFile?(locator: FileLocator): void;
  /** For a device that has ended. A call that was cut short may have left a file that this thread opened. */
  releaseUserFilesOf?(deviceId: string): void;
  /** Shows other processes that the files which `list` names are still in use, for as long as this thread runs. */
  keepUserFiles?(list: () => Iterable<FileLocator>): void;
  /** Reaches another thread's file. Only a remote one may return a promise. */
  openLocator(locator: FileLocator): PageStore | Promise<PageStore>;
  /** The absolute URL of a module that the user named. */
  moduleUrl(specifier: string | URL): string;
  openChannel(name: string): Channel;
  /** On a worker: passes on its parent's first message, and a function that ends the worker. It lives until then. */
  onGreeting(action: (message: unknown, end: () => void) => void): void;
}

/** The start of the service thread, kept apart so that its own code does not contain itself. */
export type StartService = (message: unknown) => ServiceThread;

/** On the service thread: runs `start` on the message, reports how that went, and runs what it returns. */
export type RunService = (start: (message: unknown) => Promise<() => Promise<void>>) => void;
