import { checkBoolean, checkChoice, checkInteger, checkObject, checkOptions, show } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { blocksOfMip, cover, volumeOf, type Triple } from './extent.js';
import type { Format } from './format-table.js';
import { getFormatInfo, hasDepth } from './format.js';
import { SMALL_TILE_BYTES, tileShapeOf } from './tile-shape.js';
import { LARGE_ALIGNMENT } from '../../../assembly/base/abi.js';
import { TILE_BYTES } from '../../../assembly/d3d12/texels/abi.js';

/** Whether a resource is a buffer or a texture, and of how many axes. */
export type ResourceDimension = 'buffer' | 'texture1d' | 'texture2d' | 'texture3d';

/** The order of a resource's bytes. Only `'row-major'` (buffers) and `'64kb-standard-swizzle'` are disclosed by Map. */
export type ResourceLayout = 'unknown' | 'row-major' | '64kb-undefined-swizzle' | '64kb-standard-swizzle';

/** Describes a buffer, which needs only `size`, or a texture, which needs `dimension`, `format` and `width`. */
export interface ResourceDesc {
  /** Default `'buffer'`. */
  dimension?: ResourceDimension;
  /** A buffer's size in bytes. */
  size?: number;
  /** A texture's format. A buffer's is `'UNKNOWN'`. */
  format?: Format;
  /** Texels across: up to 16,384, or 2,048 in 3D. For a buffer, another name for `size`. */
  width?: number;
  /** Texels down, with the same limits. Default 1. */
  height?: number;
  /** The depth of a 3D texture, or the array slices of another: up to 2,048. Default 1. */
  depthOrArraySize?: number;
  /** Up to 15, or 0 for the full chain. Default 1. */
  mipLevels?: number;
  /** 1 (the default), 2, 4, 8 or 16. */
  sampleCount?: number;
  /**
   * 0 (the default) means 64 KiB, or 4 MiB if multisampled. A small texture may ask for 4 KiB, or 64 KiB if
   * multisampled.
   */
  alignment?: number;
  /**
   * Default `'row-major'` for a buffer, `'64kb-undefined-swizzle'` for a reserved texture and `'unknown'` for another.
   */
  layout?: ResourceLayout;
  allowRenderTarget?: boolean;
  allowDepthStencil?: boolean;
  allowUnorderedAccess?: boolean;
  allowSimultaneousAccess?: boolean;
  /** Takes the least alignment that the resource can have: 64 bytes for a buffer. `alignment` must then be 0. */
  useTightAlignment?: boolean;
}

/**
 * A valid description with every default filled in; a buffer's size is its `width`. `alignment` stays 0 only under
 * `useTightAlignment`, so that the description can be used again as it is.
 */
export type ResolvedResourceDesc = Readonly<Required<Omit<ResourceDesc, 'size'>>>;

/** @internal Each is at the position of its number of axes. */
export const DIMENSIONS: readonly ResourceDimension[] = ['buffer', 'texture1d', 'texture2d', 'texture3d'];

/** @internal */
export const LAYOUTS: readonly ResourceLayout[] = [
  'unknown',
  'row-major',
  '64kb-undefined-swizzle',
  '64kb-standard-swizzle',
];

/** With the keys that any creating call adds, so that one description serves them all. The commonest are first. */
const DESC_KEYS = [
  'size',
  'heapType',
  'name',
  'resident',
  'dimension',
  'format',
  'width',
  'height',
  'depthOrArraySize',
  'mipLevels',
  'sampleCount',
  'alignment',
  'layout',
  'allowRenderTarget',
  'allowDepthStencil',
  'allowUnorderedAccess',
  'allowSimultaneousAccess',
  'useTightAlignment',
  'dedicated',
] as const;

/**
 * @internal For calls that create. Those that only measure take any object that has a description's keys among its own.
 */
export function checkDescKeys<T extends ResourceDesc>(desc: T): T {
  // Searching the list for a buffer's usual keys would take a tenth of its creation.
  for (const key in checkObject('The description', desc)) {
    if (key === 'size' || key === 'heapType' || key === 'name') continue;
    checkOptions<ResourceDesc, typeof DESC_KEYS>('The description', desc, DESC_KEYS);
    break;
  }
  return desc;
}

/** One cache line, so that neighbours written by different threads share none. */
const TIGHT_BUFFER_ALIGNMENT = 64;

const checkFlag = (what: string, value: unknown): boolean => value !== undefined && checkBoolean(what, value);

export const texelsOf = (desc: ResolvedResourceDesc): Triple => [
  desc.width,
  desc.height,
  desc.dimension === 'texture3d' ? desc.depthOrArraySize : 1,
];

export const arraySizeOf = (desc: ResolvedResourceDesc): number =>
  desc.dimension === 'texture3d' ? 1 : desc.depthOrArraySize;

export const isTiled = ({ layout }: ResolvedResourceDesc): boolean => layout !== 'unknown' && layout !== 'row-major';

export const isDepthStencil = (desc: ResolvedResourceDesc): boolean =>
  desc.allowDepthStencil || hasDepth(getFormatInfo(desc.format));

/** The least alignment of a texture: Direct3D lowers it when the top mip of one slice fits in few enough tiles. */
function leastAlignmentOf(desc: ResolvedResourceDesc): number {
  const multisampled = desc.sampleCount > 1,
    format = getFormatInfo(desc.format);
  if (isTiled(desc) || (!multisampled && (desc.allowRenderTarget || desc.allowDepthStencil))) return TILE_BYTES;
  const small = multisampled ? TILE_BYTES : SMALL_TILE_BYTES,
    usual = multisampled ? LARGE_ALIGNMENT : TILE_BYTES;
  const tiles = format.planes.reduce((sum, { bytesPerBlock }, plane) => {
    const shape = tileShapeOf(small, desc.dimension, bytesPerBlock, desc.sampleCount);
    return sum + volumeOf(cover(blocksOfMip(format, texelsOf(desc), 0, plane), shape));
  }, 0);
  return tiles * small <= usual ? small : usual;
}

/** What the resource's offset in a heap must be a multiple of. */
export function alignmentOf(desc: ResolvedResourceDesc): number {
  return desc.alignment || (desc.dimension === 'buffer' ? TIGHT_BUFFER_ALIGNMENT : leastAlignmentOf(desc));
}

function refuseBufferField(field: string, value: unknown, expected: unknown): never {
  throw invalidArgument(
    `A buffer's ${field} must be ${show(expected)}, not ${show(value)}. For a texture, set dimension.`,
  );
}

function checkBuffer(desc: ResolvedResourceDesc): void {
  if (desc.format !== 'UNKNOWN') refuseBufferField('format', desc.format, 'UNKNOWN');
  if (desc.height !== 1) refuseBufferField('height', desc.height, 1);
  if (desc.depthOrArraySize !== 1) refuseBufferField('depthOrArraySize', desc.depthOrArraySize, 1);
  if (desc.mipLevels !== 1) refuseBufferField('mipLevels', desc.mipLevels, 1);
  if (desc.sampleCount !== 1) refuseBufferField('sampleCount', desc.sampleCount, 1);
  if (desc.layout !== 'row-major') refuseBufferField('layout', desc.layout, 'row-major');
  if (desc.allowDepthStencil) refuseBufferField('allowDepthStencil', true, false);
  if (desc.allowSimultaneousAccess) refuseBufferField('allowSimultaneousAccess', true, false);
  if (desc.alignment !== TILE_BYTES && !desc.useTightAlignment)
    refuseBufferField('alignment', desc.alignment, TILE_BYTES);
}

/** Says what is wrong with a texture whose fields are each in range, if anything is. */
function findConflict(desc: ResolvedResourceDesc): string | undefined {
  const format = getFormatInfo(desc.format),
    { kind } = format,
    { dimension, alignment } = desc;
  const multisampled = desc.sampleCount > 1,
    compressed = kind === 'block-compressed',
    depth = hasDepth(format);
  const ordinary = kind === 'plain' || depth;
  if (kind === 'unknown') return 'a texture needs a format';
  if (
    dimension === 'texture1d'
      ? format.heightAlignment > 1 || kind === 'planar-video'
      : dimension === 'texture3d' && (depth || kind === 'planar-video')
  )
    return "this format needs dimension 'texture2d'";
  if (multisampled && (dimension !== 'texture2d' || desc.mipLevels > 1 || !ordinary || desc.allowSimultaneousAccess)) {
    return 'multisampling needs a 2D texture of one mip, a plain or depth format, and no allowSimultaneousAccess';
  }
  if (desc.allowRenderTarget && (compressed || depth)) return 'allowRenderTarget needs an uncompressed colour format';
  if (desc.allowDepthStencil) {
    if (dimension === 'texture3d' || !(depth || /^R(16|32)_/.test(format.family))) {
      return 'allowDepthStencil needs a depth format in 1D or 2D';
    }
    if (desc.allowRenderTarget || desc.allowUnorderedAccess || desc.allowSimultaneousAccess) {
      return 'allowDepthStencil excludes the other allow flags';
    }
  }
  if (desc.layout === 'row-major') {
    return "'row-major' textures exist only in cross-adapter heaps; copy to a footprint in a buffer instead";
  }
  if (isTiled(desc)) {
    if (dimension === 'texture1d' || !(ordinary || compressed) || format.planes[0].bytesPerBlock === 12) {
      return '1D textures and 96-bit, video, palette and 1-bit formats have no 64 KiB layout';
    }
    if (desc.useTightAlignment) return 'useTightAlignment excludes the 64 KiB layouts';
    if (desc.layout === '64kb-standard-swizzle' && (multisampled || isDepthStencil(desc))) {
      return 'standard swizzle excludes multisampled and depth-stencil textures';
    }
  }
  const usual = multisampled ? LARGE_ALIGNMENT : TILE_BYTES;
  if (!desc.useTightAlignment && alignment !== usual && alignment !== leastAlignmentOf(desc)) {
    return `its alignment cannot be ${show(alignment)}; use 0 for ${usual}. A lower one is for small textures: ${
      multisampled
        ? '65536 up to 4 MiB'
        : "4096 up to 64 KiB, with layout 'unknown' and neither allowRenderTarget nor allowDepthStencil"
    }`;
  }
}

export function refuseTexture(desc: ResolvedResourceDesc, reason: string): never {
  throw invalidArgument(
    `Invalid ${desc.width}x${desc.height}x${desc.depthOrArraySize} ${desc.format} ${desc.dimension}: ${reason}.`,
  );
}

function resolveTexture(desc: Required<Omit<ResourceDesc, 'size'>>): ResolvedResourceDesc {
  const axes = checkChoice('dimension', desc.dimension, DIMENSIONS);
  const limit = axes === 3 ? 2048 : 16384;
  checkInteger('width', desc.width, 1, limit);
  checkInteger('height', desc.height, 1, axes === 1 ? 1 : limit);
  checkInteger('depthOrArraySize', desc.depthOrArraySize, 1, 2048);
  checkChoice('sampleCount', desc.sampleCount, [1, 2, 4, 8, 16]);
  checkChoice('layout', desc.layout, LAYOUTS);
  if (checkInteger('mipLevels', desc.mipLevels, 0, 15) === 0) {
    const [width, height, depth] = texelsOf(desc);
    desc.mipLevels = desc.sampleCount > 1 ? 1 : 32 - Math.clz32(width | height | depth);
  }
  const conflict = findConflict(desc);
  return conflict ? refuseTexture(desc, conflict) : desc;
}

/**
 * Checks every rule that depends on the description alone. Each field is read once, and other fields are ignored.
 * `prefersTight` makes `useTightAlignment` the default wherever it is allowed.
 */
export function resolveDesc(
  desc: ResourceDesc,
  textureLayout: ResourceLayout = 'unknown',
  prefersTight = false,
): ResolvedResourceDesc {
  checkObject('A resource description', desc);
  const {
    dimension = 'buffer',
    size,
    width = size,
    height = 1,
    depthOrArraySize = 1,
    mipLevels = 1,
    sampleCount = 1,
  } = desc;
  const isBuffer = dimension === 'buffer';
  const { format = 'UNKNOWN', alignment = 0, layout = isBuffer ? 'row-major' : textureLayout } = desc;
  const { useTightAlignment = prefersTight && alignment === 0 && (isBuffer || layout === 'unknown') } = desc;
  checkBoolean('useTightAlignment', useTightAlignment);
  if (useTightAlignment && alignment !== 0) {
    throw invalidArgument(`With useTightAlignment, alignment must be 0, not ${show(alignment)}.`);
  }
  const resolved: ResolvedResourceDesc = {
    dimension,
    format,
    width: isBuffer ? checkInteger("A buffer's size", width, 1) : width!,
    height,
    depthOrArraySize,
    mipLevels,
    sampleCount,
    alignment: alignment !== 0 || useTightAlignment ? alignment : sampleCount === 1 ? TILE_BYTES : LARGE_ALIGNMENT,
    layout,
    allowRenderTarget: checkFlag('allowRenderTarget', desc.allowRenderTarget),
    allowDepthStencil: checkFlag('allowDepthStencil', desc.allowDepthStencil),
    allowUnorderedAccess: checkFlag('allowUnorderedAccess', desc.allowUnorderedAccess),
    allowSimultaneousAccess: checkFlag('allowSimultaneousAccess', desc.allowSimultaneousAccess),
    useTightAlignment,
  };
  if (size !== undefined && (!isBuffer || size !== width)) {
    throw invalidArgument(
      `size (${show(size)}) is for buffers, where it is another name for width (${show(width)}). Give only one.`,
    );
  }
  if (!isBuffer) return resolveTexture(resolved);
  checkBuffer(resolved);
  return resolved;
}
