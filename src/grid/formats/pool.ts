// Spreads a file's tiles over workers, which read and write the device's memory directly. A thread has one pool for all
// its files. It does the work itself while no worker is ready, so a small file never waits for one.
import { files } from '#files';
import { host } from '#workers';
import { onAbort } from '../../base/abort.js';
import { MiB } from '../../base/units.js';
import type { Thread } from '../workers/host.js';
import { loadZstd } from './codecs/zstd.js';
import { type DenseTiles, denseFile } from './dense.js';
import { messageOf } from './errors.js';
import { storeAt } from './keys/open.js';
import type { Place } from './keys/store.js';
import type { TileFile } from './tile-file.js';
import { ZarrFile, type ZarrTiles } from './zarr/chunks.js';

export interface TiledFile {
  readonly place: Place;
  readonly tile: readonly number[];
  readonly layout: DenseTiles | ZarrTiles;
}

/** All that a thread needs to move a file's tiles. It may hold credentials. */
export interface Description extends TiledFile {
  /** The URL of engine.ts. */
  readonly engine: string;
  readonly zstd: string | undefined;
  readonly threads: number;
  /** The most tiles to move at once. */
  readonly width: number;
}

type Verb = keyof TileFile;
type Order =
  | { open: number; description: Description }
  | { close: number }
  | { abort: number }
  | { call: number; file: number; verb: Verb; index: number; bytes: Uint8Array };
/** A worker is first sent null, and answers that as call 0 to say that it is ready. */
type Answer = readonly [call: number, failure?: { message: string; code?: string }, keys?: string[]];

/** A file that has moved less is not worth a worker. */
const MIN_SHARED_BYTES = 4 * MiB;
const IDLE_MS = 2000;

async function openHere({ place, tile, layout, zstd }: Description): Promise<TileFile> {
  if (zstd) await loadZstd(zstd);
  const store = storeAt(place);
  return layout.format === 'zarr' ? new ZarrFile(store, tile, layout) : denseFile(store, tile, layout);
}

const helpers = new Set<Helper>();
/** Workers cannot be started here. */
let isRefused = false;
let lastId = 0;

class Helper {
  isReady = false;
  readonly calls = new Map<number, (answer: Answer) => void>();
  readonly opened = new Set<number>();
  #idleTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly thread: Thread) {
    thread.onMessage = (answer) => {
      this.isReady = true;
      this.#settle(answer as Answer);
    };
    // Its calls fail only now, when it can touch their memory no more.
    void thread.ended.then((cause) => {
      helpers.delete(this);
      isRefused ||= !this.isReady;
      for (const call of this.calls.keys()) this.#settle([call, { message: `a worker died: ${messageOf(cause)}` }]);
    });
    thread.post(null);
    thread.hold(false);
  }

  tell(order: Order): void {
    this.thread.post(order);
  }

  ask(order: Order & { call: number }, signal?: AbortSignal): Promise<string[]> {
    this.tell(order);
    clearTimeout(this.#idleTimer);
    this.thread.hold(true);
    const unwatch = onAbort(signal, () => this.tell({ abort: order.call }));
    return new Promise((resolve, reject) => {
      this.calls.set(order.call, ([, failure, keys]) => {
        unwatch();
        if (failure) reject(Object.assign(new Error(), failure));
        else resolve(keys!);
      });
    });
  }

  #settle(answer: Answer): void {
    this.calls.get(answer[0])?.(answer);
    this.calls.delete(answer[0]);
    if (this.calls.size) return;
    this.thread.hold(false);
    this.#idleTimer = setTimeout(() => helpers.delete(this) && this.thread.terminate(), IDLE_MS);
    this.#idleTimer.unref?.();
  }
}

/** Starts one more if all are busy. */
function idlest({ threads, engine }: Description): Helper | undefined {
  const usable = [...helpers].slice(0, threads);
  if (usable.length < threads && !isRefused && usable.every(({ calls, isReady }) => calls.size || !isReady)) {
    try {
      helpers.add(new Helper(host.adopt(files.spawn(engine))));
    } catch {
      isRefused = true;
    }
  }
  return usable.filter(({ isReady }) => isReady).sort((a, b) => a.calls.size - b.calls.size)[0];
}

/** What is read into must be shared memory, if `threads` is more than 1. */
export async function openTiles(description: Description): Promise<TileFile & { close(): void }> {
  const [here, file] = [await openHere(description), ++lastId];
  let moved = 0;
  const mover = (verb: Verb) => (index: number, bytes: Uint8Array, signal?: AbortSignal) => {
    signal?.throwIfAborted();
    const helper = description.threads > 1 && (moved += bytes.length) > MIN_SHARED_BYTES && idlest(description);
    if (!helper) return here[verb](index, bytes, signal);
    if (!helper.opened.has(file)) helper.tell({ open: file, description });
    helper.opened.add(file);
    return helper.ask({ call: ++lastId, file, verb, index, bytes }, signal);
  };
  return {
    read: mover('read') as TileFile['read'],
    write: mover('write') as TileFile['write'],
    close: () => helpers.forEach((helper) => helper.opened.delete(file) && helper.tell({ close: file })),
  };
}

/** A worker's side. */
export function serveTiles(): void {
  const opened = new Map<number, Promise<TileFile>>();
  const running = new Map<number, AbortController>();
  host.serve((message, reply: (answer: Answer) => void) => {
    const order = message as Order | null;
    if (!order) reply([0]);
    else if ('open' in order) opened.set(order.open, openHere(order.description));
    else if ('close' in order) opened.delete(order.close);
    else if ('abort' in order) running.get(order.abort)?.abort();
    else {
      const [{ call, file, verb, index, bytes }, cancel] = [order, new AbortController()];
      running.set(call, cancel);
      void opened
        .get(file)!
        .then((tiles) => tiles[verb](index, bytes, cancel.signal) as Promise<string[]>)
        .then(
          (keys) => reply([call, undefined, keys]),
          (error: Error & { code?: string }) => reply([call, { message: messageOf(error), code: error.code }]),
        )
        .finally(() => running.delete(call));
    }
  });
}
