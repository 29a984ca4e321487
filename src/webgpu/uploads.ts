// Copies resources to their places on the GPU. The queue runs in order, so frames in flight still see the old bytes.
import { type Device, KiB, type ReadLease, type Resource, type WaitOptions } from 'resheap';
import type { MemoryError } from '../base/memory-error.js';
import { type Entry, roundUp } from './entry.js';

/** Small enough to stay in the processor's cache between the two copies. */
const PIECE_BYTES = 256 * KiB;

/** Before Node 24, `writeBuffer` crashes the process when given a view of shared memory. */
const takesSharedViews = (): boolean => {
  const versions = globalThis.process?.versions;
  return !versions?.node || (parseInt(versions.node) >= 24 && !versions.bun && !versions.deno);
};

/** A lease for reading, or nothing if the memory budget has no room for one. */
export async function leaseIfRoom(
  device: Device,
  resource: Resource,
  options?: WaitOptions,
): Promise<ReadLease | undefined> {
  try {
    return await device.acquireAsync({ read: [resource] }, options);
  } catch (error) {
    if ((error as MemoryError).code !== 'E_OUTOFMEMORY') throw error;
  }
}

export class Uploads {
  bytesUploaded = 0;
  private readonly isDirect = takesSharedViews();
  private readonly piece = new Uint8Array(PIECE_BYTES);

  constructor(
    private readonly device: Device,
    private readonly queue: GPUQueue,
  ) {}

  async upload(entry: Entry, signal: AbortSignal): Promise<void> {
    const { resource } = entry;
    const lease = await leaseIfRoom(this.device, resource, { signal });
    try {
      if (signal.aborted) return;
      if (lease) return this.uploadNow(entry, lease);
    } finally {
      lease?.release();
    }
    const { version } = resource;
    const piece = new Uint8Array(PIECE_BYTES);
    for (let at = 0; at < resource.size; at += PIECE_BYTES) {
      const { length } = await resource.readAsync(at, piece.subarray(0, resource.size - at), { signal });
      if (signal.aborted) return;
      this.writePiece(entry, at, piece, length);
    }
    this.finish(entry, version);
  }

  /** Does nothing unless the resource is in memory. */
  tryUploadNow(entry: Entry): boolean {
    if (entry.resource.residency.location !== 'memory') return false;
    let lease: ReadLease;
    try {
      lease = this.device.acquire({ read: [entry.resource] }, { timeout: 0 });
    } catch {
      // A load in the background waits for the cause to pass, or reports it.
      return false;
    }
    try {
      this.uploadNow(entry, lease);
    } finally {
      lease.release();
    }
    return true;
  }

  /** Without a lease it blocks as `read` does. */
  uploadNow(entry: Entry, lease?: ReadLease): void {
    const { resource, binding } = entry;
    const { version, size } = resource;
    let at = 0;
    if (lease && this.isDirect && resource.heapProperties.cpuPage !== 'not-available') {
      const view = lease.view(resource) as Uint8Array<ArrayBuffer>;
      this.queue.writeBuffer(binding!.buffer, binding!.offset, view, 0, (at = size - (size % 4)));
    }
    for (; at < size; at += PIECE_BYTES) {
      this.writePiece(entry, at, this.piece, resource.read(at, this.piece.subarray(0, size - at)).length);
    }
    this.finish(entry, version);
  }

  private writePiece({ binding }: Entry, at: number, piece: Uint8Array<ArrayBuffer>, length: number): void {
    const padded = roundUp(length, 4);
    this.queue.writeBuffer(binding!.buffer, binding!.offset + at, piece.fill(0, length, padded), 0, padded);
  }

  private finish(entry: Entry, version: number): void {
    entry.version = version;
    entry.isLoaded = true;
    this.bytesUploaded += entry.resource.size;
  }
}
