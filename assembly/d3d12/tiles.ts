// A reserved resource's tile mappings. Its data block is the head of a chain of leaves, then a pointer for each leaf,
// which is 0 until one of its tiles is mapped. Needs the lock.
import { Kind, Role, Status } from '../base/abi';
import { enterUnlessRemoved } from '../pager/enter';
import { allocateBlock } from '../tables/arena';
import { pagesFor } from '../tables/header';
import { leaveCreated } from '../memory/objects';
import { Flag, Record } from '../tables/record';
import { makeObject } from '../pager/lifetime';

export const LEAF_TILES: u32 = 256;

/** It does not keep the heap alive. A null tile has no heap. */
@unmanaged
export class Mapping {
  heap: Record | null;
  generation: u32;
  tile: u32;
}

export const MAPPING_BYTES: usize = offsetof<Mapping>();

export function createReserved(kind: Kind, size: f64, nameLength: u32, detailLength: u32): usize {
  if (!enterUnlessRemoved()) return <usize>Status.Removed;
  const leafCount = (pagesFor(<u64>size) + LEAF_TILES - 1) / LEAF_TILES;
  const object = makeObject(
    Role.Reserved,
    kind,
    <u64>size,
    false,
    nameLength,
    detailLength,
    (<usize>(leafCount + 1)) << 2,
  );
  if (object) {
    object.traits = 0;
    object.set(Flag.Chained);
  }
  return leaveCreated(object);
}

@inline
function leafSlot(resource: Record, tile: u32): usize {
  return resource.data + ((<usize>(tile / LEAF_TILES + 1)) << 2);
}

/** Null if no tile of its leaf has ever been mapped. */
export function mappingOf(resource: Record, tile: u32): Mapping | null {
  const leaf = load<usize>(leafSlot(resource, tile));
  return changetype<Mapping | null>(leaf ? leaf + 4 + <usize>(tile % LEAF_TILES) * MAPPING_BYTES : 0);
}

/** Returns false if the arena is full. */
export function setMapping(resource: Record, tile: u32, heap: Record | null, generation: u32, heapTile: u32): bool {
  if (heap && !load<usize>(leafSlot(resource, tile))) {
    const leaf = allocateBlock(4 + <usize>min(LEAF_TILES, resource.pageCount) * MAPPING_BYTES);
    if (!leaf) return false;
    store<usize>(leaf, load<usize>(resource.data));
    store<usize>(resource.data, leaf);
    store<usize>(leafSlot(resource, tile), leaf);
  }
  const mapping = mappingOf(resource, tile);
  if (mapping) {
    mapping.heap = heap;
    mapping.generation = generation;
    mapping.tile = heapTile;
  }
  return true;
}
