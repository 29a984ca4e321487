// What both ends of a thread's line to the service thread agree on.
//
// Shared memory cannot carry a Blob, and a port cannot reach a thread without its parent's help. So a thread that needs
// one has a `BroadcastChannel` that only the service thread also opens. Until that has, messages would be dropped.
import { INDEX_BITS, SCRATCH_TEXT_OFFSET, Word } from '../../../assembly/base/abi.js';
import type { Binding } from '../binding.js';

export const LATE_WRITE = 'an earlier write to a source has timed out, and may still land';

export function lineName(binding: Binding, threadId: number): string {
  return `resheap ${binding.load(Word.LineName)} ${binding.load(Word.LineName + 4)} ${threadId}`;
}

export function recordOfHandle({ core }: Binding, handle: number): [record: number, generation: number] {
  return [core.recordOfIndex(handle % 2 ** INDEX_BITS), Math.floor(handle / 2 ** INDEX_BITS)];
}

export function isLiveHandle(binding: Binding, handle: number): boolean {
  return !!binding.core.isAlive(...recordOfHandle(binding, handle));
}

/** Answers a blocked thread in its scratch area: the text, and then in the first word 1 more than its length. */
export function postReply({ buffer }: Binding, scratch: number, text: string): void {
  new Uint16Array(buffer, scratch + SCRATCH_TEXT_OFFSET).set(text.split('').map((unit) => unit.charCodeAt(0)));
  const word = new Int32Array(buffer, scratch, 1);
  Atomics.store(word, 0, text.length + 1);
  Atomics.notify(word, 0);
}
