// While an array is sealed, calls find it destroyed, so that nothing can be written behind its last flush. The seal
// belongs to one thread, and ends with it. Needs the lock.
import { File, Span, chunkCountOf, liveChunk } from '../tables/array';
import { shared } from '../tables/header';
import { Flag } from '../tables/record';
import { deriveState } from './derive';

/** Thread 0 lifts the seal. The array names its sealer for as long as any chunk is sealed. */
export function seal(span: Span, thread: u32): void {
  if (thread) span.sealer = <u16>thread;
  for (let index = chunkCountOf(span.array); index-- > 0;) {
    const chunk = liveChunk(span.array, index);
    if (!chunk) continue;
    if (thread) chunk.set(Flag.Sealed);
    else chunk.clear(Flag.Sealed);
    deriveState(chunk);
  }
  span.sealer = <u16>thread;
}

export function liftSeals(thread: u32): void {
  for (let file = changetype<File | null>(shared().firstFile); file; file = file!.next) {
    for (let span = file.first; span; span = span!.next) if (<u32>span.sealer == thread) seal(span, 0);
  }
}
