// Copies a box between any two surfaces, by cutting it into pieces that are contiguous in memory on both sides:
// first at the edges of tiles, then at the edges of pages.
import { copyRows, fillBytes } from '../../base/copy';
import { Reference } from '../queue/command';
import { locate } from '../queue/memory';
import { Surface, SWIZZLE_RUN_BYTES, SWIZZLE_RUN_ROWS } from './surface';
import { copyRunByRun, copyWholeRuns } from './swizzle';

/** A pointer that holds to the end of the address's page, or 0 if the page reads as zeros and drops writes. */
function pointerTo(surface: Surface, address: u64, writes: bool): usize {
  if (!surface.reference) return usize(address);
  const reference = changetype<Reference>(surface.reference);
  return locate(reference, address - surface.address + reference.offset, writes);
}

/** Whether a piece starts and ends on the edges of runs; bits 0 to 5 of an offset are its place within a run. */
@inline
function isWholeRuns(offset: u32, bytes: u32, rows: u32): bool {
  return !((offset & 63) | (bytes & (SWIZZLE_RUN_BYTES - 1)) | (rows & (SWIZZLE_RUN_ROWS - 1)));
}

function copyPiece(
  target: Surface,
  to: usize,
  toAddress: u64,
  source: Surface,
  from: usize,
  fromAddress: u64,
  bytes: u32,
  rows: u32,
): void {
  const toOffset = target.offsetInTile(toAddress),
    fromOffset = source.offsetInTile(fromAddress);
  if (!from && !target.isSwizzled) {
    for (; rows; rows--, to += target.rowStep) fillBytes(to, 0, bytes);
  } else if (!target.isSwizzled && !source.isSwizzled) {
    copyRows(to, target.rowStep, from, source.rowStep, bytes, rows);
  } else if (from && !source.isSwizzled && isWholeRuns(toOffset, bytes, rows)) {
    copyWholeRuns(true, target, to, toOffset, from, source.rowStep, bytes, rows);
  } else if (!target.isSwizzled && isWholeRuns(fromOffset, bytes, rows)) {
    copyWholeRuns(false, source, from, fromOffset, to, target.rowStep, bytes, rows);
  } else {
    copyRunByRun(target, to, toOffset, source, from, fromOffset, bytes, rows);
  }
}

/** Copies a rectangle that crosses no tile's edge. */
function copyRectangle(target: Surface, source: Surface, x: u32, y: u32, z: u32, bytes: u32, height: u32): void {
  for (let rows: u32 = 0; height; height -= rows, y += rows) {
    rows = source.spanY(y, target.spanY(y, height));
    // This loop turns more than once only for a single row that crosses the edge of a page.
    for (let done: u32 = 0, size: u32 = 0; done < bytes; done += size) {
      const toAddress = target.addressOf(x + done, y, z),
        fromAddress = source.addressOf(x + done, y, z);
      size = min(bytes - done, min(target.roomAt(toAddress), source.roomAt(fromAddress)));
      rows = size < bytes ? 1 : source.rowsAt(fromAddress, size, target.rowsAt(toAddress, size, rows));
      const from = pointerTo(source, fromAddress, false),
        to = pointerTo(target, toAddress, true);
      if (to) copyPiece(target, to, toAddress, source, from, fromAddress, size, rows);
    }
  }
}

/**
 * Copies `depth` slices of `height` rows of `rowBytes` each. The box must lie inside both surfaces: nothing is checked
 * here.
 */
export function copyBox(target: Surface, source: Surface, rowBytes: u32, height: u32, depth: u32): void {
  for (let z: u32 = 0; z < depth; z++) {
    for (let y: u32 = 0, rows: u32 = 0; y < height; y += rows) {
      rows = source.spanY(y, target.spanY(y, height - y));
      for (let x: u32 = 0, bytes: u32 = 0; x < rowBytes; x += bytes) {
        bytes = source.spanX(x, target.spanX(x, rowBytes - x));
        copyRectangle(target, source, x, y, z, bytes, rows);
      }
    }
  }
}
