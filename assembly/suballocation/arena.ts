// Hands out block headers and regions. Its lock is taken after a block's, is never waited for, and covers no copying.
// Nothing is given back directly: it is flagged, and the next reservation collects it. So `destroy` needs no lock.
// The truth is the regions that the headers name. The allocator and the list of spare headers follow from it.
import { Allocator, allocatorBytes } from '../base/allocator';
import { BLOCK_BYTES, Block, CHANGING, DESTROYED, LISTS_BYTES } from './layout';
import { Lock, Taken, replaceEnded, takeLock } from './lock';
import { ABANDONED, ARENA_LOCK, MAX_BLOCKS, STALLED, Status } from './protocol';
import { PAGE_BYTES, PAGE_SHIFT } from '../base/abi';

const HAS_GARBAGE: usize = STALLED + 4;
const BLOCK_COUNT: usize = HAS_GARBAGE + 4;
const FIRST_SPARE_BLOCK: usize = BLOCK_COUNT + 4;
const BLOCKS: usize = 128;
const REGION_ALLOCATOR: usize = BLOCKS + MAX_BLOCKS * BLOCK_BYTES;
/** A block has two regions while it grows. */
const MAX_REGIONS: u32 = MAX_BLOCKS * 2;

function regions(): Allocator {
  return changetype<Allocator>(REGION_ALLOCATOR);
}

function regionsStart(): usize {
  return REGION_ALLOCATOR + allocatorBytes(MAX_REGIONS);
}

function growMemoryTo(end: usize): bool {
  const missing = <i32>((end + PAGE_BYTES - 1) >> PAGE_SHIFT) - memory.size();
  return missing <= 0 || memory.grow(missing) >= 0;
}

export function initArena(maxPages: u32): bool {
  if (!growMemoryTo(regionsStart())) return false;
  regions().init(((<u64>maxPages) << PAGE_SHIFT) - regionsStart(), MAX_REGIONS);
  return true;
}

/** By which tests find a leak. */
export function regionCount(): u32 {
  return regions().allocationCount;
}

export function blockAt(index: u32): Block {
  return changetype<Block>(BLOCKS + index * BLOCK_BYTES);
}

export function regionAddress(region: u32): u32 {
  return <u32>regionsStart() + <u32>regions().offsetOf(region);
}

/** Returns a region or a Status. A growth that was cut short has left one of just this size. */
export function reserveNextRegion(block: Block, bytes: u32): i32 {
  if (!lockArena()) return Status.Busy;
  dropOutgrownRegion(block);
  const region = block.nextRegion ? <i32>block.nextRegion : takeRegion(bytes);
  if (region > 0) block.nextRegion = region;
  Lock.release(ARENA_LOCK);
  return region;
}

export function flagGarbage(): void {
  atomic.store<u32>(HAS_GARBAGE, 1);
}

export function destroy(index: u32, serial: u32): void {
  const address = changetype<usize>(blockAt(index));
  const state = atomic.load<u32>(address);
  if ((state & ~CHANGING) == serial) atomic.cmpxchg<u32>(address, state, serial | DESTROYED);
  flagGarbage();
}

/** Marks the locks of threads that have ended, for waiters that cannot learn of that themselves. */
export function markAbandonedLocks(): void {
  replaceEnded(ARENA_LOCK, ABANDONED);
  for (let index: u32 = 0; index < atomic.load<u32>(BLOCK_COUNT); index++) replaceEnded(blockAt(index).lock, ABANDONED);
}

function takeRegion(bytes: u32): i32 {
  const region = regions().allocate(bytes, 64);
  if (!region) return Status.ArenaFull;
  if (growMemoryTo(regionAddress(region) + bytes)) return region;
  regions().free(region);
  return Status.ArenaFull;
}

/** Under the lock. Returns a Status, or the index of a header that is still DESTROYED and has a region of `bytes`. */
export function takeBlock(bytes: u32): i32 {
  const spare = load<u32>(FIRST_SPARE_BLOCK);
  const index = spare ? spare - 1 : load<u32>(BLOCK_COUNT);
  if (index == MAX_BLOCKS) return Status.ArenaFull;
  const region = takeRegion(bytes);
  if (region < 0) return region;
  const block = blockAt(index);
  block.state |= DESTROYED;
  if (spare) store<u32>(FIRST_SPARE_BLOCK, block.nextSpareBlock);
  else atomic.store<u32>(BLOCK_COUNT, index + 1);
  block.region = region;
  return index;
}

/** Also collects the garbage. */
export function lockArena(): bool {
  const taken = takeLock(ARENA_LOCK);
  if (taken == Taken.No) return false;
  if (taken == Taken.Torn) repairArena();
  if (!atomic.xchg<u32>(HAS_GARBAGE, 0)) return true;
  for (let index: u32 = 0; index < load<u32>(BLOCK_COUNT); index++) {
    const block = blockAt(index);
    if (!block.region) continue;
    dropOutgrownRegion(block);
    // The state is read first: whoever takes the lock of a destroyed block leaves its tables alone.
    if (!(atomic.load<u32>(changetype<usize>(block)) & DESTROYED)) continue;
    if (atomic.load<u64>(block.lock) && !replaceEnded(block.lock, 0)) {
      flagGarbage();
      continue;
    }
    if (block.nextRegion) regions().free(takeNextRegion(block));
    const region = block.region;
    block.region = 0;
    regions().free(region);
    addSpareBlock(index);
  }
  return true;
}

/** A header lets go of a region before it is freed, so that a repair never keeps one that is half freed. */
function takeNextRegion(block: Block): u32 {
  const region = block.nextRegion;
  block.nextRegion = 0;
  return region;
}

function dropOutgrownRegion(block: Block): void {
  const old = block.region,
    next = block.nextRegion;
  const slots = atomic.load<u32>(changetype<usize>(block), offsetof<Block>('slots'));
  if (!next || slots != regionAddress(next) + LISTS_BYTES) return;
  block.region = next;
  if (takeNextRegion(block) != old) regions().free(old);
}

function addSpareBlock(index: u32): void {
  blockAt(index).nextSpareBlock = load<u32>(FIRST_SPARE_BLOCK);
  store<u32>(FIRST_SPARE_BLOCK, index + 1);
}

function repairArena(): void {
  regions().beginRebuild();
  store<u32>(FIRST_SPARE_BLOCK, 0);
  for (let index: u32 = 0; index < load<u32>(BLOCK_COUNT); index++) {
    const block = blockAt(index);
    regions().keep(block.region);
    regions().keep(block.nextRegion);
    if (!block.region) addSpareBlock(index);
  }
  regions().endRebuild();
  flagGarbage();
}
