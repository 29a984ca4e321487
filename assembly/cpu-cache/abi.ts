// What the CPU cache and its TypeScript binding agree on. Both compilers read this file.

/** The bits of an object's traits that the core reads. */
export const enum CacheTrait {
  /** Write-back pages that queues do not snoop. */
  NonCoherent = 16384,
  /** Its lines stay cached between maps. That is safe only where the CPU just reads: see shadows.ts. */
  OutlivesMaps = 32768,
}
