// The files of a command that runs for long: an input is never written, and a result appears whole or not at all.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { moveAll } from '../runtime/platform/move-all.js';

type Write = (bytes: NodeJS.ArrayBufferView, at: number) => void;
/** A location, after the option or argument that gave it. */
export type Labelled = readonly [label: string, location: string | undefined];

/** `undefined` for a server's. */
export function pathOf(location: string): string | undefined {
  if (location.startsWith('file:')) return fileURLToPath(location);
  return /^[a-z][a-z\d+.-]+:\/\//i.test(location) ? undefined : location;
}

/** For messages. A URL's password and query may be credentials. */
export const shown = (location: string): string =>
  pathOf(location) === undefined ? location.replace(/\/\/[^/]*@/, '//').replace(/[?#].*/s, '') : location;

export function formatOf(location: string): 'npy' | 'zarr' | undefined {
  const name = shown(location).replace(/[/\\]+$/, '');
  if (/\.npy$/i.test(name)) return 'npy';
  return /\.zarr([/\\][^.]*)?$/i.test(name) ? 'zarr' : undefined;
}

/** The file that a path leads to through any symbolic links, whether or not it exists yet. */
function destinationOf(path: string): string {
  if (fs.existsSync(path)) return fs.realpathSync.native(path);
  if (!fs.existsSync(dirname(path))) throw new Error(`the folder ${dirname(path)} does not exist`);
  const folder = fs.realpathSync.native(dirname(path));
  const isLink = fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? destinationOf(resolve(folder, fs.readlinkSync(path))) : join(folder, basename(path));
}

/** Of a location, and then of each folder around it. They are equal for two names of one file. */
function identitiesOf(location: string): string[] {
  const path = pathOf(location);
  if (path === undefined) {
    // A bucket is also served over HTTP, with its name in the host or in the path.
    const key = shown(location).replace(/^\w+:\/\/(([\w.-]+?)\.s3[\w.-]*\.amazonaws\.com\/)?/, '$2/');
    const parts = key.split('/').filter(Boolean);
    if (/^http/i.test(location) && key.startsWith('/')) parts.shift();
    return parts.map((_, back) => `server:${parts.slice(0, parts.length - back).join('/')}`);
  }
  const identities: string[] = [];
  for (let at = destinationOf(path), last; at !== last; last = at, at = dirname(at)) {
    const stats = fs.statSync(at, { bigint: true, throwIfNoEntry: false });
    identities.push(stats ? `${stats.dev}:${stats.ino}` : at);
  }
  return identities;
}

function checkWritable(path: string, mayBeFolder: boolean): void {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (!path || (stats && !stats.isFile() && !(mayBeFolder && stats.isDirectory())))
    throw new Error('it is not a regular file');
  if (stats) fs.accessSync(path, fs.constants.W_OK);
  fs.accessSync(dirname(destinationOf(path)), fs.constants.W_OK);
}

/** Refuses targets that cannot be written, or that overlap an input or each other under any name. */
export function checkTargets(inputs: readonly Labelled[], targets: readonly Labelled[]): void {
  const taken: [label: string, identities: string[]][] = [];
  for (const [label, location] of inputs) {
    if (location === undefined) continue;
    const path = pathOf(location);
    if (path !== undefined && !fs.existsSync(path)) throw new Error(`The input ${location} does not exist.`);
    taken.push([label, identitiesOf(location)]);
  }
  for (const [label, location] of targets) {
    if (location === undefined) continue;
    const [path, what] = [pathOf(location), `${label} ${shown(location)}`];
    try {
      if (path !== undefined) checkWritable(path, label === '--checkpoint' || formatOf(location) === 'zarr');
      else if (label === '--image' || !/^s3:/i.test(location)) throw new Error('it must be a path');
    } catch (cause) {
      throw new Error(`${what} cannot be written: ${(cause as Error).message}.`, { cause });
    }
    const own = identitiesOf(location);
    for (const [other, identities] of taken) {
      if (!own.includes(identities[0]) && !identities.includes(own[0])) continue;
      const relation =
        own[0] === identities[0] ? 'is the same file as' : own.includes(identities[0]) ? 'is inside' : 'holds';
      throw new Error(`${what} ${relation} ${other}. Give ${label} another path.`);
    }
    taken.push([label, own]);
  }
}

/** Writes beside the target, and renames once the disk has every byte. */
export function writeWhole(path: string, produce: (write: Write) => void): void {
  const destination = destinationOf(pathOf(path)!);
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
