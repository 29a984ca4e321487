import { show } from '../errors/checks.js';
import { invalidArgument } from '../errors/memory-error.js';
import { FORMAT_NAMES, type Format } from './format-names.js';

/** The class of a format, which decides how its texels are grouped and where it may be used. */
export type FormatKind =
  'unknown' | 'plain' | 'depth' | 'depth-stencil' | 'block-compressed' | 'planar-video' | 'packed-422' | 'palette' | 'bitmap';

/** One plane of a format. Each plane of each mip is a subresource of its own. */
export interface FormatPlane {
  /** The format of this plane's footprints. */
  readonly copyFormat: Format;
  readonly bytesPerBlock: number;
  /** The plane's width is the texture's divided by this. */
  readonly subsampleX: number;
  /** The plane's height is the texture's divided by this. */
  readonly subsampleY: number;
}

/** How a format lies in memory. */
export interface FormatInfo {
  readonly name: Format;
  /** The `DXGI_FORMAT` number, as in the header of a DDS file. */
  readonly value: number;
  readonly kind: FormatKind;
  /** The typeless format that it can be copied to and from, or itself if there is none. */
  readonly family: Format;
  /** Texels across one block, the smallest unit that can be copied. */
  readonly blockWidth: number;
  /** Texels down one block. */
  readonly blockHeight: number;
  /** Each mip's width is rounded up to a multiple of this. */
  readonly widthAlignment: number;
  /** Each mip's height is rounded up to a multiple of this. */
  readonly heightAlignment: number;
  readonly planes: readonly FormatPlane[];
}

function kindOf(name: Format): FormatKind {
  if (name === 'UNKNOWN') return 'unknown';
  if (name === 'R1_UNORM') return 'bitmap';
  if (/^BC/.test(name)) return 'block-compressed';
  if (/X24|^[RD]24/.test(name)) return 'depth-stencil';
  if (/^D/.test(name)) return 'depth';
  if (/_(B8G8|G8B8)|^Y(UY)?2/.test(name)) return 'packed-422';
  if (/^(NV|[PV]\d{3})/.test(name)) return 'planar-video';
  return /44$|P8/.test(name) ? 'palette' : 'plain';
}

function familyOf(name: Format, kind: FormatKind): Format {
  if (kind === 'depth-stencil') return /32/.test(name) ? 'R32G8X24_TYPELESS' : 'R24G8_TYPELESS';
  const typeless = name.replace('_XR_BIAS_', '').replace(/^D/, 'R').replace(/_.*/, '_TYPELESS') as Format;
  return kind !== 'packed-422' && FORMAT_NAMES.includes(typeless) ? typeless : name;
}

function bytesPerBlockOf(name: Format): number {
  if (/^BC/.test(name)) return /^BC[14]/.test(name) ? 8 : 16;
  if (/^A?Y/.test(name)) return /Y21|Y416/.test(name) ? 8 : 4;
  // The other names spell out the bits of each channel.
  const channels = name.replace('44', '8').match(/\d+/g) ?? [];
  return Math.ceil(channels.reduce((bits, channel) => bits + Number(channel), 0) / 8);
}

function planesOf(name: Format, kind: FormatKind): FormatPlane[] {
  const plane = (copyFormat: Format, subsampleX = 1, subsampleY = 1): FormatPlane =>
    Object.freeze({ copyFormat, bytesPerBlock: bytesPerBlockOf(copyFormat), subsampleX, subsampleY });
  if (kind !== 'depth-stencil' && kind !== 'planar-video') return [plane(name)];
  const bytePlane = plane('R8_TYPELESS');
  if (kind === 'depth-stencil') return [plane('R32_TYPELESS'), bytePlane];
  if (/^P0/.test(name)) return [plane('R16_TYPELESS'), plane('R16G16_TYPELESS', 2, 2)];
  if (name[0] !== 'V') return [bytePlane, plane('R8G8_TYPELESS', name === 'NV11' ? 4 : 2, name === 'NV12' ? 2 : 1)];
  const chroma = plane('R8_TYPELESS', 1, name === 'V208' ? 2 : 1);
  return [bytePlane, chroma, chroma];
}

function describeFormat(name: Format): FormatInfo {
  const index = FORMAT_NAMES.indexOf(name);
  if (index < 0) throw invalidArgument(`format must be a DXGI format name such as 'R8G8B8A8_UNORM', not ${show(name)}.`);
  const kind = kindOf(name), planes = planesOf(name, kind), chroma = planes[planes.length - 1];
  const blockHeight = kind === 'block-compressed' ? 4 : 1;
  const blockWidth = kind === 'bitmap' ? 8 : kind === 'packed-422' ? 2 : blockHeight;
  return Object.freeze({
    name,
    // The numbers skip 106, 116 to 129 and 133 to 190.
    value: index + (index < 106 ? 0 : index < 115 ? 1 : index < 118 ? 15 : 73),
    kind,
    family: familyOf(name, kind),
    blockWidth,
    blockHeight,
    widthAlignment: blockWidth * chroma.subsampleX,
    heightAlignment: blockHeight * chroma.subsampleY,
    planes: Object.freeze(planes),
  });
}

let described: Map<Format, FormatInfo> | undefined;
/** One copy asks about one format several times. */
let latest: FormatInfo | undefined, latestName: Format | undefined;

/** Returns the block size, family and planes of a format. */
export function getFormatInfo(format: Format): FormatInfo {
  if (latest && format === latestName) return latest;
  let info = (described ??= new Map<Format, FormatInfo>()).get(format);
  if (!info) described.set(format, (info = describeFormat(format)));
  latestName = format;
  return (latest = info);
}

export const hasDepth = ({ kind }: FormatInfo): boolean => kind === 'depth' || kind === 'depth-stencil';
