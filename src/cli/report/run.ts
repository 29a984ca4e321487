import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { parse } from 'node:path';
import { MiB, formatBytes } from '../../base/units.js';
import { type Dump, readDump } from './dump.js';
import { pageOf, summaryOf } from './page.js';

const MAX_FILE_BYTES = 256 * MiB;

/** D3D12MemoryAllocator writes UTF-16. JSON starts with an ASCII character, so even without a BOM two bytes tell. */
function decode(file: Buffer): string {
  const encoding =
    file[0] === 0xfe || file[0] === 0 ? 'utf-16be' : file[0] === 0xff || file[1] === 0 ? 'utf-16le' : 'utf-8';
  // A C string may have been saved with its terminator.
  return new TextDecoder(encoding).decode(file).replace(/\0$/, '');
}

function load(path: string): Dump {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found || found.isDirectory())
    throw new Error(`${path} ${found ? 'is a directory, not a memory dump' : 'does not exist'}.`);
  const { size } = found;
  if (size > MAX_FILE_BYTES)
    throw new Error(`${path} has ${formatBytes(size)}, and the limit is ${formatBytes(MAX_FILE_BYTES)}.`);
  const file = readFileSync(path);
  try {
    return readDump(JSON.parse(decode(file)));
  } catch (error) {
    throw new Error(`${path} is not a memory dump: ${(error as Error).message.replace(/\p{Cc}/gu, ' ')}.`, {
      cause: error,
    });
  }
}

export function run(path: string, output = `${parse(path).name}.html`): void {
  const dump = load(path);
  const [source, target] = [statSync(path), statSync(output, { throwIfNoEntry: false })];
  if (target?.ino === source.ino && target.dev === source.dev) {
    throw new Error(`The page would replace ${path}. Name another file with --output.`);
  }
  writeFileSync(output, pageOf(parse(path).base, dump));
  console.log([summaryOf(dump.totals), ...dump.notes, `Wrote ${output}`].join('\n'));
}
