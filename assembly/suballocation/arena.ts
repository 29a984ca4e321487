// Hands out block headers and regions. Its lock is taken after a block's, is never waited for, and covers no copying.
// Nothing is given back directly: it is flagged, and the next reservation collects it. So `destroy` needs no lock.
import { Allocator, allocatorBytes } from '../base/allocator';
import { BLOCK_BYTES, Block, DESTROYED, LOCKED, SERIAL_STEP } from './layout';
import { MAX_BLOCKS, Status } from './protocol';
import { PAGE_BYTES, PAGE_SHIFT } from '../base/abi';

const LOCK: usize = 0;
const HAS_GARBAGE: usize = 4;
const BLOCK_COUNT: usize = 8;
const FIRST_SPARE_BLOCK: usize = 12;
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

export function blockAt(index: u32): Block {
  return changetype<Block>(BLOCKS + index * BLOCK_BYTES);
}

export function regionAddress(region: u32): u32 {
  return <u32>regionsStart() + <u32>regions().offsetOf(region);
}

/** Returns a region or a Status. */
export function reserveRegion(bytes: u32): i32 {
  if (!lockAndCollect()) return Status.Busy;
  const region = takeRegion(bytes);
  atomic.store<u32>(LOCK, 0);
  return region;
}

/** Returns a Status, or the index of a header that has a new serial and a region of `bytes`. */
export function reserveBlock(bytes: u32): i32 {
  if (!lockAndCollect()) return Status.Busy;
  const result = takeBlock(bytes);
  atomic.store<u32>(LOCK, 0);
  return result;
}

export function retireRegion(block: Block, region: u32): void {
  atomic.store<u32>(changetype<usize>(block), region, offsetof<Block>('retiredRegion'));
  atomic.store<u32>(HAS_GARBAGE, 1);
}

export function destroy(index: u32, serial: u32): void {
  const address = changetype<usize>(blockAt(index));
  for (let state = atomic.load<u32>(address); (state & ~LOCKED) == serial; state = atomic.load<u32>(address)) {
    atomic.cmpxchg<u32>(address, state, state | DESTROYED);
  }
  atomic.store<u32>(HAS_GARBAGE, 1);
}

function takeRegion(bytes: u32): i32 {
  const region = regions().allocate(bytes, 64);
  if (!region) return Status.ArenaFull;
  if (growMemoryTo(regionAddress(region) + bytes)) return region;
  regions().free(region);
  return Status.ArenaFull;
}

function takeBlock(bytes: u32): i32 {
  const spare = load<u32>(FIRST_SPARE_BLOCK);
  const index = spare ? spare - 1 : load<u32>(BLOCK_COUNT);
  if (index == MAX_BLOCKS) return Status.ArenaFull;
  const region = takeRegion(bytes);
  if (region < 0) return region;
  const block = blockAt(index);
  if (spare) store<u32>(FIRST_SPARE_BLOCK, block.nextSpareBlock);
  else store<u32>(BLOCK_COUNT, index + 1);
  block.region = region;
  atomic.store<u32>(changetype<usize>(block), (block.state & ~DESTROYED) + SERIAL_STEP);
  return index;
}

function lockAndCollect(): bool {
  if (atomic.cmpxchg<u32>(LOCK, 0, 1)) return false;
  if (!atomic.xchg<u32>(HAS_GARBAGE, 0)) return true;
  for (let index: u32 = 0; index < load<u32>(BLOCK_COUNT); index++) {
    const block = blockAt(index);
    // The state is read first: a block seen destroyed and unlocked can retire nothing more.
    const state = atomic.load<u32>(changetype<usize>(block));
    const retired = changetype<usize>(block) + offsetof<Block>('retiredRegion');
    if (atomic.load<u32>(retired)) regions().free(atomic.xchg<u32>(retired, 0));
    if (!(state & DESTROYED) || !block.region) continue;
    if (state & LOCKED) {
      atomic.store<u32>(HAS_GARBAGE, 1);
      continue;
    }
    regions().free(block.region);
    block.region = 0;
    block.nextSpareBlock = load<u32>(FIRST_SPARE_BLOCK);
    store<u32>(FIRST_SPARE_BLOCK, index + 1);
  }
  return true;
}
