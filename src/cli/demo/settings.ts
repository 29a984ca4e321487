// Checks the demo's options, so that whatever can be refused is refused before the work starts.
import { KiB, MiB } from '../../base/units.js';
import { checkTargets, formatOf, pathOf, shown } from '../files.js';
import { type RawLayout, parseRawLayout } from '../grids.js';
import { MAX_BUDGET, MAX_THREADS, type RawOptions, parseCount, parseNumber } from '../options.js';
import { parseSize } from '../sizes.js';

export interface DemoOptions extends RawOptions {
  size?: string;
  input?: string;
  width?: string;
  nodata?: string;
  budget: string;
  steps: string;
  threads?: string;
  talus?: string;
  output?: string;
  image: string;
  debug?: boolean;
}

export interface Settings extends Pick<DemoOptions, 'input' | 'output' | 'image'> {
  /** Of a made terrain. */
  size: number;
  /** If a width was given. */
  raw?: RawLayout;
  budget: number;
  steps: number;
  threads?: number;
  talus?: number;
  nodata?: number;
}

const DEFAULT_SIZE = '8192';
/** A square of this side is the largest grid, 1 TiB. */
const MAX_SIZE = 2 ** 19;
/** Two of the smallest tiles, and a page to compute in. */
const MIN_BUDGET = 192 * KiB;

function parseTalus(text: string): number {
  const talus = Math.fround(Number(text));
  if (talus > 0 && talus < Infinity) return Number(text);
  throw new Error(`--talus must be a positive number, not '${text}'.`);
}

function rawLayoutOf(options: DemoOptions): RawLayout | undefined {
  const { size, input, width, nodata, type, byteOrder, offset } = options;
  const ofRaw = { '--type': type, '--byte-order': byteOrder, '--offset': offset };
  const firstOf = (given: object): string | undefined =>
    Object.entries(given).find(([, text]) => text !== undefined)?.[0];
  if (input === undefined) {
    if (width !== undefined) throw new Error('--width describes an --input file. For a made terrain, use --size.');
    const stray = firstOf({ '--nodata': nodata, ...ofRaw });
    if (stray) throw new Error(`${stray} describes an --input file.`);
  } else if (size !== undefined) throw new Error('--size is for a made terrain. An --input has its own.');
  if (width === undefined && firstOf(ofRaw))
    throw new Error(`${firstOf(ofRaw)} is for a raw input, which needs --width.`);
  if (width === undefined) return undefined;
  return parseRawLayout({ ...options, type: type ?? 'float32' }, [-1, parseCount(width, '--width', 1)]);
}

export function resolveOptions(options: DemoOptions): Settings {
  const { input, output, image } = options;
  const raw = rawLayoutOf(options);
  const size = parseCount(options.size ?? DEFAULT_SIZE, '--size', 1, MAX_SIZE);
  const budget = parseSize(options.budget, '--budget');
  if (budget > MAX_BUDGET) {
    throw new Error(
      `--budget must be at most ${MAX_BUDGET / MiB}MiB, to fit in Wasm's 4 GiB, not '${options.budget}'.`,
    );
  }
  const steps = parseCount(options.steps, '--steps', 0);
  const talus = options.talus === undefined ? undefined : parseTalus(options.talus);
  const nodata = options.nodata === undefined ? undefined : parseNumber(options.nodata, '--nodata');
  if (budget < MIN_BUDGET)
    throw new Error(`A budget of ${options.budget} is too small. Use --budget ${MIN_BUDGET / KiB}KiB or more.`);
  const threads =
    options.threads === undefined ? undefined : Math.min(parseCount(options.threads, '--threads', 1), MAX_THREADS);
  if (output !== undefined && pathOf(output) === undefined && !formatOf(output))
    throw new Error(`--output ${shown(output)} is on a server, so it must end in .npy or .zarr.`);
  checkTargets(
    [['--input', input]],
    [
      ['--output', output],
      ['--image', image],
    ],
  );
  return { input, output, image, size, raw, budget, steps, threads, talus, nodata };
}
