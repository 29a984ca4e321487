/** A signal has one listener, however many calls share it: Node warns of a leak from the eleventh on. */
const groups = /* @__PURE__ */ new WeakMap<AbortSignal, Set<() => void>>();

function tellAll(this: AbortSignal): void {
  for (const action of groups.get(this)!) action();
}

/** Returns a function that cancels it. */
export function onAbort(signal: AbortSignal | undefined, action: () => void): () => void {
  if (!signal) return () => {};
  const group = groups.get(signal) ?? new Set();
  groups.set(signal, group);
  if (group.add(action).size === 1) signal.addEventListener('abort', tellAll);
  return () => {
    if (group.delete(action) && !group.size) signal.removeEventListener('abort', tellAll);
  };
}
