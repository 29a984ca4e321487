import { show } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { FORMAT_TABLE, type Format, type FormatKind, type FormatRow, type PlaneRow } from './format-table.js';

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

function describeFormat(name: Format): FormatInfo {
  const row = (FORMAT_TABLE as readonly FormatRow[]).find(([, , , names]) => names.includes(name));
  if (!row) throw invalidArgument(`format must be a DXGI format name such as 'R8G8B8A8_UNORM', not ${show(name)}.`);
  const [firstValue, kind, layout, names, family = names[0]] = row;
  const planeRows: readonly PlaneRow[] = typeof layout === 'number' ? [[name]] : layout;
  const planes = planeRows.map(([copyFormat, subsampleX = 1, subsampleY = 1]): FormatPlane =>
    Object.freeze({
      copyFormat,
      bytesPerBlock: typeof layout === 'number' ? layout : describeFormat(copyFormat).planes[0].bytesPerBlock,
      subsampleX,
      subsampleY,
    }),
  );
  const chroma = planes[planes.length - 1];
  const blockHeight = kind === 'block-compressed' ? 4 : 1;
  const blockWidth = kind === 'bitmap' ? 8 : kind === 'packed-422' ? 2 : blockHeight;
  return Object.freeze({
    name,
    value: firstValue + names.indexOf(name),
    kind,
    family,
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
