import type { Command } from 'commander';
import type { ReplayOptions } from './run.js';

const FORMAT = `
A trace is CSV with an "object" column and an optional "size" column, or one id a line.
It may be gzipped. Limits: 128 MiB unpacked, 4,194,304 objects.

Example:
  resheap replay trace.csv --budget 64MiB,256MiB,50% --html curve.html`;

export function register(program: Command): void {
  program
    .command('replay')
    .description('show what an access trace pages in at each budget, beside LRU and the optimum')
    .argument('<trace>', 'the trace file')
    .option(
      '-b, --budget <list>',
      "sizes, or percentages of all the objects' size (default: 10%,25%,50%,80%)",
      (list: string, earlier?: string) => (earlier === undefined ? list : `${earlier},${list}`),
    )
    .option('--object-column <column>', 'the column of the objects: its name, or its number from 1')
    .option('--size-column <column>', 'likewise for the sizes in bytes, or none')
    .option('--object-size <size>', 'the size of each object, for a trace without sizes')
    .option('--json', 'print JSON instead of a table')
    .option('--html <file>', 'also write a page with the curve over all budgets')
    .addHelpText('after', FORMAT)
    .action(async (path: string, options: ReplayOptions) => (await import('./run.js')).run(path, options));
}
