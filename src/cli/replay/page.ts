// The page with the curve of what is paged in against the budget.
import { html, page, type Html } from '../html.js';
import type { Outcome } from './simulator.js';
import { formatAmount, notesOf, summaryOf, tableOf } from './table.js';
import type { Trace } from './trace.js';

const WIDTH = 960,
  HEIGHT = 440;
const PLOT = { left: 84, right: WIDTH - 32, top: 16, bottom: HEIGHT - 52 };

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
.chart { width: 100%; min-width: 36rem; } .wide { overflow-x: auto; } td, th { white-space: nowrap; }
.chart text { fill: var(--muted); font-size: 13px; } .grid { stroke: var(--rule); }
.asked { fill: var(--paper); stroke: var(--ink); stroke-width: 2; }
.tooltip rect { fill: transparent; } .tooltip g { visibility: hidden; pointer-events: none; } .tooltip:hover g { visibility: visible; }
.tooltip line { stroke: var(--muted); } .tooltip g text { fill: var(--text); paint-order: stroke; stroke: var(--paper); stroke-width: 5; }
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

function chartOf(trace: Trace, curve: Outcome[], asked: Outcome[]): Html {
  const amount = (value: number): string => formatAmount(value, trace);
  const yTicks = ticksTo(trace.requested, trace),
    xTicks = ticksTo(trace.footprint, trace).filter((tick) => tick <= trace.footprint);
  const round = (value: number): number => Math.round(value * 10) / 10;
  const x = (budget: number): number => round(PLOT.left + ((PLOT.right - PLOT.left) * budget) / trace.footprint);
  const y = (value: number): number =>
    round(PLOT.bottom - ((PLOT.bottom - PLOT.top) * value) / yTicks[yTicks.length - 1]);

  const tooltips = curve.map((point, index) => {
    const from = x((point.budget + curve[Math.max(0, index - 1)].budget) / 2);
    const to = x((point.budget + curve[Math.min(curve.length - 1, index + 1)].budget) / 2);
    const isLeft = x(point.budget) < WIDTH * 0.7;
    const lines = [
      ['budget', point.budget],
      ['resheap', point.pagedIn],
      ['LRU', point.lru],
      ['optimum', point.optimum],
    ] as const;
    return html`<g class="tooltip"
      ><rect x="${from}" y="${PLOT.top}" width="${round(to - from)}" height="${PLOT.bottom - PLOT.top}" />
      <g text-anchor="${isLeft ? 'start' : 'end'}"
        ><line x1="${x(point.budget)}" x2="${x(point.budget)}" y1="${PLOT.top}" y2="${PLOT.bottom}" /> ${lines.map(
          ([name, value], row) =>
            html`<text x="${x(point.budget) + (isLeft ? 8 : -8)}" y="${PLOT.top + 18 * (row + 1)}"
              >${name} ${amount(value)}</text
            >`,
        )}</g
      ></g
    >`;
  });

  return html`<svg class="chart" viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="Paged in against the budget">
    ${yTicks.map(
      (tick) =>
        html`<line class="grid" x1="${PLOT.left}" x2="${PLOT.right}" y1="${y(tick)}" y2="${y(tick)}" />
          <text x="${PLOT.left - 8}" y="${y(tick) + 4}" text-anchor="end">${amount(tick)}</text>`,
    )}
    ${xTicks.map(
      (tick) =>
        html`<line class="grid" x1="${x(tick)}" x2="${x(tick)}" y1="${PLOT.bottom}" y2="${PLOT.bottom + 5}" />
          <text x="${x(tick)}" y="${PLOT.bottom + 20}" text-anchor="middle">${amount(tick)}</text>`,
    )}
    <text x="${(PLOT.left + PLOT.right) / 2}" y="${HEIGHT - 8}" text-anchor="middle">
      budget${trace.unit === 'objects' ? ', in objects' : ''}
    </text>
    ${SERIES.map(([key]) => html`<polyline class="series ${key}" points="${curve.map((at) => `${x(at.budget)},${y(at[key])} `)}" />`)}
    ${asked.map((at) => html`<circle class="asked pagedIn" cx="${x(Math.min(at.budget, trace.footprint))}" cy="${y(at.pagedIn)}" r="4.5" />`)}
    ${tooltips}
  </svg>`;
}

/** `curve` runs from no budget to the footprint, in order. `asked` are the budgets for the table. */
export function pageOf(name: string, trace: Trace, curve: Outcome[], asked: Outcome[]): string {
  const [heading, ...rows] = tableOf(trace, asked);
  const title = `${trace.unit === 'bytes' ? 'Bytes' : 'Objects'} paged in: ${name}`;
  return page(
    title,
    STYLE,
    html`<h1>${title}</h1>
      <p class="muted">${summaryOf(trace)} Memory starts empty, so the first access to each object counts.</p>
      <div class="legend">
        ${SERIES.map(
          ([key, label]) =>
            html` <span
              ><svg width="28" height="10"><line class="series ${key}" x2="28" y1="5" y2="5" /></svg> ${label}</span
            >`,
        )}
      </div>
      <div class="wide">${chartOf(trace, curve, asked)}</div>
      <h2>At the marked budgets</h2>
      <div class="wide">
        <table>
          <tr>
            ${heading.map((cell) => html`<th>${cell}</th>`)}
          </tr>
          ${rows.map(
            (row) =>
              html`<tr>
                ${row.map((cell) => html`<td>${cell}</td>`)}
              </tr>`,
          )}
        </table>
      </div>
      ${notesOf(trace, asked).map((note) => html`<p class="muted">${note}</p>`)}`,
  );
}
