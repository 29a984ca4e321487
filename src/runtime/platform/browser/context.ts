/** Only a cross-origin isolated page may post shared memory to a worker, and some engines withhold it even there. */
export function isIsolated(): boolean {
  return globalThis.crossOriginIsolated && 'SharedArrayBuffer' in globalThis;
}

/** Only there can a thread sleep, or use a file synchronously. */
export function isDedicatedWorker(): boolean {
  return 'DedicatedWorkerGlobalScope' in globalThis;
}
