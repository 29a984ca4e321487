// Finds the run that a submitter's options describe, or begins it.
import { createHash, randomBytes } from 'node:crypto';
import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { type TypedArrayClass, createDevice } from 'resheap';
import { type OpenedGrid, internals, openGrid } from 'resheap/grid';
import { checkChoice, isUrl } from '../base/checks.js';
import { invalidArgument } from '../base/memory-error.js';
import { checkBoundaries } from '../grid/boundary.js';
import { checkAxes, isSameShape, product, showShape } from '../grid/box.js';
import type { ZarrNode } from '../grid/formats/zarr/nodes.js';
import { cut } from './blocks.js';
import { Ledger, PRECISIONS, type Problem, decode, encode, readManifest, runFolderOf, textOf } from './ledger.js';
import { hashOfModule, isBeneath, portable } from './locations.js';
import type { ClusterOptions } from './options.js';

const { placeOf, storeAt } = internals;
const MAX_HASHED_CELLS = 2 ** 22;

type Inputs = Record<string, OpenedGrid>;

const mapValues = <From, To>(
  named: Readonly<Record<string, From>>,
  change: (value: From, name: string) => To,
): Record<string, To> => Object.fromEntries(Object.entries(named).map(([name, value]) => [name, change(value, name)]));

function typeOf(inputs: Inputs, name: string, { precision = {} }: ClusterOptions): TypedArrayClass {
  if (!Object.hasOwn(precision, name)) return inputs[name].type;
  checkChoice('precision', precision[name], Object.keys(PRECISIONS));
  return PRECISIONS[precision[name]];
}

/** Lines that change with an input. One machine would take long to read a large one, so its files speak for it. */
async function stampsOf(name: string, input: OpenedGrid, location: string): Promise<string[]> {
  const store = storeAt(placeOf(location));
  if (product(input.shape) > MAX_HASHED_CELLS) {
    const isOneKey = input.format !== 'zarr' && store.place.kind === 's3';
    if (isOneKey) return [(await store.get('', { range: [0, 1] }))!.version];
    const stamps = await store.stamps?.().catch(() => {});
    if (stamps) return stamps.sort();
  }
  return [await internals.contentsOf([[name, input]])];
}

async function contentsOf(inputs: Inputs, locations: Record<string, string>): Promise<string> {
  const hash = createHash('sha256');
  for (const name of Object.keys(inputs).sort())
    for (const line of await stampsOf(name, inputs[name], locations[name])) hash.update(`${line}\n`);
  return hash.digest('hex');
}

async function problemOf(options: ClusterOptions, inputs: Inputs): Promise<Problem> {
  const { kernel, constants = {}, precision = {}, params = {}, boundary = 'nearest', steps } = options;
  const { shape } = Object.values(inputs)[0];
  const odd = Object.keys(inputs).find((name) => !isSameShape(inputs[name].shape, shape));
  if (odd) throw invalidArgument(`'${odd}' has the shape ${showShape(inputs[odd].shape)}, not ${showShape(shape)}.`);
  const typesOf = (named: object): Map<string, TypedArrayClass> =>
    new Map(Object.keys(named).map((name) => [name, typeOf(inputs, name, options)]));
  const signature = { fields: typesOf(options.fields), constants: typesOf(constants), rank: shape.length };
  const source = await internals.kernelSourceOf(kernel, signature, params);
  if (source.kind === 'function') throw invalidArgument("A cluster's kernel is a formula or the URL of a module.");
  if (!isDeepStrictEqual(decode(encode(params)), { ...params }))
    throw invalidArgument("A cluster's params are plain data: numbers, text, arrays and objects.");
  return {
    shape,
    fields: mapValues(options.fields, portable),
    constants: mapValues(constants, portable),
    outputs: mapValues(options.outputs, portable),
    precision,
    contents: await contentsOf(inputs, { ...options.fields, ...constants }),
    kernel: isUrl(kernel) ? { module: basename(kernel.pathname), hash: hashOfModule(kernel) } : { formula: kernel },
    radius: internals.radiusOf(options.radius, source, shape.length),
    boundaries: checkBoundaries(boundary, shape.length, [...typesOf(inputs).values()]),
    params,
    steps,
  };
}

/** Returns the array that is there, if any. */
async function checkOutput(name: string, { fields, constants, outputs }: Problem): Promise<ZarrNode | undefined> {
  const output = outputs[name];
  const place = placeOf(output);
  const others = [fields, constants, { ...outputs, [name]: undefined }]
    .flatMap(Object.values)
    .filter(Boolean) as string[];
  try {
    if (place.kind === 'http' || /\.npy$/i.test(output))
      throw new Error('its outputs are Zarr arrays, in a folder or on S3');
    if (others.some((other) => isBeneath(placeOf(other), place) || isBeneath(place, placeOf(other))))
      throw new Error('it is also an input or another output');
    return await internals.checkReplaceable(storeAt(place));
  } catch (cause) {
    throw invalidArgument(`A cluster cannot write ${output}: ${(cause as Error).message}.`, { cause });
  }
}

async function begin(options: ClusterOptions, problem: Problem, inputs: Inputs, workers: number): Promise<Ledger> {
  const { shape, radius, steps } = problem;
  const block = options.block && checkAxes('block', options.block, shape.length, 1);
  const cutting = cut(shape, radius, steps, workers, { block, stepsPerRound: options.stepsPerRound });
  const arrayFor = (name: string): Parameters<typeof internals.newArray>[0] => ({
    type: typeOf(inputs, name, options),
    shape,
    chunks: cutting.chunks,
  });
  const between = mapValues(problem.fields, (_, name) =>
    textOf(internals.newArray({ ...arrayFor(name), compression: 'none' })),
  );
  const last: Record<string, string> = {};
  for (const [name, output] of Object.entries(problem.outputs)) {
    const { attributes, dimensionNames } = inputs[name];
    const [store, old] = [storeAt(placeOf(output)), await checkOutput(name, problem)];
    const document = internals.newArray({ ...arrayFor(name), attributes, dimensionNames });
    last[name] = textOf(store.stage ? document : await internals.beginBeside(store, document, old));
  }
  const ledger = new Ledger({ id: randomBytes(8).toString('hex'), problem, ...cutting, between, last });
  await ledger.begin();
  return ledger;
}

export async function prepare(options: ClusterOptions, workers: number): Promise<Ledger> {
  // It only reads, and its inputs end with it, which the debug layer would call leaks.
  await using device = await createDevice({ debug: false });
  const inputs: Inputs = {};
  for (const [name, location] of Object.entries({ ...options.fields, ...options.constants }))
    inputs[name] = await openGrid(device, portable(location));
  const problem = await problemOf(options, inputs);
  const earlier = await readManifest(runFolderOf(Object.values(problem.outputs)[0]));
  if (earlier) {
    const ledger = new Ledger(earlier);
    if (isDeepStrictEqual(earlier.problem, decode(encode(problem)))) return ledger;
    if (await ledger.lastPassed()) {
      const advice = 'Repeat its command to finish it, or delete that folder.';
      throw invalidArgument(`${ledger.folder} holds an unfinished run with other inputs or options. ${advice}`);
    }
    // Its id and its folder are read from the store, so only what lies beside this run's output is removed.
    await new Ledger({ ...earlier, problem }).remove();
  }
  return await begin(options, problem, inputs, workers);
}
