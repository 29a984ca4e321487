import { Role } from '../../../assembly/base/abi.js';
import { Action } from '../../../assembly/d3d12/queue/abi.js';
import { checkChoice } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { bufferRange, checkDistinct } from '../queue/copies.js';
import type { Reference } from '../queue/encode.js';
import { checkResource } from '../queue/heaps.js';
import type { Recorder, Side } from '../queue/recorder.js';
import type { Resource } from '../resources/resource.js';
import { type ResolvedResourceDesc, isTiled } from '../texture/desc.js';
import { linearLayout, subresourceLayoutOf, textureLayoutOf } from '../texture/storage.js';
import { type TileCoordinate, type TileRegionSize, countOf, runsOf } from './region.js';
import { TILE_BYTES } from '../../../assembly/d3d12/texels/abi.js';

export type TileCopyDirection = 'tiles-to-buffer' | 'buffer-to-tiles';

/** Whether the tile at this offset of a texture belongs to packed mips. */
function isPacked(desc: ResolvedResourceDesc, offset: number): boolean {
  const { planes, standardMips } = textureLayoutOf(desc);
  const { mips, arrayPitch } = planes.filter((plane) => plane.mips[0].offset <= offset).pop()!;
  return (
    standardMips < mips.length && mips[0].offset + ((offset - mips[0].offset) % arrayPitch) >= mips[standardMips].offset
  );
}

/** @internal */
export function copyTiles(
  recorder: Recorder,
  tiled: Resource,
  coordinate: TileCoordinate,
  size: TileRegionSize,
  buffer: Resource,
  bufferOffset: number,
  direction: TileCopyDirection,
): void {
  const toTiles = checkChoice('direction', direction, ['tiles-to-buffer', 'buffer-to-tiles']) === 1;
  checkResource(recorder.connection, tiled, toTiles, recorder.call);
  const { desc } = tiled;
  if (tiled.role !== Role.Reserved && !isTiled(desc)) {
    throw invalidArgument(`${tiled} has no tiles: it must be reserved, or have a 64 KiB layout.`);
  }
  const runs = runsOf(tiled, coordinate, size);
  bufferRange(recorder, buffer, bufferOffset, countOf(runs) * TILE_BYTES, !toTiles);
  checkDistinct(tiled, buffer);
  const top = subresourceLayoutOf(desc, 0);
  for (const [first, count] of runs) {
    // A texture goes tile by tile, and a buffer a run at a time.
    const step = (isTiled(desc) ? 1 : count) * TILE_BYTES;
    for (let offset = first * TILE_BYTES; offset < (first + count) * TILE_BYTES; offset += step, bufferOffset += step) {
      if (isTiled(desc) && isPacked(desc, offset)) {
        throw invalidArgument(`The region covers packed mips of ${tiled}. Copy those with copyTextureRegion.`);
      }
      if (desc.layout === '64kb-standard-swizzle') {
        const { shape } = top.tiles!,
          rowPitch = shape[0] * top.elementSize;
        const tile: Side = [tiled, { ...top, offset, size: TILE_BYTES }, [0, 0, 0]];
        const rows: Side = [
          buffer,
          linearLayout(top.format, shape, bufferOffset, rowPitch, rowPitch * shape[1]),
          [0, 0, 0],
        ];
        recorder.addBox(toTiles ? tile : rows, toTiles ? rows : tile, shape);
      } else {
        // Other tiles are stored row by row already.
        const length = Math.min(step, tiled.size - offset);
        const tiles: Reference = [tiled, offset, length],
          bytes: Reference = [buffer, bufferOffset, length];
        recorder.add(Action.Copy, toTiles ? tiles : bytes, toTiles ? bytes : tiles);
      }
    }
  }
}
