/** Only a cross-origin isolated page may post shared memory to a worker. */
export function isIsolated(): boolean {
  return globalThis.crossOriginIsolated;
}

/** Only there can a thread sleep, or use a file synchronously. */
export function isDedicatedWorker(): boolean {
  return 'DedicatedWorkerGlobalScope' in globalThis;
}
