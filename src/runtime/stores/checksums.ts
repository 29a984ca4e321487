// What each page in a user's store should hold. The sums stay in memory, so a stale page fails as a damaged one does.
import { PAGE_BYTES } from '../../../assembly/base/abi.js';

/** A `Map` has too few entries for one a page. */
const BLOCK_BYTES = 1024 * PAGE_BYTES;

/** Each step can be undone, so a change to one word always changes its lane. The page starts at a multiple of 4. */
function checksum(page: Uint8Array): number {
  const words = new Int32Array(page.buffer, page.byteOffset, (page.length >>> 3) * 2);
  let a = 1;
  let b = 2;
  for (let i = 0; i < words.length; i += 2) {
    a = Math.imul(((a << 13) | (a >>> 19)) ^ words[i], 0x9e3779b1 | 0);
    b = Math.imul(((b << 15) | (b >>> 17)) ^ words[i + 1], 0x85ebca77 | 0);
  }
  for (const byte of page.subarray(words.byteLength)) a = Math.imul(((a << 13) | (a >>> 19)) ^ byte, 0x9e3779b1 | 0);
  // The lanes overlap, to fit a double.
  return a * 2 ** 20 + b;
}

/** Returns a function that notes the pages which have been written, or throws if those that were read differ. */
export function pageChecker(): (isWrite: boolean, offset: number, bytes: Uint8Array) => void {
  const blocks = new Map<number, Float64Array>();
  return (isWrite, offset, bytes) => {
    for (let at = 0; at < bytes.length; at += PAGE_BYTES) {
      const within = (offset + at) % BLOCK_BYTES;
      const start = offset + at - within;
      const sums = blocks.get(start) ?? new Float64Array(BLOCK_BYTES / PAGE_BYTES);
      const sum = checksum(bytes.subarray(at, at + PAGE_BYTES));
      if (isWrite) blocks.set(start, sums).get(start)![within / PAGE_BYTES] = sum;
      else if (sums[within / PAGE_BYTES] !== sum) {
        const error = new Error(`the store returned other bytes than it was given for its page at ${offset + at}`);
        throw Object.assign(error, { code: 'EBADMSG' });
      }
    }
  };
}
