import type { Command } from 'commander';

const FORMAT = `
A dump is the JSON of device.dump(), of D3D12MemoryAllocator's BuildStatsString or of
VulkanMemoryAllocator's vmaBuildStatsString (2.x or 3.x), or of either's virtual block.
It may be UTF-8 or UTF-16, and gzipped. Limit: 256 MiB.

Example:
  resheap report dump.json --output memory.html`;

export function register(program: Command): void {
  program
    .command('report')
    .description('turn a memory dump into an HTML page')
    .argument('<dump>', 'the dump file')
    .option(
      '-o, --output <file>',
      "where to write the page (default: the dump's name with .html, in the current folder)",
    )
    .addHelpText('after', FORMAT)
    .action(async (path: string, options: { output?: string }) => (await import('./run.js')).run(path, options.output));
}
