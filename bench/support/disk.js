// What the disk suites share: their sizes, a folder for large files, and a way to make the data exceed the memory left.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const MiB = 2 ** 20;
const given = JSON.parse(process.env.RESHEAP_BENCH_DISK ?? '{}');

/** In bytes. `left` is the memory that the system is left with, page cache included. */
export const diskSettings = {
  data: Number(given.data ?? 8192) * MiB,
  budget: Number(given.budget ?? 1024) * MiB,
  left: Number(given.left ?? 3072) * MiB,
  threads: Number(given.threads ?? 2),
};

/** A new folder, which is removed when the process ends. The temporary directory is not used, since it may be RAM. */
export function scratchDirectory() {
  const parent = given.directory ?? fileURLToPath(new URL('../../build/', import.meta.url));
  mkdirSync(parent, { recursive: true });
  const directory = mkdtempSync(join(parent, 'disk-'));
  process.once('exit', () => rmSync(directory, { recursive: true, force: true }));
  process.once('SIGINT', () => process.exit(130)).once('SIGTERM', () => process.exit(143));
  return directory;
}

/**
 * Has a child process hold all the memory that is available but `left` bytes. Resolves to a function that ends it, and
 * throws if it had ended early, since the figures would then be of the page cache.
 */
export async function holdMemory(left = diskSettings.left) {
  const holder = fork(new URL('memory-holder.js', import.meta.url), [left], { execArgv: [] });
  const ended = once(holder, 'exit');
  const fail = () => Promise.reject(new Error('The process that holds the memory has ended.'));
  await Promise.race([once(holder, 'message'), ended.then(fail)]);
  return async () => {
    holder.kill('SIGTERM');
    const [, signal] = await ended;
    if (signal !== 'SIGTERM') await fail();
  };
}
