// A paged array is a list of chunks, each a committed buffer.
import { Access, Goal, Kind, Mode, Result, Role, Status } from '../base/abi';
import { Backing } from './abi';
import { enter, enterIfAlive, enterUnlessRemoved, leave } from '../pager/enter';
import { layout, shared } from '../tables/header';
import { leaveCreated } from './objects';
import { Flag, Record, asRecord, recordAt } from '../tables/record';
import { adopt, doomOwner, makeObject, releaseObject } from '../pager/lifetime';
import { Task, jobOf } from '../pager/job';
import { Page, entryOf } from '../tables/page-table';
import { CellType, Hold, Stage, requestAt } from '../tables/request';
import { seal } from '../pager/seal';
import { lock } from '../tables/lock';
import { selfId, setResult } from '../tables/thread';
import { chunkCountOf, dataBytesFor, liveChunk, slotAt, spanOf } from '../tables/array';
import { joinFile, leaveFile } from '../pager/rivals';
import { bequeath } from '../pager/sharing';

function releaseArray(array: Record): void {
  doomOwner(array);
  leaveFile(spanOf(array));
  for (let index = chunkCountOf(array); index-- > 0;) {
    const chunk = liveChunk(array, index);
    if (chunk) releaseObject(chunk);
  }
  releaseObject(array);
}

function addChunk(array: Record, index: u32, backing: Backing, segment: u32): bool {
  const offset = <u64>index * array.offset;
  const chunk = makeObject(Role.Pageable, Kind.Buffer, min(array.offset, array.size - offset), false, 0, 0, 0);
  if (!chunk) return false;
  adopt(array, chunk, offset);
  chunk.traits = array.traits;
  chunk.segment = <u8>segment;
  if (backing >= Backing.Remote || (backing == Backing.Store && layout().storeIsRemote)) chunk.set(Flag.Remote);
  if (backing == Backing.RemoteChunks) chunk.set(Flag.Whole);
  if (backing != Backing.Store) {
    chunk.set(Flag.Backed | Flag.HasPages);
    memory.fill(entryOf(chunk, 0), <u8>Page.Stored, chunk.pageCount);
  }
  slotAt(array, index).chunk = chunk;
  slotAt(array, index).generation = chunk.generation;
  return true;
}

/** Returns as the other creations do. The chunks are born evicted. The last four arguments are for `Backing.File`. */
export function createPagedArray(
  bytes: f64,
  chunkBytes: f64,
  backing: Backing,
  segment: u32,
  traits: u32,
  nameLength: u32,
  detailLength: u32,
  volume: u64,
  inode: u64,
  position: f64,
  isWritable: bool,
): usize {
  if (!enterUnlessRemoved()) return <usize>Status.Removed;
  const count = <u32>((<u64>bytes + <u64>chunkBytes - 1) / <u64>chunkBytes);
  const array = makeObject(
    Role.Plain,
    Kind.PagedArray,
    <u64>bytes,
    false,
    nameLength,
    detailLength,
    dataBytesFor(count),
  );
  if (!array) return leaveCreated(null);
  doomOwner(array);
  array.offset = <u64>chunkBytes;
  array.traits = <u16>traits;
  for (let index: u32 = 0; index < count; index++) {
    if (addChunk(array, index, backing, segment)) continue;
    releaseArray(array);
    return leaveCreated(null);
  }
  if (backing != Backing.File && !isWritable) return leaveCreated(array);
  if (backing != Backing.File) {
    // A source that is written is flushed as a file that no other array is on.
    volume = u64.MAX_VALUE;
    inode = ((<u64>array.generation) << 32) | array.index;
  }
  const span = spanOf(array);
  span.array = array;
  span.begin = <u64>position;
  span.end = span.begin + array.size;
  span.isWritable = isWritable;
  if (joinFile(span, volume, inode)) return leaveCreated(array);
  releaseArray(array);
  return leave(<usize>Status.OutOfArena);
}

/** Whether another thread may be copying into a sealed chunk. An async call that has no pin yet will be refused one. */
function isWriteUnderWay(): bool {
  for (let index: u32 = 0; index < shared().cellHighWater; index++) {
    const request = requestAt(index);
    const member = request.first;
    if (
      request.type != <u8>CellType.Request ||
      request.goal != Goal.Transfer ||
      <u32>request.thread == selfId ||
      !member
    )
      continue;
    const mayCopy = request.mode != Mode.Async || (member.hold == <u8>Hold.Pin && request.stage != Stage.Windowing);
    if (mayCopy && member.access == Access.Write && (member.memory.flags | member.resource.flags) & Flag.Sealed)
      return true;
  }
  return false;
}

/** Returns `Poll` while another thread has sealed the array, and then until the writes that had begun are over. */
export function sealPagedArray(record: usize, generation: u32, isSealed: bool): Status {
  if (!enter()) return Status.Removed;
  if (!asRecord(record).isAt(generation)) return leave(Status.Done);
  const span = spanOf(asRecord(record));
  const isOthers = span.sealer != 0 && <u32>span.sealer != selfId;
  if (!isOthers) seal(span, isSealed ? selfId : 0);
  return leave(isSealed && (isOthers || isWriteUnderWay()) ? Status.Poll : Status.Done);
}

/**
 * Returns `Again`, and does nothing, while a chunk is being written to its file: that could land on a later array's
 * writes.
 */
export function destroyPagedArray(record: usize, generation: u32): Status {
  const entered = enterIfAlive(record, generation);
  if (entered != Status.Done) return entered;
  const array = asRecord(record);
  for (let index = spanOf(array).isWritable ? chunkCountOf(array) : 0; index-- > 0;) {
    const chunk = liveChunk(array, index);
    if (chunk && chunk.job && jobOf(chunk).task == Task.Write) return leave(Status.Again);
  }
  if (spanOf(array).rivalCount && !bequeath(array)) return leave(Status.Aliased);
  releaseArray(array);
  return leave(Status.Done);
}

/** As `nextObject`, for the arrays that write to a file. It works whatever has become of the device. */
export function nextWritableArray(record: usize): usize {
  if (!enter()) lock();
  for (
    let index = record ? asRecord(record).index + 1 : 1;
    shared().firstFile && index <= shared().objectHighWater;
    index++
  ) {
    const array = recordAt(index);
    if (array.isLive && array.kind == <u8>Kind.PagedArray && spanOf(array).file && spanOf(array).isWritable) {
      return leaveCreated(array);
    }
  }
  return leave<usize>(0);
}

/** Whether a sync has covered every write that an array has made. */
export function isSynced(record: usize, generation: u32): bool {
  if (enterIfAlive(record, generation) != Status.Done) return false;
  const span = spanOf(asRecord(record));
  return leave(span.writtenAt <= span.file!.syncedAt);
}

/**
 * A chunk's record, with its generation in `Result.Generation`; or 0 if the array is dead. Needs no lock, as
 * `identifyObject`.
 */
export function chunkOfArray(record: usize, generation: u32, index: u32): usize {
  const array = asRecord(record);
  const slot = slotAt(array, index);
  if (!array.isAt(generation)) return 0;
  const chunk = changetype<usize>(slot.chunk);
  setResult(Result.Generation, slot.generation);
  return array.isAt(generation) ? chunk : 0;
}
