// Lays out a device's memory, and sets its tables up.
import { ADDRESS_BITS, MAX_WASM_PAGES, PAGE_BYTES, PAGE_SHIFT } from '../base/abi';
import { Allocator, allocatorBytes } from '../base/allocator';
import { ADDRESS_BUCKETS, TOMBSTONE_COUNT, Tombstone } from '../tables/addresses';
import { RECORD_SHIFT } from '../tables/record';
import { GENERATION_MASK } from './lifetime';
import { WINDOW_PAGES } from './frames';
import { POLICY_BYTES, POLICY_ENTRY_BYTES, Policy } from '../base/policy';
import { segmentAt } from '../tables/segment';
import { SLOT_BITS_BYTES, SLOT_DIRECTORY_BYTES } from '../tables/store-slots';
import { CELL_BYTES, OBJECTS, SEGMENT_COUNT, WINDOW_COUNT, layout } from '../tables/header';

const MAX_FRAMES: u32 = MAX_WASM_PAGES;
const WINDOW_FRAMES = WINDOW_COUNT * WINDOW_PAGES;
const ARENA_BASE_BYTES: u32 = 16 << 20;
const ARENA_BYTES_PER_OBJECT: u32 = 96;

let end: usize = 0;
/** False while only measuring, when the tables' memory does not exist yet. */
let isPlacing = false;

function take(bytes: usize): usize {
  const start = end;
  end += (bytes + 4095) & ~4095;
  return start;
}

function takeAllocator(size: u64, maxAllocations: u32): Allocator {
  const allocator = changetype<Allocator>(take(allocatorBytes(maxAllocations)));
  if (isPlacing) allocator.init(size, maxAllocations);
  return allocator;
}

/** Fills in the layout, which lies in the first Wasm page, and returns the Wasm pages that all but the frames take. */
function plan(maxObjects: u32, addressPages: u32, storePages: u32, isLru: bool): u32 {
  const tables = layout();
  const arenaBytes = ARENA_BASE_BYTES + maxObjects * ARENA_BYTES_PER_OBJECT;
  end = OBJECTS;
  take((<usize>(maxObjects + 1)) << RECORD_SHIFT);
  tables.maxObjects = maxObjects;
  tables.maxCells = max<u32>(maxObjects >> 2, 1 << 17);
  tables.cells = take(<usize>tables.maxCells * CELL_BYTES);
  tables.pageTable = take((<usize>1) << (ADDRESS_BITS - PAGE_SHIFT));
  tables.arena = take(arenaBytes);
  tables.addressBuckets = take(ADDRESS_BUCKETS * 4);
  tables.tombstones = take(TOMBSTONE_COUNT * offsetof<Tombstone>());
  tables.frameOwners = take(MAX_FRAMES * 4);
  tables.frameMarks = take(MAX_FRAMES);
  tables.addressSpace = takeAllocator(addressPages, maxObjects);
  tables.slotDirectory = take(SLOT_DIRECTORY_BYTES);
  tables.slotBits = take(SLOT_BITS_BYTES);
  tables.maxSlots = storePages;
  tables.frameSpace = takeAllocator(0, MAX_FRAMES);
  tables.arenaSpace = takeAllocator(arenaBytes >> 3, maxObjects + (maxObjects >> 2) + 65536);
  tables.policyEntries = take(<usize>(maxObjects + 1) * POLICY_ENTRY_BYTES);
  for (let index: u32 = 0; index < SEGMENT_COUNT; index++) {
    segmentAt(index).policy = changetype<Policy>(take(POLICY_BYTES));
    if (isPlacing) segmentAt(index).policy.init(tables.policyEntries, isLru);
  }
  end = (end + PAGE_BYTES - 1) & ~(PAGE_BYTES - 1);
  tables.frames = end;
  return <u32>(end >> PAGE_SHIFT) + WINDOW_FRAMES;
}

/** The Wasm pages that a device needs besides its frames. Works in a memory of one page. */
export function overheadPages(maxObjects: u32): u32 {
  isPlacing = false;
  return plan(maxObjects, 0, 0, false);
}

/** Call once, on a zeroed memory of `overheadPages(maxObjects) + wallPages`, before any thread joins. */
export function initialize(
  maxObjects: u32,
  wallPages: u32,
  addressPages: u32,
  storePages: u32,
  seed: u32,
  storeIsRemote: bool,
  storeKeepsState: bool,
  isLru: bool,
): void {
  isPlacing = true;
  plan(maxObjects, addressPages, storePages, isLru);
  const tables = layout();
  tables.wallPages = wallPages;
  tables.windowFrames = tables.frames + ((<usize>wallPages) << PAGE_SHIFT);
  // Each device starts its generations elsewhere, so another device's handles are stale here.
  tables.firstGeneration = seed & GENERATION_MASK & ~1;
  tables.storeIsRemote = storeIsRemote;
  tables.storeKeepsState = storeKeepsState;
  tables.isLru = isLru;
}
