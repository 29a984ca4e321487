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
  /** Calls `keepBlock` once for each arena block that they hold, other than objects' labels, data and chains. */
  function keepBlocks(): void;
  /** First in a recovery: finishes the journal's move of a placed resource. */
  function finishMove(resource: Record): void;
  /** The object whose end is this live one's too, or null. */
  function ownerOf(object: Record): Record | null;
  /** Early in a recovery: mends their state, and marks their requests `KEPT`. It may not allocate, free or derive. */
  function repair(): void;
  /** Late in a recovery, when the tables are sound: finishes what was cut short. */
  function resume(): void;
  /** The thread has died, or has been thrown out of whatever it was running. */
  function afterInterruption(thread: u32): void;
  /** Their own invariants, for one pageable object and for the device. */
  function isObjectSound(memory: Record): bool;
  function isSound(): bool;
}
