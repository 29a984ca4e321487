import { writeFile } from 'node:fs/promises';
import { basename, parse } from 'node:path';
import { MiB } from '../../base/units.js';
import { isSameFile, readInput } from '../input.js';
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

async function load(path: string): Promise<Dump> {
  const file = await readInput(path, 'a memory dump', MAX_FILE_BYTES);
  try {
    return readDump(JSON.parse(decode(file)));
  } catch (error) {
    throw new Error(`${path} is not a memory dump: ${(error as Error).message.replace(/\p{Cc}/gu, ' ')}.`, {
      cause: error,
    });
  }
}

export async function run(path: string, output = `${parse(path.replace(/\.gz$/i, '')).name}.html`): Promise<void> {
  const dump = await load(path);
  if (await isSameFile(path, output))
    throw new Error(`The page would replace ${path}. Name another file with --output.`);
  await writeFile(output, pageOf(basename(path), dump));
  console.log([summaryOf(dump.totals), ...dump.notes, `Wrote ${output}`].join('\n'));
}
