import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createGrid, openGrid } from 'resheap/grid';

export const digest = (cells) => createHash('sha256').update(cells).digest('hex');

/** No cell is 0, and few repeat. */
export function sampleGrid(device, shape, { type = Float32Array, seed = 0, ...options } = {}) {
  const cells = new type(shape.reduce((all, size) => all * size));
  const convert = type.name.startsWith('Big') ? BigInt : Number;
  for (let i = 0; i < cells.length; i++) cells[i] = convert(1 + ((i + seed) % 101) + 128 * ((i >> 7) % 199));
  const grid = createGrid(device, type, shape, options);
  grid.write({}, cells);
  return { grid, cells };
}

/** It waits without blocking, so that a server on this thread can answer. */
export async function readAll(device, location, options) {
  const grid = await openGrid(device, location, options);
  return grid.readAsync().finally(() => grid.close());
}

/** Objects are written as JSON. */
export function writeFiles(directory, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' || ArrayBuffer.isView(content) ? content : JSON.stringify(content));
  }
  return directory;
}

export function npyBytes(header, cells = new Uint8Array()) {
  const start = Buffer.from('\x93NUMPY\x01\0\0\0', 'latin1');
  start.writeUInt16LE(header.length + 1, 8);
  return Buffer.concat([start, Buffer.from(`${header}\n`), new Uint8Array(cells.buffer)]);
}

export const zarrJson = (shape, chunks, more) => ({
  zarr_format: 3,
  node_type: 'array',
  shape,
  data_type: 'uint8',
  chunk_grid: { name: 'regular', configuration: { chunk_shape: chunks } },
  chunk_key_encoding: { name: 'default' },
  fill_value: 0,
  codecs: [{ name: 'bytes' }],
  ...more,
});

/** A grid's cells as the file has them: float16 is narrowed again, which must lose nothing. */
export function storedCells(grid) {
  const cells = grid.read();
  if (grid.dataType !== 'float16') return cells;
  const bits = new Uint32Array(cells.buffer);
  return Uint16Array.from(cells, (value, i) => {
    const size = Math.abs(value);
    const exponent = Math.max(-14, ((bits[i] >> 23) & 255) - 127);
    const half = isFinite(size)
      ? (exponent + 14) * 1024 + size * 2 ** (10 - exponent)
      : 0x7c00 | ((bits[i] >> 13) & 1023);
    if (!Number.isInteger(half)) throw new Error(`${value} is not a float16.`);
    return ((bits[i] >>> 31) << 15) | half;
  });
}
