// Command lists. Commands arrive one at a time in the scratch area's text.
import { Kind, Result, Role, Status } from '../../base/abi';
import { enter, enterFor, enterUnlessRemoved, leave } from '../../pager/enter';
import { allocateBlock, freeBlock } from '../../tables/arena';
import { leaveCreated } from '../../memory/objects';
import { Flag, asRecord } from '../../tables/record';
import { makeObject } from '../../pager/lifetime';
import { scratchText, setResult } from '../../tables/thread';
import { ListState } from './abi';
import { Command } from './command';

/** The link that a chained block starts with, padded. */
const LINK_BYTES: usize = 8;
const MIN_CAPACITY: usize = 256;

@unmanaged
export class List {
  /** A chain of one block, which `reset` keeps for the next recording. */
  block: usize;
  capacity: usize;
  length: usize;
  state: ListState;

  @inline get commands(): usize {
    return this.block + LINK_BYTES;
  }
}

@inline
export function listOf(record: usize): List {
  return changetype<List>(asRecord(record).data);
}

export function createList(type: u32, nameLength: u32): usize {
  if (!enterUnlessRemoved()) return <usize>Status.Removed;
  const list = makeObject(Role.Plain, Kind.CommandList, type, false, nameLength, 0, offsetof<List>());
  if (list) list.set(Flag.Chained);
  return leaveCreated(list);
}

/** Returns `BadList` if the list is not open. */
export function appendCommand(record: usize, generation: u32): Status {
  const status = enterFor(record, generation);
  if (status) return status;
  const list = listOf(record);
  if (list.state != ListState.Open) return leave(Status.BadList);
  const length = <usize>changetype<Command>(scratchText()).length;
  if (list.length + length > list.capacity) {
    const old = list.block;
    const capacity = max(MIN_CAPACITY, list.capacity << 1);
    const block = allocateBlock(LINK_BYTES + capacity);
    if (!block) return leave(Status.OutOfArena);
    memory.copy(block + LINK_BYTES, list.commands, list.length);
    list.block = block;
    list.capacity = capacity;
    freeBlock(old);
  }
  memory.copy(list.commands + list.length, scratchText(), length);
  list.length += length;
  return leave(Status.Done);
}

/** Changes a list's state if it is `from`, and opening it empties it. `Result.ListState` is the state that it had. */
export function changeList(record: usize, generation: u32, from: ListState, to: ListState): Status {
  const status = enterFor(record, generation);
  if (status) return status;
  const list = listOf(record);
  setResult(Result.ListState, list.state);
  if (list.state == from) {
    if (to == ListState.Open) list.length = 0;
    list.state = to;
  }
  return leave(Status.Done);
}

/** Puts the command at byte `at` of a list in the scratch area's text. Returns its length, or 0 if there is none. */
export function showCommand(record: usize, generation: u32, at: usize): u32 {
  if (!enter()) return 0;
  const list = listOf(record);
  const length: u32 =
    asRecord(record).isAt(generation) && at < list.length ? changetype<Command>(list.commands + at).length : 0;
  if (length) memory.copy(scratchText(), list.commands + at, length);
  return leave(length);
}
