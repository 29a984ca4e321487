// What other threads are given to run. Both parts are text, which no bundler can lose, and load when first needed.
import { files } from '#files';
import { usableCores } from '../workers/crew.js';
import type { Description } from './pool.js';
import { unitOf } from './zarr/chunks.js';

/** The service thread has no more transfers in flight. */
const MAX_THREADS = 8;

let url: string | undefined;

export async function engineUrl(): Promise<string> {
  const { default: text } = await import('#formats-engine');
  return (url ??= files.moduleUrl(text));
}

export async function describe(
  file: Pick<Description, 'place' | 'tile' | 'layout'>,
  threads = MAX_THREADS,
): Promise<Description> {
  const needsZstd = file.layout.format === 'zarr' && unitOf(file.layout).chunk.needsZstd;
  const zstd = needsZstd ? (await import('#zstd-binary')).default : undefined;
  return { ...file, engine: await engineUrl(), zstd, threads: Math.min(threads, usableCores()) };
}
