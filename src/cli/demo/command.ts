import type { Command } from 'commander';

export function register(program: Command): void {
  program.command('demo').description('run a simulation larger than its memory budget');
}
