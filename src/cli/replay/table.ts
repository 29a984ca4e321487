// The words and figures that the terminal and the page share.
import { formatBytes } from '../../base/units.js';
import { isolate } from '../html.js';
import { formatCount } from '../words.js';
import { describeColumn } from './columns.js';
import type { Outcome } from './simulator.js';
import type { Trace } from './trace.js';

export const formatAmount = (amount: number, { unit }: Trace): string =>
  unit === 'bytes' ? formatBytes(amount) : formatCount(amount);

export function summaryOf(trace: Trace): string {
  const counts = `${formatCount(trace.ids.length)} accesses to ${formatCount(trace.sizes.length)} objects`;
  if (trace.unit === 'objects') return `${counts}. It has no sizes, so figures count objects.`;
  return `${counts}, which take ${formatBytes(trace.footprint)}.`;
}

export function columnsOf({ layout }: Trace): string {
  const [objects, sizes] = [layout.objectColumn, layout.sizeColumn].map((at) => isolate(describeColumn(layout, at)));
  return `Objects are read from ${objects}, and sizes from ${layout.sizeColumn < 0 ? 'no column' : sizes}.`;
}

/** A heading, then a row for each budget. */
export function tableOf(trace: Trace, outcomes: Outcome[]): string[][] {
  return [
    ['budget', 'of all', 'paged in', 'LRU', 'optimum', 'vs LRU', 'vs optimum'],
    ...outcomes.map(({ budget, pagedIn, lru, optimum }) => [
      formatAmount(budget, trace),
      `${Number(((100 * budget) / trace.footprint).toFixed(1))}%`,
      ...[pagedIn, lru, optimum].map((amount) => formatAmount(amount, trace)),
      ...[lru, optimum].map((other) => `${(pagedIn / other).toFixed(2)}x`),
    ]),
  ];
}

/** What to say if a budget can't hold the largest object, which a device could not lease. */
export function notesOf(trace: Trace, outcomes: Outcome[]): string[] {
  const largest = trace.sizes.reduce((a, b) => Math.max(a, b));
  if (outcomes.every(({ budget }) => budget >= largest)) return [];
  return [
    `A budget under ${formatAmount(largest, trace)} can't hold the largest object. What does not fit is paged in at each access.`,
  ];
}
