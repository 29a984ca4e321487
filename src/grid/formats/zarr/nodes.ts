// Finds what a place is to Zarr: an array, a group, or nothing.
import { invalidArgument } from '../../../base/memory-error.js';
import { MiB } from '../../../base/units.js';
import { messageOf, naming } from '../errors.js';
import { parseJson } from '../json.js';
import { storeAt } from '../keys/open.js';
import { type Found, type KeyStore, within } from '../keys/store.js';
import { type Json, isJsonObject, malformed } from './metadata.js';

export interface ZarrNode {
  readonly key: string;
  /** It differs once the document has been written again, even with the same text. */
  readonly version: string;
  readonly servedAt?: number;
  readonly document: Json;
  readonly isArray: boolean;
}

const NODE_KEYS = ['zarr.json', '.zarray', '.zgroup'];
const MAX_DOCUMENT_BYTES = 64 * MiB;
const MAX_LISTED = 40;
const MAX_VISITED = 200;

export const versionOf = ({ version, modifiedAt }: Found): string => `${version} ${modifiedAt}`;

export async function readNode(store: KeyStore, key: string, signal?: AbortSignal): Promise<ZarrNode | undefined> {
  const found = await store.get(key, { limit: MAX_DOCUMENT_BYTES, signal }).catch(naming(`${key} cannot be read`));
  if (!found) return undefined;
  if (found.bytes[0] === '<'.charCodeAt(0)) throw invalidArgument(`${key} is a web page, not JSON`);
  let document: unknown;
  try {
    document = parseJson(found.bytes);
  } catch (error) {
    // The parser's message quotes the text, in which a server may have repeated the request.
    throw invalidArgument(`${key} is not JSON${/ at position \d+/.exec(messageOf(error)) ?? ''}`);
  }
  if (!isJsonObject(document)) malformed(key, document);
  const isArray = key === '.zarray' || document.node_type === 'array';
  return { key, version: versionOf(found), servedAt: found.servedAt, document, isArray };
}

export async function findNode(store: KeyStore, signal?: AbortSignal): Promise<ZarrNode | undefined> {
  let refusal: unknown;
  for (const key of NODE_KEYS) {
    const node = await readNode(store, key, signal).catch((error: unknown) => {
      if (!mayMeanMissing(error)) throw error;
      refusal ??= error;
    });
    if (node) return node;
  }
  if (refusal) throw refusal;
}

/**
 * For a key that it lacks, a bucket that may not be listed answers 403, and some servers 400 or a page. While looking
 * for metadata, and only then, such an error is kept until nothing else is found.
 */
export const mayMeanMissing = (error: unknown): boolean =>
  /the server answered 40[03]|is a web page/.test(messageOf(error));

async function searchArrays(store: KeyStore, signal?: AbortSignal): Promise<string[]> {
  const [arrays, groups] = [[] as string[], ['']];
  for (let visited = 0, group; (group = groups.shift()) !== undefined;) {
    for (const name of (await storeAt(within(store.place, group.slice(0, -1))).list(true)).sort()) {
      if (!name.endsWith('/')) continue;
      if (++visited > MAX_VISITED || arrays.length > MAX_LISTED) return arrays;
      const path = group + name.slice(0, -1);
      const node = await findNode(storeAt(within(store.place, path)), signal).catch(() => undefined);
      if (node?.isArray) arrays.push(path);
      else groups.push(group + name);
    }
  }
  return arrays;
}

async function arraysOf(store: KeyStore, { key, document }: ZarrNode, signal?: AbortSignal): Promise<string[]> {
  if (store.place.kind !== 'http') return searchArrays(store, signal);
  const summary =
    key === 'zarr.json' ? document.consolidated_metadata : (await readNode(store, '.zmetadata'))?.document;
  return Object.entries((summary as { metadata: Record<string, Json> }).metadata).flatMap(([path, { node_type }]) =>
    node_type === 'array' || path.endsWith('/.zarray') ? [path.replace(/\/\.zarray$/, '')] : [],
  );
}

export async function refuseGroup(store: KeyStore, group: ZarrNode, signal?: AbortSignal): Promise<never> {
  const arrays = await arraysOf(store, group, signal).catch(() => undefined);
  const names = arrays?.slice(0, MAX_LISTED).join(', ') + (arrays && arrays.length > MAX_LISTED ? ' and more' : '');
  const listing = !arrays ? 'Its arrays cannot be listed from here' : `Its arrays are: ${names || 'none'}`;
  throw invalidArgument(`it is a Zarr group. Add an array's path to the location, or give it as { array }. ${listing}`);
}
