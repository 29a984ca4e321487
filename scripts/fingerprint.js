import { createHash } from 'node:crypto';
import { existsSync, readFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** A hash of the names and bytes of these files, and of all that these folders hold. A missing one counts as empty. */
export function fingerprint(paths) {
  const hash = createHash('sha256');
  function add(path) {
    if (statSync(path).isDirectory()) for (const name of readdirSync(path).sort()) add(join(path, name));
    else hash.update(`\0${path}\0`).update(readFileSync(path));
  }
  paths.filter(existsSync).forEach(add);
  return hash.digest('hex');
}
