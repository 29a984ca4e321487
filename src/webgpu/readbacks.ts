// Brings what shaders wrote back to the resources, one batch at a time.
import { type Device, MiB } from 'resheap';
import { MemoryError } from '../base/memory-error.js';
import type { Entry } from './entry.js';
import type { Timeline } from './timeline.js';
import { leaseIfRoom } from './uploads.js';
import { Usage } from './usage.js';

const BATCH_BYTES = 16 * MiB;
/** `GPUMapMode.READ` */
const MAP_MODE_READ = 1;
/** A map fails a little before the loss that caused it is told. */
const LOSS_NOTICE_MS = 100;

interface Snapshot {
  readonly entry: Entry;
  readonly offset: number;
  readonly writes: number;
}

export class Readbacks {
  readonly dirty = new Set<Entry>();
  /** These keep their places, and are not tried again until a call asks for it. */
  readonly failures = new Map<Entry, unknown>();
  bytesReadBack = 0;
  private isBusy = false;
  private readonly queued = new Set<Entry>();

  constructor(
    private readonly device: Device,
    private readonly gpu: GPUDevice,
    private readonly timeline: Timeline,
  ) {}

  noteWrite(entry: Entry): void {
    entry.writes++;
    this.dirty.add(entry);
  }

  /** The first `writes` no longer need to be read back. */
  settle(entry: Entry, writes = entry.writes): void {
    entry.savedWrites = Math.max(entry.savedWrites, writes);
    this.failures.delete(entry);
    if (!entry.isDirty) this.dirty.delete(entry);
  }

  request(entry: Entry): void {
    this.queued.add(entry);
    if (!this.isBusy) void this.run();
  }

  private async run(): Promise<void> {
    this.isBusy = true;
    // Lets the caller request more.
    await undefined;
    while (this.queued.size && !this.timeline.failure) {
      const batch = this.takeBatch();
      try {
        if (batch.length) await this.readBack(batch);
      } catch (cause) {
        await new Promise((resolve) => setTimeout(resolve, LOSS_NOTICE_MS));
        const error = new MemoryError('E_FAIL', 'The GPU did not give back what shaders wrote.', { cause });
        for (const { entry } of batch) this.fail(entry, error);
      }
      if (this.queued.size) this.timeline.changed();
    }
    this.isBusy = false;
    this.timeline.changed();
  }

  private fail(entry: Entry, error: unknown): void {
    if (entry.isDirty) this.failures.set(entry, error);
  }

  private takeBatch(): Snapshot[] {
    const batch: Snapshot[] = [];
    let offset = 0;
    for (const entry of this.queued) {
      if (offset && offset + entry.size > BATCH_BYTES) break;
      this.queued.delete(entry);
      if (!entry.isDirty || this.failures.has(entry)) continue;
      batch.push({ entry, offset, writes: entry.writes });
      offset += entry.size;
    }
    return batch;
  }

  private async readBack(batch: readonly Snapshot[]): Promise<void> {
    const { gpu } = this;
    const size = batch.at(-1)!.offset + batch.at(-1)!.entry.size;
    const staging = gpu.createBuffer({ label: 'resheap readback', size, usage: Usage.MapRead | Usage.CopyTarget });
    try {
      const encoder = gpu.createCommandEncoder();
      for (const { entry, offset } of batch) {
        encoder.copyBufferToBuffer(entry.binding!.buffer, entry.binding!.offset, staging, offset, entry.binding!.size);
      }
      gpu.queue.submit([encoder.finish()]);
      await staging.mapAsync(MAP_MODE_READ);
      const mapped = staging.getMappedRange();
      for (const snapshot of batch) {
        await this.store(snapshot, mapped).catch((error: unknown) => this.fail(snapshot.entry, error));
      }
    } finally {
      staging.destroy();
    }
  }

  /** Pages the resource in first, so that no task can write between the check for a conflict and the write. */
  private async store({ entry, offset, writes }: Snapshot, mapped: ArrayBuffer): Promise<void> {
    const { resource } = entry;
    let lease;
    try {
      lease = await leaseIfRoom(this.device, resource);
      if (this.timeline.failure || entry.savedWrites >= writes) return;
      entry.needsUpload();
      await write(entry, new Uint8Array(mapped, offset, resource.size));
      this.bytesReadBack += resource.size;
    } catch (error) {
      if (!entry.isDestroyed) throw error;
    } finally {
      lease?.release();
    }
    this.settle(entry, writes);
  }
}

async function write(entry: Entry, bytes: Uint8Array): Promise<void> {
  try {
    entry.resource.write(0, bytes);
  } catch {
    // This thread may not block, or serves the resource's source itself.
    entry.isBeingStored = true;
    await entry.resource.writeAsync(0, bytes);
  } finally {
    entry.isBeingStored = false;
    entry.version = entry.resource.version;
  }
}
