import { checkInteger } from '../../base/checks.js';
import { arraySizeOf, resolveDesc, type ResolvedResourceDesc, type ResourceDesc } from './desc.js';
import { getFormatInfo } from './format.js';

export function subresourceCountOf(desc: ResolvedResourceDesc): number {
  return desc.dimension === 'buffer'
    ? 1
    : desc.mipLevels * arraySizeOf(desc) * getFormatInfo(desc.format).planes.length;
}

export function splitSubresourceIndex(
  desc: ResolvedResourceDesc,
  index: number,
): { mip: number; slice: number; plane: number } {
  const chain = Math.floor(index / desc.mipLevels),
    slices = arraySizeOf(desc);
  return { mip: index % desc.mipLevels, slice: chain % slices, plane: Math.floor(chain / slices) };
}

/** Returns the index of a mip of an array slice of a plane. A 3D texture has one slice; stencil is plane 1. */
export function getSubresourceIndex(desc: ResourceDesc, mipLevel: number, arraySlice = 0, plane = 0): number {
  const resolved = resolveDesc(desc),
    { mipLevels } = resolved,
    slices = arraySizeOf(resolved);
  checkInteger('mipLevel', mipLevel, 0, mipLevels - 1);
  checkInteger('arraySlice', arraySlice, 0, slices - 1);
  checkInteger('plane', plane, 0, getFormatInfo(resolved.format).planes.length - 1);
  return mipLevel + mipLevels * (arraySlice + slices * plane);
}
