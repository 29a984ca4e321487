// Numbers as spreadsheets write them.
import { parseSize } from '../sizes.js';

/** Writes out 6.5536E+04. Gives undefined if digits are lost, as in 1.05E+06, and any other text as it is. */
export function withoutExponent(cell: string): string | undefined {
  const [, first, decimals = '', exponent] = /^(\d)(?:[.,](\d+))?[eE]\+(\d+)$/.exec(cell) ?? [];
  if (!first) return cell;
  const isExact = decimals.length >= Number(exponent) && !/[1-9]/.test(decimals.slice(Number(exponent)));
  return isExact ? first + decimals.slice(0, Number(exponent)) : undefined;
}

/** Reads a size in bytes. Gives NaN if it is none, or if it could be a fraction or rounded. */
export function readSize(cell: string, delimiter: string): number {
  if (/^\d+$/.test(cell)) return Number(cell);
  const [, whole, separator, moreGroups] = /^(\d+|\d{1,3}([,.'’\s])\d{3}((?:\2\d{3})*))(?:[.,]00?)?$/.exec(cell) ?? [];
  // 1.024 is a thousand only where commas are decimal points, which is where columns are parted by semicolons.
  const mayBeFraction =
    !moreGroups && ((separator === '.' && delimiter !== ';') || (separator === ',' && delimiter !== ','));
  if (whole) return mayBeFraction ? NaN : Number(whole.replace(/\D/g, ''));
  try {
    return parseSize(withoutExponent(cell) ?? '');
  } catch {
    return NaN;
  }
}
