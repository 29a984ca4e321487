import { MAX_INTEGER, checkInteger } from '../../base/checks.js';
import { resolveDesc, texelsOf, type ResourceDesc } from './desc.js';
import { alignUp, blocksOfMip } from './extent.js';
import type { Format } from './format-table.js';
import { getFormatInfo } from './format.js';
import { splitSubresourceIndex, subresourceCountOf } from './subresource.js';

export const ROW_PITCH_ALIGNMENT = 256;
export const FOOTPRINT_ALIGNMENT = 512;

/** Where a subresource's texels lie in a buffer. */
export interface PlacedFootprint {
  /** Bytes from the start of the buffer. A copy needs a multiple of 512. */
  offset: number;
  format: Format;
  /** In texels, rounded up to whole blocks. */
  width: number;
  /** In texels, rounded up to whole blocks. */
  height: number;
  depth: number;
  /** Bytes from one row of blocks to the next: a multiple of 256. */
  rowPitch: number;
}

/** A footprint, with the numbers needed to fill it row by row. */
export interface SubresourceFootprint extends PlacedFootprint {
  /** Rows of blocks in each depth slice. Slices are `numRows * rowPitch` bytes apart. */
  numRows: number;
  /** Bytes in one row, without its padding. */
  rowSizeInBytes: number;
}

/** What `getCopyableFootprints` returns. */
export interface CopyableFootprints {
  /** Bytes from `baseOffset` to the end of the last row, without that row's padding. */
  totalBytes: number;
  subresources: SubresourceFootprint[];
}

/**
 * Lays out subresources in a buffer, as copies between buffers and textures need them.
 * By default it takes all from `firstSubresource` on. `baseOffset` is added to each offset as it is.
 */
export function getCopyableFootprints(
  desc: ResourceDesc,
  firstSubresource = 0,
  count?: number,
  baseOffset = 0,
): CopyableFootprints {
  const resolved = resolveDesc(desc),
    format = getFormatInfo(resolved.format),
    total = subresourceCountOf(resolved);
  const available = total - checkInteger('firstSubresource', firstSubresource, 0, total - 1);
  const end =
    firstSubresource + (count === undefined ? available : checkInteger('The subresource count', count, 0, available));
  const pitchAlignment = format.planes.length > 1 ? 2 * ROW_PITCH_ALIGNMENT : ROW_PITCH_ALIGNMENT;
  const subresources: SubresourceFootprint[] = [];
  let totalBytes = 0;
  checkInteger('baseOffset', baseOffset, 0);
  for (let index = firstSubresource; index < end; index++) {
    const { mip, plane } = splitSubresourceIndex(resolved, index),
      { copyFormat, bytesPerBlock } = format.planes[plane];
    const [columns, numRows, depth] =
      resolved.dimension === 'buffer' ? texelsOf(resolved) : blocksOfMip(format, texelsOf(resolved), mip, plane);
    const rowSizeInBytes = columns * (bytesPerBlock || 1);
    // NV11 pads each chroma row to the length of a luma row.
    const rowSpan = plane && format.name === 'NV11' ? 2 * rowSizeInBytes : rowSizeInBytes;
    const rowPitch = alignUp(rowSpan, pitchAlignment),
      offset = alignUp(totalBytes, FOOTPRINT_ALIGNMENT);
    totalBytes = offset + (numRows * depth - 1) * rowPitch + rowSpan;
    subresources.push({
      offset: baseOffset + offset,
      format: copyFormat,
      width: columns * format.blockWidth,
      height: numRows * format.blockHeight,
      depth,
      rowPitch,
      numRows,
      rowSizeInBytes,
    });
  }
  checkInteger('baseOffset', baseOffset, 0, MAX_INTEGER - totalBytes);
  return { totalBytes, subresources };
}
