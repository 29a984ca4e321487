#!/usr/bin/env node
import { program } from 'commander';

program.name('resheap').description("Direct3D 12's memory model for JavaScript");

try {
  await program.parseAsync();
} catch (error) {
  console.error(`resheap: ${(error as Error).message}`);
  process.exitCode = 1;
}
