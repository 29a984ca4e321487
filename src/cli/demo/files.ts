// The demo's files: the input is never written, and a result appears whole or not at all.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { moveAll } from '../../runtime/platform/move-all.js';

type Write = (bytes: NodeJS.ArrayBufferView, at: number) => void;

export function sizeOfInput(path: string): number {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new Error(`The input ${path} ${stats ? 'is not a regular file' : 'does not exist'}.`);
  return stats.size;
}

/** The file that a path leads to through any symbolic links, whether or not it exists yet. */
function destinationOf(path: string): string {
  if (fs.existsSync(path)) return fs.realpathSync.native(path);
  const folder = fs.realpathSync.native(dirname(path));
  const isLink = fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? destinationOf(resolve(folder, fs.readlinkSync(path))) : join(folder, basename(path));
}

/** Equal for two names of one file. */
function identityOf(path: string): string {
  const stats = fs.statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats ? `${stats.dev}:${stats.ino}` : destinationOf(path);
}

function checkWritable(path: string): void {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (!path || (stats && !stats.isFile())) throw new Error('it is not a regular file');
  if (stats) fs.accessSync(path, fs.constants.W_OK);
  fs.accessSync(dirname(destinationOf(path)), fs.constants.W_OK);
}

/** Refuses targets, by option, that cannot be written, or that are the input or each other under any name. */
export function checkTargets(input: string | undefined, targets: Record<string, string | undefined>): void {
  const taken = new Map(input === undefined ? [] : [[identityOf(input), '--input']]);
  for (const [option, path] of Object.entries(targets)) {
    if (path === undefined) continue;
    try {
      checkWritable(path);
    } catch (cause) {
      throw new Error(`${option} ${path} cannot be written: ${(cause as Error).message}.`, { cause });
    }
    const other = taken.get(identityOf(path));
    if (other) throw new Error(`${option} ${path} is the same file as ${other}. Give ${option} another path.`);
    taken.set(identityOf(path), option);
  }
}

/** Writes beside the target, and renames once the disk has every byte. */
export function writeWhole(path: string, produce: (write: Write) => void): void {
  const destination = destinationOf(path);
  const partial = join(dirname(destination), `.resheap-${randomUUID()}.partial`);
  try {
    const file = fs.openSync(partial, 'wx', fs.statSync(destination, { throwIfNoEntry: false })?.mode);
    try {
      produce((bytes, at) => {
        const { byteLength } = bytes;
        moveAll('write', at, byteLength, (done) => fs.writeSync(file, bytes, done, byteLength - done, at + done));
      });
      fs.fsyncSync(file);
    } finally {
      fs.closeSync(file);
    }
    fs.renameSync(partial, destination);
  } catch (cause) {
    fs.rmSync(partial, { force: true });
    throw new Error(`${path} was not written: ${(cause as Error).message}`, { cause });
  }
}
