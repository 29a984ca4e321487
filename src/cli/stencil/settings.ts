// Reads the options of `resheap stencil` into plain data, and refuses what it can without opening a grid.
import type { Boundary, CheckpointOptions } from 'resheap/grid';
import { type Labelled, checkTargets, formatOf, shown } from '../files.js';
import { type RawLayout, parseRawLayout } from '../grids.js';
import { type RawOptions, optional, parseCount, parseNumber } from '../options.js';
import { parseLimits } from '../sizes.js';

export interface StencilCommandOptions extends RawOptions {
  kernel: string[];
  steps: string;
  param?: string[];
  field?: string[];
  constant?: string[];
  output?: string[];
  boundary: string;
  precision?: string;
  budget?: string;
  threads?: string;
  checkpoint?: string;
  checkpointEvery?: string;
  image?: string;
  slice?: string;
  shape?: string;
  redis?: string;
}

/** An index on each axis, or null on those that are drawn. */
export type Slice = (number | null)[];

export interface Settings {
  /** Locations by name. The first field is `u`, and so is the first output. */
  fields: Record<string, string>;
  constants: Record<string, string>;
  outputs: Record<string, string>;
  /** For the inputs that are neither .npy nor Zarr. */
  raw?: RawLayout;
  precision?: 'float32' | 'float64';
  kernel: Record<string, string>;
  params: Record<string, number>;
  boundary: Boundary | Boundary[];
  steps: number;
  budget?: number;
  threads?: number;
  checkpoint?: CheckpointOptions & { path: string };
  image?: string;
  slice?: Slice;
}

const ASSIGNMENT = /^\s*([\p{ID_Start}$_][\p{ID_Continue}$]*)\s*=(?!=)(.+)$/su;

/** Reads each NAME=VALUE, and adds its name to those `taken`. */
function parseNamed(option: string, form: string, texts: string[] = [], taken: Set<string>): [string, string][] {
  return texts.map((text) => {
    const [, name, value] = ASSIGNMENT.exec(text) ?? [];
    if (!name) throw new Error(`${option} takes NAME=${form}, not '${shown(text)}'.`);
    if (taken.has(name)) throw new Error(`${option} gives '${name}' a second meaning. Each name may be given once.`);
    taken.add(name);
    return [name, value];
  });
}

function parseKernel(texts: string[], fields: string[]): Record<string, string> {
  if (texts.some((text) => !text.trim())) throw new Error('--kernel is empty.');
  const file = texts.find((text) => /^\S+\.[cm]?[jt]s$/.test(text));
  if (file)
    throw new Error(`--kernel takes a formula, such as 'u + 1'. To run ${file}, call runStencil from a program.`);
  const named = texts.map((text) => (ASSIGNMENT.test(text) ? text : `u= ${text}`));
  const kernel = new Map(
    parseNamed('--kernel', 'FORMULA', named, new Set()).map(([name, text]) => [name, text.trim()]),
  );
  const extra = [...kernel.keys()].find((name) => !fields.includes(name));
  if (extra) throw new Error(`There is a formula for '${extra}', which is not a field. Add --field ${extra}=FILE.`);
  const missing = fields.find((name) => !kernel.has(name));
  if (missing) throw new Error(`The field '${missing}' has no formula. Add --kernel '${missing} = FORMULA'.`);
  return Object.fromEntries(kernel);
}

function parseBoundary(text: string): Boundary {
  if (text === 'nearest' || text === 'wrap' || text === 'reflect') return text;
  const [match, constant = '0'] = /^constant(?:[=:](.*))?$/.exec(text) ?? /^([-+.\d].*|nan|inf)$/i.exec(text) ?? [];
  if (match) return { constant: parseNumber(constant, "A --boundary's constant") };
  throw new Error(`--boundary takes nearest, wrap, reflect or constant=K, or one for each axis, not '${text}'.`);
}

const listOf = (text: string): string[] => text.split(',').map((part) => part.trim());

function parseRaw(options: StencilCommandOptions): RawLayout | undefined {
  const { type, shape, byteOrder, offset } = options;
  if ((type ?? shape ?? byteOrder ?? offset) === undefined) return undefined;
  if (type === undefined || shape === undefined)
    throw new Error('A raw input needs both --type and --shape. For the type to compute in, use --precision.');
  const sizes = listOf(shape.replaceAll('x', ',')).map((size, axis) =>
    !axis && size === '-1' ? -1 : parseCount(size, 'Each size in --shape', 1),
  );
  return parseRawLayout(options, sizes);
}

function parseSlice(text: string): Slice {
  const slice = listOf(text).map((part) => (part === ':' ? null : parseCount(part, 'An index in --slice', 0)));
  if ([1, 2].includes(slice.filter((index) => index === null).length)) return slice;
  throw new Error(`--slice has a colon for each of the two axes to draw, and an index for the others, not '${text}'.`);
}

export function resolveOptions(input: string, output: string, options: StencilCommandOptions): Settings {
  const { precision, image } = options;
  const names = new Set(['u']);
  const fields = parseNamed('--field', 'FILE', options.field, names);
  const fieldNames = [...names];
  const constants = parseNamed('--constant', 'FILE', options.constant, names);
  const params = parseNamed('--param', 'NUMBER', options.param, names);
  const outputs = parseNamed('--output', 'FILE', options.output, new Set('u'));
  const stray = outputs.find(([name]) => !fieldNames.includes(name));
  if (stray) throw new Error(`--output names '${stray[0]}', which is not a field.`);
  if (precision !== undefined && precision !== 'float32' && precision !== 'float64')
    throw new Error(`--precision must be float32 or float64, not '${precision}'.`);
  if (options.slice !== undefined && image === undefined) throw new Error('--slice needs --image.');
  if (options.checkpointEvery !== undefined && options.checkpoint === undefined)
    throw new Error('--checkpoint-every needs --checkpoint.');
  const boundaries = listOf(options.boundary).map(parseBoundary);
  const everySteps = optional(options.checkpointEvery, (text) => parseCount(text, '--checkpoint-every', 1));
  const settings: Settings = {
    fields: Object.fromEntries([['u', input], ...fields]),
    constants: Object.fromEntries(constants),
    outputs: Object.fromEntries([['u', output], ...outputs]),
    raw: parseRaw(options),
    precision,
    kernel: parseKernel(options.kernel, fieldNames),
    params: Object.fromEntries(params.map(([name, text]) => [name, parseNumber(text, `--param ${name}`)])),
    boundary: boundaries.length > 1 ? boundaries : boundaries[0],
    steps: parseCount(options.steps, '--steps', 0),
    ...parseLimits(options),
    checkpoint: optional(options.checkpoint, (path) => ({ path, everySteps })),
    image,
    slice: optional(options.slice, parseSlice),
  };

  const labelled = (option: string, named: string[][]): Labelled[] =>
    named.map(([name, location]) => [`${option} ${name}`, location]);
  const results: Labelled[] = [['OUT', output], ...labelled('--output', outputs)];
  for (const [label, location] of results)
    if (!formatOf(location!)) throw new Error(`${label} must end in .npy or .zarr, not '${shown(location!)}'.`);
  checkTargets(
    [['IN', input], ...labelled('--field', fields), ...labelled('--constant', constants)],
    [...results, ['--image', image], ['--checkpoint', options.checkpoint]],
  );
  return settings;
}
