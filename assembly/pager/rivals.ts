// Which arrays are on one file, and which of them overlap. Needs the lock.
//
// Two arrays are *rivals* if they share a byte of a file and either may write. So are their chunks that share a byte,
// and just those have `Flag.Aliased`.
import { allocateBlock, freeBlock } from '../tables/arena';
import { Shared, shared } from '../tables/header';
import { Flag, Record, recordAt } from '../tables/record';
import { deriveState } from './derive';
import { File, Span, arrayOf, chunkCountOf, indexOfChunk, liveChunk, positionOf, spanOf } from '../tables/array';
import { Kind } from '../base/abi';

/** The next rival of `span` after `after` (null to begin) that has any of the file's bytes [begin, end). */
export function nextRivalSpan(span: Span, after: Span | null, begin: u64, end: u64): Span | null {
  for (let other = after ? after.next : changetype<File>(span.file).first; other; other = other!.next) {
    if (other != span && (span.isWritable || other.isWritable) && max(begin, other.begin) < min(end, other.end))
      return other;
  }
  return null;
}

function chunkIndexAt(span: Span, position: u64): u32 {
  return <u32>((max(position, span.begin) - span.begin) / span.array.offset);
}

/** The next rival of `chunk` after `after` (null to begin). */
export function nextRival(chunk: Record, after: Record | null): Record | null {
  const begin = positionOf(chunk);
  const end = begin + chunk.size;
  let span: Span | null = null;
  if (after) {
    span = spanOf(arrayOf(after));
    if (positionOf(after) + after.size < min(end, span.end)) return liveChunk(span.array, indexOfChunk(after) + 1);
  }
  span = nextRivalSpan(spanOf(arrayOf(chunk)), span, begin, end);
  return span ? liveChunk(span.array, chunkIndexAt(span, begin)) : null;
}

/** Brings the flag up to date on the chunks of `span` that `other` overlaps. */
function markChunks(span: Span, other: Span): void {
  const last = chunkIndexAt(span, min(span.end, other.end) - 1);
  for (let index = chunkIndexAt(span, other.begin); index <= last; index++) {
    const chunk = changetype<Record>(liveChunk(span.array, index));
    chunk.clear(Flag.Aliased | Flag.PrefetchQueued);
    if (nextRival(chunk, null)) chunk.set(Flag.Aliased);
    deriveState(chunk);
  }
}

function markRivals(span: Span, change: i32): void {
  let rival: Span | null = null;
  while ((rival = nextRivalSpan(span, rival, span.begin, span.end))) {
    span.rivalCount += change;
    rival.rivalCount += change;
    markChunks(rival, span);
    if (change > 0) markChunks(span, rival);
  }
}

function findFile(volume: u64, inode: u64): File | null {
  const first = changetype<File | null>(shared().firstFile);
  for (let known = first; known; known = known!.next) if (known.volume == volume && known.inode == inode) return known;
  const file = changetype<File | null>(allocateBlock(offsetof<File>()));
  if (!file) return null;
  file.volume = volume;
  file.inode = inode;
  file.epoch = 1;
  file.next = first;
  shared().firstFile = changetype<usize>(file);
  return file;
}

function linkSpan(span: Span, file: File): void {
  const next = file.first;
  span.next = next;
  span.previous = null;
  if (next) next.previous = span;
  file.first = span;
  file.end = max(file.end, span.end);
}

/** Puts a span, whose array has all its chunks, on its file. Returns false if the arena is full. */
export function joinFile(span: Span, volume: u64, inode: u64): bool {
  const file = findFile(volume, inode);
  if (!file) return false;
  const isClear = span.begin >= file.end;
  span.file = file;
  linkSpan(span, file);
  if (!isClear) markRivals(span, 1);
  return true;
}

export function leaveFile(span: Span): void {
  const file = span.file;
  if (!file) return;
  const next = span.next;
  const previous = span.previous;
  if (next) next.previous = previous;
  if (previous) previous.next = next;
  else file.first = next;
  if (span.rivalCount) markRivals(span, -1);
  dropIfUnused(file);
}

export function dropIfUnused(file: File): void {
  if (file.first || file.pendingSyncs) return;
  unlinkFile(file);
  freeBlock(changetype<usize>(file));
}

function unlinkFile(file: File): void {
  let link = changetype<usize>(shared()) + offsetof<Shared>('firstFile');
  while (load<File>(link) != file) link = load<usize>(link) + offsetof<File>('next');
  store<File | null>(link, file.next);
}

/** For a recovery: derives each file's spans, and their rivalries, from the arrays that live. It frees no block. */
export function relinkFiles(): void {
  for (let file = changetype<File | null>(shared().firstFile); file; file = file!.next) file.first = null;
  for (let index: u32 = 1; index <= shared().objectHighWater; index++) {
    const array = recordAt(index);
    const file = array.isLive && array.kind == <u8>Kind.PagedArray ? spanOf(array).file : null;
    if (file) linkSpan(spanOf(array), file);
  }
  for (let file = changetype<File | null>(shared().firstFile); file; file = file!.next) {
    for (let span = file.first; span; span = span!.next) {
      let rival: Span | null = null;
      for (span.rivalCount = 0; (rival = nextRivalSpan(span, rival, span.begin, span.end));) span.rivalCount++;
      for (let index = chunkCountOf(span.array); index-- > 0;) {
        const chunk = changetype<Record>(liveChunk(span.array, index));
        if (span.rivalCount && nextRival(chunk, null)) chunk.set(Flag.Aliased);
        else chunk.clear(Flag.Aliased);
      }
    }
    if (!file.first && !file.pendingSyncs) unlinkFile(file);
  }
}
