import fs from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';

/** What `statfs` calls tmpfs and ramfs. */
const IN_MEMORY = [0x01021994, 0x858458f6];

function isOnWritableDisk(directory: string): boolean {
  try {
    fs.accessSync(directory, fs.constants.W_OK);
    return !IN_MEMORY.includes(fs.statfsSync(directory).type);
  } catch {
    return false;
  }
}

/** Paging to a temporary directory that is itself in memory would free none. */
export function diskDirectory(): string {
  if (isOnWritableDisk(tmpdir())) return tmpdir();
  return ['/var/tmp', join(homedir(), '.cache'), homedir(), process.cwd()].find(isOnWritableDisk) ?? tmpdir();
}

export function uniquePath(directory: string): string {
  return join(directory, `resheap-${process.pid}-${Math.random().toString(36).slice(2)}`);
}
