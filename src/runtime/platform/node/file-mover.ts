// Reads or writes a descriptor. While the page cache answers, a blocking call is quickest. Once a call has had to wait
// for the disk, a caller that can have several under way hands the next ones to Node's thread pool.
import fs from 'node:fs';
import { checkedCount, moveAll } from '../move-all.js';
import type { PageStore } from '../platform.js';

/** A call is slow if it takes longer than this, and than its bytes do at this rate. */
const QUICK_MS = 0.2;
const QUICK_BYTES_PER_MS = 2e6;
/**
 * The system reads ahead of a stream of reads by itself, and calls in the pool spoil that by arriving out of order.
 * So a read that goes on from a recent one is slow only at this rate.
 */
const STREAM_BYTES_PER_MS = 1e5;
const STREAMS = 16;
/** Other threads may have made so many reads of a stream in between. */
const MAX_SKIPPED_READS = 8;
/** After so many calls in the pool, a blocking one finds out whether they are still slow. */
const POOLED_CALLS = 64;

export function fileMover(
  verb: 'read' | 'write',
  file: { readonly descriptor: number },
  check?: (isWrite: boolean) => void,
): PageStore['read'] {
  let pooledCalls = 0;
  let wasSlow = false;
  const recentEnds: number[] = [];

  function continuesStream(offset: number, length: number): boolean {
    const isNear = recentEnds.some((end) => offset >= end && offset - end <= MAX_SKIPPED_READS * length);
    if (recentEnds.push(offset + length) > STREAMS) recentEnds.shift();
    return isNear;
  }

  async function moveInPool(offset: number, bytes: Uint8Array): Promise<void> {
    for (let done = 0; done < bytes.length;) {
      const left = bytes.length - done;
      const count = await new Promise<number>((resolve, reject) =>
        (fs[verb] as typeof fs.read<Uint8Array>)(file.descriptor, bytes, done, left, offset + done, (error, count) =>
          error ? reject(error) : resolve(count),
        ),
      );
      done += checkedCount(verb, offset + done, left, count);
    }
  }

  return (offset, bytes, cancel) => {
    check?.(verb === 'write');
    const isStream = cancel && verb === 'read' && continuesStream(offset, bytes.length);
    if (cancel && pooledCalls-- > 0) return moveInPool(offset, bytes);
    const start = performance.now();
    const move: typeof fs.readSync = verb === 'read' ? fs.readSync : (fs.writeSync as typeof fs.readSync);
    moveAll(verb, offset, bytes.length, (done) =>
      move(file.descriptor, bytes, done, bytes.length - done, offset + done),
    );
    const isSlow =
      performance.now() - start > QUICK_MS + bytes.length / (isStream ? STREAM_BYTES_PER_MS : QUICK_BYTES_PER_MS);
    // One alone may only have lost the processor.
    pooledCalls = isSlow && wasSlow ? POOLED_CALLS : 0;
    wasSlow = isSlow;
  };
}
