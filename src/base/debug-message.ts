/** What a debug message is about. These names do not change. */
export type DebugMessageId =
  | 'write-outside-range'
  | 'bad-written-range'
  | 'write-after-unmap'
  | 'write-after-release'
  | 'write-after-destroy'
  | 'write-through-read-lease'
  | 'write-under-queued-read'
  | 'read-before-fence'
  | 'evict-under-queued-work'
  | 'destroy-under-queued-work'
  | 'not-resident-at-submit'
  | 'destroyed-at-submit'
  | 'missing-queue-wait'
  | 'set-view-under-queued-work'
  | 'stalled-wait'
  | 'read-from-write-combined'
  | 'wide-read-range'
  | 'wide-written-range'
  | 'live-object'
  | 'live-map'
  | 'live-lease';

/** @internal Those that can be raised as warnings. */
export const WARNINGS: readonly DebugMessageId[] = [
  'evict-under-queued-work',
  'read-from-write-combined',
  'wide-read-range',
  'wide-written-range',
  'stalled-wait',
  'live-object',
  'live-map',
  'live-lease',
];

/**
 * @internal A key for the options of `createFence`, by which another entry point says that the fence belongs to one of
 * its own objects. A leak of that object is then reported once, and under the name that the user gave.
 */
export const INNER_PART = /* @__PURE__ */ Symbol.for('resheap.innerPart');

/** One finding of the debug layer. */
export interface DebugMessage {
  readonly id: DebugMessageId;
  /** An error is a bug. A warning is slow or untidy, but gives the right result. */
  readonly severity: 'error' | 'warning';
  /** What happened, and what to do about it. */
  readonly text: string;
  /** The name of the object at fault, or `''` if it has none. */
  readonly objectName: string;
  /** The first byte at fault. For a map, it counts from the start of the subresource. For a view, its index. */
  readonly offset?: number;
  /** For queued work: the value that would have proved it finished, if a signal has been queued after it. */
  readonly fenceValue?: bigint;
  /** The call that raised the message, as a line of a stack trace. A write through a view is found by a later call. */
  readonly callSite: string;
  /** For a leak: the call that created the object, on whichever thread, as a line of a stack trace. */
  readonly createdAt?: string;
}

/** Takes the messages that one thread raises. */
export type DebugCallback = (message: DebugMessage) => void;

export interface DebugOptions {
  /** Makes warnings errors, on every thread: those about `'leaks'`, all `'warnings'`, or those with these ids. */
  failOn?: 'leaks' | 'warnings' | readonly DebugMessageId[];
  /** Takes this thread's messages, which then neither throw nor are printed. */
  onMessage?: DebugCallback;
}
