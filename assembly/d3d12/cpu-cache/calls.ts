// How maps invalidate the CPU cache. Leases and transfers do so when they are granted.
import { enter } from '../../pager/enter';
import { partGate } from '../../tables/map-counts';
import { countOf } from '../../tables/gate';
import { Record, asRecord } from '../../tables/record';
import { unlock } from '../../tables/lock';
import { invalidate, mayBeStale } from './shadows';
import { CacheTrait } from '../../base/abi';

/** Invalidates bytes of a mapped resource. */
export function refreshRange(resource: Record, offset: usize, size: usize): void {
  const generation = resource.generation;
  if (!mayBeStale(resource) || !enter()) return;
  // Another thread may have ended the map.
  if (resource.isAt(generation) && generation & 1 && countOf(resource.memory.maps)) {
    invalidate(resource.memory, resource.start + <u64>offset, resource.start + <u64>offset + <u64>size);
  }
  unlock();
}

/** Call after a Map of the subresource at bytes [offset, offset + size), whose read range is [begin, end). */
export function refreshMap(
  record: usize,
  subresource: u32,
  offset: usize,
  size: usize,
  begin: usize,
  end: usize,
): void {
  const resource = asRecord(record);
  const startsAfresh = !(resource.traits & CacheTrait.OutlivesMaps) && countOf(partGate(resource, subresource)) == 1;
  if (startsAfresh) refreshRange(resource, offset, size);
  else if (begin < end) refreshRange(resource, offset + begin, end - begin);
}
