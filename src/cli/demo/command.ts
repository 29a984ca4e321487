import type { Command } from 'commander';
import type { DemoOptions } from './settings.js';

const EXAMPLES = `
Examples:
  resheap demo --size 16384 --budget 128MiB --steps 20
  resheap demo --input dem.f32 --width 3601 --output eroded.f32`;

export function register(program: Command): void {
  program
    .command('demo')
    .description('erode a terrain that is larger than its memory budget, and draw it')
    .option('--size <cells>', 'the side of the terrain to make (default: 8192)')
    .option('--input <file>', 'erode this raw float32 raster instead; it is only read')
    .option('--width <cells>', 'the length of a row of the input')
    .option('--nodata <value>', "the input's mark for a missing cell, such as -9999, besides NaN and infinities")
    .option('--budget <size>', 'how much of the terrain to keep in memory', '64MiB')
    .option('--steps <count>', 'steps of erosion', '120')
    .option('--threads <count>', 'worker threads (default: one for each core)')
    .option('--talus <drop>', "the largest stable drop between neighbours (default: 0.7, or from the input's slopes)")
    .option('--output <file>', 'write the eroded heights as raw float32')
    .option('--image <file>', 'where to write the picture', 'terrain.png')
    .option('--debug', 'run under the debug layer')
    .addHelpText('after', EXAMPLES)
    .action(async (options: DemoOptions) => (await import('./run.js')).run(options));
}
