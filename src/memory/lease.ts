import { Access, Goal, MAX_BATCH, Status } from '../../assembly/base/abi.js';
import type { Connection } from '../runtime/connection.js';
import { checkArray, checkObject, show } from '../base/checks.js';
import { invalidArgument } from '../base/memory-error.js';
import { DeviceObject } from './device-object.js';
import type { ReadonlyView, TypedArray, TypedArrayClass } from '../base/typed-arrays.js';
import { type WaitOptions, checkWaitOptions } from '../runtime/waiting.js';
import { type Pageable, checkPageable } from './pageable.js';
import { addMember, closeRequest, completeAsync, completeSlowly, openRequest } from './requests.js';

/** The objects of a lease, by what will be done with them. */
export interface LeaseSet {
  /** Will not be written. */
  read?: readonly Pageable[];
  /** May be read and written. */
  write?: readonly Pageable[];
  /** Read as zeros, with no page-in. One that is pinned elsewhere keeps its contents, as with `write`. */
  overwrite?: readonly Pageable[];
}

/** A lease that only reads. */
export interface ReadLease extends Disposable {
  view(object: Pageable): ReadonlyView<Uint8Array>;
  view<T extends TypedArray>(object: Pageable, Type: TypedArrayClass<T>): ReadonlyView<T>;
  release(): void;
}

/** Above this many members, a lease finds them through a map. */
const MAX_SEARCHED = 16;

/**
 * Keeps a set of objects in memory, each in one piece, until it is released. It belongs to the thread that acquired it.
 */
export class Lease implements Disposable {
  private positions: Map<number, number> | undefined = undefined;

  /** @internal */
  constructor(
    private readonly connection: Connection,
    /** @internal 0 once it has been released. */
    public request: number,
    private readonly objects: Pageable[],
    private readonly members: number[],
    private readonly readCount: number,
  ) {}

  /** The object's bytes, with no copy. They must not be used after `release`. */
  view(object: Pageable): Uint8Array;
  view<T extends TypedArray>(object: Pageable, Type: TypedArrayClass<T>): T;
  view(object: Pageable, Type: TypedArrayClass = Uint8Array): TypedArray {
    if (!this.request) throw invalidArgument('view was called on a lease that has been released.');
    const position = this.objects[0] === object ? 0 : this.positionOf(object);
    object.checkViewable('view');
    const view = object.viewAt(this.connection.core.pointerOfMember(this.members[position]), Type);
    this.connection.observer?.onView(this, object);
    return view;
  }

  /**
   * A view of each object, in the order given, with `overwrite`'s after `write`'s. `view` cannot tell by an object's
   * type whether it may be written. Here, those that may not be are typed read-only.
   */
  views<T extends TypedArray>(Type: TypedArrayClass<T>): { read: ReadonlyView<T>[]; write: T[] } {
    const read = this.objects.map((object) => this.view(object, Type));
    return { read: read as unknown as ReadonlyView<T>[], write: read.splice(this.readCount) };
  }

  /** Lets the objects be moved and paged out again. Calling it again does nothing. */
  release(): void {
    const { connection, request } = this;
    this.request = 0;
    if (!request || !connection.isOpen) return;
    try {
      const after = connection.observer?.onRelease(this);
      closeRequest(connection, request);
      after?.();
    } catch (error) {
      connection.core.abandon(request);
      throw error;
    }
  }

  [Symbol.dispose](): void {
    this.release();
  }

  /** One object may have several wrappers, so they are compared by record. */
  private positionOf(object: Pageable): number {
    const { objects } = this;
    let position = objects.length > MAX_SEARCHED ? -1 : objects.indexOf(object);
    if (position >= 0) return position;
    if (object instanceof DeviceObject && object.connection === this.connection) {
      this.positions ??= new Map(objects.map(({ handle }, index) => [handle, index]));
      position = this.positions.get(object.handle) ?? -1;
    }
    if (position >= 0) return position;
    throw invalidArgument(
      `view was given ${object instanceof DeviceObject ? object : show(object)}, which is not part of this lease.`,
    );
  }
}

/** @internal */
export function checkBatchLength(length: number, call: string): void {
  if (length > MAX_BATCH) throw invalidArgument(`${call} takes at most ${MAX_BATCH} objects at a time, not ${length}.`);
}

const NONE: readonly Pageable[] = [];

function refuseSet(set: LeaseSet, key: string, call: string): never {
  const given = set instanceof DeviceObject ? set : Array.isArray(set) ? 'an array' : `'${key}'`;
  throw invalidArgument(`${call} takes { read, write, overwrite }, not ${given}.`);
}

/** Returns the number of objects. */
function checkSet(set: LeaseSet, call: string): number {
  // A hit must not pay for making the message.
  if (typeof set !== 'object' || set === null) checkObject(`The set of ${call}`, set);
  for (const key in set) {
    if (key !== 'read' && key !== 'write' && key !== 'overwrite') refuseSet(set, key, call);
  }
  const { read = NONE, write = NONE, overwrite = NONE } = set;
  const length =
    checkArray('read', read).length + checkArray('write', write).length + checkArray('overwrite', overwrite).length;
  checkBatchLength(length, call);
  return length;
}

/** Checks the set's objects, and lists them with the `Access` of each. */
function listSet(connection: Connection, set: LeaseSet, call: string, objects: Pageable[], accesses: number[]): void {
  const { read = NONE, write = NONE, overwrite = NONE } = set;
  let position = 0;
  // Overwrites come last, which the core relies on.
  for (let turn = 0; turn < 3; turn++) {
    const access = turn === 0 ? Access.Read : turn === 1 ? Access.Write : Access.Overwrite;
    const list = access === Access.Read ? read : access === Access.Write ? write : overwrite;
    for (let i = 0; i < list.length; i++) {
      const object = list[i];
      checkPageable(connection, object, true, call);
      if (access !== Access.Read) object.checkWritable(call);
      objects[position] = object;
      accesses[position++] = access;
    }
  }
}

/** Replaces each `Access` in `members` with the member that it adds to the request. */
function addListed(request: number, objects: Pageable[], members: number[], call: string): void {
  for (let i = 0; i < objects.length; i++) {
    const object = objects[i];
    const access: Access = members[i];
    members[i] = addMember(request, object, access, call);
    if (access !== Access.Read) object.connection.observer?.onWrite(object, 0, object.size);
  }
}

/** @internal */
export function acquire(
  connection: Connection,
  set: LeaseSet,
  options: WaitOptions | undefined,
  call = 'acquire',
): Lease {
  const length = checkSet(set, call);
  checkWaitOptions(options);
  const objects = new Array<Pageable>(length);
  const members = new Array<number>(length);
  listSet(connection, set, call, objects, members);
  // This is `complete` written out, so that a hit makes no object but the lease.
  let request = 0;
  try {
    request = openRequest(connection, Goal.Lease, connection.mode, call);
    addListed(request, objects, members, call);
    const status = connection.core.advanceRequest(request);
    if (status !== Status.Done)
      completeSlowly({ connection, goal: Goal.Lease, objects, call, options }, request, status);
    return new Lease(connection, request, objects, members, set.read?.length ?? 0);
  } catch (error) {
    connection.core.abandon(request);
    throw error;
  }
}

/** @internal */
export async function acquireAsync(
  connection: Connection,
  set: LeaseSet,
  options: WaitOptions | undefined,
  call = 'acquireAsync',
): Promise<Lease> {
  const length = checkSet(set, call);
  checkWaitOptions(options);
  const objects = new Array<Pageable>(length);
  const members = new Array<number>(length);
  listSet(connection, set, call, objects, members);
  const readCount = set.read?.length ?? 0;
  return completeAsync(
    { connection, goal: Goal.Lease, objects, call, options },
    (request) => new Lease(connection, request, objects, members, readCount),
    (request) => addListed(request, objects, members, call),
  );
}
