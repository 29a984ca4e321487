// Engines do not count shared memory when they decide to collect garbage, so closed devices would pile up. They do
// count an ArrayBuffer, and one that is never touched costs only addresses. Reusing the memory instead would let a
// stale view, or a thread that is still attached, reach the next device's bytes.
import { MiB } from '../base/units.js';

/** Stands for the tables, the instances and the address space, which even an unused device has. */
const MIN_BYTES = 4 * MiB;
/** Far more than it takes to prompt a collection. */
const MAX_BYTES = 512 * MiB;
const DELAY_MS = 250;

const ballasts = /* @__PURE__ */ new WeakMap<object, ArrayBuffer>();
const closed = /* @__PURE__ */ new Map<WebAssembly.Memory, number>();

/** Makes the memories of closed devices weigh with the collector, until they are collected. */
export function weighClosed(): void {
  for (const [memory, bytes] of closed) {
    try {
      ballasts.set(memory, new ArrayBuffer(Math.min(MIN_BYTES + bytes, MAX_BYTES)));
    } catch {
      // The engine has collected what it could before it refused.
    }
  }
  closed.clear();
}

/**
 * Waits for a sign that the thread goes on. Most end just after closing, and Node can deadlock if one ends while a
 * collection is due: see `keepingAlive`.
 */
export function weighLater(memory: WebAssembly.Memory, bytes: number): void {
  if (!closed.size) setTimeout(weighClosed, DELAY_MS).unref?.();
  closed.set(memory, bytes);
}
