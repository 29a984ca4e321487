// Drives the policy's Wasm module, which runs on sizes alone.
import base64 from '../../build/wasm/replay.js';

export const compile = (text) => new WebAssembly.Module(Buffer.from(text, 'base64'));
const shipped = compile(base64);

export function instantiate(length, objectCount, module = shipped) {
  const memory = new WebAssembly.Memory({ initial: 1, maximum: 65536, shared: true });
  const core = new WebAssembly.Instance(module, { env: { memory } }).exports;
  core.prepare(length, objectCount);
  return { core, memory };
}

export function createPolicy(objectCount, { lru = false } = {}) {
  const { core, memory } = instantiate(0, objectCount);
  core.init(lru);
  return { ...core, memory };
}

const countObjects = (accesses) => accesses.reduce((count, id) => Math.max(count, id + 1), 0);

/** Loads a trace. The exports' `pagedIn(budget, lru)` and `leastPagedIn(budget)` then run it. */
export function load(accesses, sizeOf = () => 65536, module) {
  const count = countObjects(accesses);
  const { core, memory } = instantiate(accesses.length, count, module);
  new Uint32Array(memory.buffer, core.idsPointer(), accesses.length).set(accesses.map((id) => id + 1));
  new Float64Array(memory.buffer, core.sizesPointer() + 8, count).set(
    Array.from({ length: count }, (_, id) => sizeOf(id)),
  );
  return core;
}

/** Bytes paged in by the policy, by LRU and at the least. */
export function compare(accesses, budget, sizeOf) {
  const core = load(accesses, sizeOf);
  return { policy: core.pagedIn(budget, false), lru: core.pagedIn(budget, true), optimum: core.leastPagedIn(budget) };
}

/**
 * Calls the policy as the pager does. Hits are reported just before the next miss, once each. What the next `lookAhead`
 * accesses miss is prefetched: it takes room at once, but the policy hears of it only when it is used.
 * Returns the positions of the accesses that missed.
 */
export function page(accesses, budget, options = {}) {
  const {
    sizeOf = () => 65536,
    lookAhead = 0,
    pinnedBytes = 0,
    policy = createPolicy(countObjects(accesses)),
  } = options;
  const inMemory = new Set(),
    hits = new Set(),
    misses = [];
  const bytesOf = (id) => sizeOf(id - 1);
  let used = pinnedBytes;
  policy.setCapacity(budget);

  function reportHits() {
    for (const id of hits) policy.access(id, bytesOf(id));
    hits.clear();
  }

  function pageIn(position) {
    const id = accesses[position] + 1;
    reportHits();
    for (used += bytesOf(id); used > budget;) {
      const victim = policy.victim();
      if (!victim) throw new Error('There is no candidate.');
      policy.pagedOut(victim);
      inMemory.delete(victim);
      used -= bytesOf(victim);
    }
    inMemory.add(id);
    misses.push(position);
  }

  accesses.forEach((number, position) => {
    const id = number + 1,
      ahead = position + lookAhead;
    if (policy.isOffered(id)) {
      hits.delete(id);
      hits.add(id);
    } else {
      reportHits();
      policy.access(id, bytesOf(id));
      if (!inMemory.has(id)) pageIn(position);
      policy.offer(id, bytesOf(id));
    }
    if (lookAhead && ahead < accesses.length && !inMemory.has(accesses[ahead] + 1)) pageIn(ahead);
  });
  return misses;
}
