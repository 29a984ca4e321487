// The page for a dump: totals, budgets, residency, every allocation, and the heaps as a ranking and as maps.
import type { DumpStats } from '../../device/reports/dump-format.js';
import { formatBytes } from '../../base/units.js';
import { type Content, type Html, html, isolate, page, table } from '../html.js';
import { counted, formatCount } from '../words.js';
import { type Block, type Dump, type Pool, type Range, sumOf } from './dump.js';
import { LIST_SCRIPT, LIST_STYLE, byText, listOf } from './list.js';
import { KINDS, isAway, kindOf, mapOf } from './map.js';

const MAX_MAPS = 400;

const RESIDENCIES = {
  resident: 'made resident',
  pinned: 'mapped or leased',
  cached: 'evicted, still in memory',
  stored: 'paged out to the store',
  empty: 'all zeros, stored nowhere',
};

const STYLE = `
.buffer { --ink: #2f7de1; } .texture { --ink: #d9730d; } .other { --ink: #8b6fd6; } .free { --ink: transparent; }
.resident { --ink: #1a7f4b; } .pinned { --ink: #1fa6a0; } .cached { --ink: #c9a227; }
.stored { --ink: #c2506a; } .empty { --ink: #8c959f; }
.used { --ink: #2f7de1; } .over { --ink: #d1242f; } .away { opacity: .4; }
.figures { display: grid; grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr)); gap: .75rem; margin: 1.5rem 0; }
.figures div { border: 1px solid var(--rule); border-radius: 6px; padding: .6rem .8rem; color: var(--muted); font-size: 13px; }
.figures b { display: block; font-size: 1.35rem; color: var(--text); }
h3 { font-size: 1rem; margin: 1.5rem 0 0; overflow-wrap: anywhere; }
td.text { white-space: normal; overflow-wrap: anywhere; min-width: 6rem; }
td span { white-space: nowrap; }
.map, .bar { background: color-mix(in srgb, var(--rule) 55%, transparent); border-radius: 3px; overflow: hidden; }
.map { display: block; width: 100%; height: 28px; } .map rect { fill: var(--ink); } .map rect:hover { fill: var(--text); }
.bar { display: flex; height: 10px; min-width: 6rem; } .bar i { background: var(--ink); }
.caption { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 0 1rem; margin: .7rem 0 .2rem; font-size: 13px; }
.caption, .legend { overflow-wrap: anywhere; } .legend { display: flex; flex-wrap: wrap; gap: .25rem 1.25rem; font-size: 13px; }
.key { display: inline-block; width: .7em; height: .7em; border-radius: 2px; background: var(--ink); margin-right: .4em; }
.key.free { background: var(--rule); } .note { border-left: 3px solid #c9a227; padding-left: .75rem; }
@media (max-width: 44rem) { .wide .bar { display: none; } .wide :is(td, th) { padding-inline: .25rem; min-width: 0; } .wide { font-size: 13px; } }
`;

const share = (part: number, whole: number): number => Number((whole ? (100 * part) / whole : 0).toFixed(1));
const percent = (part: number, whole: number): string => `${share(part, whole)}%`;
const bySize = (a: Range, b: Range): number => b.size - a.size || byText(a.name, b.name);
const key = (kind: string, text: string): Html => html`<span><i class="key ${kind}"></i>${text}</span>`;
const bar = (kind: string, part: number, whole: number): Html =>
  html`<div class="bar"><i class="${kind}" style="width: ${percent(Math.min(part, whole), whole)}"></i></div>`;
const residencyKey = (residency: string): Content =>
  Object.hasOwn(RESIDENCIES, residency) ? key(residency, residency) : '';
const largestFree = ({ ranges }: Block): number =>
  ranges.reduce((most, range) => (kindOf(range) === 'free' ? Math.max(most, range.size) : most), 0);

/** The share of the free bytes that lie outside their heap's largest free range. */
function fragmentationOf(blocks: Block[]): string {
  const listed = blocks.filter(({ ranges }) => ranges.length > 0),
    free = sumOf(listed, ({ freeBytes }) => freeBytes);
  return listed.length ? percent(free - sumOf(listed, largestFree), free) : 'n/a';
}

export function summaryOf({
  AllocationCount,
  AllocationBytes,
  BlockBytes,
  BlockCount,
  UnusedRangeCount,
}: DumpStats): string {
  return (
    `${counted(AllocationCount, 'allocation')} using ${formatCount(AllocationBytes)} of ${formatCount(BlockBytes)} bytes ` +
    `in ${counted(BlockCount, 'block')}, ` +
    `with ${counted(UnusedRangeCount, 'free range')}.`
  );
}

function tableOf(title: string, heading: string[], textColumns: number, rows: Content[][]): Content {
  return rows.length
    ? html`<h2>${title}</h2>
        ${table(title, heading, rows, textColumns)}`
    : '';
}

function budgetsOf({ budgets }: Dump): Content {
  const headings = ['memory', '', 'usage', 'budget', 'in blocks', 'allocated'];
  return tableOf(
    'Budgets',
    headings,
    2,
    budgets.map(({ label, usage, budget, stats }) => [
      label,
      bar(usage > budget ? 'over' : 'used', usage, budget),
      `${formatBytes(usage)}${budget ? ` (${percent(usage, budget)})` : ''}`,
      formatBytes(budget),
      formatBytes(stats.BlockBytes),
      formatBytes(stats.AllocationBytes),
    ]),
  );
}

function residencyOf({ pools, totals }: Dump): Content {
  const objects = pools.flatMap(({ blocks, dedicated }) => [...blocks, ...dedicated]);
  return tableOf(
    'Residency',
    ['state', '', '', 'size', 'blocks'],
    3,
    Object.entries(RESIDENCIES).flatMap(([state, meaning]) => {
      const members = objects.filter(({ residency }) => residency === state),
        bytes = sumOf(members, ({ size }) => size);
      return members.length
        ? [
            [
              key(state, state),
              meaning,
              bar(state, bytes, totals.BlockBytes),
              formatBytes(bytes),
              formatCount(members.length),
            ],
          ]
        : [];
    }),
  );
}

function figureOf(label: Content, facts: (string | false)[], map: Content): Html {
  return html`<div class="caption">${label}<span class="muted">${facts.filter(Boolean).join(' · ')}</span></div>
    ${map} `;
}

function blockFigure(block: Block): Html {
  const { label, size, freeBytes, ranges, aliases } = block;
  const isListed = ranges.length > 0;
  return figureOf(
    html`<span>${label}&ensp;${residencyKey(block.residency)}</span>`,
    [
      `${formatBytes(size - freeBytes)} of ${formatBytes(size)}`,
      counted(block.allocationCount, 'allocation'),
      aliases.length > 0 && `${formatCount(aliases.length)} aliased`,
      isListed && freeBytes > 0 && `largest free ${formatBytes(largestFree(block))}`,
      isListed && freeBytes > 0 && `${fragmentationOf([block])} fragmented`,
    ],
    isListed ? mapOf(ranges, size, label, true) : bar('other', size - freeBytes, size),
  );
}

function dedicatedFigure(dedicated: Range[]): Content {
  let end = 0;
  const ranges = dedicated.toSorted(bySize).map((range) => ({ ...range, offset: (end += range.size) - range.size }));
  return ranges.length
    ? figureOf(
        html`<span>dedicated, side by side</span>`,
        [formatBytes(end), counted(ranges.length, 'allocation')],
        mapOf(ranges, end, 'dedicated allocations', false),
      )
    : '';
}

/** The most fragmented first. A heap whose ranges the dump does not list has figures of -1. */
function rank(pools: Pool[]): { block: Block; place: string; largest: number; fragmented: number }[] {
  const heaps = pools.flatMap(({ label, blocks }) =>
    blocks.map((block) => {
      const largest = block.ranges.length ? largestFree(block) : -1;
      const fragmented = largest < 0 ? -1 : share(block.freeBytes - largest, block.freeBytes);
      return { block, place: `${label}, ${block.label}`, largest, fragmented };
    }),
  );
  return heaps.sort(
    (a, b) => b.fragmented - a.fragmented || b.block.freeBytes - a.block.freeBytes || b.block.size - a.block.size,
  );
}

function rankingOf(pools: Pool[]): Content {
  const heaps = rank(pools);
  if (!heaps.length) return '';
  const list = listOf(
    'heaps',
    heaps,
    [
      { title: 'heap', valueOf: ({ place }) => place },
      { title: 'residency', valueOf: ({ block }) => block.residency },
      { title: 'bytes', valueOf: ({ block }) => block.size },
      { title: 'free', valueOf: ({ block }) => block.freeBytes },
      { title: 'largest free', valueOf: ({ largest }) => largest },
      { title: 'fragmented', valueOf: ({ fragmented }) => fragmented, unit: '%' },
    ],
    'fragmented',
  );
  return html`<h2>Heaps by fragmentation</h2>
    ${list}`;
}

function mapsOf(pools: Pool[], blocks: Block[]): Content {
  if (!pools.length) return '';
  const drawn = new Set(
    rank(pools)
      .slice(0, MAX_MAPS)
      .map(({ block }) => block),
  );
  const hasAway =
    pools.some(({ dedicated }) => dedicated.some(isAway)) || blocks.some(({ ranges }) => ranges.some(isAway));
  const omission = html`<p class="note">
    The ${MAX_MAPS} most fragmented of ${formatCount(blocks.length)} heaps are drawn. The lists and totals have them
    all.
  </p>`;
  return html`<h2>Maps</h2>
    <div class="legend">
      ${[...KINDS, 'free'].map((kind) => key(kind, kind))}${hasAway ? key('buffer away', 'faded: not in memory') : ''}
      <span class="muted"
        >Point at a range for its name. Small ranges are merged, and drawn as tall as they are full, in layers.</span
      >
    </div>
    ${drawn.size < blocks.length ? omission : ''}
    ${pools.map(
      (pool) =>
        html`<h3>${pool.label}</h3>
          ${pool.blocks.filter((block) => drawn.has(block)).map(blockFigure)}${dedicatedFigure(pool.dedicated)}`,
    )}`;
}

function allocationsOf(pools: Pool[]): Content {
  const all = pools.flatMap(({ label, blocks, dedicated }) => [
    ...blocks.flatMap((block) => {
      // What juts out of another resource is the end of an alias, which is listed whole.
      const identify = ({ offset, size, name }: Range): string => `${offset + size} ${name}`;
      const tails = new Map(block.aliases.map((alias) => [identify(alias), alias.offset]));
      const own = block.ranges.filter(
        (range) => kindOf(range) !== 'free' && !((tails.get(identify(range)) ?? Infinity) < range.offset),
      );
      return [...own, ...block.aliases].map((range) => ({
        range,
        place: `${label}, ${block.label}`,
        offset: range.offset,
      }));
    }),
    ...dedicated.map((range) => ({ range, place: `${label}, dedicated`, offset: -1 })),
  ]);
  if (!all.length) return '';
  const list = listOf(
    'allocations',
    all.sort((a, b) => bySize(a.range, b.range)),
    [
      { title: 'name', valueOf: ({ range }) => range.name || '(unnamed)' },
      { title: 'where', valueOf: ({ place }) => place },
      { title: 'type', valueOf: ({ range }) => range.type },
      { title: 'residency', valueOf: ({ range }) => range.residency },
      { title: 'offset', valueOf: ({ offset }) => offset },
      { title: 'padding', valueOf: ({ range }) => range.padding || -1 },
      { title: 'bytes', valueOf: ({ range }) => range.size },
    ],
    'bytes',
  );
  return html`<h2>Allocations</h2>
    ${list}`;
}

export function pageOf(fileName: string, dump: Dump): string {
  const name = isolate(fileName);
  const { totals, pools } = dump,
    blocks = pools.flatMap((pool) => pool.blocks);
  const figures = [
    [formatBytes(totals.BlockBytes), `in ${counted(totals.BlockCount, 'block')}`],
    [
      formatBytes(totals.AllocationBytes),
      `in ${counted(totals.AllocationCount, 'allocation')} (${percent(totals.AllocationBytes, totals.BlockBytes)})`,
    ],
    [
      formatBytes(Math.max(0, totals.BlockBytes - totals.AllocationBytes)),
      `free, in ${counted(totals.UnusedRangeCount, 'range')}`,
    ],
    [fragmentationOf(blocks), "fragmented: free, but outside its heap's largest free range"],
  ];
  const padding = sumOf(pools, ({ dedicated }) => sumOf(dedicated, (range) => range.padding));
  if (padding) figures.push([formatBytes(padding), 'padding: dedicated allocations take whole pages of 64 KiB']);
  return page(
    `Memory: ${name}`,
    STYLE + LIST_STYLE,
    html`<h1>Memory: ${name}</h1>
      <p class="muted">${dump.source}. ${summaryOf(totals)}</p>
      ${dump.notes.map((note) => html`<p class="note">${note}</p>`)}
      <div class="figures">${figures.map(([value, meaning]) => html`<div><b>${value}</b>${meaning}</div>`)}</div>
      ${budgetsOf(dump)}${residencyOf(dump)}${allocationsOf(pools)}${rankingOf(pools)}${mapsOf(pools, blocks)}`,
    LIST_SCRIPT,
  );
}
