// The page with the curve of what is paged in against the budget.
import { html, isolate, page, table, type Html } from '../html.js';
import type { Outcome } from './simulator.js';
import { columnsOf, formatAmount, notesOf, summaryOf, tableOf } from './table.js';
import type { Trace } from './trace.js';

/** In the order of drawing. They differ in stroke as well as colour, and often lie on one another. */
const SERIES = [
  ['lru', 'LRU'],
  ['pagedIn', 'resheap'],
  ['optimum', 'optimum (no policy can do better)'],
] as const;

const STYLE = `
.lru { --ink: #d9730d; --width: 2; } .pagedIn { --ink: #2f7de1; --width: 3; }
.optimum { --ink: var(--text); --width: 1.25; --dash: 4 4; }
.series { fill: none; stroke: var(--ink); stroke-width: var(--width); stroke-dasharray: var(--dash, none); stroke-linejoin: round; }
.series { vector-effect: non-scaling-stroke; }
.chart { position: relative; height: min(24rem, 70vw); margin: 1rem 1.5rem 7rem 4.25rem; font-size: 13px; }
.chart > *, .point > * { position: absolute; } .chart .point { position: static; }
.chart svg { width: 100%; height: 100%; overflow: visible; } .grid { stroke: var(--rule); }
.x, .y, .axis { color: var(--muted); white-space: nowrap; } .y { right: calc(100% + .5rem); transform: translateY(-50%); }
.x { top: calc(100% + .25rem); transform: translateX(-50%); } .axis { top: calc(100% + 1.5rem); width: 100%; text-align: center; }
.asked { fill: var(--paper); stroke: var(--ink); stroke-width: 2; }
.point input { appearance: none; opacity: 0; margin: 0; height: 100%; cursor: crosshair; }
.point i { height: 100%; border-left: 1px solid var(--muted); pointer-events: none; }
.point span { top: calc(100% + 3.25rem); left: -4.25rem; right: -1.5rem; font-size: 15px; text-align: center; }
.point input ~ * { visibility: hidden; } .point :checked ~ * { visibility: visible; }
.chart:has(:focus-visible) { outline: 2px solid Highlight; outline-offset: 2px; }
@media (hover: hover) {
  .chart:has(input:hover):not(:has(:focus-visible)) input ~ * { visibility: hidden; }
  .chart:has(input:hover):not(:has(:focus-visible)) input:hover ~ * { visibility: visible; }
}
@media (max-width: 44rem) { .x.minor { display: none; } }
.legend { display: flex; flex-wrap: wrap; gap: .25rem 1.5rem; margin: 1.5rem 0 .5rem; }
`;

/** Round values from 0 to `max` or just past it: powers of two for bytes. */
function ticksTo(max: number, { unit }: Trace): number[] {
  const least = Math.max(1, max / 7),
    decade = 10 ** Math.floor(Math.log10(least));
  const step =
    unit === 'bytes' ? 2 ** Math.ceil(Math.log2(least)) : decade * ([1, 2, 5].find((by) => by * decade >= least) ?? 10);
  return Array.from({ length: Math.ceil(max / step) + 1 }, (_, index) => index * step);
}

/**
 * Lengths are percentages and words are HTML, so the chart takes any width and its text keeps its size. Each point is a
 * radio button, which gives arrow keys, touch and a screen reader with no script.
 */
function chartOf(trace: Trace, curve: Outcome[], asked: Outcome[]): Html {
  const amount = (value: number): string => formatAmount(value, trace);
  const yTicks = ticksTo(trace.requested, trace),
    xTicks = ticksTo(trace.footprint, trace).filter((tick) => tick <= trace.footprint);
  const round = (value: number): number => Math.round(value * 100) / 100;
  const x = (budget: number): number => round(100 * Math.min(1, budget / trace.footprint));
  const y = (value: number): number => round(100 - (100 * value) / yTicks[yTicks.length - 1]);
  const chosen = curve.find(({ budget }) => budget === asked[0].budget) ?? curve.at(-1);

  const points = curve.map((point, index) => {
    const { budget, pagedIn, lru, optimum } = point;
    const from = x((budget + curve[Math.max(0, index - 1)].budget) / 2);
    const to = x((budget + curve[Math.min(curve.length - 1, index + 1)].budget) / 2);
    const text = `At ${amount(budget)}: resheap ${amount(pagedIn)}, LRU ${amount(lru)}, optimum ${amount(optimum)}`;
    const place = `left: ${from}%; width: ${round(to - from)}%`;
    return html`<div class="point">
      <input type="radio" name="budget" aria-label="${text}" style="${place}" ${point === chosen ? 'checked' : ''} />
      <i style="left: ${x(budget)}%"></i><span aria-hidden="true">${text}</span>
    </div>`;
  });
  const lines = SERIES.map(
    ([key]) => html`<polyline class="series ${key}" points="${curve.map((at) => `${x(at.budget)},${y(at[key])} `)}" />`,
  );
  const step = Math.ceil(xTicks.length / 4);

  return html`<div class="chart" role="radiogroup" aria-label="Paged in against the budget">
    <svg aria-hidden="true">
      ${yTicks.map((tick) => html`<line class="grid" x2="100%" y1="${y(tick)}%" y2="${y(tick)}%" />`)}
      <svg viewBox="0 0 100 100" preserveAspectRatio="none">${lines}</svg>
      ${asked.map((at) => html`<circle class="asked pagedIn" cx="${x(at.budget)}%" cy="${y(at.pagedIn)}%" r="4.5" />`)}
    </svg>
    ${yTicks.map((tick) => html`<span class="y" style="top: ${y(tick)}%">${amount(tick)}</span>`)}
    ${xTicks.map((tick, index) => html`<span class="x ${index % step ? 'minor' : ''}" style="left: ${x(tick)}%">${amount(tick)}</span>`)}
    <span class="axis">budget${trace.unit === 'objects' ? ', in objects' : ''} (point, tap, or use ← →)</span>
    ${points}
  </div>`;
}

/** `curve` runs from no budget to the footprint, in order. `asked` are the budgets for the table. */
export function pageOf(name: string, trace: Trace, curve: Outcome[], asked: Outcome[]): string {
  const [heading, ...rows] = tableOf(trace, asked);
  const title = `${trace.unit === 'bytes' ? 'Bytes' : 'Objects'} paged in: ${isolate(name)}`;
  return page(
    title,
    STYLE,
    html`<h1>${title}</h1>
      <p class="muted">
        ${summaryOf(trace)} ${columnsOf(trace)} Memory starts empty, so the first access to each object counts.
      </p>
      <div class="legend">
        ${SERIES.map(
          ([key, label]) =>
            html` <span
              ><svg width="28" height="10"><line class="series ${key}" x2="28" y1="5" y2="5" /></svg> ${label}</span
            >`,
        )}
      </div>
      ${chartOf(trace, curve, asked)}
      <h2>At the marked budgets</h2>
      ${table('The marked budgets', heading, rows)}
      ${notesOf(trace, asked).map((note) => html`<p class="muted">${note}</p>`)}`,
  );
}
