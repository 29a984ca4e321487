// Kernels for a piece of a box that lies within one tile. Each takes a pointer to the piece's first byte and that
// byte's offset in its tile.
import { copyShort, fillBytes } from '../../base/copy';
import { advance, Surface, SWIZZLE_RUN_BYTES, SWIZZLE_RUN_ROWS } from './surface';

@inline
function move(toTile: bool, inTile: usize, inRow: usize): void {
  if (toTile) v128.store(inTile, v128.load(inRow));
  else v128.store(inRow, v128.load(inTile));
}

/** Copies whole runs between a swizzled tile and pitched rows, one cache line of the tile at a time. */
@inline
export function copyWholeRuns(
  toTile: bool,
  surface: Surface,
  pointer: usize,
  offset: u32,
  row: usize,
  pitch: usize,
  bytes: u32,
  rows: u32,
): void {
  // Without their lowest bits, the masks count runs.
  const maskX = surface.maskX & ~63,
    maskY = surface.maskY & ~63,
    firstX = offset & maskX;
  const origin = pointer - (offset & (maskX | maskY));
  for (
    let y = offset & maskY;
    rows;
    rows -= SWIZZLE_RUN_ROWS, row += pitch * SWIZZLE_RUN_ROWS, y = (y - maskY) & maskY
  ) {
    const band = origin + y,
      end = row + bytes;
    let x = firstX,
      inRow = row;
    do {
      const line = band + x;
      move(toTile, line, inRow);
      move(toTile, line + 16, inRow + pitch);
      move(toTile, line + 32, inRow + 2 * pitch);
      move(toTile, line + 48, inRow + 3 * pitch);
      x = (x - maskX) & maskX;
      inRow += SWIZZLE_RUN_BYTES;
    } while (inRow != end);
  }
}

/** Copies any piece between any two surfaces, up to one run at a time. A `from` of 0 gives zeros. */
export function copyRunByRun(
  target: Surface,
  to: usize,
  toRow: u32,
  source: Surface,
  from: usize,
  fromRow: u32,
  bytes: u32,
  rows: u32,
): void {
  const toOrigin = to - toRow,
    fromOrigin = from - fromRow;
  const toMask = target.isTiled ? target.maskX : u32.MAX_VALUE,
    fromMask = source.isTiled ? source.maskX : u32.MAX_VALUE;
  const within = SWIZZLE_RUN_BYTES - 1;
  for (; rows; rows--) {
    for (let left = bytes, toOffset = toRow, fromOffset = fromRow; left;) {
      const size = min(left, SWIZZLE_RUN_BYTES - max(toOffset & within, fromOffset & within));
      if (from) copyShort(toOrigin + toOffset, fromOrigin + fromOffset, size);
      else fillBytes(toOrigin + toOffset, 0, size);
      toOffset = advance(toOffset, toMask, size);
      fromOffset = advance(fromOffset, fromMask, size);
      left -= size;
    }
    toRow = target.isTiled ? advance(toRow, target.maskY, 1) : toRow + target.rowPitch;
    fromRow = source.isTiled ? advance(fromRow, source.maskY, 1) : fromRow + source.rowPitch;
  }
}
