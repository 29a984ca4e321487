// Checks the demo's options, so that whatever can be refused is refused before the work starts.
import { statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { KiB, MiB } from '../../base/units.js';
import { parseSize } from '../sizes.js';
import { checkTargets } from '../files.js';

export interface DemoOptions {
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
  width: number;
  height: number;
  budget: number;
  steps: number;
  threads: number;
  talus?: number;
  nodata?: number;
}

const DEFAULT_SIZE = '8192';
/** A square of this side is the largest grid, 1 TiB. */
const MAX_SIZE = 2 ** 19;
/** A round figure that leaves the device room for its tables. */
const MAX_BUDGET = 3840 * MiB;
/** Two of the smallest tiles, and a page to compute in. */
const MIN_BUDGET = 192 * KiB;
/** The most that `runStencil` takes. */
const MAX_THREADS = 256;

function parseCount(text: string, what: string, min: number, max = Number.MAX_SAFE_INTEGER): number {
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new Error(
    `${what} must be a whole number from ${min}${max < Number.MAX_SAFE_INTEGER ? ` to ${max}` : ' up'}, not '${text}'.`,
  );
}

function parseTalus(text: string): number {
  const talus = Math.fround(Number(text));
  if (talus > 0 && talus < Infinity) return Number(text);
  throw new Error(`--talus must be a positive number, not '${text}'.`);
}

function parseNodata(text: string): number {
  if (text.trim() && Number.isFinite(Number(text))) return Number(text);
  throw new Error(`--nodata must be a finite number, not '${text}'. NaN and infinities always count as missing.`);
}

function shapeOf({ size, input, width, nodata }: DemoOptions): [width: number, height: number] {
  if (input === undefined) {
    if (width !== undefined) throw new Error('--width describes an --input file. For a made terrain, use --size.');
    if (nodata !== undefined) throw new Error('--nodata describes an --input file.');
    const side = parseCount(size ?? DEFAULT_SIZE, '--size', 1, MAX_SIZE);
    return [side, side];
  }
  if (size !== undefined) throw new Error('--size is for a made terrain. With --input, give --width alone.');
  if (width === undefined) throw new Error('--input needs --width, the number of cells in a row.');
  const columns = parseCount(width, '--width', 1);
  const bytes = statSync(input).size;
  if (bytes > 0 && bytes % (columns * 4) === 0) return [columns, bytes / (columns * 4)];
  throw new Error(
    `${input} has ${bytes} bytes, which is not one or more rows of ${columns} float32 cells (${columns * 4} bytes each).`,
  );
}

export function resolveOptions(options: DemoOptions): Settings {
  const { input, output, image } = options;
  const [width, height] = shapeOf(options);
  const budget = parseSize(options.budget, '--budget');
  if (budget > MAX_BUDGET) {
    throw new Error(
      `--budget must be at most ${MAX_BUDGET / MiB}MiB, to fit in Wasm's 4 GiB, not '${options.budget}'.`,
    );
  }
  const steps = parseCount(options.steps, '--steps', 0);
  const talus = options.talus === undefined ? undefined : parseTalus(options.talus);
  const nodata = options.nodata === undefined ? undefined : parseNodata(options.nodata);
  if (budget < MIN_BUDGET)
    throw new Error(`A budget of ${options.budget} is too small. Use --budget ${MIN_BUDGET / KiB}KiB or more.`);
  const wanted = options.threads === undefined ? availableParallelism() : parseCount(options.threads, '--threads', 1);
  const threads = Math.min(wanted, height, MAX_THREADS);
  checkTargets(
    [['--input', input]],
    [
      ['--output', output],
      ['--image', image],
    ],
  );
  return { input, output, image, width, height, budget, steps, threads, talus, nodata };
}
