// What tells one run from another, as short texts. Checkpoints store them, so a change here needs a new format version.
import { type Box, product, showShape, stridesOf, unravel, wholeBox } from '../box.js';
import { asWords } from '../copier.js';
import { bytesOf } from '../formats/cells.js';
import { dtypeOf } from '../formats/dtype.js';
import { storeAt } from '../formats/keys/open.js';
import { placeOf } from '../formats/keys/place.js';
import type { Grid } from '../grid.js';
import type { KernelSource } from '../kernel-source.js';
import type { Problem } from '../stencil/problem.js';

export type Identity = Record<string, string>;
export type Named = readonly (readonly [name: string, grid: Grid])[];

export interface Subject {
  readonly fields: Named;
  readonly constants: Named;
  readonly from: Named;
  readonly problem: Problem;
  readonly kernel: unknown;
  readonly source: KernelSource;
  readonly params: object;
}

const MAX_TEXT_LENGTH = 400;
/** Older checkpoints have a checksum of only so many runs of a grid with more cells. */
const MAX_UNSAMPLED_CELLS = 2 ** 26;
const SAMPLED_RUNS = 64;
const RUN_CELLS = 4096;

const hex = (word: number): string => (word >>> 0).toString(16).padStart(8, '0');

const byName = <T extends readonly [string, unknown]>(entries: readonly T[]): T[] =>
  entries.toSorted(([a], [b]) => (a < b ? -1 : 1));

async function digestOf(data: string | ArrayBufferView): Promise<string> {
  const bytes = typeof data === 'string' ? new TextEncoder().encode(data) : new Uint8Array(bytesOf(data));
  const digest = new DataView(await crypto.subtle.digest('SHA-256', bytes));
  return `#${hex(digest.getUint32(0))}${hex(digest.getUint32(4))}`;
}

const shortened = async (text: string): Promise<string> =>
  text.length > MAX_TEXT_LENGTH ? `${text.slice(0, 60)}... ${await digestOf(text)}` : text;

/** Unlike JSON it tells apart all that can be posted to a worker, and does not depend on the order of keys. */
async function textOf(value: unknown, parents: readonly unknown[] = []): Promise<string> {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value !== 'object' || !value) return Object.is(value, -0) ? '-0' : String(value);
  if (parents.includes(value)) return `^${parents.indexOf(value)}`;
  const tag = Object.prototype.toString.call(value).slice(8, -1);
  if (ArrayBuffer.isView(value)) return `${tag} ${await digestOf(value)}`;
  if (tag.endsWith('ArrayBuffer')) return `${tag} ${await digestOf(new Uint8Array(value as ArrayBuffer))}`;
  if (tag === 'Date') return `Date ${Number(value)}`;
  if (tag === 'RegExp') return String(value);
  const [path, parts] = [[...parents, value], [] as string[]];
  if (['Array', 'Map', 'Set'].includes(tag)) {
    for (const item of value as unknown[]) parts.push(await textOf(item, path));
    return `[${parts.join(', ')}]`;
  }
  for (const [key, item] of byName(Object.entries(value))) parts.push(`${key}: ${await textOf(item, path)}`);
  return `{${parts.join(', ')}}`;
}

/** Adds words, each mixed with its place in the grid, to two sums. A sum is the same whatever the tiles. */
function addWords(sums: Int32Array, words: Int32Array, begin: number, end: number, place: number): void {
  let [low, high] = sums;
  for (let at = begin, key = Math.imul(place, 0x9e3779b1); at < end; at++, key = (key + 0x9e3779b1) | 0) {
    let mixed = Math.imul(words[at] ^ key, 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0xc2b2ae35);
    low = (low + (mixed ^ (mixed >>> 13))) | 0;
    high = (high + Math.imul(mixed ^ (mixed >>> 16), key | 1)) | 0;
  }
  sums.set([low, high]);
}

/** Steps of the golden ratio are spread evenly, and follow no axis. */
function samplesOf({ shape: whole }: Grid): Box[] {
  if (product(whole) <= MAX_UNSAMPLED_CELLS) return [wholeBox(whole)];
  return Array.from({ length: SAMPLED_RUNS }, (_, run) => {
    const origin = unravel(Math.floor(((0.5 + run * 0.6180339887498949) % 1) * product(whole)), whole);
    return { origin, shape: whole.map(() => 1).with(-1, Math.min(RUN_CELLS, whole.at(-1)! - origin.at(-1)!)) };
  });
}

async function fingerprintOf(grid: Grid, boxes: readonly Box[], signal?: AbortSignal): Promise<string> {
  const [last, gridStrides] = [grid.shape.length - 1, stridesOf(grid.shape)];
  const [sums, scale] = [new Int32Array(2), grid.type.BYTES_PER_ELEMENT === 8 ? 2 : 1];
  for (const box of boxes) {
    for await (const { origin, shape, strides, begin, data } of grid.tilesAsync({ ...box, access: 'read', signal })) {
      const words = asWords(data as Int32Array);
      const walk = (axis: number, at: number, place: number): void => {
        place += origin[axis] * gridStrides[axis];
        if (axis === last) return addWords(sums, words, at * scale, (at + shape[axis]) * scale, place * scale);
        for (let i = 0; i < shape[axis]; i++) walk(axis + 1, at + i * strides[axis], place + i * gridStrides[axis]);
      };
      walk(0, begin, 0);
    }
  }
  return `#${hex(sums[0])}${hex(sums[1])}`;
}

const typeOf = ([name, grid]: Named[number]): string => `${name}: ${dtypeOf(grid.type).name}`;

/** The names, types and cells of grids. */
export async function contentsOf(
  grids: Named,
  signal?: AbortSignal,
  boxesOf = (grid: Grid): Box[] => [wholeBox(grid.shape)],
): Promise<string> {
  const parts: string[] = [];
  for (const [name, grid] of byName(grids))
    parts.push(`${typeOf([name, grid])} ${await fingerprintOf(grid, boxesOf(grid), signal)}`);
  return `{${parts.join(', ')}}`;
}

async function kernelOf({ kernel, source, fields }: Subject): Promise<string> {
  if (source.kind === 'formula') {
    const formulas: [string, string][] =
      typeof kernel === 'string' ? [[fields[0][0], kernel]] : Object.entries(kernel as object);
    const parts = byName(formulas).map(([name, text]) => `${name}: ${text.replace(/\/\*[^]*?\*\/|\s/g, '')}`);
    return shortened(`{${parts.join(', ')}}`);
  }
  if (source.kind === 'function')
    return `function ${await digestOf(`${source.module.default}${source.module.setup ?? ''}`)}`;
  const bytes = source.url.startsWith('file:')
    ? (await storeAt(placeOf(source.url.replace(/[?#].*/, ''))).get(''))!.bytes
    : new Uint8Array(await (await fetch(source.url)).arrayBuffer());
  return `module ${await digestOf(bytes)}`;
}

/** In the order in which differences are reported. */
export async function identityOf(subject: Subject, signal?: AbortSignal): Promise<Identity> {
  const { fields, constants, from, problem, params } = subject;
  return {
    shape: showShape(problem.shape),
    fields: `{${byName(fields).map(typeOf).join(', ')}}`,
    kernel: await kernelOf(subject),
    radius: showShape(problem.radius),
    boundary: await textOf(problem.boundaries),
    params: await shortened(await textOf({ ...params })),
    constants: await contentsOf(constants, signal),
    ...(from.length && { input: await contentsOf(from, signal) }),
  };
}

/** The first key in which `run`, the identity of `subject`, is not that of a checkpoint. */
export async function differenceOf(
  run: Identity,
  saved: Identity,
  { constants, from }: Subject,
  signal?: AbortSignal,
): Promise<string | undefined> {
  for (const key of Object.keys(run)) {
    // Only a run with `from` has an input that is known to be unchanged.
    if (run[key] === saved[key] || (key === 'input' && !(key in saved))) continue;
    const grids = { constants, input: from }[key];
    if (!grids || (await contentsOf(grids, signal, samplesOf)) !== saved[key]) return key;
  }
}
