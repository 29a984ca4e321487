// `resheap demo`: makes or loads a terrain, erodes it on worker threads within a budget, and draws it.
import { SingleBar } from 'cli-progress';
import { PNG } from 'pngjs';
import { type Device, createDevice } from 'resheap';
import {
  NATURAL_TALUS,
  type Overview,
  type Terrain,
  chunkLengthFor,
  guessTalus,
  overviewOf,
  shade,
} from '../../demo/index.js';
import { formatBytes } from '../../base/units.js';
import { Crew } from './crew.js';
import { writeWhole } from './files.js';
import { loadRaster, saveRaster } from './raster.js';
import { type DemoOptions, type Settings, resolveOptions } from './settings.js';

const MAX_IMAGE_SIDE = 1400;
/** The main thread and the library's own threads are attached to the device too. */
const OTHER_THREADS = 4;

const print = (label: string, text: string): void => console.log(`${label.padEnd(12)}${text}`);

async function erodeWithProgress(crew: Crew, steps: number, talus: number): Promise<void> {
  // With linewrap left on, Ctrl-C leaves the terminal as it was.
  const style = { barCompleteChar: '█', barIncompleteChar: '░', clearOnComplete: true, linewrap: true };
  const bar = new SingleBar({ format: 'Eroding     {bar} {value}/{total} steps', ...style });
  bar.start(steps, 0);
  await crew.perform({ job: 'erode', steps, talus }, () => bar.increment()).finally(() => bar.stop());
}

/** Returns how the terrain looked at first, and the talus that it was eroded to. */
async function simulate(
  device: Device,
  terrain: Terrain,
  settings: Settings,
): Promise<{ before: Overview; talus: number }> {
  const { input, steps } = settings;
  const threads = Math.min(settings.threads, device.limits.maxThreads - OTHER_THREADS);
  await using crew = new Crew(device, terrain, threads);
  if (input === undefined) await crew.perform({ job: 'raise' });
  else loadRaster(device, terrain, input, settings.nodata);
  const talus = settings.talus ?? (input === undefined ? NATURAL_TALUS : guessTalus(terrain));
  const before = overviewOf(terrain, MAX_IMAGE_SIDE);

  const start = performance.now();
  await erodeWithProgress(crew, steps, talus);
  const seconds = (performance.now() - start) / 1000;
  await crew.perform({ job: 'finish' });
  const cellsPerSecond = (terrain.heights.length * steps) / seconds;
  const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;
  print(
    'Erosion',
    `${counted(steps, 'step')} at a talus of ${talus}, on ${counted(threads, 'thread')}, in ${seconds.toFixed(1)} s`,
  );
  print(
    'Throughput',
    `${(cellsPerSecond / 1e6).toFixed(0)} million cells/s, ${formatBytes(Math.round(cellsPerSecond * 4))}/s`,
  );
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
  const chunkLength = chunkLengthFor(width, budget, settings.threads);
  using heights = device.createPagedArray(Float32Array, width * height, { chunkLength, name: 'terrain' });
  const terrain = { heights, width };
  const bytes = width * height * 4;
  const fit = bytes < budget ? 'within' : `${(bytes / budget).toFixed(1)}x`;
  print('Terrain', `${width} x ${height} cells, ${formatBytes(bytes)}: ${fit} the budget of ${formatBytes(budget)}`);

  const { before, talus } = await simulate(device, terrain, settings);
  if (output !== undefined) saveRaster(terrain, output, settings.nodata);
  const picture = encodePicture(before, overviewOf(terrain, MAX_IMAGE_SIDE), talus);
  writeWhole(image, (write) => write(picture));

  const { bytesPagedIn, bytesPagedOut, peakBytesInMemory } = device.stats();
  print('Paged', `${formatBytes(bytesPagedIn)} in, ${formatBytes(bytesPagedOut)} out`);
  const peakBytes = process.resourceUsage().maxRSS * 1024;
  print('Peak memory', `${formatBytes(peakBytes)} for the process, ${formatBytes(peakBytesInMemory)} of it terrain`);
  print('Wrote', output === undefined ? image : `${output}, ${image}`);
}
