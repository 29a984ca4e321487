// `resheap demo`: makes or loads a terrain, erodes it on worker threads within a budget, and draws it.
import { PNG } from 'pngjs';
import { type Device, createDevice } from 'resheap';
import { type OpenedGrid, createGrid, runStencil } from 'resheap/grid';
import {
  NATURAL_TALUS,
  type Overview,
  type Terrain,
  erosion,
  guessTalus,
  overviewOf,
  shade,
} from '../../demo/index.js';
import { formatBytes } from '../../base/units.js';
import { showShape } from '../../grid/box.js';
import { formatOf, pathOf, shown, writeWhole } from '../files.js';
import { openInput, saveOutput } from '../grids.js';
import type { RawOptions } from '../options.js';
import { describeFit, print, printMemory, withProgress } from '../terminal.js';
import { counted } from '../words.js';
import { checkReading } from './doubts.js';
import { isMark, loadRaster, saveRaster } from './raster.js';
import { type DemoOptions, type Settings, resolveOptions } from './settings.js';

const MAX_IMAGE_SIDE = 1400;
const MOUNTAINS = new URL('../demo/mountains.js', import.meta.url);

async function openRaster(
  device: Device,
  location: string,
  { raw }: Settings,
  stated: RawOptions,
): Promise<OpenedGrid> {
  const grid = await openInput(device, location, raw, '--width, the number of cells in a row');
  const { shape, format, dataType } = grid;
  const holds = `${shown(location)} holds ${showShape(shape)} cells of ${dataType}`;
  if (shape.length !== 2 || shape.includes(0)) throw new Error(`${holds}, and a terrain has rows and columns.`);
  if (format === 'raw') checkReading(pathOf(location)!, raw!, stated);
  else if (raw && (raw.shape[1] !== shape[1] || (stated.type ?? dataType) !== dataType))
    throw new Error(`${holds}. Leave out --width and --type, which are for a raw file.`);
  return grid;
}

/** A Zarr array may name its mark for missing cells. */
function nodataOf({ attributes, fillValue }: OpenedGrid): number | undefined {
  const named = [attributes._FillValue, attributes.missing_value, attributes.nodata].find(Number.isFinite);
  return (named as number | undefined) ?? (isMark(Number(fillValue)) ? Number(fillValue) : undefined);
}

/** Returns whether any height is huge or infinite. */
async function fill(u: Terrain, input: OpenedGrid | undefined, settings: Settings): Promise<boolean> {
  const { size, threads, nodata } = settings;
  if (!input) {
    await runStencil({
      fields: { u },
      kernel: MOUNTAINS,
      radius: 0,
      params: { size },
      steps: 1,
      threads,
      trial: false,
    });
    return false;
  }
  const { hasHugeCells, strayMark: mark } = await loadRaster(u, input, nodata);
  await input.close();
  if (mark === undefined || nodata !== undefined) return hasHugeCells;
  throw new Error(
    `${shown(settings.input!)} has cells of ${mark}, far from all its other heights. ` +
      `Give --nodata ${mark} if they are missing, or --nodata nan if they are real.`,
  );
}

async function erode(u: Terrain, talus: number, hasHugeCells: boolean, { steps, threads }: Settings): Promise<void> {
  const result = await withProgress('Eroding', (onProgress) =>
    runStencil({ ...erosion(talus, hasHugeCells), fields: { u }, steps, threads, onProgress }),
  );
  const cellsPerSecond = (u.shape[0] * u.shape[1] * steps) / result.seconds;
  const how = `on ${counted(result.threads, 'thread')}, in ${result.seconds.toFixed(1)} s`;
  print('Erosion', `${counted(steps, 'step')} at a talus of ${talus}, ${how}`);
  const speed = `${(cellsPerSecond / 1e6).toFixed(0)} million cells/s, ${formatBytes(Math.round(cellsPerSecond * 4))}/s`;
  print('Throughput', steps ? `${speed}, at ${counted(result.stepsPerPass, 'step')} a pass` : speed);
}

function encodePicture(before: Overview, after: Overview, talus: number): Buffer {
  const { width, height } = after;
  return PNG.sync.write({ width, height, data: Buffer.from(shade(before, after, talus).buffer) } as PNG, {
    filterType: 4,
  });
}

export async function run(options: DemoOptions): Promise<void> {
  const settings = resolveOptions(options);
  const { size, budget, output, image } = settings;
  await using device = await createDevice({ budget, debug: options.debug });
  const input = settings.input === undefined ? undefined : await openRaster(device, settings.input, settings, options);
  const [height, width] = input?.shape ?? [size, size];
  settings.threads &&= Math.min(settings.threads, height);
  settings.nodata ??= input && nodataOf(input);
  using terrain = createGrid(device, Float32Array, [height, width], { name: 'terrain' });
  const format = output && formatOf(output);
  if (format) await saveOutput(terrain, output, format, input, { dryRun: true });
  print('Terrain', `${width} x ${height} cells, ${describeFit(width * height * 4, budget)}`);

  const hasHugeCells = await fill(terrain, input, settings);
  const talus = settings.talus ?? (input ? guessTalus(terrain) : NATURAL_TALUS);
  const before = overviewOf(terrain, MAX_IMAGE_SIDE);
  await erode(terrain, talus, hasHugeCells, settings);
  const picture = encodePicture(before, overviewOf(terrain, MAX_IMAGE_SIDE), talus);
  if (output !== undefined) await saveRaster(terrain, output, settings.nodata, input);
  writeWhole(image, (write) => write(picture, 0));

  printMemory(device, 'terrain');
  print('Wrote', output === undefined ? image : `${shown(output)}, ${image}`);
}
