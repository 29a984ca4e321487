import { show } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import type { KernelSignature } from '../kernel.js';
import { Lowering } from './lower.js';
import { type Program, ValueTable } from './program.js';
import { Source } from './source.js';

/** A kernel as text: one formula, or one for each field. */
export type Formula = string | Readonly<Record<string, string>>;

/** Checks a formula against what it will be run on. */
export async function readFormula(
  formula: Formula,
  { fields, constants, rank: axes }: KernelSignature,
  params: object,
): Promise<Program> {
  for (const [name, type] of fields) {
    if (type.name !== 'Float32Array' && type.name !== 'Float64Array')
      throw invalidArgument(
        `A formula's fields are Float32Array or Float64Array, but '${name}' is ${type.name}. Make it the \`from\` of such a field, or a constant.`,
      );
  }
  const scope = { fields: [...fields.keys()], constants: [...constants.keys()], params: Object.keys(params), axes };
  const sources = sourcesOf(formula, scope.fields);
  // It is large, and only this thread needs it.
  const acorn = await import('acorn');
  const table = new ValueTable();
  const lower = (source: Source): number => new Lowering(source, scope, table).lower(source.parse(acorn)).value;
  const { values, results } = table.prune(new Map(sources.map((source) => [source.field, lower(source)])));

  for (const [name, value] of Object.entries(params)) {
    if (!values.some((used) => used.op === 'param' && used.name === name))
      throw invalidArgument(`No formula uses params.${name}. Write ${name} in one, or leave it out of params.`);
    if (typeof value !== 'number')
      throw invalidArgument(`A formula's params are numbers, but params.${name} is ${show(value)}.`);
  }
  const reads = values.filter((value) => value.op === 'read');
  const reach = (axis: number): number =>
    reads.reduce((most, { offsets }) => Math.max(most, Math.abs(offsets[axis])), 0);
  return { values, results, radius: Array.from({ length: axes }, (_, axis) => reach(axis)) };
}

function sourcesOf(formula: Formula, fields: readonly string[]): Source[] {
  const form = `{ ${fields.map((name) => `${name}: '...'`).join(', ')} }`;
  if (typeof formula === 'string') {
    if (fields.length === 1) return [new Source(fields[0], formula)];
    throw invalidArgument(`Each of the ${fields.length} fields needs a formula. Write kernel: ${form}.`);
  }
  const extra = Object.keys(formula).find((name) => !fields.includes(name));
  if (extra !== undefined)
    throw invalidArgument(`There is a formula for '${extra}', which is not a field. Write kernel: ${form}.`);
  return fields.map((name) => {
    if (!Object.hasOwn(formula, name))
      throw invalidArgument(`The field '${name}' has no formula. To keep it as it is, make it one of the constants.`);
    if (typeof formula[name] === 'string') return new Source(name, formula[name]);
    throw invalidArgument(`The formula for '${name}' must be a string, not ${show(formula[name])}.`);
  });
}
