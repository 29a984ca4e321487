// A paged array is a list of chunks, each a committed buffer. Its data block holds a record and a generation for each.
import { Access, Backing, Goal, Kind, Mode, Role, Status } from '../abi';
import { enter, enterUnlessRemoved, leave } from '../device/enter';
import { layout, shared } from '../layout/header';
import { leaveCreated } from '../objects/calls';
import { Flag, Record, asRecord } from '../objects/record';
import { adopt, makeObject, releaseObject } from '../objects/table';
import { Page, entryOf } from '../paging/page-table';
import { isDirty } from '../paging/pager';
import { CellType, Hold, Request, Stage, cellAt } from '../residency/request';
import { settle } from '../residency/settle';
import { selfId, setResult } from '../threads/thread';

@inline
function chunkSlot(array: Record, index: u32): usize {
  return array.data + (<usize>index << 3);
}

/** The array's `offset` is the size of its chunks. */
@inline
function chunkCountOf(array: Record): u32 {
  return <u32>((array.size + array.offset - 1) / array.offset);
}

function liveChunk(array: Record, index: u32): Record | null {
  const chunk = load<Record | null>(chunkSlot(array, index));
  return chunk && chunk.isAt(load<u32>(chunkSlot(array, index), 4)) ? chunk : null;
}

function releaseArray(array: Record): void {
  for (let index = chunkCountOf(array); index-- > 0; ) {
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
  if (backing == Backing.Remote || (backing == Backing.Store && layout().storeIsRemote)) chunk.set(Flag.Remote);
  if (backing != Backing.Store) {
    chunk.set(Flag.Backed | Flag.HasPages);
    memory.fill(entryOf(chunk, 0), <u8>Page.Stored, chunk.pageCount);
  }
  store<Record>(chunkSlot(array, index), chunk);
  store<u32>(chunkSlot(array, index), chunk.generation, 4);
  return true;
}

/** Returns as the other creations do. The chunks are born evicted. */
export function createPagedArray(
  bytes: f64, chunkBytes: f64, backing: Backing, segment: u32, traits: u32, nameLength: u32, detailLength: u32,
): usize {
  if (!enterUnlessRemoved()) return <usize>Status.Removed;
  const count = <u32>((<u64>bytes + <u64>chunkBytes - 1) / <u64>chunkBytes);
  const array = makeObject(Role.Plain, Kind.PagedArray, <u64>bytes, false, nameLength, detailLength, <usize>count << 3);
  if (!array) return leaveCreated(null);
  array.offset = <u64>chunkBytes;
  array.traits = <u16>traits;
  for (let index: u32 = 0; index < count; index++) {
    if (addChunk(array, index, backing, segment)) continue;
    releaseArray(array);
    return leaveCreated(null);
  }
  return leaveCreated(array);
}

/** Whether another thread may be copying into a sealed chunk. An async call that has no pin yet will be refused one. */
function isWriteUnderWay(): bool {
  for (let index: u32 = 0; index < shared().cellHighWater; index++) {
    const request = changetype<Request>(cellAt(index));
    const member = request.first;
    if (request.type != <u8>CellType.Request || request.goal != Goal.Transfer || <u32>request.thread == selfId || !member) continue;
    const mayCopy = request.mode != Mode.Async || (member.hold == <u8>Hold.Pin && request.stage != Stage.Windowing);
    if (mayCopy && member.access == Access.Write && member.memory.has(Flag.Sealed)) return true;
  }
  return false;
}

/**
 * While an array is sealed, calls find it destroyed, so that nothing can be written behind its last flush. Returns `Poll`
 * until the writes that had begun are over.
 */
export function sealPagedArray(record: usize, generation: u32, isSealed: bool): Status {
  if (!enter()) return Status.Removed;
  const array = asRecord(record);
  for (let index = array.isAt(generation) ? chunkCountOf(array) : 0; index-- > 0; ) {
    const chunk = liveChunk(array, index);
    if (!chunk) continue;
    if (isSealed) chunk.set(Flag.Sealed);
    else chunk.clear(Flag.Sealed);
    settle(chunk);
  }
  return leave(isSealed && isWriteUnderWay() ? Status.Poll : Status.Done);
}

export function destroyPagedArray(record: usize, generation: u32): void {
  if (!enter()) return;
  if (asRecord(record).isAt(generation)) releaseArray(asRecord(record));
  leave(0);
}

/** A chunk's record, with its generation in result 0; or 0 if the array is dead. Needs no lock, as `identifyObject`. */
export function chunkOfArray(record: usize, generation: u32, index: u32): usize {
  const array = asRecord(record);
  const slot = chunkSlot(array, index);
  if (!array.isAt(generation)) return 0;
  const chunk = load<usize>(slot);
  setResult(0, load<u32>(slot, 4));
  return array.isAt(generation) ? chunk : 0;
}

/** The first chunk from `index` on that is dirty or busy, or -1. */
export function nextUnflushedChunk(record: usize, generation: u32, index: u32): i32 {
  if (!enter()) return -1;
  const array = asRecord(record);
  for (const count = array.isAt(generation) ? chunkCountOf(array) : 0; index < count; index++) {
    const chunk = liveChunk(array, index);
    if (chunk && (chunk.job || isDirty(chunk))) return leave(<i32>index);
  }
  return leave(-1);
}
