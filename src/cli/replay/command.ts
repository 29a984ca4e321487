import type { Command } from 'commander';

export function register(program: Command): void {
  program.command('replay').description('show what an access trace pages in at each budget');
}
