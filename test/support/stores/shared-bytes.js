// A source over a SharedArrayBuffer, which logs its calls. As a worker's program, it serves that source.
import { workerData } from 'node:worker_threads';
import { serveSource } from 'resheap';

export const Slot = {
  Reads: 0,
  Writes: 1,
  Flushes: 2,
  Closes: 3,
  PartCalls: 4,
  BlockingCalls: 5,
  FailsFlush: 6,
  MostInFlight: 7,
};

/** Writes reach `durable` only at a flush. */
export function sharedBytes(contents, more = {}) {
  const [cached, durable] = [0, 1].map(() => new Uint8Array(new SharedArrayBuffer(contents.length)));
  for (const bytes of [cached, durable]) bytes.set(contents);
  const counts = new Int32Array(new SharedArrayBuffer(32));
  return { cached, durable, counts, ...more };
}

export const url = import.meta.url;

export default function open({ cached, durable, counts, delayMs, borrows }, info) {
  let inFlight = 0;
  const call = (slot, move) => (offset, bytes) => {
    const start = offset - info.offset;
    const isChunk =
      start % info.chunkBytes === 0 && bytes.length === Math.min(info.chunkBytes, info.byteLength - start);
    Atomics.add(counts, slot, 1);
    Atomics.add(counts, Slot.PartCalls, +!isChunk);
    Atomics.add(counts, Slot.BlockingCalls, +info.isBlocking);
    const finish = () => (move(cached.subarray(offset, offset + bytes.length), bytes), bytes.length);
    if (delayMs === undefined || info.isBlocking) return finish();
    counts[Slot.MostInFlight] = Math.max(counts[Slot.MostInFlight], ++inFlight);
    return new Promise((resolve) => setTimeout(resolve, delayMs)).then(() => (inFlight--, finish()));
  };
  return {
    borrows,
    read: call(Slot.Reads, (kept, target) => target.set(kept)),
    write: call(Slot.Writes, (kept, source) => kept.set(source)),
    flush() {
      Atomics.add(counts, Slot.Flushes, 1);
      if (Atomics.exchange(counts, Slot.FailsFlush, 0)) {
        cached.set(durable);
        throw new Error('the flush failed', { cause: Object.assign(new Error('bad sector'), { code: 'EIO' }) });
      }
      durable.set(cached);
    },
    close: () => void Atomics.add(counts, Slot.Closes, 1),
  };
}

if (workerData === 'serves a source') serveSource(open);
