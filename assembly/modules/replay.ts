// The policy on sizes alone: whole traces for `resheap replay`, and single calls for the policy's tests.
//
//   | Trace | sizes | ids | scratch |
import { Policy, POLICY_BYTES } from '../base/policy';
import { ALIGNMENT_MASK, Entry, entryAt } from '../base/policy/entry';
import { optimum, optimumBytes } from '../replay/optimum';
import { simulate, simulationBytes } from '../replay/simulate';
import { Trace } from '../replay/trace';

const TRACE: usize = 64;
const SIZES: usize = (TRACE + offsetof<Trace>() + ALIGNMENT_MASK) & ~ALIGNMENT_MASK;

@inline
function trace(): Trace {
  return changetype<Trace>(TRACE);
}

function scratch(): usize {
  return (trace().ids + <usize>trace().length * 4 + 63) & ~63;
}

/** Lays out a trace and grows the memory to fit. The caller then fills in the sizes and the ids. */
export function prepare(length: u32, objectCount: u32): bool {
  trace().length = length;
  trace().objectCount = objectCount;
  trace().sizes = SIZES;
  trace().ids = SIZES + <usize>(objectCount + 1) * 8;
  const end = scratch() + max(simulationBytes(objectCount), optimumBytes(length, objectCount));
  return memory.grow(max(<i32>(end >> 16) + 1 - memory.size(), 0)) >= 0;
}

export function sizesPointer(): usize {
  return trace().sizes;
}
export function idsPointer(): usize {
  return trace().ids;
}

export function pagedIn(budget: f64, lru: bool): f64 {
  return <f64>simulate(trace(), <u64>budget, lru, scratch());
}
export function leastPagedIn(budget: f64): f64 {
  return <f64>optimum(trace(), <u64>budget, scratch());
}

// One policy in the scratch space of a fresh instance, after `prepare(0, objectCount)`.

@inline
function policy(): Policy {
  return changetype<Policy>(scratch());
}

@inline
function entryTable(): usize {
  return scratch() + POLICY_BYTES;
}

/** The address of one of an entry's four list links, for tests that corrupt them. */
export function linkPointer(id: u32, isLru: bool, isNewer: bool): usize {
  const entry = entryPointer(id);
  if (isLru) return entry + (isNewer ? offsetof<Entry>('lruNewer') : offsetof<Entry>('lruOlder'));
  return entry + (isNewer ? offsetof<Entry>('newer') : offsetof<Entry>('older'));
}

export function entryPointer(id: u32): usize {
  return changetype<usize>(entryAt(entryTable(), id));
}
export function init(lru: bool): void {
  policy().init(entryTable(), lru);
}
export function setCapacity(bytes: f64): void {
  policy().setCapacity(<u64>bytes);
}
export function access(id: u32, bytes: f64): void {
  policy().access(id, <u64>bytes);
}
export function offer(id: u32, bytes: f64): void {
  policy().offer(id, <u64>bytes);
}
export function withdraw(id: u32): void {
  policy().withdraw(id);
}
export function victim(): u32 {
  return policy().victim();
}
export function nextVictim(id: u32): u32 {
  return policy().nextVictim(id);
}
export function pagedOut(id: u32): void {
  policy().pagedOut(id);
}
export function setPriority(id: u32, priority: u32): void {
  policy().setPriority(id, priority);
}
export function priorityOf(id: u32): u32 {
  return policy().priorityOf(id);
}
export function isOffered(id: u32): bool {
  return policy().isOffered(id);
}
export function forget(id: u32): void {
  policy().forget(id);
}
export function validate(): bool {
  return policy().validate();
}
