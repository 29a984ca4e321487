// Which version of a non-coherent page a queue works on. Needs the lock, and the page to be loaded and pinned.
import { CacheTrait, PAGE_BYTES } from '../../base/abi';
import { bytesOf } from '../../tables/header';
import { countOf } from '../../tables/gate';
import { Record } from '../../tables/record';
import { framePointer } from '../../tables/page-table';
import { invalidate, makeShadow, reconcile, shadowOf } from './shadows';

/** A lease has no read range to ask with, so it always sees what queues write. `ownPins` are the calling queue's. */
export function showToLeases(object: Record, page: u32, ownPins: u32): void {
  if (countOf(object.leases) > ownPins) invalidate(object, bytesOf(page), bytesOf(page) + PAGE_BYTES);
}

/** Returns the start of the page as queues see it, with the CPU's stores so far in it. */
export function behindCache(object: Record, page: u32, writes: bool): usize {
  let shadow = shadowOf(object, page);
  if (shadow) reconcile(shadow, 0, shadow.size, false);
  else if (writes && (object.traits & CacheTrait.OutlivesMaps || countOf(object.maps)))
    shadow = makeShadow(object, page);
  return shadow ? shadow.device : framePointer(object, page);
}
