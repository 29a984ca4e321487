#!/usr/bin/env node
// A command's file only declares its options. Its action imports the rest, so no command loads another's dependencies.
import { createRequire } from 'node:module';
import { program } from 'commander';
import { register as registerDemo } from './demo/command.js';
import { register as registerReplay } from './replay/command.js';
import { register as registerReport } from './report/command.js';
import { register as registerStencil } from './stencil/command.js';
import { register as registerWorker } from './worker/command.js';

const { version } = createRequire(import.meta.url)('resheap/package.json') as { version: string };
program.name('resheap').version(version).description('Simulations on grids larger than memory, and reports on memory');
for (const register of [registerStencil, registerWorker, registerDemo, registerReport, registerReplay])
  register(program);

try {
  await program.parseAsync();
} catch (error) {
  console.error(`resheap: ${(error as Error).message}`);
  process.exitCode = 1;
}
