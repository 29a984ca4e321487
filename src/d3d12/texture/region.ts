// Every box, offset and pitch from a caller passes through here. What comes out lies inside its subresource,
// which is all that keeps the copy kernels in bounds.
import { checkInteger, checkObject, checkOptions } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { isDepthStencil, type ResolvedResourceDesc } from './desc.js';
import { volumeOf, type Triple } from './extent.js';
import { FOOTPRINT_ALIGNMENT, ROW_PITCH_ALIGNMENT, type PlacedFootprint } from './footprints.js';
import { getFormatInfo } from './format.js';
import { linearLayout, type SubresourceLayout } from './storage.js';

/**
 * The texels from `left`, `top` and `front` (default 0) up to but not including `right`, `bottom` and `back` (default:
 * the end).
 */
export interface Box {
  left?: number;
  top?: number;
  front?: number;
  right?: number;
  bottom?: number;
  back?: number;
}

/** A box in blocks. An empty one has the extent 0x0x0. */
export interface Region {
  readonly origin: Triple;
  readonly extent: Triple;
}

const MAX_UINT32 = 0xffffffff;

function divideExactly(what: string, value: number, unit: number): number {
  if (value % unit) throw invalidArgument(`${what} must be a multiple of ${unit}, not ${value}.`);
  return value / unit;
}

/** Checks a box against a subresource. A mip smaller than a block is addressed as a whole block. */
export function resolveBox({ format, blocks }: SubresourceLayout, box?: Box | null): Region {
  if (box === undefined || box === null) return { origin: [0, 0, 0], extent: blocks };
  const { blockWidth, blockHeight } = getFormatInfo(format),
    width = blocks[0] * blockWidth,
    height = blocks[1] * blockHeight;
  checkOptions('box', box, ['left', 'top', 'front', 'right', 'bottom', 'back']);
  const { left = 0, top = 0, front = 0, right = width, bottom = height, back = blocks[2] } = box;
  checkInteger('box.left', left, 0, width);
  checkInteger('box.right', right, 0, width);
  checkInteger('box.top', top, 0, height);
  checkInteger('box.bottom', bottom, 0, height);
  checkInteger('box.front', front, 0, blocks[2]);
  checkInteger('box.back', back, 0, blocks[2]);
  if (left >= right || top >= bottom || front >= back) return { origin: [0, 0, 0], extent: [0, 0, 0] };
  const x = divideExactly('box.left', left, blockWidth),
    y = divideExactly('box.top', top, blockHeight);
  return {
    origin: [x, y, front],
    extent: [
      divideExactly('box.right', right, blockWidth) - x,
      divideExactly('box.bottom', bottom, blockHeight) - y,
      back - front,
    ],
  };
}

/** Checks a footprint against the buffer that holds it. */
export function resolveFootprint(footprint: PlacedFootprint, bufferSize: number): SubresourceLayout {
  const { offset = 0, format, width, height = 1, depth = 1, rowPitch } = checkObject('footprint', footprint);
  const { blockWidth, blockHeight, planes } = getFormatInfo(format);
  if (planes.length > 1 || format === 'UNKNOWN') {
    throw invalidArgument(
      `A footprint cannot have the format ${format}. Use the one that getCopyableFootprints gives for the plane.`,
    );
  }
  const units = (field: string, value: number, min: number, unit: number, max = MAX_UINT32): number =>
    divideExactly(`footprint.${field}`, checkInteger(`footprint.${field}`, value, min, max), unit);
  const blocks: Triple = [
    units('width', width, 1, blockWidth),
    units('height', height, 1, blockHeight),
    units('depth', depth, 1, 1),
  ];
  units('rowPitch', rowPitch, blocks[0] * planes[0].bytesPerBlock, ROW_PITCH_ALIGNMENT);
  units('offset', offset, 0, FOOTPRINT_ALIGNMENT, bufferSize);
  return checkFits('The footprint', linearLayout(format, blocks, offset, rowPitch, rowPitch * blocks[1]), bufferSize);
}

function checkFits(what: string, layout: SubresourceLayout, available: number): SubresourceLayout {
  if (layout.offset + layout.size <= available) return layout;
  throw invalidArgument(
    `${what} needs ${layout.size} bytes at offset ${layout.offset}, but its buffer has ${available}.`,
  );
}

/** Checks the caller's side of `writeToSubresource` or `readFromSubresource`. Pitches default to no padding. */
export function resolveLinearData(
  { format, elementSize }: SubresourceLayout,
  extent: Triple,
  byteLength: number,
  rowPitch = extent[0] * elementSize,
  slicePitch?: number,
): SubresourceLayout {
  // A pitch that is never stepped over may be anything, as Direct3D's callers often pass 0.
  const rowBytes = extent[0] * elementSize,
    rows = extent[1],
    slices = extent[2];
  checkInteger('rowPitch', rowPitch, rows > 1 ? rowBytes : 0, MAX_UINT32);
  slicePitch ??= rows * Math.max(rowPitch, rowBytes);
  checkInteger('slicePitch', slicePitch, slices > 1 ? (rows - 1) * rowPitch + rowBytes : 0);
  return checkFits('The box', linearLayout(format, extent, 0, rowPitch, slicePitch), byteLength);
}

/** Checks that `writeToSubresource` and `readFromSubresource` can serve this description. */
export function checkCpuCopyable(desc: ResolvedResourceDesc): void {
  if (desc.dimension === 'buffer')
    throw invalidArgument('A buffer has no texels to copy by box. Use read, write or map.');
  if (desc.sampleCount > 1 || isDepthStencil(desc) || getFormatInfo(desc.format).planes[0].bytesPerBlock === 12) {
    throw invalidArgument(
      `The CPU cannot copy a multisampled, depth-stencil or 96-bit texture (this one is ${desc.format}).`,
    );
  }
}

/** Checks a copy of `box` of `source` to the texel (x, y, z) of `target`. Either may be a footprint. */
export function resolveTextureCopy(
  target: SubresourceLayout,
  x: number,
  y: number,
  z: number,
  source: SubresourceLayout,
  box?: Box | null,
): { targetOrigin: Triple; sourceOrigin: Triple; extent: Triple } {
  const { family, blockWidth, blockHeight } = getFormatInfo(target.format);
  if (family !== getFormatInfo(source.format).family || target.elementSize !== source.elementSize) {
    throw invalidArgument(
      `Cannot copy ${source.format} to ${target.format}: both need one format family and one sample count.`,
    );
  }
  const { origin: sourceOrigin, extent } = resolveBox(source, box);
  const place = (what: string, texel: number, axis: number, unit: number): number => {
    const start = divideExactly(what, checkInteger(what, texel, 0), unit),
      end = start + extent[axis];
    if (end <= target.blocks[axis]) return start;
    throw invalidArgument(
      `The copy ends at ${what} = ${end * unit}, past the target's ${target.blocks[axis] * unit} texels.`,
    );
  };
  const targetOrigin: Triple = [place('x', x, 0, blockWidth), place('y', y, 1, blockHeight), place('z', z, 2, 1)];
  const volume = volumeOf(extent);
  if (volume && [target, source].some(({ copiesWhole, blocks }) => copiesWhole && volume !== volumeOf(blocks))) {
    throw invalidArgument('A depth-stencil or multisampled subresource can only be copied whole.');
  }
  return { targetOrigin, sourceOrigin, extent };
}
