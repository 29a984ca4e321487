import { FIRST_RECORD, type Kind, MAX_TEXT_LENGTH, Result, Status, isFailure } from '../../assembly/base/abi.js';
import type { Connection } from '../runtime/connection.js';
import { show } from '../base/checks.js';
import { type MemoryError, invalidArgument } from '../base/memory-error.js';
import { nounOf } from './describe.js';
import { deviceRemoved, failure } from './failures.js';

declare const opens: unique symbol;

/** A number that names an object on every thread of its device, for `device.open`. It dies with the object. */
export type Handle<T> = number & { readonly [opens]: T };

/** @internal Which object a wrapper stands for. */
export interface Identity {
  readonly connection: Connection;
  readonly record: number;
  readonly generation: number;
  readonly name: string;
  /** False for what `open` returns. */
  readonly isOwned: boolean;
}

export const MAX_NAME_LENGTH = 1024;

/**
 * @internal Puts a new object's name and description in the scratch area, for the creating call that follows at once.
 */
export function stageLabel(connection: Connection, name: string, detail = ''): void {
  if (typeof name !== 'string' || name.length > MAX_NAME_LENGTH) {
    throw invalidArgument(
      `name must be a string of at most ${MAX_NAME_LENGTH} characters, ` +
        `not ${typeof name === 'string' ? `one of ${name.length}` : show(name)}.`,
    );
  }
  if (name.length + detail.length > MAX_TEXT_LENGTH) {
    throw invalidArgument(`The options take more than ${MAX_TEXT_LENGTH - name.length} characters as JSON.`);
  }
  connection.writeText(detail, connection.writeText(name));
}

/** @internal Takes what a creating call of the core returned. */
export function created(connection: Connection, result: number, name: string, call: string): Identity {
  if (result < FIRST_RECORD) throw failure(connection, result, call);
  connection.observer?.onBorn(result, call);
  return { connection, record: result, generation: connection.results[Result.Generation] | 0, name, isOwned: true };
}

/** What all of a device's objects have in common. */
export abstract class DeviceObject {
  /** @internal */
  readonly connection: Connection;
  /** @internal */
  readonly record: number;
  /** @internal */
  readonly generation: number;
  /** @internal */
  protected readonly isOwned: boolean;
  /** The name given at creation, or `''`. Errors and reports use it. */
  readonly name: string;

  /** @internal */
  constructor(identity: Identity) {
    this.connection = identity.connection;
    this.record = identity.record;
    this.generation = identity.generation;
    this.isOwned = identity.isOwned;
    this.name = identity.name;
  }

  /** @internal */
  abstract get kind(): Kind;

  /** Send this to another thread, and `open` it there. */
  get handle(): Handle<this> {
    return this.connection.handleOf(this.record, this.generation) as Handle<this>;
  }

  /** Ends the object for every thread. Calling it again does nothing. */
  destroy(): void {
    const { connection } = this;
    const after = connection.observer?.onDestroy(this);
    if (!connection.isOpen || connection.core.destroyObject(this.record, this.generation)) return after?.();
    throw invalidArgument(`destroy does not apply to ${this}, which is a chunk. Destroy its array.`);
  }

  /** Destroys an object that was created here. One that was opened is only borrowed, and stays. */
  [Symbol.dispose](): void {
    if (this.isOwned) this.destroy();
  }

  /** Such as `buffer 'vertices'`. */
  toString(): string {
    return this.name ? `${nounOf(this.kind)} '${this.name}'` : `unnamed ${nounOf(this.kind)}`;
  }

  /** What `JSON.stringify` and Node's `console.log` show. */
  toJSON(): { kind: string; name: string; handle: number; size?: number; length?: number } {
    const { size, length } = this as { size?: number; length?: number };
    return {
      kind: nounOf(this.kind),
      name: this.name,
      handle: this.handle,
      ...(size && { size }),
      ...(length && { length }),
    };
  }

  /** @internal Why the core refused this object: it is dead, or the device is. */
  goneError(call: string): MemoryError {
    return this.connection.removal
      ? deviceRemoved(this.connection)
      : invalidArgument(`${call} was given ${this}, which has been destroyed.`);
  }

  /** @internal */
  checkAlive(call: string): void {
    if (this.connection.removal || !this.connection.core.isAlive(this.record, this.generation))
      throw this.goneError(call);
  }

  /** @internal Throws if `status` is a failure. */
  check(status: Status, call: string): void {
    if (isFailure(status))
      throw status === Status.Destroyed ? this.goneError(call) : failure(this.connection, status, call);
  }
}

/** @internal Throws unless `value` is an object of this device and of this class. */
export function checkOwn<T extends DeviceObject>(
  connection: Connection,
  value: unknown,
  Class: { prototype: T; [Symbol.hasInstance](value: unknown): boolean },
  call: string,
  expected: string,
): asserts value is T {
  if (!(value instanceof Class)) {
    throw invalidArgument(`${call} takes ${expected}, not ${value instanceof DeviceObject ? value : show(value)}.`);
  }
  const object = value as T;
  if (object.connection === connection) return;
  if (object.connection.shared.id === connection.shared.id) {
    throw deviceRemoved(object.connection.isOpen ? connection : object.connection);
  }
  throw invalidArgument(`${call} was given ${object}, which belongs to another device.`);
}
