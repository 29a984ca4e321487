import type { Device, Resource, WaitOptions } from 'resheap';
import { checkArray, checkOptions, show } from '../base/checks.js';
import { MemoryError, invalidArgument } from '../base/memory-error.js';
import { priorityValue } from '../memory/residency.js';
import { demand } from './demand.js';
import type { Entry } from './entry.js';
import type { Parts } from './parts.js';
import type { Table } from './table.js';
import type { GpuBinding, GpuFrameSet, WantOptions } from './types.js';

/** How many entries each frame asks whether their resources still exist. */
const CHECKED_PER_FRAME = 16;
/** A program with more has forgotten to end them, and would draw nothing for ever. */
const MAX_OPEN_FRAMES_WITH_MISSES = 100;
/** It is below every entry's frame. */
const ENDED = -1;

function checkNumber(what: string, value: unknown): void {
  if (typeof value !== 'number' || Number.isNaN(value)) {
    throw invalidArgument(`${what} must be a number, not ${show(value)}.`);
  }
}

/** The buffers that one submission uses. They stay where they are until the GPU has finished with it. */
export class GpuFrame implements Disposable {
  readonly #parts: Parts;
  readonly #device: Device;
  readonly #table: Table;
  readonly #written = new Set<Entry>();
  #id: number;
  /** Its id if it is open and began while no other was, so that no earlier frame can be open. Otherwise `ENDED`. */
  #soleId: number;
  #heldCount = 0;
  #wantedBytes = 0;
  #missingBytes = 0;
  #hasWanted = false;
  #hasMissed = false;
  #hasRequired = false;

  /** @internal */
  constructor(parts: Parts) {
    this.#parts = parts;
    this.#device = parts.device;
    this.#table = parts.table;
    this.#id = parts.timeline.begin();
    this.#soleId = parts.timeline.open.size === 1 ? this.#id : ENDED;
  }

  /**
   * Returns the buffer's binding, for shaders to read, if it is on the GPU. If not, it returns `undefined`, and the
   * buffer loads once this frame is submitted, for as long as frames want it. It never waits. If a load failed, the
   * next `want` of that buffer throws the error.
   */
  want(resource: Resource, options?: WantOptions): GpuBinding | undefined {
    const entry = this.#table.peek(resource);
    const id = this.#soleId;
    this.#hasWanted = true;
    if (
      entry === undefined ||
      entry.frameId > id ||
      options?.priority !== entry.givenPriority ||
      !entry.isReadyAt(this.#device.version)
    ) {
      return this.#wantSlowly(resource, options);
    }
    if (entry.frameId !== id) this.#count(entry);
    entry.frameId = id;
    return entry.binding;
  }

  /**
   * Waits until all the buffers are on the GPU, and keeps them for this frame; or keeps none. It waits for submitted
   * frames if that would make room, and otherwise fails at once with `E_OUTOFMEMORY`. Shaders may write only to buffers
   * that are named in `write`.
   */
  async require(set: GpuFrameSet, options?: WaitOptions): Promise<void> {
    const call = 'require';
    this.#checkOpen(call);
    const { read = [], write = [] } = checkOptions('The set of require', set, ['read', 'write']);
    const entriesOf = (what: string, list: readonly Resource[]): Entry[] =>
      Array.from(checkArray(what, list), (resource) => this.#table.get(resource, call));
    const written = new Set(entriesOf('write', write));
    for (const { resource } of written) {
      if (resource.isReadOnly)
        throw invalidArgument(`require cannot let shaders write to ${resource}: it is read-only.`);
    }
    this.#hasRequired = true;
    await demand(this.#parts, [...entriesOf('read', read), ...written], this.#id, call, options, (entry) => {
      this.#hold(entry);
      if (written.has(entry)) this.#written.add(entry);
    });
  }

  /** Submits the command buffers to the `GPUDevice`'s queue, and ends the frame. */
  submit(commandBuffers: readonly GPUCommandBuffer[] = []): void {
    const parts = this.#parts;
    const { timeline, room, loads } = parts;
    const id = this.#id;
    this.#checkOpen('submit');
    checkArray('The command buffers of submit', commandBuffers);
    try {
      if (commandBuffers.length) parts.gpu.queue.submit(commandBuffers);
    } catch (cause) {
      throw invalidArgument('submit takes what GPUCommandEncoder.finish() returns.', { cause });
    }
    for (const entry of this.#written) parts.readbacks.noteWrite(entry);
    this.#end();
    // A frame that only computes says nothing of what the frames that draw still want.
    if (this.#hasWanted || !this.#hasRequired) {
      timeline.latestId = Math.max(timeline.latestId, id);
      parts.wantedBytes = this.#wantedBytes;
      parts.missingBytes = this.#missingBytes;
      loads.beginRound();
    } else if (!timeline.latestId) {
      parts.wantedBytes = this.#wantedBytes;
    }
    if (!parts.device.removedReason) {
      room.forgetDestroyed(CHECKED_PER_FRAME);
      if (room.active.size > this.#heldCount) room.release(true);
    }
    timeline.changed();
  }

  /** Ends a frame that will not be submitted. After `submit` it does nothing. */
  cancel(): void {
    if (this.#id === ENDED) return;
    this.#end();
    this.#parts.timeline.changed();
  }

  /** Calls `cancel`. */
  [Symbol.dispose](): void {
    this.cancel();
  }

  #end(): void {
    if (this.#hasMissed) this.#parts.loads.openFramesWithMisses--;
    this.#parts.timeline.end(this.#id);
    this.#id = this.#soleId = ENDED;
  }

  #checkOpen(call: string): void {
    this.#parts.timeline.check();
    if (this.#id !== ENDED) return;
    throw new MemoryError('DXGI_ERROR_INVALID_CALL', `${call} was called on a frame that has ended. Begin another.`);
  }

  #count(entry: Entry): void {
    this.#heldCount++;
    if (entry.pins === 0) this.#wantedBytes += entry.size;
  }

  #hold(entry: Entry): void {
    this.#parts.room.activate(entry);
    if (entry.frameId !== this.#id) this.#count(entry);
    this.#parts.timeline.hold(entry, this.#id);
    entry.setReady(entry.isLoaded);
  }

  #wantSlowly(resource: Resource, options: WantOptions = {}): GpuBinding | undefined {
    this.#checkOpen('want');
    const { priority, order = 0 } = checkOptions('options', options, ['priority', 'order']);
    if (typeof priority === 'string') priorityValue(priority);
    else if (priority !== undefined) checkNumber('priority', priority);
    checkNumber('order', order);
    const entry = this.#table.get(resource, 'want');
    entry.givenPriority = priority;
    entry.order = order;
    if (entry.frameId === this.#id) return entry.binding;
    if (this.#makeCurrent(entry)) {
      this.#hold(entry);
      return entry.binding;
    }
    const { loadFailure } = entry;
    // A call that has claimed it is waiting to hear of this too.
    if (!entry.claims) entry.loadFailure = undefined;
    if (loadFailure) throw loadFailure;
    this.#miss(entry);
  }

  #miss(entry: Entry): void {
    const { loads } = this.#parts;
    if (!this.#hasMissed) {
      if (loads.openFramesWithMisses >= MAX_OPEN_FRAMES_WITH_MISSES) {
        throw new MemoryError(
          'DXGI_ERROR_INVALID_CALL',
          `${loads.openFramesWithMisses} frames have wanted buffers and never ended, so nothing loads. ` +
            'Call frame.submit(commandBuffers) in place of queue.submit, or else frame.cancel().',
        );
      }
      loads.openFramesWithMisses++;
      this.#hasMissed = true;
    }
    if (entry.missedBy !== this.#id) {
      if (!entry.pins) this.#wantedBytes += entry.size;
      this.#missingBytes += entry.size;
    }
    loads.noteMiss(entry, this.#id);
  }

  /** Returns whether the GPU has the entry's bytes as they now are. */
  #makeCurrent(entry: Entry): boolean {
    const { room, timeline, uploads } = this.#parts;
    if (!entry.isLoaded || room.mustLeave(entry)) return false;
    if (!entry.needsUpload()) return true;
    if (timeline.isInOpenFrame(entry, this.#id)) return false;
    if (uploads.tryUploadNow(entry)) return true;
    // A call that has claimed it counts on its staying loaded.
    if (entry.claims) return false;
    room.activate(entry);
    entry.markUnloaded();
    return false;
  }
}
