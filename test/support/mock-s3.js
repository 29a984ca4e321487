// Enough of S3, in memory and on loopback, to be made slow or faulty. It is also a plain web server. It checks no signature.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const PAGE_KEYS = 50;

export const s3Error = (response, status, code, more = '') =>
  response.writeHead(status).end(`<Error><Code>${code}</Code>${more}</Error>`);

function listing(objects, query) {
  const [prefix, after] = [query.get('prefix'), query.get('continuation-token') ?? ''];
  const cut = (key) => (query.has('delimiter') ? prefix + /^[^/]*\/?/.exec(key.slice(prefix.length))[0] : key);
  const all = new Set([...objects.keys()].filter((key) => key.startsWith(prefix)).map(cut));
  const names = [...all].sort().filter((name) => name > after);
  const entry = (name) =>
    name.endsWith('/')
      ? `<CommonPrefixes><Prefix>${name}</Prefix></CommonPrefixes>`
      : `<Contents><Key>${name}</Key></Contents>`;
  return `<ListBucketResult><Prefix>${prefix}</Prefix><IsTruncated>${names.length > PAGE_KEYS}</IsTruncated>
    <NextContinuationToken>${names[PAGE_KEYS - 1]}</NextContinuationToken>
    ${names.slice(0, PAGE_KEYS).map(entry).join('')}</ListBucketResult>`;
}

/**
 * `objects` is the one bucket. If `intercept({ method, key, query, headers }, response)` is set and returns anything,
 * it has answered the request.
 */
export async function startMockS3({ delayMs = 0 } = {}) {
  const versions = new WeakMap();
  const dates = new WeakMap();
  let lastVersion = 0;

  function get(bytes, range, response) {
    if (!versions.has(bytes)) versions.set(bytes, ++lastVersion);
    response.setHeader('ETag', `"${versions.get(bytes)}"`);
    if (dates.has(bytes)) response.setHeader('Last-Modified', dates.get(bytes));
    const [, first, last] = /(\d*)-(\d+)/.exec(range) ?? [];
    if (!last) return response.end(bytes);
    const [begin, end] = first
      ? [+first, Math.min(+last + 1, bytes.length)]
      : [Math.max(0, bytes.length - last), bytes.length];
    response
      .writeHead(206, { 'Content-Range': `bytes ${begin}-${end - 1}/${bytes.length}` })
      .end(bytes.subarray(begin, end));
  }

  async function answer(request, response) {
    const { pathname, searchParams: query } = new URL(request.url, endpoint);
    const [{ method, headers }, { objects }] = [request, mock];
    const [, bucket, ...parts] = decodeURIComponent(pathname).split('/');
    const [key, body] = [parts.join('/'), await buffer(request)];
    mock.requests.push({ method, key, query, headers });
    dates.set(body, new Date(Date.now() - mock.backdateMs).toUTCString());
    if (delayMs) await sleep(delayMs);
    if (mock.intercept?.({ method, key, query, headers }, response)) return;
    if (bucket !== 'bucket') return s3Error(response, 404, 'NoSuchBucket');
    if (query.has('list-type')) return response.end(listing(objects, query));
    if (method === 'GET')
      return objects.has(key) ? get(objects.get(key), headers.range, response) : s3Error(response, 404, 'NoSuchKey');
    if (method === 'PUT') objects.set(key, body);
    else if (method === 'DELETE') objects.delete(key);
    else if (query.has('delete')) for (const [, one] of String(body).matchAll(/<Key>([^<]*)/g)) objects.delete(one);
    else return s3Error(response, 501, 'NotImplemented');
    response.end();
  }

  const server = createServer((request, response) => answer(request, response).catch(() => response.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const mock = {
    objects: new Map(),
    requests: [],
    /** What is put seems so much older. */
    backdateMs: 0,
    intercept: undefined,
    url: 's3://bucket',
    http: `${endpoint}/bucket`,
    s3: { endpoint, accessKeyId: 'hidden-id', secretAccessKey: 'hidden-secret', sessionToken: 'hidden-token' },
    close: () => server.close().closeAllConnections(),
  };
  return mock;
}
