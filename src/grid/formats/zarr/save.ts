// Saves a grid as a Zarr array, all or nothing.
import { MemoryError, invalidArgument } from '../../../base/memory-error.js';
import type { Grid } from '../../grid.js';
import { CLAIMS_FOLDER } from '../claims/heartbeat.js';
import { claimsAt } from '../claims/open.js';
import { type KeyStore, isFileInTheWay } from '../keys/store.js';
import { publishArray } from './arrays.js';
import type { Json } from './metadata.js';
import { type ZarrNode, findNode } from './nodes.js';
import { type Saving, writeChunks } from './write.js';

/** Tells what a first save left unfinished from a folder of the user's. */
const UNFINISHED = '.resheap-unfinished';
const CHUNK_KEY = /^(c|\d+)([./]\d+)*$/;

/** Returns the array that is there, if any. */
export async function checkReplaceable(store: KeyStore, signal?: AbortSignal): Promise<ZarrNode | undefined> {
  if (await isFileInTheWay(store)) throw invalidArgument('it is a file, not a Zarr array, so it is not replaced');
  const names = await store.list(true);
  // A browser makes an empty file before it writes one.
  const isUnfinished = names.includes(UNFINISHED);
  const node = names.length
    ? await findNode(store, signal).catch((error: unknown) => {
        if (!isUnfinished || !(error instanceof MemoryError)) throw error;
      })
    : undefined;
  if (node?.isArray && (store.stage || names.includes(`${CLAIMS_FOLDER}/`)))
    await claimsAt(store.place).checkFree(signal);
  if (node ? node.isArray : isUnfinished || !names.length) return node ?? undefined;
  throw invalidArgument(`it is ${node ? 'a Zarr group' : 'a folder'} and not a Zarr array, so it is not replaced`);
}

const separatorOf = ({ chunk_key_encoding: encoding }: Json): unknown => {
  const { name = encoding, configuration } = Object(encoding) as { name?: unknown; configuration?: Json };
  return name === 'default' ? (configuration?.separator ?? '/') : undefined;
};
const isChunkOf = (document: Json, key: string): boolean =>
  CHUNK_KEY.test(key) && key.startsWith(`c${separatorOf(document)}`);
const deleteWhere = async (store: KeyStore, isGone: (key: string) => boolean): Promise<void> =>
  store.delete((await store.list()).filter(isGone));

/**
 * Where nothing can be renamed, the new chunks go beside the old ones under the other of the two forms of key, `c/0/0`
 * and `c.0.0`. The one put of the metadata then changes from the old array to the new. Returns that metadata.
 */
export async function beginBeside(
  store: KeyStore,
  document: Json,
  old: ZarrNode | undefined,
  signal?: AbortSignal,
): Promise<Json> {
  const separator = old && separatorOf(old.document) === '/' ? '.' : '/';
  const renamed = { ...document, chunk_key_encoding: { name: 'default', configuration: { separator } } };
  if (!old) await store.put(UNFINISHED, new Uint8Array(1), signal);
  await deleteWhere(store, (key) => isChunkOf(renamed, key));
  return renamed;
}

export async function commitBeside(store: KeyStore, document: Json): Promise<void> {
  await publishArray(store.place, document);
  // The save has happened, and the next one would remove these too.
  const isOld = (key: string): boolean =>
    CHUNK_KEY.test(key) ? !isChunkOf(document, key) : [UNFINISHED, '.zarray', '.zattrs'].includes(key);
  await deleteWhere(store, isOld).catch(() => {});
}

async function saveBeside(
  grid: Grid,
  store: KeyStore,
  document: Json,
  old: ZarrNode | undefined,
  saving: Saving,
): Promise<void> {
  const renamed = await beginBeside(store, document, old, saving.signal);
  try {
    await writeChunks(grid, store.place, renamed, saving);
  } catch (error) {
    await deleteWhere(store, (key) => isChunkOf(renamed, key))
      .then(() => store.delete([UNFINISHED]))
      .catch(() => {});
    throw error;
  }
  await commitBeside(store, renamed);
}

export async function saveZarr(grid: Grid, store: KeyStore, document: Json, saving: Saving): Promise<void> {
  const old = await checkReplaceable(store, saving.signal);
  if (!store.stage) return saveBeside(grid, store, document, old, saving);
  const staging = await store.stage();
  try {
    await writeChunks(grid, staging.place, document, saving);
    await publishArray(staging.place, document);
    // The save may have taken long.
    await checkReplaceable(store, saving.signal);
    await staging.commit();
  } catch (error) {
    await staging.abort().catch(() => {});
    throw error;
  }
}
