// Finds a pool's oldest heap with room, without asking those that are known to have none. Needs the lock.
//
// The heaps form a treap in order of age, in which each knows the most room that any below it may have. It is derived
// from the pool's list, as are the list's backward links.
import { Record } from '../../tables/record';
import { takeRange } from './lingering';
import { nextHeap, reserveRange, setNextHeap, stateOfHeap, stateOfPool } from './state';

/** From the last `findRoom` that returned a heap: the range taken, or 0 if the arena is full. */
export let foundRange: u32 = 0;

@inline
function rankOf(heap: Record): u32 {
  const mixed = stateOfHeap(heap).serial * 0x9e3779b1;
  return (mixed ^ (mixed >> 15)) * 0x85ebca6b;
}

function mostRoomIn(tree: Record | null): v128 {
  return tree ? stateOfHeap(tree).mostRoom : i32x4.splat(0);
}

function sumUp(heap: Record): Record {
  const state = stateOfHeap(heap);
  state.mostRoom = i32x4.max_u(state.room, i32x4.max_u(mostRoomIn(state.older), mostRoomIn(state.newer)));
  return heap;
}

function join(older: Record | null, newer: Record | null): Record | null {
  if (!older) return newer;
  if (!newer) return older;
  const isOlderOnTop = rankOf(older) > rankOf(newer);
  if (isOlderOnTop) stateOfHeap(older).newer = join(stateOfHeap(older).newer, newer);
  else stateOfHeap(newer).older = join(older, stateOfHeap(newer).older);
  return sumUp(isOlderOnTop ? older : newer);
}

/** Brings the path to a heap up to date, and returns the tree. */
function revisit(tree: Record, heap: Record, removes: bool): Record | null {
  const state = stateOfHeap(tree);
  if (tree == heap) return removes ? join(state.older, state.newer) : sumUp(tree);
  if (stateOfHeap(heap).serial < state.serial) state.older = revisit(changetype<Record>(state.older), heap, removes);
  else state.newer = revisit(changetype<Record>(state.newer), heap, removes);
  return sumUp(tree);
}

/** Call when a range of the heap has been freed, or has begun to linger. */
export function noteRoom(heap: Record): void {
  const state = stateOfHeap(heap);
  state.room = i32x4.splat(<i32>state.isDedicated - 1);
  revisit(changetype<Record>(stateOfPool(state.pool).root), heap, false);
}

/** Makes a heap its pool's newest. In a recovery it is in the list already. */
export function appendHeap(heap: Record): void {
  const state = stateOfHeap(heap);
  const pool = stateOfPool(state.pool);
  const last = pool.previous;
  state.previous = last;
  state.serial = last ? stateOfHeap(last).serial + 1 : 0;
  state.older = state.newer = null;
  setNextHeap(last ? last : state.pool, heap);
  pool.previous = heap;
  pool.root = join(pool.root, heap);
  noteRoom(heap);
}

export function unlinkHeap(heap: Record): void {
  const state = stateOfHeap(heap);
  const pool = stateOfPool(state.pool);
  const previous = state.previous;
  const next = nextHeap(heap);
  setNextHeap(previous ? previous : state.pool, next);
  stateOfPool(next ? next : state.pool).previous = previous;
  pool.root = revisit(changetype<Record>(pool.root), heap, true);
  if (pool.spare == heap) pool.spare = null;
}

/** Takes a range in the oldest heap of the tree that has one. */
export function findRoom(tree: Record | null, size: u32, alignment: u32): Record | null {
  const wanted = v128.bitselect(i32x4.splat(size), i32x4.splat(-1), lanesOf(alignment));
  if (!tree || !mayHold(mostRoomIn(tree), size, alignment)) return null;
  let heap = findRoom(stateOfHeap(tree).older, size, alignment);
  if (!heap && mayHold(stateOfHeap(tree).room, size, alignment)) {
    const hasBooks = reserveRange(tree);
    const range = hasBooks ? takeRange(tree, size, alignment) : 0;
    const state = stateOfHeap(tree);
    if (range || !hasBooks) {
      foundRange = range;
      heap = tree;
    } else if (!state.lingeringCount) {
      // Nothing tells when a range stops lingering, so such a heap is always asked.
      const free = i32x4.splat(<u32>(tree.size - state.space.usedSize));
      state.room = i32x4.min_u(state.room, i32x4.min_u(free, i32x4.sub(wanted, i32x4.splat(1))));
    }
  }
  if (!heap) heap = findRoom(stateOfHeap(tree).newer, size, alignment);
  sumUp(tree);
  return heap;
}

/** Lanes fall as alignments rise, so the alignment's own lane decides. */
function mayHold(room: v128, size: u32, alignment: u32): bool {
  return v128.any_true(v128.and(lanesOf(alignment), i32x4.ge_u(room, i32x4.splat(size))));
}

/** A heap's room has a lane for each alignment up to these. A failure at one is a failure at the larger ones. */
@inline
function lanesOf(alignment: u32): v128 {
  return i32x4.ge_u(i32x4(256, 4096, 16384, -1), i32x4.splat(alignment));
}
