// How the lock-free paths tell the lock's holder what they did: they push the object on a stack, once, and the next
// holder derives the state of everything on it, in order of last use.
import { Role, Word } from '../base/abi';
import { sortList } from '../base/sort';
import { shared } from '../tables/header';
import { Record, asRecord, recordAt } from '../tables/record';
import { yieldPoint } from '../tables/yield-point';
import { selfId, threadAt } from '../tables/thread';
import { noteUse, deriveState } from './derive';

// `touchState` is 0, the id of the thread that is pushing the object, or one of these.
const ON_STACK: u32 = 0xffffffff;
const SUSPECT: u32 = 0xfffffffe;

let clock: u32 = 0;

/** Uses that race with the sort can only misorder a hint. */
@unmanaged
class Touched extends Record {
  @inline get sortKey(): u32 {
    return this.lastUse;
  }

  @inline get sortLink(): usize {
    return this.nextTouched;
  }

  @inline set sortLink(next: usize) {
    this.nextTouched = next;
  }
}

@inline
function stateWord(object: Record): usize {
  return changetype<usize>(object) + offsetof<Record>('touchState');
}

/** Call after changing a gate. Harmless if the record has since been freed or reused. */
@inline
export function touch(object: Record): void {
  if (!atomic.load<u32>(stateWord(object))) push(object);
}

/** It makes no call, so the stack cannot overflow between a map's pin and its return. */
@inline
export function touchAsUse(object: Record): void {
  object.lastUse = (clock += 2) | 1;
  if (!atomic.load<u32>(stateWord(object))) pushInline(object);
}

function push(object: Record): void {
  pushInline(object);
}

@inline
function pushInline(object: Record): void {
  if (atomic.cmpxchg<u32>(stateWord(object), 0, selfId)) return;
  let top: usize;
  do {
    top = atomic.load<usize>(Word.Touched);
    object.nextTouched = top;
    yieldPoint();
  } while (atomic.cmpxchg<usize>(Word.Touched, top, changetype<usize>(object)) != top);
  atomic.cmpxchg<u32>(stateWord(object), selfId, ON_STACK);
}

/** Needs the lock. */
@inline
export function deriveTouched(): void {
  if (atomic.load<usize>(Word.Touched)) deriveEach(sortList<Touched>(atomic.xchg<usize>(Word.Touched, 0)));
}

function deriveEach(list: usize): void {
  while (list) {
    const object = asRecord(list);
    list = object.nextTouched;
    // Cleared before the gates are read, so that a later change pushes it again.
    atomic.store<u32>(stateWord(object), 0);
    yieldPoint();
    if (object.role == <u8>Role.Pageable && object.lastUse & 1) {
      object.lastUse = 0;
      if (object.isFramed) noteUse(object);
    }
    deriveState(object);
  }
}

/**
 * After a death: derives the state of every object, including those that the dead thread was pushing or had taken off
 * the stack.
 */
export function deriveAll(): void {
  const count = shared().objectHighWater;
  for (let index: u32 = 1; index <= count; index++) {
    const word = stateWord(recordAt(index));
    const state = atomic.load<u32>(word);
    if (state == ON_STACK || (state && state != SUSPECT && threadAt(state).isDead)) atomic.store<u32>(word, SUSPECT);
    // Its push may be over already, and have been lost with the dead thread's list: look again next time.
    else if (state && state != SUSPECT) atomic.store<i32>(Word.Unreaped, 1);
  }
  // This clears the suspects that really are on the stack.
  deriveTouched();
  for (let index: u32 = 1; index <= count; index++) {
    atomic.cmpxchg<u32>(stateWord(recordAt(index)), SUSPECT, 0);
    deriveState(recordAt(index));
  }
}
