// Engines do not count shared memory when they decide to collect garbage, so closed devices would pile up. They do
// count an ArrayBuffer, and one that is never touched costs only addresses. Reusing the memory instead would let a
// stale view, or a thread that is still attached, reach the next device's bytes.
import { MiB } from '../base/units.js';

/** Stands for the tables, the instances and the address space, which even an unused device has. */
const MIN_BYTES = 4 * MiB;
/** Far more than it takes to prompt a collection. */
const MAX_BYTES = 512 * MiB;

const ballasts = /* @__PURE__ */ new WeakMap<object, ArrayBuffer>();

/** Makes `memory` weigh about `bytes` with the collector, until it is collected. */
export function weigh(memory: WebAssembly.Memory, bytes: number): void {
  try {
    ballasts.set(memory, new ArrayBuffer(Math.min(MIN_BYTES + bytes, MAX_BYTES)));
  } catch {
    // The engine has collected what it could before it refused.
  }
}
