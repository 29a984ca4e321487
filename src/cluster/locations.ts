// Where a run may read and write.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { internals } from 'resheap/grid';
import { show } from '../base/checks.js';
import { invalidArgument } from '../base/memory-error.js';
import { type Place, nameOf } from '../grid/formats/keys/store.js';

/** A location in the form that any machine can use. It travels through the queue, so it may hold no secret. */
export function portable(location: string): string {
  if (typeof location !== 'string') throw invalidArgument(`A cluster's locations are strings, not ${show(location)}.`);
  const name = nameOf(internals.placeOf(location));
  if (!/^https?:\/\/([^/]*@|.*\?)/is.test(location)) return name;
  throw invalidArgument(`The URL of ${name} has a password or a query, which a cluster would have to pass on.`);
}

/** Follows links as far as the path exists. */
const real = (path: string): string =>
  existsSync(path) ? realpathSync(path) : join(real(dirname(path)), basename(path));

/** Whether the first is the second, or lies beneath it. */
export function isBeneath(place: Place, root: Place): boolean {
  const [inner, outer] = [place, root].map((one) => (one.kind === 'folder' ? real(nameOf(one)) : nameOf(one)));
  const separator = root.kind === 'folder' ? sep : '/';
  // A server may decode these into a way out.
  const mayEscape = place.kind === 'http' && /%(2e|2f|5c|25)/i.test(inner.slice(outer.length));
  return !mayEscape && (inner + separator).startsWith(outer.endsWith(separator) ? outer : outer + separator);
}

/** Machines know a kernel's module by its contents, wherever each keeps it. */
export const hashOfModule = (url: URL): string => createHash('sha256').update(readFileSync(url)).digest('hex');
