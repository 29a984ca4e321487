// What a connection tells of the calls on its thread. The debug layer is the one observer.
//
// A hook is called once the arguments have been checked. Unless it says otherwise it may run a user's code, call into
// the core and throw: so call it while nothing is pinned for the call or staged in the scratch area. `call` is the
// public method's name.
import type { Access, Kind } from '../../assembly/base/abi.js';

export interface ObservedObject {
  readonly record: number;
  readonly generation: number;
  readonly kind: Kind;
  readonly name: string;
}

/** An object with bytes behind it. */
export interface ObservedMemory extends ObservedObject {
  readonly size: number;
  readonly traits: number;
}

/** Where a subresource lies in its resource. */
export interface ObservedSubresource {
  readonly offset: number;
  readonly size: number;
  /** Its layout is not disclosed, so only an empty range can name a part of it. */
  readonly isOpaque: boolean;
}

/** A box of a subresource, in blocks. */
export interface ObservedBox {
  readonly layout: Record<'offset' | 'size' | 'elementSize' | 'rowPitch' | 'slicePitch', number> & { tiles?: object };
  readonly box: Record<'origin' | 'extent', readonly number[]>;
}

export interface ObservedWait {
  readonly fences: readonly ObservedObject[];
  readonly values: readonly (number | bigint)[];
  readonly call: string;
}

export type ObservedRange = { readonly begin: number; readonly end: number } | null | undefined;

/** The second half of a hook, for when the call has done its work. */
export type After<Args extends unknown[] = []> = ((...args: Args) => void) | undefined;

export interface MemoryObserver {
  /** `After` runs once the subresource is pinned, and neither runs a user's code nor throws. */
  onMap(resource: ObservedMemory, subresource: ObservedSubresource, readRange: ObservedRange, call: string): After;
  /** The resource may not be mapped, and the range is unchecked. */
  onUnmap(resource: ObservedMemory, subresource: ObservedSubresource, writtenRange: ObservedRange): After;
  onView(lease: object, object: ObservedMemory): void;
  onRelease(lease: object): After;
  /** The CPU is about to copy to or from bytes [begin, end), or only a box among them. */
  onTransfer(object: ObservedMemory, begin: number, end: number, access: Access, call: string, box?: ObservedBox): void;
  /**
   * A request now shows that this thread writes to bytes [begin, end), and it has yet to. Safe to call at any point.
   */
  onWrite(object: ObservedMemory, begin: number, end: number): void;
  /**
   * For a write that no request shows. `After` must follow in the same turn, come what may. Both are safe at any point.
   */
  onUntrackedWrite(): After<[written: { record: number; size: number }[]]>;
  /** A traced access is about to read write-combined memory. */
  onUncachedRead(resource: ObservedMemory, offset: number): void;
  /** Before a heap or a committed resource is created. */
  onCreate(call: string): void;
  /** Any object has been created. Safe to call at any point. */
  onBorn(record: number, call: string): void;
  /** The object just born is not the user's to destroy. Safe to call at any point. */
  onInnerPart(record: number): void;
  onCreated(object: ObservedMemory): void;
  onEvict(objects: readonly ObservedMemory[]): void;
  onDestroy(object: ObservedObject | ObservedMemory): After;
  /** The call concerns all of memory. */
  onCheckAll(call: string): void;
  /** The owner is about to close the device. */
  onClose(): void;
}

export interface QueueObserver {
  /** `After` must follow in the same turn, with the submission's number unless it has failed. */
  onSubmit(queue: ObservedObject, lists: readonly ObservedObject[], isManaged: boolean): After<[submission?: number]>;
  /** Before the submission: another thread may see a signal take effect before this one's call returns. */
  onFenceCommand(queue: ObservedObject, fence: ObservedObject, value: bigint, isWait: boolean): void;
  /** The CPU has signalled a fence. */
  onSignalled(): void;
  /** The program has learnt that a fence has reached a value. */
  onReached(fence: ObservedObject, value: bigint, call: string): void;
  /** Now and then, while no queue is at work for a wait that has no timeout. */
  onIdleWait(wait: ObservedWait): void;
  /** A sentence for the error of a wait that nothing can end. */
  explainEndlessWait(wait: ObservedWait): string;
  onStepped(queue: ObservedObject, call: string): void;
}

export type Observer = MemoryObserver & QueueObserver;
