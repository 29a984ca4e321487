// A file on a web server, by range requests.
import { delay } from '../../base/event-loop.js';
import type { Store } from '../stores/store.js';

const ATTEMPTS = 6;
const FIRST_DELAY_MS = 100;
const MAX_DELAY_MS = 10_000;

/** `isAsBefore` is shown the file's ETag, date and size, as parts 0 to 2. */
export function httpStore(
  url: string,
  headers: Record<string, string>,
  isAsBefore: (value: string, part: number) => unknown,
): Store {
  // The query may be a credential.
  const name = url.replace(/[?#].*/s, '');

  /** Returns why the response is of no use, if it is not. */
  function objection({ status, headers }: Response, offset: number, length: number): string | undefined {
    // Another origin may hide this header.
    const [, first = offset, size] = /(\d+)-\d+\/(\d+)?/.exec(headers.get('Content-Range') ?? '') ?? [];
    const isWhole = status === 200 && !offset && headers.get('Content-Length') === String(length);
    if (!isWhole && (status !== 206 || +first !== offset)) return `answered ${status} to a range request`;
    const shown = [headers.get('ETag')?.replace(/^W\//, ''), headers.get('Last-Modified'), size];
    if (shown.some((value, part) => value && !isAsBefore(value, part))) return 'has changed since it was first read';
  }

  return {
    async read(offset, target, { signal }) {
      for (let attempt = 1; ; attempt++) {
        let delayMs = FIRST_DELAY_MS * 2 ** (attempt - 1) * (0.5 + Math.random());
        let isTransient = true;
        try {
          const range = `bytes=${offset}-${offset + target.length - 1}`;
          const response = await fetch(url, { headers: { ...headers, Range: range }, cache: 'no-store', signal });
          const { status } = response;
          const why = objection(response, offset, target.length);
          if (why) {
            isTransient = status === 408 || status === 429 || status >= 500;
            delayMs = Math.max(delayMs, Number(response.headers.get('Retry-After')) * 1000 || 0);
            await response.body?.cancel();
            throw new Error(`it ${why}`);
          }
          const bytes = new Uint8Array(await response.arrayBuffer());
          if (bytes.length === target.length) target.set(bytes);
          return bytes.length;
        } catch (cause) {
          if (!isTransient || attempt === ATTEMPTS || signal.aborted)
            throw new Error(`${name} cannot be read: ${(cause as Error).message}`, { cause });
        }
        await delay(Math.min(delayMs, MAX_DELAY_MS));
      }
    },
  };
}
