import fs from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { attempt } from './attempt.js';

/** What `statfs` calls tmpfs and ramfs. */
const IN_MEMORY = [0x01021994, 0x858458f6];

/** Any of these may throw: there may be no home, and no permission to ask. */
const CANDIDATES: readonly (() => string)[] = [
  tmpdir,
  () => '/var/tmp',
  () => join(homedir(), '.cache'),
  homedir,
  () => process.cwd(),
  () => '/dev/shm',
];

function isWritable(directory: string): boolean {
  fs.accessSync(directory, fs.constants.W_OK);
  return (
    (process as { permission?: { has(...what: string[]): boolean } }).permission?.has(
      'fs.write',
      join(directory, 'resheap'),
    ) ?? true
  );
}

/** Paging to a temporary directory that is itself in memory would free none, so that is the last choice. */
export function diskDirectory(preferred?: string): string {
  let inMemory: string | undefined;
  for (const find of [() => preferred, ...CANDIDATES]) {
    const directory = attempt(find);
    if (!directory || !attempt(() => isWritable(directory))) continue;
    if (!attempt(() => IN_MEMORY.includes(fs.statfsSync(directory).type))) return directory;
    inMemory ??= directory;
  }
  return inMemory ?? tmpdir();
}

export function uniquePath(directory: string): string {
  return join(directory, `resheap-${process.pid}-${Math.random().toString(36).slice(2)}`);
}
