import { MAX_INTEGER, checkInteger } from '../../base/checks.js';
import { isTiled, refuseTexture, resolveDesc, type ResolvedResourceDesc, type ResourceDesc } from './desc.js';
import { getFormatInfo } from './format.js';
import { storageSizeOf, subresourceLayoutOf, textureLayoutOf, tileShapeOfPlane } from './storage.js';
import { subresourceCountOf } from './subresource.js';
import { TILE_BYTES } from '../../../assembly/d3d12/texels/abi.js';

/** The tiles of one subresource, numbered along x, then y, then z. A packed mip has 0x0x0, starting at 0xFFFFFFFF. */
export interface SubresourceTiling {
  widthInTiles: number;
  heightInTiles: number;
  depthInTiles: number;
  startTileIndex: number;
}

/** The mips of each array slice that are smaller than a tile, and share tiles that must be mapped all or none. */
export interface PackedMipInfo {
  numStandardMips: number;
  numPackedMips: number;
  /** For one array slice. */
  numTilesForPackedMips: number;
  /** The first packed tile of slice 0, or 0 if there is none. Each slice's packed tiles follow its standard ones. */
  startTileIndex: number;
}

/** How a reserved resource divides into tiles of 64 KiB. */
export interface ResourceTiling {
  numTiles: number;
  /** In texels. A buffer's is 65536x1x1. */
  tileShape: { width: number; height: number; depth: number };
  packedMipInfo: PackedMipInfo;
  subresources: SubresourceTiling[];
}

/** `resolveDesc` with the further rules for reserved resources. */
export function resolveReservedDesc(desc: ResourceDesc): ResolvedResourceDesc {
  const resolved = resolveDesc(desc, '64kb-undefined-swizzle');
  if (resolved.dimension !== 'buffer' && !isTiled(resolved))
    refuseTexture(resolved, 'a reserved texture needs a 64 KiB layout');
  if (getFormatInfo(resolved.format).family === 'R32G8X24_TYPELESS')
    refuseTexture(resolved, 'this format cannot be reserved');
  return resolved;
}

/**
 * Returns the tiles of the reserved resource with this description.
 * `subresources` holds those from `firstSubresource` on, at most `count` of them.
 */
export function getResourceTiling(desc: ResourceDesc, firstSubresource = 0, count = MAX_INTEGER): ResourceTiling {
  const resolved = resolveReservedDesc(desc),
    numTiles = Math.ceil(storageSizeOf(resolved) / TILE_BYTES);
  const asked = checkInteger('firstSubresource', firstSubresource, 0) + checkInteger('The subresource count', count, 0);
  const isBuffer = resolved.dimension === 'buffer',
    subresources: SubresourceTiling[] = [];
  for (let index = firstSubresource, end = Math.min(asked, subresourceCountOf(resolved)); index < end; index++) {
    const { tiles, offset } = subresourceLayoutOf(resolved, index);
    const [widthInTiles, heightInTiles, depthInTiles] = isBuffer ? [numTiles, 1, 1] : (tiles?.counts ?? [0, 0, 0]);
    subresources.push({
      widthInTiles,
      heightInTiles,
      depthInTiles,
      startTileIndex: widthInTiles ? offset / TILE_BYTES : 0xffffffff,
    });
  }
  const { blockWidth, blockHeight } = getFormatInfo(resolved.format);
  const [width, height, depth] = isBuffer ? [TILE_BYTES, 1, 1] : tileShapeOfPlane(resolved, 0);
  const layout = isBuffer ? undefined : textureLayoutOf(resolved),
    numStandardMips = layout?.standardMips ?? 1;
  const firstPacked = layout?.planes[0].mips[numStandardMips];
  return {
    numTiles,
    tileShape: { width: width * blockWidth, height: height * blockHeight, depth },
    packedMipInfo: {
      numStandardMips,
      numPackedMips: resolved.mipLevels - numStandardMips,
      numTilesForPackedMips: firstPacked ? (layout.planes[0].arrayPitch - firstPacked.offset) / TILE_BYTES : 0,
      startTileIndex: firstPacked ? firstPacked.offset / TILE_BYTES : 0,
    },
    subresources,
  };
}
