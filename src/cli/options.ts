// Options that the commands which run stencils share. This file loads nothing, so a command's declaration may use it.
import type { Command } from 'commander';
import { MAX_INTEGER } from '../base/checks.js';

/** The most that `runStencil` takes. */
export const MAX_THREADS = 256;
/** A round figure that leaves the device room for its tables: 3840 MiB. */
export const MAX_BUDGET = 3840 * 2 ** 20;

/** For an option that may be given several times. */
export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** How a raw file's cells are stored. */
export interface RawOptions {
  type?: string;
  byteOrder?: string;
  offset?: string;
}

export function declareRawOptions(command: Command, defaultType = ''): Command {
  return command
    .option(
      '--type <name>',
      `the cells of a raw input: int16, float64, ...${defaultType && ` (default: ${defaultType})`}`,
    )
    .option('--byte-order <order>', 'of a raw input: little or big (default: little)')
    .option('--offset <bytes>', "the length of a raw input's header (default: 0)");
}

/** Parses an option if it was given. */
export const optional = <T>(text: string | undefined, parse: (text: string) => T): T | undefined =>
  text === undefined ? undefined : parse(text);

export function parseCount(text: string, what: string, min: number, max = MAX_INTEGER): number {
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new Error(
    `${what} must be a whole number from ${min}${max < MAX_INTEGER ? ` to ${max}` : ' up'}, not '${text}'.`,
  );
}

/** Also takes Python's `nan` and `inf`. */
export function parseNumber(text: string, what: string): number {
  const number = Number(text.trim().replace(/^([+-]?)inf(inity)?$/i, '$1Infinity') || NaN);
  if (!Number.isNaN(number) || /^nan$/i.test(text.trim())) return number;
  throw new Error(`${what} must be a number, not '${text}'.`);
}
