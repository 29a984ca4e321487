import type { Command } from 'commander';
import { declareRawOptions } from '../options.js';
import type { DemoOptions } from './settings.js';

const EXAMPLES = `
Examples:
  resheap demo --size 16384 --budget 128MiB --steps 20
  resheap demo --input dem.f32 --width 3601 --output eroded.f32
  resheap demo --input N46E007.hgt --width 3601 --type int16 --byte-order big --nodata -32768 --output eroded.npy`;

export function register(program: Command): void {
  const command = program
    .command('demo')
    .description('erode a terrain that is larger than its memory budget, and draw it')
    .option('--size <cells>', 'the side of the terrain to make (default: 8192)')
    .option('--input <file>', 'erode this .npy, Zarr or raw raster instead; it is only read')
    .option('--width <cells>', 'the length of a row of a raw input')
    .option('--nodata <value>', "the input's mark for a missing cell, such as -9999, besides NaN and infinities")
    .option('--budget <size>', 'how much of the terrain to keep in memory', '64MiB')
    .option('--steps <count>', 'steps of erosion', '120')
    .option('--threads <count>', 'threads (default: one for each core, unless the run is short)')
    .option('--talus <drop>', "the largest stable drop between neighbours (default: 0.7, or from the input's slopes)")
    .option('--output <file>', 'write the eroded heights as float32: .npy, .zarr, or else raw')
    .option('--image <file>', 'where to write the picture', 'terrain.png')
    .option('--debug', 'run under the debug layer');
  declareRawOptions(command, 'float32')
    .addHelpText('after', EXAMPLES)
    .action(async (options: DemoOptions) => (await import('./run.js')).run(options));
}
