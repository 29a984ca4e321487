// Virtual blocks. A block is named by its index in the arena and its serial; sizes cross as doubles.
import { Access, recover } from '../suballocation/access';
import { Allocations } from '../suballocation/allocations';
import { blockAt } from '../suballocation/arena';
import { finishMoves, moveNext } from '../suballocation/defragment';
import { CHANGING, Slot } from '../suballocation/layout';
import { Lock } from '../suballocation/lock';
import { Status } from '../suballocation/protocol';
import { clear } from '../suballocation/repair';

export { destroy, initArena, markAbandonedLocks, regionCount } from '../suballocation/arena';
export { lastTargetOffset } from '../suballocation/defragment';
export { actAs } from '../suballocation/lock';
export { create } from '../suballocation/tables';

export function serialOf(index: u32): i32 {
  return blockAt(index).state;
}

export function lockOf(index: u32): usize {
  return blockAt(index).lock;
}

export function allocate(index: u32, serial: i32, size: f64, alignmentLog: u32): i32 {
  const block = blockAt(index);
  if (block.state == serial) return Allocations.allocate(block, <i64>size, alignmentLog);
  return recover(block, serial) ? allocate(index, serial, size, alignmentLog) : Status.Destroyed;
}

export function free(index: u32, serial: i32, handle: u32): i32 {
  const block = blockAt(index);
  if (block.state == serial) return Allocations.free(block, handle);
  return recover(block, serial) ? free(index, serial, handle) : Status.Destroyed;
}

export function allocateShared(index: u32, serial: i32, size: f64, alignmentLog: u32): i32 {
  const block = blockAt(index);
  let result = Access.lock(block, serial);
  if (result) return result;
  result = Allocations.allocate(block, <i64>size, alignmentLog);
  Lock.release(block.lock);
  return result;
}

export function freeShared(index: u32, serial: i32, handle: u32): i32 {
  const block = blockAt(index);
  let result = Access.lock(block, serial);
  if (result) return result;
  result = Allocations.free(block, handle);
  Lock.release(block.lock);
  return result;
}

export function offsetOf(index: u32, serial: i32, handle: u32): f64 {
  return Access.readSlot(blockAt(index), serial, handle, offsetof<Slot>('offset'));
}

export function sizeOf(index: u32, serial: i32, handle: u32): f64 {
  return Access.readSlot(blockAt(index), serial, handle, offsetof<Slot>('size'));
}

export function isAlive(index: u32, serial: i32): bool {
  return Access.isAlive(blockAt(index), serial);
}

export function usedBytes(index: u32): f64 {
  return <f64>blockAt(index).usedBytes;
}

export function allocationCount(index: u32): i32 {
  return blockAt(index).allocationCount;
}

export function lock(index: u32, serial: i32): i32 {
  const block = blockAt(index);
  if (Lock.isShared) return Access.lock(block, serial);
  if (block.state != serial && !recover(block, serial)) return Status.Destroyed;
  block.state += CHANGING;
  return 0;
}

/** Makes the moves count, if there were any. */
export function unlock(index: u32): void {
  const block = blockAt(index);
  finishMoves(block);
  if (Lock.isShared) Lock.release(block.lock);
  else block.state -= CHANGING;
}

export function clearLocked(index: u32): void {
  clear(blockAt(index));
}

export function moveNextLocked(index: u32, bytesLeft: f64, maxBytes: f64): i32 {
  return moveNext(blockAt(index), <u64>bytesLeft, <u64>maxBytes);
}
