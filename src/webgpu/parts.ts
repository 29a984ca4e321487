import type { Device } from 'resheap';
import { Heaps } from './heaps.js';
import { Loads } from './loads.js';
import type { Policy } from './policy.js';
import { Readbacks } from './readbacks.js';
import { Room } from './room.js';
import { Table } from './table.js';
import { Timeline } from './timeline.js';
import type { GpuResidencyOptions } from './types.js';
import { Uploads } from './uploads.js';

/** All that a residency and its frames share. Each part knows only those above it here. */
export class Parts {
  readonly timeline: Timeline;
  readonly heaps: Heaps;
  readonly table: Table;
  readonly uploads: Uploads;
  readonly readbacks: Readbacks;
  readonly room: Room;
  readonly loads: Loads;
  /** Of the last frame: what it asked for beside the resident, and what it did not get. */
  wantedBytes = 0;
  missingBytes = 0;

  constructor(
    readonly device: Device,
    readonly gpu: GPUDevice,
    policy: Policy,
    { budget, usage, uploadBytesPerFrame }: Required<GpuResidencyOptions>,
  ) {
    const timeline = (this.timeline = new Timeline(gpu.queue));
    this.heaps = new Heaps(gpu, usage, budget);
    this.table = new Table(device, this.heaps, policy);
    this.uploads = new Uploads(device, gpu.queue);
    this.readbacks = new Readbacks(device, gpu, timeline);
    this.room = new Room(gpu, this.heaps, this.table, policy, timeline, this.readbacks);
    this.loads = new Loads(this.room, this.uploads, timeline, uploadBytesPerFrame);
  }
}
