// A prefix of an S3 bucket.
import { keepingAlive } from '../../../base/event-loop.js';
import { MiB } from '../../../base/units.js';
import { joinBytes } from '../cells.js';
import { type KeyStore, type Place, type Upload, type WebPlace, partsOf } from './store.js';
import { Refusal, type WebRequest, httpStore, reject, send, urlOf } from './web.js';

const MIN_PART_BYTES = 8 * MiB;
const MAX_PARTS = 10_000;
const PARTS_IN_FLIGHT = 3;
const MAX_DELETED_KEYS = 1000;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

const escapeXml = (text: string): string => text.replace(/[&<>\r\n]/g, (letter) => `&#${letter.charCodeAt(0)};`);
const unescapeXml = (text: string): string =>
  text.replace(/&(#?)(\w+);/g, (all, isNumber, name: string) =>
    isNumber ? String.fromCodePoint(Number(`0${name}`)) : (ENTITIES[name] ?? all),
  );
const textsOf = (xml: string, tag: string): string[] =>
  Array.from(xml.matchAll(new RegExp(`<${tag}>([^<]*)</${tag}>`, 'g')), ([, text]) => unescapeXml(text));
const bytesOf = (text: string): Uint8Array => new TextEncoder().encode(text);

function withQuery(url: URL | string, query: Record<string, string>): URL {
  const pairs = Object.entries(query).map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
  return new URL(`${url}?${pairs.join('&')}`);
}

/** The server then refuses a body that was damaged on its way. */
async function withDigest(method: string, url: URL, body: Uint8Array): Promise<WebRequest> {
  const { createMD5 } = await import('../codecs/hashes.js');
  const digest = (await keepingAlive(createMD5())).update(body).digest('binary');
  return { method, url, body, headers: { 'content-md5': btoa(String.fromCharCode(...digest)) } };
}

export function s3KeyStore(place: Place & WebPlace): KeyStore {
  const prefix = place.path.map((part) => `${part}/`).join('');

  /** S3 may report a failure in the body of a 200. */
  const call = (request: WebRequest, signal?: AbortSignal): Promise<{ xml: string; tag: string }> =>
    send(
      place,
      request,
      async (reply) => {
        const xml = await reply.text();
        if (reply.status < 200 || reply.status > 299 || xml.includes('<Error>')) reject(reply, xml);
        return { xml, tag: reply.headers.get('ETag') ?? '' };
      },
      signal,
    );

  async function put(key: string, body: Uint8Array, signal?: AbortSignal): Promise<void> {
    await call({ method: 'PUT', url: urlOf(place, key), body }, signal);
  }

  async function* listings(isShallow?: boolean): AsyncGenerator<string> {
    for (let next = {}; ;) {
      const query = { 'list-type': '2', prefix, ...(isShallow && { delimiter: '/' }), ...next };
      const { xml } = await call({ url: withQuery(place.url, query) });
      if (!xml.includes('</ListBucketResult>')) throw new Refusal('the server did not answer with a list of keys');
      yield xml;
      if (textsOf(xml, 'IsTruncated')[0] !== 'true') return;
      next = { 'continuation-token': textsOf(xml, 'NextContinuationToken')[0] };
    }
  }

  async function list(isShallow?: boolean): Promise<string[]> {
    const pages: string[][] = [];
    for await (const xml of listings(isShallow)) pages.push([...textsOf(xml, 'Key'), ...textsOf(xml, 'Prefix')]);
    const keys = pages.flat().map((key) => (key.startsWith(prefix) ? key.slice(prefix.length) : ''));
    const names = keys.filter((key) => key && (isShallow || !key.endsWith('/')));
    // Some servers go on listing a folder that has been emptied.
    return names.length && names.every((name) => name.endsWith('/')) && !(await hasKeys()) ? [] : names;
  }

  async function hasKeys(): Promise<boolean> {
    for await (const xml of listings()) if (textsOf(xml, 'Key').some((key) => !key.endsWith('/'))) return true;
    return false;
  }

  async function stamps(): Promise<string[]> {
    const lines: string[] = [];
    for await (const xml of listings())
      for (const entry of xml.split('<Contents>').slice(1))
        lines.push(['Key', 'Size', 'ETag'].map((tag) => textsOf(entry, tag)[0]).join(' '));
    return lines;
  }

  async function deleteKeys(keys: readonly string[], signal?: AbortSignal): Promise<void> {
    if (keys.length === 1) return void (await call({ method: 'DELETE', url: urlOf(place, keys[0]) }, signal));
    for (let at = 0; at < keys.length; at += MAX_DELETED_KEYS) {
      const objects = keys
        .slice(at, at + MAX_DELETED_KEYS)
        .map((key) => `<Object><Key>${escapeXml(prefix + partsOf(key).join('/'))}</Key></Object>`);
      const body = bytesOf(`<Delete><Quiet>true</Quiet>${objects.join('')}</Delete>`);
      await call(await withDigest('POST', withQuery(place.url, { delete: '' }), body), signal);
    }
  }

  async function upload(key: string, size: number, signal?: AbortSignal): Promise<Upload> {
    const url = urlOf(place, key);
    const partBytes = Math.max(MIN_PART_BYTES, Math.ceil(size / MAX_PARTS));
    const begin = (): Promise<{ xml: string }> =>
      call({ method: 'POST', url: withQuery(url, { uploads: '' }) }, signal);
    const [uploadId] = size > partBytes ? textsOf((await begin()).xml, 'UploadId') : [];
    const parts: Promise<string>[] = [];
    let [held, heldBytes] = [[] as Uint8Array[], 0];

    async function sendPart(body: Uint8Array, partNumber: string): Promise<string> {
      const { tag } = await call({ method: 'PUT', url: withQuery(url, { partNumber, uploadId }), body }, signal);
      return `<Part><PartNumber>${partNumber}</PartNumber><ETag>${escapeXml(tag)}</ETag></Part>`;
    }

    // Some servers want all the parts but the last to have one size.
    async function drain(leastBytes: number): Promise<void> {
      while (heldBytes >= leastBytes) {
        const all = joinBytes(held);
        held = [all.subarray(partBytes)];
        heldBytes = held[0].length;
        parts.push(sendPart(all.subarray(0, partBytes), String(parts.length + 1)));
        parts.at(-1)!.catch(() => {});
        await parts.at(-PARTS_IN_FLIGHT);
      }
    }

    return {
      isSequential: true,
      async write(_, bytes) {
        held.push(bytes.slice());
        heldBytes += bytes.length;
        if (uploadId) await drain(partBytes);
      },
      async commit() {
        if (!uploadId) return put(key, joinBytes(held), signal);
        await drain(1);
        const xml = `<CompleteMultipartUpload>${(await Promise.all(parts)).join('')}</CompleteMultipartUpload>`;
        await call({ method: 'POST', url: withQuery(url, { uploadId }), body: bytesOf(xml) });
      },
      async abort() {
        await Promise.allSettled(parts);
        if (uploadId) await call({ method: 'DELETE', url: withQuery(url, { uploadId }) });
      },
    };
  }

  const clear = async (): Promise<void> => deleteKeys(await list());
  return { ...httpStore(place), put, list, stamps, upload, delete: deleteKeys, clear };
}
