// Where a resource's bytes lie. A texture is its planes in order, a plane its array slices, and a slice its mips:
//
//   'unknown'      | mip 0 rows | mip 1 rows | ...                            rows have no padding
//   64 KiB layouts | mip 0 tiles | mip 1 tiles | ... | packed mips' rows |    padded to whole tiles
//
// The samples of a texel lie side by side, and count as one element.
import { checkInteger } from '../../base/checks.js';
import { arraySizeOf, isDepthStencil, isTiled, texelsOf, type ResolvedResourceDesc } from './desc.js';
import { alignUp, blocksOfMip, cover, volumeOf, type Triple } from './extent.js';
import type { Format } from './format-table.js';
import { getFormatInfo } from './format.js';
import { splitSubresourceIndex, subresourceCountOf } from './subresource.js';
import { tileMasksOf, tileShapeOf } from './tile-shape.js';
import { TILE_BYTES } from '../../../assembly/d3d12/texels/abi.js';

/** One SIMD vector, which also suits a typed array of any kind. */
const MIP_ALIGNMENT = 16;

interface TileGrid {
  /** Blocks in one tile. */
  readonly shape: Triple;
  /** Tiles along each axis. */
  readonly counts: Triple;
  readonly masks: Triple;
}

export interface SubresourceLayout {
  /** Of this plane alone. */
  readonly format: Format;
  /** Bytes from the start of the resource. */
  readonly offset: number;
  readonly size: number;
  /** Bytes in one block, with all its samples. */
  readonly elementSize: number;
  readonly blocks: Triple;
  /** Bytes between rows of blocks or, with `tiles`, between rows of tiles. */
  readonly rowPitch: number;
  /** Bytes between depth slices or, with `tiles`, between layers of tiles. */
  readonly slicePitch: number;
  /** Absent where the rows are linear. */
  readonly tiles: TileGrid | undefined;
  /** Depth-stencil and multisampled subresources cannot be copied in part. */
  readonly copiesWhole: boolean;
}

interface PlaneLayout {
  /** Those of array slice 0. */
  readonly mips: readonly SubresourceLayout[];
  /** Bytes between array slices. */
  readonly arrayPitch: number;
}

interface TextureLayout {
  readonly size: number;
  readonly planes: readonly PlaneLayout[];
  /** The mips before this one are stored as tiles. */
  readonly standardMips: number;
}

export function tileShapeOfPlane(desc: ResolvedResourceDesc, plane: number): Triple {
  return tileShapeOf(
    TILE_BYTES,
    desc.dimension,
    getFormatInfo(desc.format).planes[plane].bytesPerBlock,
    desc.sampleCount,
  );
}

/** Packing starts at the first mip that is shorter than a tile on some axis. */
function countStandardMips(desc: ResolvedResourceDesc): number {
  if (!isTiled(desc)) return 0;
  const format = getFormatInfo(desc.format),
    shape = tileShapeOfPlane(desc, 0);
  // However small it is, the top mip follows the standard swizzle if that was asked for.
  let mip = desc.layout === '64kb-standard-swizzle' ? 1 : 0;
  while (
    mip < desc.mipLevels &&
    blocksOfMip(format, texelsOf(desc), mip, 0).every((length, axis) => length >= shape[axis])
  )
    mip++;
  return mip;
}

function layOutTexture(desc: ResolvedResourceDesc): TextureLayout {
  const format = getFormatInfo(desc.format),
    texels = texelsOf(desc),
    standardMips = countStandardMips(desc);
  const copiesWhole = desc.sampleCount > 1 || isDepthStencil(desc);
  let start = 0;
  const planes = format.planes.map(({ copyFormat, bytesPerBlock }, plane) => {
    const elementSize = bytesPerBlock * desc.sampleCount,
      mips: SubresourceLayout[] = [];
    let offset = start;
    for (let mip = 0; mip < desc.mipLevels; mip++) {
      const blocks = blocksOfMip(format, texels, mip, plane);
      let tiles: TileGrid | undefined;
      if (mip < standardMips) {
        const shape = tileShapeOfPlane(desc, plane);
        tiles = {
          shape,
          counts: cover(blocks, shape),
          masks: tileMasksOf(shape, elementSize, desc.layout === '64kb-standard-swizzle'),
        };
      }
      const cells = tiles?.counts ?? blocks,
        cellSize = tiles ? TILE_BYTES : elementSize;
      const rowPitch = cells[0] * cellSize,
        size = volumeOf(cells) * cellSize;
      const slicePitch = rowPitch * cells[1];
      mips.push({ format: copyFormat, offset, size, elementSize, blocks, rowPitch, slicePitch, tiles, copiesWhole });
      offset += alignUp(size, MIP_ALIGNMENT);
    }
    const arrayPitch = alignUp(offset - start, isTiled(desc) ? TILE_BYTES : MIP_ALIGNMENT);
    start += arrayPitch * arraySizeOf(desc);
    return { mips, arrayPitch };
  });
  return { size: start, planes, standardMips };
}

let layouts: WeakMap<ResolvedResourceDesc, TextureLayout> | undefined;

export function textureLayoutOf(desc: ResolvedResourceDesc): TextureLayout {
  let layout = (layouts ??= new WeakMap<ResolvedResourceDesc, TextureLayout>()).get(desc);
  if (!layout) layouts.set(desc, (layout = layOutTexture(desc)));
  return layout;
}

/**
 * The bytes that a resource occupies, before any rounding to its alignment. Remembering a layout costs more than
 * making it, so that waits until it is needed.
 */
export function storageSizeOf(desc: ResolvedResourceDesc): number {
  return desc.dimension === 'buffer' ? desc.width : layOutTexture(desc).size;
}

/** Linear memory of this format, such as a footprint. Its size leaves out the padding after the last row. */
export function linearLayout(
  format: Format,
  blocks: Triple,
  offset: number,
  rowPitch: number,
  slicePitch: number,
): SubresourceLayout {
  const elementSize = getFormatInfo(format).planes[0].bytesPerBlock || 1;
  const size = volumeOf(blocks) && (blocks[2] - 1) * slicePitch + (blocks[1] - 1) * rowPitch + blocks[0] * elementSize;
  return { format, offset, size, elementSize, blocks, rowPitch, slicePitch, tiles: undefined, copiesWhole: false };
}

/** Checks the index. A buffer is one row of one-byte elements. */
export function subresourceLayoutOf(desc: ResolvedResourceDesc, index: number): SubresourceLayout {
  checkInteger('The subresource index', index, 0, subresourceCountOf(desc) - 1);
  if (desc.dimension === 'buffer') return linearLayout(desc.format, texelsOf(desc), 0, desc.width, desc.width);
  const { mip, slice, plane } = splitSubresourceIndex(desc, index),
    { mips, arrayPitch } = textureLayoutOf(desc).planes[plane];
  return slice ? { ...mips[mip], offset: mips[mip].offset + slice * arrayPitch } : mips[mip];
}
