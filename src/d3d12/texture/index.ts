export { getResourceAllocationInfo, type ResourceAllocationInfo } from './allocation-info.js';
export type { ResolvedResourceDesc, ResourceDesc, ResourceDimension, ResourceLayout } from './desc.js';
export {
  getCopyableFootprints,
  type CopyableFootprints,
  type PlacedFootprint,
  type SubresourceFootprint,
} from './footprints.js';
export type { Format, FormatKind } from './format-table.js';
export { getFormatInfo, type FormatInfo, type FormatPlane } from './format.js';
export type { Box } from './region.js';
export { getSubresourceIndex } from './subresource.js';
export { getResourceTiling, type PackedMipInfo, type ResourceTiling, type SubresourceTiling } from './tiling.js';
