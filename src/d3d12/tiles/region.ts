// Every tile coordinate from a caller passes through here. What comes out lies inside the resource.
import { checkInteger, checkOptions } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import type { Resource } from '../resources/resource.js';
import { arraySizeOf } from '../texture/desc.js';
import { subresourceLayoutOf, textureLayoutOf } from '../texture/storage.js';
import { splitSubresourceIndex } from '../texture/subresource.js';
import { TILE_BYTES } from '../../../assembly/d3d12/texels/abi.js';

/** A tile of a subresource. Each part is 0 by default. In packed mips, `x` counts their tiles. */
export interface TileCoordinate {
  x?: number;
  y?: number;
  z?: number;
  subresource?: number;
}

/**
 * `numTiles` tiles in order, which may run on into later subresources. With `width`, `height` or `depth` (each 1 by
 * default) it is a box within one mip, whose depth counts array slices unless the texture is 3D. A number is short for
 * `{ numTiles }`.
 */
export type TileRegionSize = number | { numTiles?: number; width?: number; height?: number; depth?: number };

/** @internal Consecutive tiles of a resource. */
export type Run = [first: number, count: number];

/** @internal */
export const tileCountOf = (resource: Resource): number => Math.ceil(resource.size / TILE_BYTES);

/** @internal */
export const countOf = (runs: readonly Run[]): number => runs.reduce((sum, run) => sum + run[1], 0);

/** @internal The tiles of a region, in order. */
export function runsOf(resource: Resource, coordinate: TileCoordinate, size: TileRegionSize): Run[] {
  const { desc } = resource;
  checkOptions('A tile coordinate', coordinate, ['x', 'y', 'z', 'subresource']);
  const { x = 0, y = 0, z = 0, subresource = 0 } = coordinate;
  const { offset, tiles } = subresourceLayoutOf(desc, subresource);
  const { slice, plane } = splitSubresourceIndex(desc, subresource);
  const total = tileCountOf(resource);
  let first = offset / TILE_BYTES,
    counts = tiles?.counts ?? [total, 1, 1],
    arrayTiles = 0;
  if (desc.dimension !== 'buffer') {
    const { planes, standardMips } = textureLayoutOf(desc),
      { mips, arrayPitch } = planes[plane];
    arrayTiles = arrayPitch / TILE_BYTES;
    if (!tiles) {
      first = mips[standardMips].offset / TILE_BYTES + slice * arrayTiles;
      counts = [arrayTiles - (mips[standardMips].offset - mips[0].offset) / TILE_BYTES, 1, 1];
    }
  }
  const [columns, rows, layers] = counts;
  first +=
    checkInteger('x', x, 0, columns - 1) +
    columns * (checkInteger('y', y, 0, rows - 1) + rows * checkInteger('z', z, 0, layers - 1));

  const { numTiles, width, height, depth } =
    typeof size === 'number'
      ? { numTiles: size }
      : checkOptions('A region size', size, ['numTiles', 'width', 'height', 'depth']);
  if ((width ?? height ?? depth) === undefined) return [[first, checkInteger('numTiles', numTiles, 0, total - first)]];
  if (arrayTiles && !tiles)
    throw invalidArgument(`A box cannot cover the packed mips of ${resource}. Give numTiles alone.`);
  const isVolume = desc.dimension === 'texture3d';
  const length = checkInteger('width', width ?? 1, 0, columns - x);
  const rowCount = checkInteger('height', height ?? 1, 0, rows - y);
  const layerCount = checkInteger('depth', depth ?? 1, 0, isVolume ? layers - z : arraySizeOf(desc) - slice);
  const volume = length * rowCount * layerCount;
  checkInteger('numTiles', numTiles ?? volume, volume, volume);
  return Array.from({ length: rowCount * layerCount }, (_, row) => [
    first + (row % rowCount) * columns + Math.floor(row / rowCount) * (isVolume ? columns * rows : arrayTiles),
    length,
  ]);
}
