// One thread's share of the terrain: a run of rows, which it erodes in place, a chunk at a time.
import type { Device, PagedArray, Resource } from 'resheap';
import type { Kernels } from './kernels.js';
import type { Erode } from './plain-kernel.js';

/** A grid of heights, row after row. Its chunks hold whole rows. */
export interface Terrain {
  heights: PagedArray<Float32Array>;
  width: number;
}

/** Rows that a band keeps beside the terrain. */
export const SCRATCH_ROWS = 3;

/** In each step every band calls `readEdges`, all meet at a barrier, every band calls `erode`, and all meet again. */
export class Band {
  private readonly begin: number;
  private readonly end: number;
  private readonly scratch: Resource;
  /** The neighbouring bands' nearest rows, as they were before this step. */
  private readonly above: Float32Array;
  private readonly below: Float32Array;
  private readonly carry: Float32Array;

  /** Band `index` of `count`, which is at most the number of rows. */
  constructor(
    private readonly device: Device,
    private readonly terrain: Terrain,
    index: number,
    count: number,
  ) {
    const { heights, width } = terrain;
    [this.begin, this.end] = [index, index + 1].map(
      (edge) => Math.floor((edge * (heights.length / width)) / count) * width,
    );
    const name = `edges of band ${index}`;
    this.scratch = device.createCommittedResource({ heapType: 'host', size: SCRATCH_ROWS * width * 4, name });
    const rows = this.scratch.mapAs(Float32Array);
    [this.above, this.below, this.carry] = [0, 1, 2].map((row) => rows.subarray(row * width, (row + 1) * width));
  }

  /** Fills the band with its part of a square mountain range. */
  raise(raise: Kernels['raise']): void {
    const { heights, width } = this.terrain;
    for (const { begin, data } of heights.chunks({ begin: this.begin, end: this.end }))
      raise(data, begin / width, width);
  }

  readEdges(): void {
    const { heights, width } = this.terrain;
    if (this.begin > 0) heights.read(this.begin - width, this.above);
    else this.above.fill(NaN);
    if (this.end < heights.length) heights.read(this.end, this.below);
    else this.below.fill(NaN);
  }

  erode(erode: Erode, talus: number): void {
    const {
      device,
      carry,
      terrain: { heights, width },
    } = this;
    for (const { index, begin, end, data } of heights.chunks({ begin: this.begin, end: this.end })) {
      // Eroding the copy of the row above leaves in `carry` what it takes from the first row.
      if (begin === this.begin) erode(this.above, data.subarray(0, width), carry, talus);
      if (end === this.end) return erode(data, this.below, carry, talus);
      // Only the last row needs the next chunk, which has until then to arrive.
      const lastRow = data.subarray(-width);
      erode(data.subarray(0, -width), lastRow, carry, talus);
      const next = heights.chunk(index + 1);
      const lease = device.acquire({ write: [next] });
      erode(lastRow, lease.view(next, Float32Array), carry, talus);
      lease.release();
    }
  }

  /** Frees the scratch rows. The terrain stays. */
  destroy(): void {
    this.scratch.destroy();
  }
}
