import { parseSize, wholePartOf } from '../sizes.js';
import type { Trace } from './trace.js';

/** A budget as the user gave it, which takes its value once the trace is known. */
export type Budget = (trace: Trace) => number;

/** Reads a list such as `64MiB,1GiB,50%`. */
export function parseBudgets(list: string): Budget[] {
  // 1,024 and 1,5GiB would each pass for two budgets.
  if (/(^|,)\s*\d{1,3},(0\d|\d+\s*[a-z])/i.test(list)) {
    throw new Error(`The commas in --budget '${list}' are unclear. They part budgets: write 1024 or 1.5GiB.`);
  }
  return list.split(',').map((text): Budget => {
    const percent = /^\s*(\d+(\.\d+)?)\s*%\s*$/.exec(text)?.[1];
    if (percent !== undefined) {
      if (Number(percent) > 100)
        throw new Error(`A budget of ${percent}% is more than all the objects: 100% is the most.`);
      return ({ footprint }) => wholePartOf((footprint * Number(percent)) / 100);
    }
    const size = parseSize(text, 'A budget that is not a percentage (50%)');
    return ({ unit }) => {
      if (unit === 'bytes' || !/b/i.test(text)) return size;
      throw new Error(
        `The trace has no sizes, so a budget of ${text.trim()} needs --object-size. Or give a number of objects, or a percentage.`,
      );
    };
  });
}

/** Budgets for the curve, from none to the whole footprint: closer together at the small end, where it bends most. */
export function curveBudgets({ ids, footprint }: Trace): number[] {
  const steps = ids.length > 2_000_000 ? 16 : 64;
  return Array.from({ length: steps + 1 }, (_, step) => Math.round(footprint * (step / steps) ** 1.5));
}
