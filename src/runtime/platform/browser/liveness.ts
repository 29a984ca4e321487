// A browser releases a thread's Web Locks when it ends, however it ends. So each thread holds one named by its token,
// and whoever is granted that lock knows of the death. A grant arrives as a task, which a blocked thread never runs:
// hence the watcher thread.
import { type Liveness, IMMORTAL } from '../platform.js';
import { isIsolated } from './context.js';

/** Whether each thread that has been asked about lives. */
const lives = /* @__PURE__ */ new Map<number, boolean>();

/** Resolves to the function that releases the lock. */
export function holdLock(name: string): Promise<() => void> {
  return new Promise((resolve, reject) => {
    navigator.locks.request(name, () => new Promise<void>((release) => resolve(release))).catch(reject);
  });
}

/**
 * The request is shared, or a thread that was granted the lock while it was blocked would keep the news from all
 * others.
 */
export function afterRelease(name: string, action: () => unknown): void {
  navigator.locks.request(name, { mode: 'shared' }, action).catch(() => {});
}

export async function openLiveness(): Promise<Liveness> {
  const token = 3 + (crypto.getRandomValues(new Uint32Array(1))[0] >>> 2);
  // A page outlives its workers and frames. Where locks are refused, no death can be proved.
  const isMortal = isIsolated() && globalThis.top !== self;
  const release = isMortal ? await holdLock(`resheap-thread-${token}`).catch(() => undefined) : undefined;
  return { token, lifeDescriptor: release ? 0 : IMMORTAL, release: () => release?.() };
}

export function isAlive(token: number, lifeDescriptor: number): boolean {
  if (lifeDescriptor === IMMORTAL) return true;
  if (!lives.has(token)) {
    lives.set(token, true);
    afterRelease(`resheap-thread-${token}`, () => lives.set(token, false));
  }
  return lives.get(token)!;
}
