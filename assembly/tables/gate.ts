// A gate counts pins, and lets them be taken without the lock while it is open.
//
//   63            32    28       27       26      25      24     23       0
//   |     tag      | .. AJAR | WRITTEN | TRACED | DIRTY | OPEN |  count  |
//
// The lock's holder opens a gate when every page is in place, and may move or page out an object only after closing
// both its gates at count 0. The tag changes when the object dies, so a pin that read the old word cannot land.
import { MAX_COUNT, Word } from '../base/abi';
import { yieldPoint } from './yield-point';
import { Record } from './record';

const COUNT: u64 = <u64>MAX_COUNT;
export const OPEN: u64 = 1 << 24;
/** Some pin may have written anywhere in the object. */
export const DIRTY: u64 = 1 << 25;
/** A committed buffer has had a write-combining accessor, so its Unmaps must drain. */
export const TRACED: u64 = 1 << 26;
/** The object may have been written since its version was last asked for. */
export const WRITTEN: u64 = 1 << 27;
/** It is open, or would be but for missing pages. Once it is pinned, the pages that are loaded stay so. */
export const AJAR: u64 = 1 << 28;
const TAG_STEP: u64 = (<u64>1) << 32;

/** Call after a change that some object's version will show. */
@inline
export function noteNewVersion(): void {
  atomic.add<u32>(Word.Versions, 1);
}

@inline
export function countOf(gate: usize): u32 {
  return <u32>(atomic.load<u64>(gate) & COUNT);
}

@inline
export function gateHas(gate: usize, bits: u64): bool {
  return (atomic.load<u64>(gate) & bits) != 0;
}

@inline
export function isPinned(object: Record): bool {
  return (countOf(object.maps) | countOf(object.leases)) != 0;
}

/**
 * Adds a pin if `owner` is still at `generation`, the gate has the `required` bits and the count has room.
 * If `memory` is given, `owner` must also still lie in it. Returns the new count, or 0.
 */
@inline
export function pin(
  gate: usize,
  owner: Record,
  generation: u32,
  required: u64,
  bits: u64,
  memory: Record | null = null,
): u32 {
  let count: u32 = 0;
  while (true) {
    const word = atomic.load<u64>(gate);
    if ((word & required) != required || (word & COUNT) == COUNT || !owner.isAt(generation)) break;
    if (memory && owner.memory != memory) break;
    yieldPoint();
    if (atomic.cmpxchg<u64>(gate, word, (word + 1) | bits) == word) {
      if (bits & WRITTEN & ~word) noteNewVersion();
      count = <u32>(word & COUNT) + 1;
      break;
    }
  }
  return count;
}

/**
 * Takes away a pin that the caller may not have. Returns the count before; or 0 if there was none, `owner` is dead, or
 * the gate has a `barred` bit.
 */
@inline
export function tryUnpin(gate: usize, owner: Record, generation: u32, barred: u64 = 0): u32 {
  let count: u32 = 0;
  while (true) {
    const word = atomic.load<u64>(gate);
    if ((word & COUNT) == 0 || word & barred || !owner.isAt(generation)) break;
    yieldPoint();
    if (atomic.cmpxchg<u64>(gate, word, word - 1) == word) {
      count = <u32>(word & COUNT);
      break;
    }
  }
  return count;
}

/** Takes away pins that the caller is known to have. */
@inline
export function unpin(gate: usize, count: u32 = 1): void {
  atomic.sub<u64>(gate, <u64>count);
}

/** Makes every pin that is under way check its conditions again. Returns the count. */
export function advanceTag(gate: usize): u32 {
  return <u32>(atomic.add<u64>(gate, TAG_STEP) & COUNT);
}

@inline
export function noteWrite(object: Record): void {
  if (gateHas(object.leases, WRITTEN)) return;
  atomic.or<u64>(object.leases, WRITTEN);
  noteNewVersion();
}

/** Trades the gate's `WRITTEN` for a step of its tag. */
export function collectWritten(gate: usize): void {
  for (let word = atomic.load<u64>(gate); word & WRITTEN; word = atomic.load<u64>(gate)) {
    if (atomic.cmpxchg<u64>(gate, word, word - WRITTEN + TAG_STEP) == word) return;
  }
}

@inline
export function tagsOf(object: Record): u32 {
  return <u32>(atomic.load<u64>(object.maps) / TAG_STEP + atomic.load<u64>(object.leases) / TAG_STEP);
}

@inline
function setBits(gate: usize, bits: u64): void {
  const changed = (atomic.load<u64>(gate) ^ bits) & (OPEN | AJAR);
  if (changed) atomic.xor<u64>(gate, changed);
}

export function setOpen(object: Record, isOpen: bool): void {
  const bits: u64 = isOpen ? (object.missingPages ? AJAR : OPEN | AJAR) : 0;
  setBits(object.maps, bits);
  setBits(object.leases, bits);
}

/** Closes both gates, and tells whether the object is unpinned and so stays so. `deriveState` reopens them. */
export function shut(object: Record): bool {
  if (isPinned(object)) return false;
  yieldPoint(3);
  setOpen(object, false);
  return !isPinned(object);
}

/** Closes a dead object's gate under a new tag. Returns the count that it had, and keeps it only if `keepsCount`. */
export function retag(gate: usize, keepsCount: bool): u32 {
  while (true) {
    const word = atomic.load<u64>(gate);
    const retagged = ((word & ~(TAG_STEP - 1)) + TAG_STEP) | (keepsCount ? word & COUNT : 0);
    if (atomic.cmpxchg<u64>(gate, word, retagged) == word) return <u32>(word & COUNT);
  }
}
