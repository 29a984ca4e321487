// The store of a thread that has no synchronous file: its ordinary memory, taken a page at a time. Past a limit it
// sends pages to a worker, if it has one. Only those transfers are async, so sync calls work on a store of moderate
// size.
import { PAGE_BYTES } from '../../../../assembly/base/abi.js';
import { type PageStore, WorkerRefused } from '../platform.js';
import type { Send } from './page-worker.js';

/** 512 MiB. */
const MAX_KEPT_PAGES = 8192;
/** Each holds one of the core's jobs, and sync calls that give up leave theirs running. */
const MAX_ASYNC_TRANSFERS = 256;

/** Transfers start on a page. It keeps the count of its pages in `heapPages`. */
export function heapStore(heapPages?: Int32Array, connect?: () => Send): PageStore {
  const kept = new Map<number, Uint8Array>();
  let send: Send | undefined;
  let asyncTransfers = 0;

  function keep(offset: number, bytes: Uint8Array): void {
    const page = kept.get(offset) ?? new Uint8Array(PAGE_BYTES);
    page.set(bytes);
    kept.set(offset, page);
    heapPages?.fill(kept.size);
  }

  function writePage(offset: number, bytes: Uint8Array): void | Promise<unknown> {
    if (!connect || kept.has(offset) || kept.size < MAX_KEPT_PAGES || asyncTransfers >= MAX_ASYNC_TRANSFERS) {
      return keep(offset, bytes);
    }
    return (send ??= connect())('write', offset, bytes.slice()).catch((error: unknown) => {
      if (!(error instanceof WorkerRefused)) throw error;
      connect = undefined;
      keep(offset, bytes);
    });
  }

  function readPage(offset: number, bytes: Uint8Array): void | Promise<unknown> {
    const page = kept.get(offset);
    if (page) return bytes.set(page.subarray(0, bytes.length));
    if (asyncTransfers >= 2 * MAX_ASYNC_TRANSFERS) throw new Error('too many sync calls have left reads unfinished');
    return send!('read', offset, new Uint8Array(bytes.length)).then((answer) => bytes.set(answer));
  }

  const byPages =
    (move: typeof readPage) =>
    (offset: number, bytes: Uint8Array): void | Promise<void> => {
      const pending: Promise<unknown>[] = [];
      for (let at = 0; at < bytes.length; at += PAGE_BYTES) {
        const moving = move(offset + at, bytes.subarray(at, at + PAGE_BYTES));
        if (moving) pending.push(moving);
      }
      if (!pending.length) return;
      asyncTransfers++;
      // A failure is reported only when nothing can touch the frames any more.
      return Promise.allSettled(pending).then(async () => {
        asyncTransfers--;
        await Promise.all(pending);
      });
    };

  return {
    read: byPages(readPage),
    write: byPages(writePage),
    async close() {
      const last = send;
      send = undefined;
      kept.clear();
      await last?.('close', 0, new Uint8Array());
    },
  };
}
