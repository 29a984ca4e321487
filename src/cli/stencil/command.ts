import type { Command } from 'commander';
import { collect, declareRawOptions } from '../options.js';
import type { StencilCommandOptions } from './settings.js';

const EXAMPLES = `
IN is the field u. It is a .npy file, a Zarr array or a raw file, at a path or an http(s): or s3: URL, and is only read.
OUT ends in .npy or .zarr, and appears whole or not at all.

Examples:
  resheap stencil in.npy out.zarr --steps 100 --param alpha=0.1 --boundary wrap \\
    --kernel 'u + alpha * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4 * u)'
  resheap stencil u.npy out.npy --field old=u.npy --constant v=speed.zarr --steps 5000 --checkpoint run.zarr \\
    --kernel 'u = 2 * u - old + v * (u[-1,0] + u[1,0] + u[0,-1] + u[0,1] - 4 * u)' --kernel 'old = u'`;

export function register(program: Command): void {
  const command = program
    .command('stencil')
    .description('run a formula on a grid of any size')
    .argument('<in>', 'the grid to start from')
    .argument('<out>', 'where to write the result')
    .requiredOption('--kernel <formula>', "a cell's next value; for several fields, NAME=FORMULA for each", collect)
    .option('--steps <count>', 'how many steps', '1')
    .option('--param <name=number>', 'a number that a formula names', collect)
    .option('--field <name=file>', 'another grid that advances', collect)
    .option('--constant <name=file>', 'a grid that is only read', collect)
    .option('--output <name=file>', 'where to write another field', collect)
    .option('--boundary <rules>', 'nearest, wrap, reflect or constant=K, or one for each axis: wrap,nearest', 'nearest')
    .option('--precision <type>', 'float32 or float64 (default: the smaller that holds the input exactly)')
    .option('--budget <size>', 'how much of the grids to keep in memory, such as 512MiB or 1gb')
    .option('--threads <count>', 'worker threads (default: one for each core)')
    .option('--checkpoint <folder>', 'save the run there now and then, and resume from it')
    .option('--checkpoint-every <steps>', 'how often (default: as often as costs 5% of the run)')
    .option('--image <file>', 'also draw u as a PNG')
    .option('--slice <indices>', 'the plane to draw, such as 40,:,: (default: the middle one of the last two axes)')
    .option('--redis <url>', 'run on the cluster of this Valkey or Redis; see resheap worker')
    .option('--shape <sizes>', 'of a raw input, slowest axis first, such as 1200,3600');
  declareRawOptions(command)
    .addHelpText('after', EXAMPLES)
    .action(async (input: string, output: string, options: StencilCommandOptions) => {
      const settings = (await import('./settings.js')).resolveOptions(input, output, options);
      if (options.redis === undefined) await (await import('./run.js')).run(settings);
      else await (await import('./submit.js')).submit(settings, options.redis);
    });
}
