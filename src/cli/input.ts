// Reads the file that a command was given.
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { gunzipSync } from 'node:zlib';
import { MiB, formatBytes } from '../base/units.js';

/** The bytes of a file or a pipe, unpacked if they are gzip. `noun` says what it should hold. */
export async function readInput(path: string, noun: string, maxBytes: number): Promise<Buffer> {
  const tooLarge = new Error(`${path} holds too much: the limit is ${formatBytes(maxBytes)} for ${noun}.`);
  const status = await stat(path).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT' ? new Error(`${path} does not exist.`) : error;
  });
  if (status.isDirectory()) throw new Error(`${path} is a directory, not ${noun}.`);
  if (status.size > maxBytes) throw tooLarge;
  // A pipe has no size until it is read.
  const parts: Buffer[] = [];
  let length = 0;
  for await (const part of createReadStream(path, { highWaterMark: MiB }) as AsyncIterable<Buffer>) {
    if ((length += part.length) > maxBytes) throw tooLarge;
    parts.push(part);
  }
  const file = Buffer.concat(parts);
  if (file[0] !== 0x1f || file[1] !== 0x8b) return file;
  try {
    return gunzipSync(file, { maxOutputLength: maxBytes });
  } catch (cause) {
    if (cause instanceof RangeError) throw tooLarge;
    throw new Error(`${path} is a damaged gzip file: ${(cause as Error).message}.`, { cause });
  }
}

export async function isSameFile(a: string, b: string): Promise<boolean> {
  const [first, second] = await Promise.all([a, b].map((path) => stat(path, { bigint: true }).catch(() => undefined)));
  return first !== undefined && first.dev === second?.dev && first.ino === second.ino;
}
