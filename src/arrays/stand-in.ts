// A sweep of a read-only array that names no access has not promised to leave the bytes alone, so it never sees the real ones.
import { isSame } from '#platform';
import { copy } from '../copy/copy.js';
import { invalidArgument } from '../errors/memory-error.js';
import { MAX_NAME_LENGTH } from '../objects/device-object.js';
import type { Lease } from '../residency/lease.js';
import { createCommittedResource } from '../resources/create.js';
import type { Resource } from '../resources/resource.js';

/** @internal Gives each turn a copy of its chunk. The copy is in the device's memory, so that `byteOffset` is still a pointer. */
export class StandIn {
  private buffer?: ArrayBuffer;
  private original!: Uint8Array;
  private chunk!: Resource;
  private copy?: Resource;
  private shown?: Uint8Array;

  /** Keeps a chunk's bytes and ends its lease, so that a sweep needs room for only one chunk. Returns the buffer to lease next. */
  replace(chunk: Resource, lease: Lease): Resource {
    const { connection, size, name } = (this.chunk = chunk);
    // No chunk is longer than the one before it.
    this.original = new Uint8Array((this.buffer ??= new ArrayBuffer(size)), 0, size);
    copy(connection, this.original, lease.view(chunk));
    lease.release();
    const desc = { heapType: 'host', size, resident: false, name: name.slice(-MAX_NAME_LENGTH) } as const;
    return (this.copy = createCommittedResource(connection, desc));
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
