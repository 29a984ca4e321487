// A sweep of a read-only array that names no access has not promised to leave the bytes alone, so it never sees the
// real ones.
import { isSame } from '#platform';
import { copy } from '../../runtime/copy.js';
import { invalidArgument } from '../../base/memory-error.js';
import { MAX_NAME_LENGTH } from '../device-object.js';
import type { Lease } from '../lease.js';
import { Kind, Role } from '../../../assembly/base/abi.js';
import { Pageable, PlainBuffer, beginPageable } from '../pageable.js';
import { Trait } from '../heap-types.js';

/**
 * @internal Gives each turn a copy of its chunk. The copy is in the device's memory, so that `byteOffset` is still a
 * pointer.
 */
export class StandIn {
  private buffer?: ArrayBuffer;
  private original!: Uint8Array;
  private chunk!: Pageable;
  private copy?: Pageable;
  private shown?: Uint8Array;

  /**
   * Keeps a chunk's bytes and ends its lease, so that a sweep needs room for only one chunk. Returns the buffer to
   * lease next.
   */
  replace(chunk: Pageable, lease: Lease): Pageable {
    const { connection, size, name } = (this.chunk = chunk);
    // No chunk is longer than the one before it.
    this.original = new Uint8Array((this.buffer ??= new ArrayBuffer(size)), 0, size);
    copy(connection, this.original, lease.view(chunk));
    lease.release();
    const traits = chunk.traits & ~Trait.ReadOnly;
    const identity = beginPageable(
      connection,
      Kind.Buffer,
      size,
      traits,
      false,
      name.slice(-MAX_NAME_LENGTH),
      '',
      0,
      'chunks',
    );
    return (this.copy = new PlainBuffer(identity, Role.Pageable, size, traits));
  }

  /** Takes the bytes of the buffer, once it is leased. */
  fill(bytes: Uint8Array): void {
    copy(this.chunk.connection, (this.shown = bytes), this.original);
    // From here on only the lease holds it, so it is never paged out, and ends even with a thread that dies.
    this.discard();
  }

  /** Call before the lease ends. */
  end(): void {
    const { shown } = this;
    this.shown = undefined;
    this.discard();
    if (!shown || !this.chunk.connection.isOpen || isSame(shown, this.original)) return;
    throw invalidArgument(
      `The loop wrote to ${this.chunk}, which belongs to a read-only array, so the write was discarded. ` +
        "To change a file, create its array with access: 'read-write'.",
    );
  }

  /** Not by `destroy`, which the debug layer would report, since the buffer is leased. */
  private discard(): void {
    const { copy } = this;
    this.copy = undefined;
    if (copy?.connection.isOpen) copy.connection.core.destroyObject(copy.record, copy.generation);
  }
}
