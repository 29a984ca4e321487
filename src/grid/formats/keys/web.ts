// Requests that are tried again, and a web server as a store. No error here quotes a URL, a header or a body.
import { onAbort } from '../../../base/abort.js';
import { MiB } from '../../../base/units.js';
import { joinBytes } from '../cells.js';
import { pause } from '../in-parallel.js';
import { type Found, type GetOptions, type KeyStore, type Place, type WebPlace, partsOf, spanOf } from './store.js';

const ATTEMPTS = 6;
const FIRST_DELAY_MS = 100;
const MAX_DELAY_MS = 10_000;
/** A body that is being sent shows no progress, so it is given the time of a slow line. */
const SENT_BYTES_PER_MS = 100;
/** Of a server that ignores ranges, at most this is read and thrown away. */
const MAX_SKIPPED_BYTES = 16 * MiB;
const MAX_TEXT_BYTES = 16 * MiB;
const TRANSIENT_CODES = /^(RequestTimeout|SlowDown|InternalError|OperationAborted|BadDigest|IncompleteBody)$/;

export interface WebRequest {
  readonly url: URL;
  readonly method?: string;
  readonly headers?: Record<string, string>;
  readonly body?: Uint8Array;
}

export interface Reply {
  readonly status: number;
  readonly headers: Headers;
  /** Bytes `begin` to `end` of the body, or as many as it has. */
  read(begin: number, end: number): Promise<Uint8Array>;
  text(): Promise<string>;
}

/** Trying again would not help. */
export class Refusal extends Error {}

/** Throws for an answer that is an error. Of its body, only S3's one-word code is repeated. */
export function reject({ status, headers }: Reply, body: string): never {
  const code = /<Code>(\w{1,64})<\/Code>/.exec(body)?.[1] ?? '';
  const region = status < 403 && /^[\w-]+$/.exec(headers.get('x-amz-bucket-region') ?? '');
  const message = `the server answered ${status}${code && ` ${code}`}${region ? `; the bucket is in ${region}` : ''}`;
  const isTransient = [408, 429].includes(status) || (status >= 500 && status !== 501) || TRANSIENT_CODES.test(code);
  throw isTransient ? new Error(message) : new Refusal(message);
}

function replyOf({ status, headers, body }: Response, onProgress: () => void): Reply {
  async function read(begin: number, end: number): Promise<Uint8Array> {
    const pieces: Uint8Array[] = [];
    const reader = body?.getReader();
    // One more read finds the body's end, which keeps the connection for the next request.
    for (let at = 0, piece; at <= end && (piece = (await reader?.read())?.value); at += piece.length) {
      onProgress();
      if (at + piece.length > begin) pieces.push(piece.subarray(Math.max(0, begin - at), end - at));
    }
    return joinBytes(pieces);
  }
  return { status, headers, read, text: async () => new TextDecoder().decode(await read(0, MAX_TEXT_BYTES)) };
}

async function headersFor({ headers: own, credentials, region }: WebPlace, request: WebRequest): Promise<HeadersInit> {
  const headers = { ...own, ...request.headers };
  if (!credentials) return headers;
  const { AwsV4Signer } = await import('aws4fetch');
  const { method = 'GET', url } = request;
  const signer = new AwsV4Signer({ ...credentials, service: 's3', region, method, url: url.href, headers, cache });
  return (await signer.sign()).headers;
}

/** Of signing keys. */
const cache = new Map<string, ArrayBuffer>();

/** Sends a request until `take` returns, or throws a `Refusal`. */
export async function send<T>(
  place: WebPlace,
  request: WebRequest,
  take: (reply: Reply) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const { url, method, body } = request;
  for (let attempt = 1; ; attempt++) {
    signal?.throwIfAborted();
    const cancel = new AbortController();
    const abort = (): void => cancel.abort();
    let timer = setTimeout(abort, place.timeoutMs + (body?.length ?? 0) / SENT_BYTES_PER_MS);
    const onProgress = (): void => {
      clearTimeout(timer);
      timer = setTimeout(abort, place.timeoutMs);
    };
    let delayMs = FIRST_DELAY_MS * 2 ** (attempt - 1) * (0.5 + Math.random());
    const unwatch = onAbort(signal, abort);
    try {
      const response = await fetch(url, {
        method,
        headers: await headersFor(place, request),
        body: body as Uint8Array<ArrayBuffer>,
        cache: 'no-store',
        // A session token would follow a redirect to another host.
        redirect: place.kind === 's3' ? 'manual' : 'follow',
        signal: cancel.signal,
      });
      delayMs = Math.max(delayMs, Number(response.headers.get('Retry-After')) * 1000 || 0);
      return await take(replyOf(response, onProgress));
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof Refusal) throw error;
      const { name, message, cause } = error as Error & { cause?: { code?: string } };
      const why = name === 'Error' ? message : `the request failed${cause?.code ? ` with ${cause.code}` : ''}`;
      if (attempt === ATTEMPTS) {
        const silence = `the server was silent for ${place.timeoutMs} ms`;
        throw new Error(`${cancel.signal.aborted ? silence : why}, in the last of ${ATTEMPTS} tries`);
      }
    } finally {
      clearTimeout(timer);
      unwatch();
      abort();
    }
    await pause(Math.min(delayMs, MAX_DELAY_MS), signal);
  }
}

export function urlOf(place: Place & WebPlace, key: string): URL {
  const url = new URL(place.url);
  const parts = [...place.path, ...partsOf(key)].map(encodeURIComponent);
  if (parts.length) url.pathname = [url.pathname.replace(/\/$/, ''), ...parts].join('/');
  return url;
}

async function takeValue(reply: Reply, options: GetOptions): Promise<Found | undefined> {
  const { status, headers } = reply;
  const { range, limit = Infinity } = options;
  const [, first, last, total] = /(?:(\d+)-(\d+)|\*)\/(\d+)?/.exec(headers.get('Content-Range') ?? '') ?? [];
  const stamp = headers.get('ETag')?.replace(/^W\//, '') ?? headers.get('Last-Modified');
  const [modifiedAt, servedAt] = ['Last-Modified', 'Date'].map((name) => Date.parse(headers.get(name)!) || undefined);
  const found = (bytes: Uint8Array, size?: number): Found => {
    return { bytes, size, version: `${stamp} ${size}`, modifiedAt, servedAt };
  };
  const size = total ? Number(total) : undefined;
  if (range && status === 416) return found(new Uint8Array(), size);
  if (range && status === 206) {
    const bytes = await reply.read(0, range[1]);
    if (!first) return found(bytes);
    const begin = range[0] < 0 ? Math.max(0, Number(last) + 1 + range[0]) : range[0];
    if (Number(first) !== begin) throw new Refusal('the server answered with another range than was asked for');
    if (bytes.length <= Number(last) - begin) throw new Error('the answer was cut short');
    return found(bytes, size);
  }
  if (status !== 200) {
    const body = await reply.text();
    return status === 404 && !body.includes('<Code>NoSuchBucket') ? undefined : reject(reply, body);
  }
  const length = headers.has('Content-Encoding') ? NaN : Number(headers.get('Content-Length') ?? NaN);
  if (range && length >= 0) {
    const [begin, end] = spanOf(length, options);
    if (begin > MAX_SKIPPED_BYTES) throw new Refusal('the server does not answer range requests');
    return found(await reply.read(begin, end), length);
  }
  const most = range ? MAX_SKIPPED_BYTES : limit;
  const bytes = await reply.read(0, most + 1);
  if (bytes.length <= most) return found(bytes.subarray(...spanOf(bytes.length, options)), bytes.length);
  throw new Refusal(range ? 'the server does not answer range requests' : `it has more than ${limit} bytes`);
}

export function httpStore(place: Place & WebPlace): KeyStore {
  const refuse = (): Promise<never> => Promise.reject(new Refusal('a web server can only be read'));
  return {
    place,
    get(key, options = {}) {
      const [offset, length] = options.range ?? [0, 0];
      const headers = options.range && { range: `bytes=${offset}${offset < 0 ? '' : `-${offset + length - 1}`}` };
      return send(place, { url: urlOf(place, key), headers }, (reply) => takeValue(reply, options), options.signal);
    },
    put: refuse,
    delete: refuse,
    list: refuse,
    clear: refuse,
    upload: refuse,
    async sync() {},
  };
}
