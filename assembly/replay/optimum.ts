// A lower bound for every policy: Belady's rule (evict what is needed last), allowed to evict part of an object.
//
// An object in memory is known by the position of its next access. Those positions are a set of bits, with levels of
// summary bits above them, so the furthest one is found in LEVELS steps.
import { Trace } from './trace';

/** 64^5 positions. */
const LEVELS: u32 = 5;

@inline
function levelBytes(length: u32): usize {
  return <usize>((length >> 6) + 1) * 8;
}

@inline
function wordAt(bits: usize, stride: usize, level: u32, word: u32): usize {
  return bits + <usize>level * stride + <usize>word * 8;
}

function insert(bits: usize, stride: usize, position: u32): void {
  for (let level: u32 = 0; level < LEVELS; level++, position >>= 6) {
    const address = wordAt(bits, stride, level, position >> 6),
      before = load<u64>(address);
    store<u64>(address, before | ((<u64>1) << position));
    if (before) return;
  }
}

function remove(bits: usize, stride: usize, position: u32): void {
  for (let level: u32 = 0; level < LEVELS; level++, position >>= 6) {
    const address = wordAt(bits, stride, level, position >> 6),
      after = load<u64>(address) & ~((<u64>1) << position);
    store<u64>(address, after);
    if (after) return;
  }
}

function furthest(bits: usize, stride: usize): u32 {
  let position: u32 = 0;
  for (let level = LEVELS; level--;)
    position = position * 64 + 63 - <u32>clz(load<u64>(wordAt(bits, stride, level, position)));
  return position;
}

export function optimumBytes(length: u32, objectCount: u32): usize {
  return <usize>(objectCount + 1) * 8 + levelBytes(length) * <usize>LEVELS + <usize>length * 4;
}

/** The least that can be paged in, under the rules of `simulate`. */
export function optimum(trace: Trace, budget: u64, scratch: usize): u64 {
  const stride = levelBytes(trace.length);
  const perObject = scratch,
    bits = perObject + <usize>(trace.objectCount + 1) * 8,
    nextAccesses = bits + stride * <usize>LEVELS;

  // Position 0 is nobody's next access, so it stands for none.
  memory.fill(scratch, 0, nextAccesses - scratch);
  for (let index = trace.length; index--;) {
    const seenAt = perObject + <usize>trace.idAt(index) * 8;
    store<u32>(nextAccesses + <usize>index * 4, load<u32>(seenAt));
    store<u32>(seenAt, index);
  }

  // From here on, perObject holds each object's bytes in memory.
  memory.fill(perObject, 0, bits - perObject);
  let used: u64 = 0,
    pagedIn: u64 = 0;
  for (let index: u32 = 0; index < trace.length; index++) {
    const id = trace.idAt(index),
      bytes = trace.sizeOf(id);
    const missing = bytes - load<u64>(perObject + <usize>id * 8);
    pagedIn += missing;
    if (bytes > budget) continue;
    remove(bits, stride, index);
    for (used += missing; used > budget;) {
      const position = furthest(bits, stride),
        held = perObject + <usize>trace.idAt(position) * 8;
      const taken = min(load<u64>(held), used - budget);
      store<u64>(held, load<u64>(held) - taken);
      used -= taken;
      if (!load<u64>(held)) remove(bits, stride, position);
    }
    const next = load<u32>(nextAccesses + <usize>index * 4);
    store<u64>(perObject + <usize>id * 8, bytes);
    if (next) insert(bits, stride, next);
    else used -= bytes;
  }
  return pagedIn;
}
