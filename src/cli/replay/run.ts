import { writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { isSameFile } from '../input.js';
import { optional } from '../options.js';
import { parseSize } from '../sizes.js';
import { curveBudgets, parseBudgets } from './budgets.js';
import type { ColumnChoice } from './columns.js';
import { pageOf } from './page.js';
import { createSimulator, type Outcome } from './simulator.js';
import { columnsOf, notesOf, summaryOf, tableOf } from './table.js';
import { readTrace, type Trace } from './trace.js';

export interface ReplayOptions extends ColumnChoice {
  budget?: string;
  objectSize?: string;
  json?: boolean;
  html?: string;
}

function textOf(name: string, trace: Trace, outcomes: Outcome[]): string {
  const table = tableOf(trace, outcomes);
  const widths = table[0].map((_, column) => Math.max(...table.map((row) => row[column].length)));
  const rows = table.map((row) => row.map((cell, column) => cell.padStart(widths[column])).join('   '));
  return [`${name}: ${summaryOf(trace)}\n${columnsOf(trace)}`, rows.join('\n'), ...notesOf(trace, outcomes)].join(
    '\n\n',
  );
}

function jsonOf({ ids, sizes, unit, footprint, requested, layout }: Trace, budgets: Outcome[]): string {
  const [object, size] = [layout.objectColumn, layout.sizeColumn].map((column) =>
    column < 0 ? null : { number: column + 1, name: layout.heading?.[column] ?? null },
  );
  const counts = { accesses: ids.length, objects: sizes.length };
  return JSON.stringify({ unit, columns: { object, size }, ...counts, footprint, requested, budgets }, null, 2);
}

export async function run(path: string, options: ReplayOptions): Promise<void> {
  const budgets = parseBudgets(options.budget ?? '10%,25%,50%,80%');
  const objectSize = optional(options.objectSize, (text) => parseSize(text, '--object-size'));
  if (objectSize === 0) throw new Error('--object-size must be above 0.');
  if (options.html && (await isSameFile(path, options.html))) {
    throw new Error(`--html would overwrite the trace ${path}. Name another file.`);
  }

  const trace = await readTrace(path, options, objectSize);
  const simulate = await createSimulator(trace);
  const outcomes = budgets.map((budget) => budget(trace)).map(simulate);
  console.log(options.json ? jsonOf(trace, outcomes) : textOf(basename(path), trace, outcomes));
  if (options.html === undefined) return;

  const marked = outcomes.map(({ budget }) => budget).filter((budget) => budget < trace.footprint);
  // LRU falls off a cliff where a sweep just fits.
  const curve = [...new Set([...curveBudgets(trace), ...marked, trace.footprint - 1])]
    .sort((a, b) => a - b)
    .map(simulate);
  await writeFile(options.html, pageOf(basename(path), trace, curve, outcomes));
  console.error(`Wrote ${options.html}`);
}
