// Checks a paged array's `source`.
import { platform } from '#platform';
import { canTravel } from '../../base/blobs.js';
import { checkBoolean, checkInteger, checkObject, checkOptions, show } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { cloneOptions, moduleLocator } from '../stores/create.js';
import type {
  HttpSource,
  Source,
  SourceInfo,
  SourceLayout,
  SourceWorker,
  Store,
  StoreModule,
} from '../stores/store.js';
import { blobStore } from './blobs.js';
import { Origin, type Place } from './definition.js';
import { Message, Peer } from './peer.js';
import type { Greeting } from './worker.js';

type Started = ReturnType<SourceWorker['worker']> & {
  unref?(): void;
  on?(event: 'error', listener: (error: Error) => void): void;
  addEventListener?(event: 'error', listener: (error: { message?: string }) => void): void;
};

/** `store` is for a source that stays on this thread. */
export type Resolved = readonly [place: Place, store?: Store];

const MAX_WORKERS = 256;

function httpPlace(source: HttpSource): Place {
  const { http, headers = {} } = checkOptions('source', source, ['http', 'headers']);
  try {
    const url = new URL(platform.moduleUrl(http));
    const all = new Headers(headers);
    // `fetch` refuses these, in a message that repeats them.
    if (url.username || url.password)
      all.set('Authorization', `Basic ${btoa(unescape(`${url.username}:${url.password}`))}`);
    url.username = url.password = '';
    if (/^https?:/.test(url.protocol)) return [Origin.Http, [url.href], Object.fromEntries(all)];
  } catch {
    // Its message would show what may be a credential.
  }
  throw invalidArgument('A source by URL needs a valid http: or https: URL, and valid headers. For a path, use file.');
}

function startWorkers(source: SourceWorker, info: SourceInfo, workers: Started[]): Place {
  const { worker: start, threads = 1, options } = checkOptions('source', source, ['worker', 'threads', 'options']);
  const copy = cloneOptions('source', options);
  const lines = Array.from({ length: checkInteger('source.threads', threads, 1, MAX_WORKERS) }, () => {
    const line = `resheap ${Math.random()} ${Math.random()}`;
    const worker: Started | undefined = typeof start === 'function' ? start() : undefined;
    if (typeof worker?.terminate !== 'function')
      throw invalidArgument(`source.worker must be a function that returns a Worker, not ${show(worker ?? start)}.`);
    workers.push(worker);
    worker.postMessage([line, copy, info] satisfies Greeting);
    worker.unref?.();
    // This thread then answers in its place.
    const onError = ({ message = 'it did not load' }): void => {
      const why = `the source's worker has failed: ${message}`;
      void worker.terminate();
      const peer: Peer = new Peer(line, (message) => {
        if (message === Message.Close) setTimeout(() => peer.close());
        throw new Error(why);
      });
      peer.tell(Message.Stall, [why]);
    };
    if (worker.on) worker.on('error', onError);
    else worker.addEventListener?.('error', onError);
    return line;
  });
  return [Origin.Workers, lines, copy];
}

/** Adds the workers that it starts to `workers`. */
export function resolveSource(source: Source, info: SourceInfo, workers: Started[]): Resolved {
  if (typeof source === 'function') source = { read: source };
  else if (typeof source === 'string' || 'href' in checkObject('source', source)) source = { http: source as URL };
  if ('getFile' in source) return [[Origin.Handle, [], cloneOptions('source', source)]];
  const { wholeChunks = false, ...rest } = source as SourceLayout;
  checkBoolean('source.wholeChunks', wholeChunks);
  if ('worker' in source) {
    const [origin, lines, options] = startWorkers(rest as SourceWorker, info, workers);
    return [[origin, lines, options, wholeChunks]];
  }
  if (!['http', 'arrayBuffer', 'read'].some((key) => key in (source as object))) {
    const { url, options } = moduleLocator('source', rest as StoreModule);
    return [[Origin.Module, [url], options, wholeChunks]];
  }
  if (info.access !== 'read')
    throw invalidArgument('This source can only be read. One that writes is a module, a worker or a file handle.');
  if ('http' in source) return [httpPlace(source)];
  if ('read' in source) {
    if (typeof source.read === 'function') return [[Origin.Caller, [], undefined, wholeChunks], source];
    throw invalidArgument(`source.read must be a function, not ${show(source.read)}.`);
  }
  const blob = source as Blob;
  const end = info.offset + info.byteLength;
  if (!(blob.size >= end)) throw invalidArgument(`The source holds ${blob.size} bytes, and the array needs ${end}.`);
  return canTravel(blob) ? [[Origin.Blob, [], structuredClone(blob)]] : [[Origin.Caller, []], blobStore(blob)];
}
