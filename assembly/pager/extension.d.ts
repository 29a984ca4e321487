/**
 * Where the pager lets the layers above it take part. They implement it as a global class, in d3d12/extension.ts, so
 * that the pager imports none of them and the calls are still inlined. All but `beforeUnmap` are called under the lock.
 */
declare namespace Extension {
  type Record = import('../tables/record').Record;
  /** Whether the frames of this memory may not show all that queues have written. */
  function hidesBytes(memory: Record): bool;
  /** Makes them show it, for loaded bytes [begin, end). */
  function revealBytes(memory: Record, begin: u64, end: u64): void;
  function beforeFree(memory: Record): void;
  /** For a resource that may have had a write-combining accessor. */
  function beforeUnmap(resource: Record): void;
  /** Their own invariants, for one pageable object and for the device. */
  function isObjectSound(memory: Record): bool;
  function isSound(): bool;
}
