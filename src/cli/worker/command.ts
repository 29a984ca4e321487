import type { Command } from 'commander';
import { collect } from '../options.js';
import type { WorkerCommandOptions } from './run.js';

export function register(program: Command): void {
  program
    .command('worker')
    .description('compute blocks for resheap stencil --redis, until it is stopped')
    .requiredOption('--redis <url>', 'Valkey or Redis, such as redis://127.0.0.1:6379')
    .option('--budget <size>', 'how much of a block to keep in memory, such as 2GiB')
    .option('--threads <count>', 'threads for each job (default: one for each core)')
    .option('--allow <location>', 'read and write only beneath these (default: the working directory)', collect)
    .option('--module <file>', 'a kernel module that jobs may use', collect)
    .action(async (options: WorkerCommandOptions) => (await import('./run.js')).run(options));
}
