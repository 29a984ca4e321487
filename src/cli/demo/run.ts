// `resheap demo`: makes or loads a terrain, erodes it on worker threads within a budget, and draws it.
import { SingleBar } from 'cli-progress';
import { PNG } from 'pngjs';
import { createDevice } from 'resheap';
import { type StencilResult, createGrid, runStencil } from 'resheap/grid';
import {
  type Erosion,
  NATURAL_TALUS,
  type Overview,
  type Terrain,
  erosion,
  guessTalus,
  overviewOf,
  shade,
} from '../../demo/index.js';
import { formatBytes } from '../../base/units.js';
import { writeWhole } from '../files.js';
import { loadRaster, saveRaster } from './raster.js';
import { type DemoOptions, type Settings, resolveOptions } from './settings.js';

const MAX_IMAGE_SIDE = 1400;
const MOUNTAINS = new URL('../demo/mountains.js', import.meta.url);

const print = (label: string, text: string): void => console.log(`${label.padEnd(12)}${text}`);
const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

async function erodeWithProgress(u: Terrain, options: Erosion, { steps, threads }: Settings): Promise<StencilResult> {
  // With linewrap left on, Ctrl-C leaves the terminal as it was.
  const style = { barCompleteChar: '█', barIncompleteChar: '░', clearOnComplete: true, linewrap: true };
  const bar = new SingleBar({ format: 'Eroding     {bar} {percentage}% of {total} steps', ...style });
  bar.start(steps, 0);
  const onProgress = ({ fraction }: { fraction: number }): void => bar.update(fraction * steps);
  return runStencil({ ...options, fields: { u }, steps, threads, onProgress }).finally(() => bar.stop());
}

/** Returns how the terrain looked at first, and the talus that it was eroded to. */
async function simulate(u: Terrain, settings: Settings): Promise<{ before: Overview; talus: number }> {
  const { input, steps, threads, width, height } = settings;
  let hasHugeCells = false;
  if (input !== undefined) hasHugeCells = loadRaster(u, input, settings.nodata);
  else
    await runStencil({
      fields: { u },
      kernel: MOUNTAINS,
      radius: 0,
      params: { size: width },
      steps: 1,
      threads,
      trial: false,
    });
  const talus = settings.talus ?? (input === undefined ? NATURAL_TALUS : guessTalus(u));
  const before = overviewOf(u, MAX_IMAGE_SIDE);

  const result = await erodeWithProgress(u, erosion(talus, hasHugeCells), settings);
  const cellsPerSecond = (width * height * steps) / result.seconds;
  const how = `on ${counted(result.threads, 'thread')}, in ${result.seconds.toFixed(1)} s`;
  print('Erosion', `${counted(steps, 'step')} at a talus of ${talus}, ${how}`);
  const speed = `${(cellsPerSecond / 1e6).toFixed(0)} million cells/s, ${formatBytes(Math.round(cellsPerSecond * 4))}/s`;
  print('Throughput', steps ? `${speed}, at ${counted(result.stepsPerPass, 'step')} a pass` : speed);
  return { before, talus };
}

function encodePicture(before: Overview, after: Overview, talus: number): Buffer {
  const { width, height } = after;
  return PNG.sync.write({ width, height, data: Buffer.from(shade(before, after, talus).buffer) } as PNG, {
    filterType: 4,
  });
}

export async function run(options: DemoOptions): Promise<void> {
  const settings = resolveOptions(options);
  const { width, height, budget, output, image } = settings;
  await using device = await createDevice({ budget, debug: options.debug });
  using terrain = createGrid(device, Float32Array, [height, width], { name: 'terrain' });
  const bytes = width * height * 4;
  const fit = bytes < budget ? 'within' : `${(bytes / budget).toFixed(1)}x`;
  print('Terrain', `${width} x ${height} cells, ${formatBytes(bytes)}: ${fit} the budget of ${formatBytes(budget)}`);

  const { before, talus } = await simulate(terrain, settings);
  if (output !== undefined) saveRaster(terrain, output, settings.nodata);
  const picture = encodePicture(before, overviewOf(terrain, MAX_IMAGE_SIDE), talus);
  writeWhole(image, (write) => write(picture, 0));

  const { bytesPagedIn, bytesPagedOut, peakBytesInMemory } = device.stats();
  print('Paged', `${formatBytes(bytesPagedIn)} in, ${formatBytes(bytesPagedOut)} out`);
  const peakBytes = process.resourceUsage().maxRSS * 1024;
  print('Peak memory', `${formatBytes(peakBytes)} for the process, ${formatBytes(peakBytesInMemory)} of it terrain`);
  print('Wrote', output === undefined ? image : `${output}, ${image}`);
}
