// What a paged array keeps in its data block, and what the arrays on one file share. All of it is used under the lock.
//
//   data block:  Span | Slot of chunk 0 | Slot of chunk 1 | ...
import { Flag, Record } from './record';

/** A user's file, for as long as any array is on it. Time is counted in *epochs*: each sync that begins ends one. */
@unmanaged
export class File {
  volume: u64;
  inode: u64;
  /** No array on it has ever reached further. */
  end: u64;
  next: File | null;
  first: Span | null;
  epoch: u32;
  /** The disk has all that was written up to this epoch. */
  syncedAt: u32;
  failedSyncs: u32;
  /** Syncs whose outcome is not known, among them any whose thread died. */
  pendingSyncs: u32;
}

/** The bytes [begin, end) of a file that an array stands for. It may have no file. */
@unmanaged
export class Span {
  begin: u64;
  end: u64;
  /** Holds all its bytes whose writes a failed sync has lost for good. Empty if `lostEnd` is 0. */
  lostBegin: u64;
  lostEnd: u64;
  file: File | null;
  array: Record;
  next: Span | null;
  previous: Span | null;
  /** The epochs of its last write, and of its last flush that succeeded. */
  writtenAt: u32;
  flushedAt: u32;
  rivalCount: u32;
  /** See pager/depth.ts. */
  latencyMs: f32;
  isWritable: bool;
  /** A caller has been told that no flush of it can succeed. */
  isDoomed: bool;
  /** The thread that is flushing it for the last time, or 0. */
  sealer: u16;
}

@unmanaged
export class Slot {
  chunk: Record | null;
  generation: u32;
  /** The epoch of the chunk's last write to its file, and of the last of those that has left memory since. */
  writtenAt: u32;
  droppedAt: u32;
}

@inline
export function dataBytesFor(chunkCount: u32): usize {
  return ((offsetof<Span>() + 7) & ~7) + <usize>chunkCount * offsetof<Slot>();
}

@inline
export function spanOf(array: Record): Span {
  return changetype<Span>(array.data);
}

@inline
export function slotAt(array: Record, index: u32): Slot {
  return changetype<Slot>(array.data + dataBytesFor(index));
}

/** The array's `offset` is the size of its chunks. */
export function chunkCountOf(array: Record): u32 {
  return <u32>((array.size + array.offset - 1) / array.offset);
}

export function liveChunk(array: Record, index: u32): Record | null {
  const slot = slotAt(array, index);
  const chunk = slot.chunk;
  return chunk && chunk.isAt(slot.generation) ? chunk : null;
}

/** These take a live chunk. */
@inline
export function arrayOf(chunk: Record): Record {
  return changetype<Record>(chunk.parent);
}

export function isWritable(chunk: Record): bool {
  return spanOf(arrayOf(chunk)).isWritable;
}

/** Call when a chunk's bytes are written in the frames of a rival. */
export function noteWrittenElsewhere(chunk: Record): void {
  const span = spanOf(arrayOf(chunk));
  span.writtenAt = changetype<File>(span.file).epoch;
}

export function indexOfChunk(chunk: Record): u32 {
  return <u32>(chunk.offset / arrayOf(chunk).offset);
}

/** Where its first byte lies in its file. */
export function positionOf(chunk: Record): u64 {
  return spanOf(arrayOf(chunk)).begin + chunk.offset;
}

function isOnFile(object: Record): bool {
  return ((<i32>object.flags) & (Flag.Backed | Flag.Released)) == Flag.Backed && spanOf(arrayOf(object)).file != null;
}

/** Call when a job has written any of an object. */
export function noteWritten(object: Record): void {
  if (!isOnFile(object)) return;
  const span = spanOf(arrayOf(object));
  span.writtenAt = slotAt(span.array, indexOfChunk(object)).writtenAt = changetype<File>(span.file).epoch;
}

/** Call when an object loses its frames. */
export function noteDropped(object: Record): void {
  if (!isOnFile(object)) return;
  const slot = slotAt(arrayOf(object), indexOfChunk(object));
  slot.droppedAt = slot.writtenAt;
}
