import { PAGE_BYTES } from '../../../assembly/abi.js';
import type { PageStore } from '../platform.js';

/** The store of last resort: this thread's ordinary memory, taken a page at a time. Transfers start on a page. */
export function heapStore(): PageStore {
  const pages = new Map<number, Uint8Array>();
  return {
    read(offset, bytes) {
      for (let at = 0; at < bytes.length; at += PAGE_BYTES) bytes.set(pages.get(offset + at)!.subarray(0, bytes.length - at), at);
    },
    write(offset, bytes) {
      for (let at = 0; at < bytes.length; at += PAGE_BYTES) {
        const page = pages.get(offset + at) ?? new Uint8Array(PAGE_BYTES);
        page.set(bytes.subarray(at, at + PAGE_BYTES));
        pages.set(offset + at, page);
      }
    },
    close: () => pages.clear(),
  };
}
