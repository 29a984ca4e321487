// Virtual blocks. A block is named by its index in the arena and its serial; sizes cross as doubles.
import { Access } from '../suballocation/access';
import { Allocations } from '../suballocation/allocations';
import { blockAt } from '../suballocation/arena';
import { moveNext } from '../suballocation/defragment';
import { LOCKED, Slot } from '../suballocation/layout';
import { Status } from '../suballocation/protocol';
import { clear } from '../suballocation/tables';

export { destroy, initArena } from '../suballocation/arena';
export { lastSourceOffset } from '../suballocation/defragment';
export { create } from '../suballocation/tables';

export function serialOf(index: u32): i32 {
  return blockAt(index).state & ~LOCKED;
}

export function allocate(index: u32, serial: i32, size: f64, alignmentLog: u32): i32 {
  const block = blockAt(index);
  return block.state == serial ? Allocations.allocate(block, <i64>size, alignmentLog) : Status.Destroyed;
}

export function free(index: u32, serial: i32, handle: u32): i32 {
  const block = blockAt(index);
  return block.state == serial ? Allocations.free(block, handle) : Status.Destroyed;
}

export function allocateShared(index: u32, serial: i32, size: f64, alignmentLog: u32): i32 {
  const block = blockAt(index);
  let result = Access.lock(block, serial);
  if (result) return result;
  result = Allocations.allocate(block, <i64>size, alignmentLog);
  Access.unlock(block);
  return result;
}

export function freeShared(index: u32, serial: i32, handle: u32): i32 {
  const block = blockAt(index);
  let result = Access.lock(block, serial);
  if (result) return result;
  result = Allocations.free(block, handle);
  Access.unlock(block);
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
  return Access.lock(blockAt(index), serial);
}

export function unlock(index: u32): void {
  Access.unlock(blockAt(index));
}

export function clearLocked(index: u32): void {
  clear(blockAt(index));
}

export function moveNextLocked(index: u32, bytesLeft: f64, maxBytes: f64): i32 {
  return moveNext(blockAt(index), <u64>bytesLeft, <u64>maxBytes);
}
