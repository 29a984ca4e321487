// For many processes that fill one Zarr array, each with a part of it.
import { type Box, offsetOf, product, stridesOf, unravel } from '../../box.js';
import type { Grid } from '../../grid.js';
import { tileCountsOf } from '../../tiling.js';
import { blockAt } from '../cells.js';
import { inParallel } from '../in-parallel.js';
import { storeAt } from '../keys/open.js';
import type { Place } from '../keys/store.js';
import { describe } from '../parts.js';
import { openTiles } from '../pool.js';
import { type Json, parseArray } from './metadata.js';
import { type Saving, readTile } from './save.js';

const IN_FLIGHT = 4;

/**
 * Writes the chunks that make up `part` of an array, from the grid's cells at `origin`. Each is put once and whole, so
 * doing it again never shows a reader anything else. The place must hold no chunks of another array.
 */
export async function writePart(
  grid: Grid,
  origin: readonly number[],
  place: Place,
  document: Json,
  part: Box,
  { threads, signal }: Saving,
): Promise<void> {
  const array = parseArray(document);
  const { chunks } = array;
  const layout = { format: 'zarr', array, isWritable: true, isEmpty: true } as const;
  const file = await openTiles(await describe(grid.device, { place, tile: chunks, layout }, threads));
  const counts = tileCountsOf(part.shape, chunks);
  const first = part.origin.map((cell, axis) => -cell / chunks[axis]);
  const strides = stridesOf(tileCountsOf(array.shape, chunks));
  const changed: string[][] = [];
  try {
    await inParallel(product(counts), IN_FLIGHT, async (index) => {
      const cell = unravel(index, counts);
      const box = blockAt(cell, chunks, part.shape);
      const bytes = await readTile(
        grid,
        { ...box, origin: box.origin.map((at, axis) => at + origin[axis]) },
        chunks,
        signal,
      );
      changed.push(await file.write(offsetOf(cell, first, strides), bytes, signal));
    });
  } finally {
    file.close();
  }
  await storeAt(place).sync(changed.flat());
}
