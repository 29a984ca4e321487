// Checks where a user says that a file is.
import { files } from '#files';
import { checkBoolean, checkInteger, checkOptions, isUrl, show } from '../../../base/checks.js';
import { invalidArgument } from '../../../base/memory-error.js';
import { type Place, type S3Credentials, within } from './store.js';

/** A path; a `file:`, `http:`, `https:` or `s3:` URL; a `Blob` or `File`; or a handle of a file or a directory. */
export type GridLocation =
  | string
  | URL
  | { readonly size: number; arrayBuffer(): Promise<ArrayBuffer> }
  | { readonly kind: 'file' | 'directory'; readonly name: string };

/** What is left out comes from the `AWS_*` variables. With no key in either, requests are not signed. */
export interface S3Options {
  /** Such as `http://127.0.0.1:8333`. By default Amazon's. */
  endpoint?: string | URL;
  region?: string;
  accessKeyId?: string;
  secretAccessKey?: string;
  sessionToken?: string;
  /** Signs nothing, whatever the variables hold. */
  anonymous?: boolean;
}

export interface LocationOptions {
  s3?: S3Options;
  /** Sent with every request to a server. */
  headers?: Record<string, string>;
  /** The milliseconds for which a server may be silent before the request is tried again. By default 10,000. */
  requestTimeout?: number;
}

/** @internal */
export const LOCATION_OPTIONS = ['s3', 'headers', 'requestTimeout'] as const;

// The platform's own errors would quote what may be a credential.
function webUrl(what: string, text: string | URL): URL {
  const url = URL.canParse(String(text)) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw invalidArgument(`${what} is not a valid http: or https: URL.`);
}

function headersOf(given: Record<string, string>): Record<string, string> {
  try {
    return Object.fromEntries(new Headers(given));
  } catch {
    throw invalidArgument('headers must be an object of valid header names and values.');
  }
}

function credentialsOf(options: S3Options): S3Credentials | undefined {
  if (checkBoolean('s3.anonymous', options.anonymous ?? false)) return undefined;
  const { environment: variables } = files;
  // A key of the user's is never mixed with a token from the environment.
  const { accessKeyId, secretAccessKey, sessionToken } =
    options.accessKeyId !== undefined || options.secretAccessKey !== undefined
      ? options
      : {
          accessKeyId: variables.AWS_ACCESS_KEY_ID,
          secretAccessKey: variables.AWS_SECRET_ACCESS_KEY,
          sessionToken: options.sessionToken ?? variables.AWS_SESSION_TOKEN,
        };
  if (!accessKeyId && !secretAccessKey) return undefined;
  const isValid = (text: unknown): text is string => typeof text === 'string' && /^[ -~]+$/.test(text);
  if (isValid(accessKeyId) && isValid(secretAccessKey) && (!sessionToken || isValid(sessionToken)))
    return { accessKeyId, secretAccessKey, sessionToken: sessionToken || undefined };
  throw invalidArgument('S3 needs both an access key id and a secret access key, each one line of ASCII.');
}

function webPlace(text: string, { s3 = {}, headers = {}, requestTimeout = 10_000 }: LocationOptions): Place {
  const timeoutMs = checkInteger('requestTimeout', requestTimeout, 1, 2 ** 30);
  const common = { path: [], timeoutMs, headers: headersOf(headers) };
  if (!/^s3:/i.test(text)) {
    const url = webUrl('The location', text);
    if (url.username || url.password)
      common.headers.authorization = `Basic ${btoa(unescape(`${url.username}:${url.password}`))}`;
    url.username = url.password = url.hash = '';
    url.pathname = url.pathname.replace(/\/+$/, '');
    return { ...common, kind: 'http', url: url.href, rootName: url.origin + url.pathname.replace(/\/$/, '') };
  }
  const [, bucket, key = ''] = /^s3:\/\/(\w[\w.-]*)(?:\/([^?]*?)\/*)?$/i.exec(text) ?? [];
  if (!bucket) throw invalidArgument('An S3 location is s3://bucket/key, with no credentials and no query.');
  checkOptions('s3', s3, ['endpoint', 'region', 'accessKeyId', 'secretAccessKey', 'sessionToken', 'anonymous']);
  const { environment: variables } = files;
  const region = s3.region ?? (variables.AWS_REGION || variables.AWS_DEFAULT_REGION || 'us-east-1');
  if (!/^[\w-]+$/.test(region)) throw invalidArgument(`${show(region)} is not the name of a region.`);
  const endpoint = s3.endpoint ?? (variables.AWS_ENDPOINT_URL_S3 || variables.AWS_ENDPOINT_URL || undefined);
  const amazon = `s3.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  const { origin, pathname } = webUrl('The S3 endpoint', endpoint ?? `https://${amazon}`);
  // Amazon's certificate does not cover a bucket with a dot.
  const isHosted = endpoint === undefined && /^[a-z\d-]+$/.test(bucket);
  const url = isHosted ? `https://${bucket}.${amazon}` : `${origin}${pathname.replace(/\/+$/, '')}/${bucket}`;
  return within(
    { ...common, kind: 's3', url, region, credentials: credentialsOf(s3), rootName: `s3://${bucket}` },
    key,
  );
}

/** @internal */
export function placeOf(location: GridLocation, options: LocationOptions = {}): Place {
  if (typeof location === 'string' || isUrl(location)) {
    const text = typeof location === 'string' ? location : location.href.replace(/^s3:.*/s, unescapeKey);
    const [, scheme] = /^([a-z][a-z\d+.-]+):\/\//i.exec(text) ?? [];
    if (/^(https?|s3)$/i.test(scheme)) return webPlace(text, options);
    if (!text || (scheme && scheme !== 'file'))
      throw invalidArgument(`A location is a path, or a file:, http:, https: or s3: URL, not '${scheme ?? ''}'.`);
    const found = files.resolve(text);
    return typeof found === 'string'
      ? { kind: 'folder', root: found, rootName: found, path: [] }
      : webPlace(found.href, options);
  }
  const root = location as Blob & { name?: string };
  if (['getFile', 'getDirectoryHandle', 'arrayBuffer'].some((key) => key in Object(root)))
    return { kind: 'handle', root, rootName: root.name || ('size' in root ? 'the blob' : '.'), path: [] };
  throw invalidArgument(`A location is a path, a URL, a Blob, or a file or directory handle, not ${show(location)}.`);
}

/** A `URL` has escaped what a string leaves as it is. */
const unescapeKey = (href: string): string => href.replace(/(%[\da-f]{2})+/gi, decodeURIComponent);
