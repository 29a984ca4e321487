import type { Command } from 'commander';

export function register(program: Command): void {
  program.command('report').description('turn a memory dump into an HTML page');
}
