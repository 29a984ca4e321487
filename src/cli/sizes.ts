import xbytes from 'xbytes';
import { MAX_BUDGET, MAX_THREADS, optional, parseCount } from './options.js';

/** Rounds down a product of decimals, which binary fractions leave just short: 8.2 * 1e6 is 8199999.999999999. */
export function wholePartOf(product: number): number {
  return Number.isInteger(product) ? product : Math.floor(Number(product.toPrecision(15)));
}

/** Reads a size such as `256MiB`, `1gb`, `64 mib` or `4096` as whole bytes. `what` names it in the error. */
export function parseSize(text: string, what = 'A size'): number {
  const trimmed = text.trim();
  const withUnit = /^\d+$/.test(trimmed) ? `${trimmed}B` : trimmed;
  // xbytes ignores whatever follows a size, and reads a small b as bits unless told not to.
  const isWhole = xbytes.parseString(withUnit)?.input === withUnit;
  const bytes = isWhole ? wholePartOf(xbytes.parseSize(withUnit, { bits: false })) : NaN;
  if (Number.isSafeInteger(bytes) && bytes >= 0) return bytes;
  throw new Error(`${what} must be a number of bytes, with or without a unit (4096, 256MiB, 1.5GB), not '${text}'.`);
}

/** Reads `--budget` and `--threads`. A budget is a ceiling, so one that Wasm cannot reach is no mistake. */
export function parseLimits(options: { budget?: string; threads?: string }): { budget?: number; threads?: number } {
  return {
    budget: optional(options.budget, (text) => Math.min(MAX_BUDGET, parseSize(text, '--budget'))),
    threads: optional(options.threads, (text) => parseCount(text, '--threads', 1, MAX_THREADS)),
  };
}
