// Moves allocations, bytes and all, while their handles stay as they are.
//
// A resource leaves only a heap that is shut, with no map, lease or claim but the mover's own. A lock-free call that
// read the old place checks it again as it pins, and the gates' new tags make a pin that has checked already start
// over.
import { Result, Status } from '../../base/abi';
import { copyBytes } from '../../base/copy';
import { enter, leave } from '../../pager/enter';
import { journal } from '../../tables/header';
import { advanceTag, countOf, setOpen } from '../../tables/gate';
import { Record, asRecord } from '../../tables/record';
import { markDirty } from '../../tables/page-table';
import { deriveState } from '../../pager/derive';
import { setResult } from '../../tables/thread';
import { takeRange } from './lingering';
import { releaseHeap } from './release';
import { noteRoom } from './search';
import { reserveRange, resourceIn, stateOfHeap } from './state';

/** The last used range of the source that has been dealt with, or 0. */
let cursor: u32 = 0;

/** The resource's range has been freed, and `range` of `target` taken for it. */
function relocate(resource: Record, target: Record, range: u32): void {
  const move = journal();
  move.heap = changetype<usize>(target);
  move.range = range;
  move.from = resource.memory.pointer + <usize>resource.offset;
  move.to = target.pointer + <usize>stateOfHeap(target).space.offsetOf(range);
  move.arrived = 0;
  move.moved = changetype<usize>(resource);
  finishRelocation(resource);
}

/** Moves a resource as the journal says. No piece overlaps itself, so one that was under way can be redone. */
export function finishRelocation(resource: Record): void {
  const move = journal();
  const target = asRecord(move.heap);
  const state = stateOfHeap(target);
  const offset = <u64>(move.to - target.pointer);
  const size = <usize>resource.size;
  markDirty(target, offset, offset + resource.size);
  while (move.arrived < size) {
    const piece = min(size - move.arrived, move.from > move.to ? move.from - move.to : size);
    copyBytes(move.to + move.arrived, move.from + move.arrived, piece);
    move.arrived += piece;
  }
  state.space.setTag(move.range, changetype<u32>(resource));
  state.usedBefore = max(state.usedBefore, offset + resource.size);
  resource.memory.childCount--;
  target.childCount++;
  resource.poolRange = move.range;
  resource.offset = offset;
  // Last: whoever sees the new heap, which may be open, must see the new offset too.
  atomic.store<usize>(changetype<usize>(resource), move.heap, offsetof<Record>('parent'));
  move.moved = 0;
}

/**
 * Moves the next allocation of `source` that has a better place: anywhere in `target` or, if that is the same heap,
 * lower down. Returns its size, 0 if there is none, or -1 if it is above `maxBytes`.
 */
function moveOne(source: Record, target: Record, maxBytes: f64): f64 {
  if (!reserveRange(target)) return 0;
  const space = stateOfHeap(source).space;
  let hole: u32 = 0;
  for (let range = space.next(cursor); range; range = space.next(range)) {
    if (space.isFree(range)) {
      hole = range;
      continue;
    }
    const resource = resourceIn(space, range);
    const size = space.sizeOf(range);
    const alignment = resource ? resource.poolAlignment : 0;
    let taken = resource != null && source != target ? takeRange(target, size, alignment) : 0;
    // Its offset is aligned, so a hole of one alignment or more holds an aligned offset below it.
    if (taken || (resource != null && source == target && hole && space.sizeOf(hole) >= <u64>alignment)) {
      if (<f64>size > maxBytes) {
        if (taken) stateOfHeap(target).space.free(taken);
        return -1;
      }
      space.free(range);
      if (!taken) cursor = taken = space.allocateIn(space.next(cursor), size, alignment);
      relocate(changetype<Record>(resource), target, taken);
      return <f64>size;
    }
    cursor = range;
    hole = 0;
  }
  return 0;
}

@inline
function isHeldOnlyBy(heap: Record, leases: u32): bool {
  return !countOf(heap.maps) && countOf(heap.leases) == leases && !heap.claimCount;
}

/**
 * Moves allocations until it would pass `maxBytes` or `maxMoves`, which it tells by returning `Again`. The caller has
 * one lease on each heap, unless `maxMoves` is 0, which asks whether there is anything to move. If `mustMove`, the
 * first move may have any size. Results: the moves, and their bytes. A source that is left empty is destroyed.
 */
export function moveAllocations(
  sourceRecord: usize,
  sourceGeneration: u32,
  targetRecord: usize,
  targetGeneration: u32,
  maxBytes: f64,
  maxMoves: f64,
  mustMove: bool,
): Status {
  if (!enter()) return Status.Removed;
  const source = asRecord(sourceRecord);
  const target = asRecord(targetRecord);
  const leases = <u32>(maxMoves > 0);
  let moves: f64 = 0,
    bytes: f64 = 0,
    size: f64 = 0;
  // Queued work would fault on a resource that had moved to an evicted heap.
  if (
    source.isAt(sourceGeneration) &&
    target.isAt(targetGeneration) &&
    (target.residencyCount || !source.residencyCount)
  ) {
    setOpen(source, false);
    advanceTag(source.maps);
    advanceTag(source.leases);
    cursor = 0;
    while (isHeldOnlyBy(source, leases)) {
      size = moveOne(source, target, moves == maxMoves ? 0 : mustMove && !moves ? Infinity : maxBytes - bytes);
      if (size <= 0) break;
      moves++;
      bytes += size;
    }
    deriveState(source);
    if (moves) noteRoom(source);
    if (!source.childCount) releaseHeap(source);
  }
  setResult(Result.Moves, moves);
  setResult(Result.BytesMoved, bytes);
  return leave(size < 0 ? Status.Again : Status.Done);
}
