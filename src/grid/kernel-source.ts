// Reads the `kernel` option, on the calling thread.
import { isUrl, show } from '../base/checks.js';
import { invalidArgument } from '../base/memory-error.js';
import type { Program } from './formula/program.js';
import { type Formula, readFormula } from './formula/read.js';
import type { KernelSignature } from './kernel.js';
import type { KernelModule } from './row-kernel.js';

/** A kernel as data. All but a `'function'` can be posted to a worker. */
export type KernelSource =
  | { readonly kind: 'function'; readonly module: KernelModule }
  | { readonly kind: 'module'; readonly url: string }
  | FormulaSource;

export interface FormulaSource {
  readonly kind: 'formula';
  readonly program: Program;
  /** For each axis, the furthest that it reads. */
  readonly radius: readonly number[];
  /** About how many nanoseconds one cell of all the fields takes, for the planner. */
  readonly cellCost: number;
}

/** No formula ends so. */
const MODULE_PATH = /\.[cm]?[jt]s$/;
/** Nanoseconds for each value of a formula, and each byte of a cell. */
const VALUE_COST = 0.008;

async function formulaSource(formula: Formula, signature: KernelSignature, params: object): Promise<FormulaSource> {
  const program = await readFormula(formula, signature, params);
  const widest = Math.max(...[...signature.fields.values()].map((Type) => Type.BYTES_PER_ELEMENT));
  return { kind: 'formula', program, radius: program.radius, cellCost: VALUE_COST * program.values.length * widest };
}

export async function kernelSourceOf(
  kernel: unknown,
  signature: KernelSignature,
  params: Readonly<Record<string, unknown>>,
): Promise<KernelSource> {
  if (isUrl(kernel)) return { kind: 'module', url: kernel.href };
  if (typeof kernel === 'string' && MODULE_PATH.test(kernel))
    throw invalidArgument(
      `A kernel as text is a formula. For a module, give new URL(${show(kernel)}, import.meta.url).`,
    );
  const module = (typeof kernel === 'function' ? { default: kernel } : kernel) as KernelModule | null;
  if (typeof module?.default === 'function') return { kind: 'function', module };
  if (typeof kernel === 'string' || Object.prototype.toString.call(kernel) === '[object Object]')
    return formulaSource(kernel as Formula, signature, params);
  throw invalidArgument(`kernel must be a formula, a function, a module or a module's URL, not ${show(kernel)}.`);
}

/** Only of a formula can it be known that it does not. */
export function readsNeighboursOf(source: KernelSource, grid: string): boolean {
  if (source.kind !== 'formula') return true;
  return source.program.values.some(
    (value) => value.op === 'read' && value.grid === grid && value.offsets.some(Boolean),
  );
}

/** Nanoseconds for one cell of all the fields, and for starting a row. */
export interface Costs {
  readonly cellCost: number;
  readonly rowCost: number;
}

/** A guess. A user's kernel is taken to read a star of cells, in Wasm if it has a `setup`. */
export function costsOf(source: KernelSource, hasSetup: boolean, fields: number, radius: readonly number[]): Costs {
  if (source.kind === 'formula') return { cellCost: source.cellCost, rowCost: 5 };
  const points = radius.reduce((sum, reach) => sum + 2 * reach, 1);
  return { cellCost: fields * points * (hasSetup ? 0.1 : 0.7), rowCost: 40 };
}
