import { type Device, MiB, type Resource, type WaitOptions } from 'resheap';
import { checkArray, checkChoice, checkInteger, checkOptions, show } from '../base/checks.js';
import { MemoryError, invalidArgument } from '../base/memory-error.js';
import { demand } from './demand.js';
import { type Entry, bytesOf, listOf } from './entry.js';
import { GpuFrame } from './frame.js';
import { Parts } from './parts.js';
import { createPolicy } from './policy.js';
import type { GpuBinding, GpuLoss, GpuResidencyOptions, GpuResidencyStats } from './types.js';
import { Usage } from './usage.js';

const DEFAULT_UPLOAD_BYTES = 16 * MiB;

/** Keeps copies of a device's buffers on a GPU, within a budget. It belongs to the thread of its `GPUDevice`. */
export class GpuResidency implements AsyncDisposable {
  readonly #parts: Parts;
  #isClosed = false;
  #tellLoss!: (loss: GpuLoss) => void;
  /** Resolves when the `GPUDevice` is lost or the device is removed, unless the residency was closed before. */
  readonly lost: Promise<GpuLoss> = new Promise((resolve) => (this.#tellLoss = resolve));

  /** @internal */
  constructor(parts: Parts) {
    const { device, gpu, timeline, room, loads } = (this.#parts = parts);
    timeline.onChange = () => {
      const cause = device.removedReason;
      if (cause) return this.#lose(`The device that holds the resources is gone. ${cause.message}`, cause);
      room.tidy();
      loads.advance();
    };
    void device.lost.then(() => timeline.changed());
    const advice = 'Request a new one, and create a new residency on it.';
    void gpu.lost.then((info) =>
      this.#lose(`The GPUDevice was lost (${info.message || info.reason}). ${advice}`, info),
    );
  }

  /**
   * Adds 1 to each buffer's count, all or none, and resolves once they are on the GPU. While its count is above 0, a
   * buffer stays where it is. It waits and fails as `GpuFrame.require` does.
   */
  async makeResident(resources: readonly Resource[], options?: WaitOptions): Promise<void> {
    const parts = this.#parts;
    const entries = this.#entriesOf(resources, 'makeResident');
    await demand(parts, entries, 0, 'makeResident', options, (entry) => parts.room.pin(entry, 1));
  }

  /** Takes 1 from each buffer's count, all or none. At 0 it may leave the GPU, when the room is needed. */
  evict(resources: readonly Resource[]): void {
    const { room, timeline } = this.#parts;
    const entries = this.#entriesOf(resources, 'evict');
    const counts = new Map<Entry, number>();
    for (const entry of entries) {
      counts.set(entry, (counts.get(entry) ?? 0) + 1);
      if (counts.get(entry)! > entry.pins)
        throw invalidArgument(`evict was given ${entry.resource}, which is not resident.`);
    }
    for (const entry of entries) room.pin(entry, -1);
    timeline.changed();
  }

  /** Whether a buffer is on the GPU, so that `bindingOf` would give its place. */
  has(resource: Resource): boolean {
    const [entry] = this.#entriesOf([resource], 'has');
    return this.#isThere(entry);
  }

  /**
   * Where a buffer is on the GPU. It throws if the buffer is not there. The binding holds only while the buffer is
   * resident or in a frame. For one that is resident and in no open frame, it first uploads what the CPU wrote,
   * blocking as `read` does.
   */
  bindingOf(resource: Resource): GpuBinding {
    const { table, timeline, uploads } = this.#parts;
    timeline.check();
    const entry = table.get(resource, 'bindingOf');
    if (!this.#isThere(entry)) {
      throw new MemoryError(
        'DXGI_ERROR_INVALID_CALL',
        `bindingOf was given ${resource}, which is not on the GPU as it now is. ` +
          'First await frame.require or makeResident, or use what frame.want returns.',
      );
    }
    if (entry.pins && !timeline.isInOpenFrame(entry) && entry.needsUpload()) {
      // A load in pieces would go on to write older bytes over these.
      entry.load?.abort();
      if (!uploads.tryUploadNow(entry)) uploads.uploadNow(entry);
    }
    return entry.binding!;
  }

  /** Every frame must end, with `submit` or `cancel`. Several may be open at once. */
  beginFrame(): GpuFrame {
    this.#parts.timeline.check();
    return new GpuFrame(this.#parts);
  }

  /**
   * Resolves once the resources have all that submitted frames wrote. If some cannot take it, it still reads back the
   * rest, and those stay on the GPU.
   */
  async flush(options?: WaitOptions): Promise<void> {
    const { readbacks, timeline } = this.#parts;
    const awaited = new Map([...readbacks.dirty].map((entry) => [entry, entry.writes]));
    readbacks.failures.clear();
    const failures: unknown[] = [];
    await timeline.until(
      () => {
        for (const [entry, writes] of awaited) {
          if (readbacks.failures.has(entry)) failures.push(readbacks.failures.get(entry));
          if (readbacks.failures.has(entry) || entry.savedWrites >= writes) awaited.delete(entry);
          else readbacks.request(entry);
        }
        return !awaited.size;
      },
      'flush',
      options,
    );
    if (failures.length) throw failures[0];
  }

  /** After both a shader and the CPU have written to a buffer, keeps the version of one and drops the other's. */
  resolveConflict(resource: Resource, winner: 'cpu' | 'gpu'): void {
    const { readbacks, timeline } = this.#parts;
    const [entry] = this.#entriesOf([resource], 'resolveConflict');
    checkChoice('winner', winner, ['cpu', 'gpu']);
    if (!entry.isDirty || !entry.isStale) return;
    if (winner === 'cpu') readbacks.settle(entry);
    else entry.version = resource.version;
    readbacks.failures.delete(entry);
    timeline.changed();
  }

  /** A lower budget is met as soon as frames in flight allow, except by `GPUBuffer`s that hold something resident. */
  setBudget(bytes: number): void {
    const { heaps, timeline } = this.#parts;
    timeline.check();
    heaps.budget = checkInteger('budget', bytes, 0);
    timeline.changed();
  }

  stats(): GpuResidencyStats {
    const { heaps, room, readbacks, timeline, uploads, loads, wantedBytes, missingBytes } = this.#parts;
    const neededBytes = wantedBytes + room.pinnedBytes;
    return {
      budget: heaps.budget,
      allocatedBytes: heaps.allocatedBytes,
      bufferCount: heaps.all.size,
      usedBytes: heaps.usedBytes,
      resourceCount: [...heaps.all].reduce((count, { entries }) => count + entries.size, 0),
      dirtyBytes: bytesOf(readbacks.dirty),
      pressure: neededBytes && neededBytes / heaps.budget,
      missingBytes,
      framesInFlight: timeline.inFlight.size,
      bytesUploaded: uploads.bytesUploaded,
      bytesReadBack: readbacks.bytesReadBack,
      bytesMoved: room.bytesMoved,
      evictions: room.evictions,
      cancelledLoads: loads.cancelledLoads,
      outOfMemoryErrors: heaps.outOfMemoryErrors,
    };
  }

  /**
   * Flushes, and then destroys its `GPUBuffer`s. If the flush fails, it stays open. After a loss it throws only if
   * writes were lost, and only once.
   */
  async close(): Promise<void> {
    const { readbacks, timeline } = this.#parts;
    try {
      while (readbacks.dirty.size && !this.#isClosed) await this.flush();
    } catch (error) {
      if (!timeline.failure) throw error;
    }
    if (this.#isClosed) return;
    this.#isClosed = true;
    if ((timeline.failure as GpuLoss | undefined)?.lostWrites.length) throw timeline.failure;
    this.#end(new MemoryError('DXGI_ERROR_INVALID_CALL', 'The GPU residency has been closed.'));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #entriesOf(resources: readonly Resource[], call: string): Entry[] {
    const { table, timeline } = this.#parts;
    timeline.check();
    return Array.from(checkArray(`The resources of ${call}`, resources), (resource) => table.get(resource, call));
  }

  #isThere(entry: Entry): boolean {
    return entry.pins > 0 || this.#parts.timeline.isInOpenFrame(entry) || (entry.isLoaded && !entry.isStale);
  }

  #lose(message: string, cause: unknown): void {
    const { device, readbacks, timeline } = this.#parts;
    if (timeline.failure) return;
    const lost = [...readbacks.dirty].filter((entry) => device.removedReason || !entry.isDestroyed);
    const writes = lost.length ? `What shaders wrote to ${listOf(lost)} is lost.` : 'No write was lost.';
    const loss = Object.assign(new MemoryError('DXGI_ERROR_DEVICE_REMOVED', `${message} ${writes}`, { cause }), {
      lostWrites: lost.map(({ resource }) => resource),
    });
    this.#end(loss);
    this.#tellLoss(loss);
  }

  #end(failure: MemoryError): void {
    const { timeline, loads, room, table } = this.#parts;
    timeline.failure ??= failure;
    loads.cancelUnwanted();
    room.destroy();
    // The GPUDevice refers to this for as long as it lives.
    for (const entry of table.all) table.remove(entry);
    timeline.changed();
  }
}

/** Creates a residency for the buffers of `device` on `gpuDevice`. It takes GPU memory only as that is needed. */
export async function createGpuResidency(
  device: Device,
  gpuDevice: GPUDevice,
  options: GpuResidencyOptions,
): Promise<GpuResidency> {
  if (typeof device?.acquireAsync !== 'function') {
    throw invalidArgument(`createGpuResidency takes what createDevice returned first, not ${show(device)}.`);
  }
  if (typeof gpuDevice?.createBuffer !== 'function') {
    throw invalidArgument(`createGpuResidency takes a GPUDevice second, not ${show(gpuDevice)}.`);
  }
  checkOptions('options', options, ['budget', 'usage', 'uploadBytesPerFrame']);
  const { budget, usage = Usage.Storage, uploadBytesPerFrame = DEFAULT_UPLOAD_BYTES } = options;
  checkInteger('budget', budget, 0);
  if (uploadBytesPerFrame !== Infinity) checkInteger('uploadBytesPerFrame', uploadBytesPerFrame, 1);
  if (checkInteger('usage', usage, 0, Usage.All) & (Usage.MapRead | Usage.MapWrite)) {
    throw invalidArgument('usage cannot have MAP_READ or MAP_WRITE. Flush, and then read or map the resource.');
  }
  if (device.removedReason) throw device.removedReason;
  return new GpuResidency(new Parts(device, gpuDevice, await createPolicy(), { budget, usage, uploadBytesPerFrame }));
}
