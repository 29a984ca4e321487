// The device's one lock. Its word is 0, or the owner's thread id, plus CONTENDED if someone may be asleep on it.
import { stalled, wait } from './host';
import { canBlock, selfId, threadAt } from './thread';
import { yieldPoint } from './yield-point';
import { Word } from '../base/abi';
import { commit } from './header';

const CONTENDED: u32 = 1 << 31;
/** In place of an owner that an exception has thrown out of the core. */
const ORPHANED: u32 = CONTENDED - 1;
/** Most sections last well under a microsecond, far less than a sleep. */
const SPINS = 4000;
/** A thread that may not block spins for about as long as the others sleep. */
const SPINS_WITHOUT_BLOCKING = 20_000_000;
const SLEEP_MS: f64 = 20;

/** Takes the lock. Returns true if its last owner died holding it, or was interrupted. */
@inline
export function lock(): bool {
  yieldPoint();
  return atomic.cmpxchg<u32>(Word.Lock, 0, selfId) == 0 ? false : lockContended();
}

function lockContended(): bool {
  let mine = selfId;
  let stalls: u32 = 0;
  while (true) {
    for (let spins = canBlock ? SPINS : SPINS_WITHOUT_BLOCKING; spins > 0; spins--) {
      if (atomic.load<u32>(Word.Lock) == 0 && atomic.cmpxchg<u32>(Word.Lock, 0, mine) == 0) return false;
    }
    const word = atomic.load<u32>(Word.Lock);
    if (word == 0) continue;
    const owner = word & ~CONTENDED;
    if (owner == ORPHANED || owner == selfId || threadAt(owner).isDead) {
      if (atomic.cmpxchg<u32>(Word.Lock, word, selfId | CONTENDED) == word) return true;
    } else if (!canBlock) {
      stalled(++stalls);
    } else if (atomic.cmpxchg<u32>(Word.Lock, word, word | CONTENDED) == word) {
      // Whoever has slept cannot know that it was the only one, so it must wake the next.
      mine = selfId | CONTENDED;
      if (!wait(Word.Lock, word | CONTENDED, SLEEP_MS)) stalled(++stalls);
    }
  }
}

@inline
export function unlock(): void {
  commit();
  if (atomic.xchg<u32>(Word.Lock, 0) & CONTENDED) atomic.notify(Word.Lock, 1);
  yieldPoint();
}

@inline
export function holdsLock(): bool {
  return (atomic.load<u32>(Word.Lock) & ~CONTENDED) == selfId;
}

/** If this thread has the lock, leaves it for the next holder to recover. */
@inline
export function orphanLock(): void {
  if (!holdsLock()) return;
  atomic.store<u32>(Word.Lock, ORPHANED);
  atomic.notify(Word.Lock, 1);
}
