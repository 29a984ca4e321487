// One policy in a memory of its own, for `resheap/webgpu`.
//
//   | Policy | entries |
import { Policy, POLICY_BYTES, POLICY_ENTRY_BYTES } from '../base/policy';
import { PAGE_SHIFT } from '../base/abi';

const POLICY: usize = 64;
const ENTRIES: usize = POLICY + POLICY_BYTES;

@inline
function policy(): Policy {
  return changetype<Policy>(POLICY);
}

export function init(): void {
  policy().init(ENTRIES, false);
}

/** Grows the memory to hold the entry of `id`. */
export function reserve(id: u32): bool {
  const end = ENTRIES + <usize>(id + 1) * POLICY_ENTRY_BYTES;
  return memory.grow(max(<i32>(end >> PAGE_SHIFT) + 1 - memory.size(), 0)) >= 0;
}

/** A run of uses begins, during which the object is no candidate. */
export function beginUse(id: u32, bytes: f64, capacity: f64): void {
  policy().setCapacity(<u64>capacity);
  policy().access(id, <u64>bytes);
  policy().withdraw(id);
}

export function endUse(id: u32, bytes: f64, priority: u32): void {
  policy().setPriority(id, priority);
  policy().offer(id, <u64>bytes);
}

export function victim(): u32 {
  return policy().victim();
}

export function pagedOut(id: u32): void {
  policy().pagedOut(id);
}

export function forget(id: u32): void {
  policy().forget(id);
}
