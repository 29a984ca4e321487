// Draws the ranges of one heap as a strip.
import { formatBytes } from '../../base/units.js';
import { type Html, html } from '../html.js';
import { type Range, sumOf } from './dump.js';

const WIDTH = 1000;
/** Narrower ranges are drawn together, which also bounds the size of the page. */
const MIN_WIDTH = 3;

export const KINDS = ['buffer', 'texture', 'other'] as const;

export function kindOf({ type }: Range): 'free' | (typeof KINDS)[number] {
  return type === 'FREE' ? 'free' : type === 'BUFFER' ? 'buffer' : /^(TEXTURE|IMAGE)/.test(type) ? 'texture' : 'other';
}

export const plural = (count: number, noun: string): string =>
  `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;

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

function cellOf(group: Range[], scale: number, hasOffsets: boolean): Html {
  const [first] = group,
    last = group[group.length - 1],
    size = last.offset + last.size - first.offset;
  const used = group.filter((range) => kindOf(range) !== 'free'),
    usedBytes = sumOf(used, (range) => range.size);
  const largest = used.reduce((best, range) => (range.size > best.size ? range : best), used[0] ?? first);
  const what =
    group.length > 1
      ? `${plural(used.length, 'allocation')}, ${formatBytes(usedBytes)}`
      : [first.name, first.type, formatBytes(size), !hasOffsets && first.residency].filter(Boolean).join(', ');
  const isAway = !hasOffsets && /^(stored|empty)$/.test(largest.residency);
  // A group is as tall as it is full.
  const height = used.length ? Math.max(15, Math.round((100 * usedBytes) / (size || 1))) : 100;
  const width = size * scale,
    gap = group.length === 1 && width >= MIN_WIDTH ? 0.8 : 0;
  const style = `${kindOf(largest)}${isAway ? ' away' : ''}`;
  const x = (first.offset * scale).toFixed(1),
    drawnWidth = Math.max(1, width - gap).toFixed(1);
  const title = `${what}${hasOffsets ? ` at ${first.offset}` : ''}`;
  return html`<rect class="${style}" x="${x}" y="${100 - height}" width="${drawnWidth}" height="${height}"
    ><title>${title}</title></rect
  >`;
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
