import { wait } from './host';
import { canBlock, selfId } from './thread';

let random: u32 = 0;

/**
 * Marks a spot where another thread's step matters.
 * A test build pauses here one time in `odds`; the shipped core has no trace of it.
 */
@inline
export function yieldPoint(odds: u32 = 32): void {
  if (isDefined(YIELD_SEED)) pauseAtRandom(YIELD_SEED, odds);
}

function pauseAtRandom(seed: u32, odds: u32): void {
  if (!random) random = ((seed + selfId) * 0x9e3779b1) | 1;
  random ^= random << 13;
  random ^= random >> 17;
  random ^= random << 5;
  if (canBlock && random % odds == 0) wait(0, 0, <f64>(random >> 16) / 1e6);
}
