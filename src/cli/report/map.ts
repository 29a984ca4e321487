// Draws the ranges of one heap as a strip.
import { formatBytes } from '../../base/units.js';
import { type Html, html } from '../html.js';
import { counted } from '../words.js';
import { type Range, sumOf } from './dump.js';

const WIDTH = 1000;
/** Narrower ranges are drawn together, which also bounds the size of the page. */
const MIN_WIDTH = 3;

export const KINDS = ['buffer', 'texture', 'other'] as const;

export function kindOf({ type }: Range): 'free' | (typeof KINDS)[number] {
  return type === 'FREE' ? 'free' : type === 'BUFFER' ? 'buffer' : /^(TEXTURE|IMAGE)/.test(type) ? 'texture' : 'other';
}

function groupsOf(ranges: Range[], leastBytes: number): Range[][] {
  const groups: Range[][] = [];
  let open: Range[] | undefined;
  for (const range of ranges) {
    if (open && range.size < leastBytes && range.offset - open[0].offset < leastBytes) {
      open.push(range);
    } else {
      groups.push([range]);
      open = range.size < leastBytes ? groups.at(-1) : undefined;
    }
  }
  return groups;
}

export const isAway = ({ residency }: Range): boolean => residency === 'stored' || residency === 'empty';

const styleOf = (range: Range): string => `${kindOf(range)}${isAway(range) ? ' away' : ''}`;
const bytesOf = (ranges: Range[]): number => sumOf(ranges, ({ size }) => size);

function titleOf(group: Range[], used: Range[], hasOffsets: boolean): string {
  const [first] = group,
    away = bytesOf(used.filter(isAway));
  const facts =
    group.length > 1
      ? [counted(used.length, 'allocation'), formatBytes(bytesOf(used)), away && `${formatBytes(away)} not in memory`]
      : [first.name, first.type, formatBytes(first.size), !hasOffsets && first.residency];
  return `${facts.filter(Boolean).join(', ')}${hasOffsets ? ` at ${first.offset}` : ''}`;
}

/** A group is as tall as it is full, and has a layer for each style among its members, as thick as their share. */
function cellOf(group: Range[], scale: number, hasOffsets: boolean): Html[] {
  const [first] = group,
    last = group[group.length - 1],
    size = last.offset + last.size - first.offset;
  const used = group.filter((range) => kindOf(range) !== 'free');
  const drawn = used.length ? used : group;
  const layers = new Map<string, number>();
  for (const range of drawn) layers.set(styleOf(range), (layers.get(styleOf(range)) ?? 0) + range.size);
  const bytes = bytesOf(drawn) || 1;
  const height = Math.max(15, (100 * bytes) / (size || 1));
  const gap = group.length === 1 && size * scale >= MIN_WIDTH ? 0.8 : 0;
  const x = (first.offset * scale).toFixed(1),
    width = Math.max(1, size * scale - gap).toFixed(1);
  const title = titleOf(group, used, hasOffsets);
  let top = 100;
  return [...layers].sort().map(([style, share]) => {
    const thickness = (height * share) / bytes;
    const y = (top -= thickness).toFixed(1);
    return html`<rect class="${style}" x="${x}" y="${y}" width="${width}" height="${thickness.toFixed(1)}"
      ><title>${title}</title></rect
    >`;
  });
}

/** `ranges` are in order. Without `hasOffsets` they only lie side by side for the picture. */
export function mapOf(ranges: Range[], size: number, label: string, hasOffsets: boolean): Html {
  const scale = WIDTH / (size || 1);
  return html`<svg
    class="map"
    viewBox="0 0 ${WIDTH} 100"
    preserveAspectRatio="none"
    role="img"
    aria-label="Map of ${label}"
  >
    ${groupsOf(ranges, MIN_WIDTH / scale).map((group) => cellOf(group, scale, hasOffsets))}
  </svg>`;
}
