// Checks copies, and turns them into commands.
import { Action } from '../../../assembly/d3d12/queue/abi.js';
import { checkOptions } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { Trait } from '../../memory/heap-types.js';
import { Resource } from '../resources/resource.js';
import type { PlacedFootprint } from '../texture/footprints.js';
import { getFormatInfo } from '../texture/format.js';
import { type Box, resolveFootprint, resolveTextureCopy } from '../texture/region.js';
import { type SubresourceLayout, subresourceLayoutOf } from '../texture/storage.js';
import { subresourceCountOf } from '../texture/subresource.js';
import { type Reference, rangeOf } from './encode.js';
import { checkResource } from './heaps.js';
import type { Recorder } from './recorder.js';

/** A subresource of a texture (by default the first), or a footprint in a buffer. */
export type TextureCopyLocation =
  Resource | { resource: Resource; subresource?: number } | { resource: Resource; footprint: PlacedFootprint };

export function bufferRange(
  { connection, call }: Recorder,
  buffer: Resource,
  offset: number,
  size: number,
  writes: boolean,
): Reference {
  checkResource(connection, buffer, writes, call);
  if (buffer.desc.dimension !== 'buffer') throw invalidArgument(`It needs a buffer, not ${buffer}.`);
  return rangeOf(buffer, offset, size, writes ? 'target offset' : 'source offset');
}

export function checkDistinct(target: Resource, source: Resource): void {
  if (target.record === source.record) {
    throw invalidArgument(`The source and the target are the same, ${target}. Copy by way of another.`);
  }
}

export function copyBufferRegion(
  recorder: Recorder,
  target: Resource,
  targetOffset: number,
  source: Resource,
  sourceOffset: number,
  size: number,
): void {
  const to = bufferRange(recorder, target, targetOffset, size, true);
  const from = bufferRange(recorder, source, sourceOffset, size, false);
  checkDistinct(target, source);
  recorder.add(Action.Copy, to, from);
}

function resolveLocation(
  { connection, call }: Recorder,
  location: TextureCopyLocation,
  writes: boolean,
): [Resource, SubresourceLayout] {
  const {
    resource,
    subresource = 0,
    footprint,
  }: { resource: Resource; subresource?: number; footprint?: PlacedFootprint } = location instanceof Resource
    ? { resource: location }
    : checkOptions('A copy location', location, ['resource', 'subresource', 'footprint']);
  checkResource(connection, resource, writes, call);
  if ((resource.desc.dimension === 'buffer') === (footprint === undefined)) {
    throw invalidArgument(`A buffer needs a footprint, and a texture a subresource instead: see ${resource}.`);
  }
  if (footprint !== undefined) return [resource, resolveFootprint(footprint, resource.size)];
  return [resource, subresourceLayoutOf(resource.desc, subresource)];
}

export function copyTextureRegion(
  recorder: Recorder,
  targetLocation: TextureCopyLocation,
  x: number,
  y: number,
  z: number,
  sourceLocation: TextureCopyLocation,
  box?: Box | null,
): void {
  const [target, to] = resolveLocation(recorder, targetLocation, true);
  const [source, from] = resolveLocation(recorder, sourceLocation, false);
  if (target.desc.dimension === 'buffer' || to.offset === from.offset) checkDistinct(target, source);
  if ((target.traits & Trait.Type) === Trait.Upload)
    throw invalidArgument(`The target, ${target}, is in an 'upload' heap.`);
  const { targetOrigin, sourceOrigin, extent } = resolveTextureCopy(to, x, y, z, from, box);
  recorder.addBox([target, to, targetOrigin], [source, from, sourceOrigin], extent);
}

const shapeOf = ({ desc }: Resource): string =>
  `${desc.dimension} of ${desc.width}x${desc.height}x${desc.depthOrArraySize}, ${desc.mipLevels} mips, ` +
  `${desc.sampleCount} samples and the family ${getFormatInfo(desc.format).family}`;

export function copyResource(recorder: Recorder, target: Resource, source: Resource): void {
  checkResource(recorder.connection, target, true, recorder.call);
  checkResource(recorder.connection, source, false, recorder.call);
  checkDistinct(target, source);
  if (shapeOf(target) !== shapeOf(source)) {
    throw invalidArgument(`${target} is a ${shapeOf(target)}, but ${source} is a ${shapeOf(source)}.`);
  }
  if (target.desc.layout === source.desc.layout)
    return recorder.add(Action.Copy, [target, 0, target.size], [source, 0, target.size]);
  for (let index = 0; index < subresourceCountOf(target.desc); index++) {
    const to = subresourceLayoutOf(target.desc, index);
    recorder.addBox([target, to, [0, 0, 0]], [source, subresourceLayoutOf(source.desc, index), [0, 0, 0]], to.blocks);
  }
}
