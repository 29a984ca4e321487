// Moves a raw float32 raster into a terrain and out again.
import type { Device } from 'resheap';
import type { Terrain } from '../../demo/index.js';
import { writeWhole } from './files.js';

/** A NaN that stands for the `--nodata` value while the terrain is eroded. The kernel keeps the bits of every NaN. */
const NODATA_BITS = 0x7fc0da7a;

function replaceBits({ buffer, byteOffset, length }: Float32Array, from: number, to: number): void {
  const bits = new Int32Array(buffer, byteOffset, length);
  for (let i = 0; i < length; i++) if (bits[i] === from) bits[i] = to;
}

const bitsOf = (value: number): number => new Int32Array(Float32Array.of(value).buffer)[0];

export function loadRaster(device: Device, { heights }: Terrain, file: string, nodata: number | undefined): void {
  using input = device.createPagedArray(Float32Array, heights.length, {
    file,
    chunkLength: heights.chunkLength,
    name: 'input',
  });
  for (const { begin, data } of heights.chunks({ access: 'overwrite' })) {
    input.read(begin, data);
    if (nodata !== undefined) replaceBits(data, bitsOf(nodata), NODATA_BITS);
  }
}

export function saveRaster({ heights }: Terrain, file: string, nodata: number | undefined): void {
  const buffer = new Float32Array(heights.chunkLength);
  writeWhole(file, (write) => {
    for (const { data } of heights.chunks({ access: 'read' })) {
      const cells = buffer.subarray(0, data.length);
      cells.set(data);
      if (nodata !== undefined) replaceBits(cells, NODATA_BITS, bitsOf(nodata));
      write(cells);
    }
  });
}
