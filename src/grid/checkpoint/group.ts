// A checkpoint's files: a Zarr group with an array for each field. docs/formats.md has the format.
//
// The group's zarr.json is the only record of what is saved, and holds each array's metadata. A save writes its chunks
// beside the last ones, under the other of Zarr's two forms of key, and one put of that record then changes over all
// the fields at once. What follows is tidying, which the next run repeats if this one is killed.
import type { Device } from 'resheap';
import { invalidArgument } from '../../base/memory-error.js';
import { unsupported } from '../formats/errors.js';
import { storeAt } from '../formats/keys/open.js';
import { type KeyStore, type Place, isFileInTheWay, within } from '../formats/keys/store.js';
import { newArray, openArray, publishArray } from '../formats/zarr/arrays.js';
import { type Json, isJsonObject } from '../formats/zarr/metadata.js';
import { readNode } from '../formats/zarr/nodes.js';
import { writeChunks } from '../formats/zarr/write.js';
import type { Grid } from '../grid.js';
import type { Identity, Named } from './identity.js';

const VERSION = 1;
const RECORD = 'zarr.json';

export interface Saved {
  /** 0 until the first save. */
  readonly step: number;
  readonly run: Identity;
  /** Names the run that last took the checkpoint up. */
  readonly writer: string;
  /** Between the parts of a chunk's key. */
  readonly separator: '/' | '.';
  /** How many each array has. Zarr would read a lost one as zeros. */
  readonly chunks: Record<string, number>;
  readonly arrays: Record<string, Json>;
}

/** The array of each field. A name that some file system might refuse, or take for another, gives way to a number. */
function arrayNamesOf(fields: Named): string[] {
  const names = fields.map(([name]) => name).sort();
  const isPlain = (name: string): boolean =>
    /^[a-z]\w{0,63}$/i.test(name) && names.filter((other) => other.toLowerCase() === name.toLowerCase()).length === 1;
  return fields.map(([name]) => (isPlain(name) ? name : `field-${names.indexOf(name)}`));
}

export class CheckpointGroup {
  readonly #store: KeyStore;
  readonly #names: string[];

  constructor(
    private readonly place: Place,
    fields: Named,
  ) {
    this.#store = storeAt(place);
    this.#names = arrayNamesOf(fields);
  }

  /** `undefined` if the place is free. */
  async read(): Promise<Saved | undefined> {
    const store = this.#store;
    if (await isFileInTheWay(store)) throw invalidArgument('it is a file, and a checkpoint is a folder');
    const names = (await store.list(true)).filter((name) => !name.includes(`${RECORD}.`));
    if (!names.length) return undefined;
    // A browser makes an empty file before it writes one.
    if (names.length === 1 && (await store.get(RECORD, { range: [0, 1] }))?.size === 0) return undefined;
    const { attributes, consolidated_metadata: summary } = (await readNode(store, RECORD))?.document ?? {};
    const saved = (attributes as { resheap_checkpoint?: Saved & { version: unknown } })?.resheap_checkpoint;
    if (!saved) throw invalidArgument('it holds something that is not a checkpoint. Give a new path');
    if (saved.version !== VERSION)
      throw unsupported(`its format has version ${saved.version}, and this resheap reads version ${VERSION}`);
    const { step, run, writer, separator, chunks } = saved;
    const arrays = (summary as { metadata: Saved['arrays'] })?.metadata;
    const isSound = Number.isSafeInteger(step) && step >= 0 && ['/', '.'].includes(separator);
    if (!isSound || ![run, chunks, arrays].every(isJsonObject)) throw new Error(`its ${RECORD} is damaged`);
    return { step, run, writer, separator, chunks, arrays };
  }

  async commit({ arrays, ...saved }: Saved): Promise<void> {
    await publishArray(this.place, {
      zarr_format: 3,
      node_type: 'group',
      attributes: { resheap_checkpoint: { version: VERSION, ...saved } },
      consolidated_metadata: { kind: 'inline', must_understand: false, metadata: arrays },
    });
  }

  /** Gives each array the metadata that the record has for it, and deletes all the chunks but those of that step. */
  async tidy({ step, separator, arrays }: Saved): Promise<void> {
    for (const name of this.#names) {
      const store = storeAt(within(this.place, name));
      if (!step) {
        await store.clear();
        continue;
      }
      await publishArray(store.place, arrays[name]);
      if (separator === '.') await storeAt(within(store.place, 'c')).clear();
      const isStale = (key: string): boolean =>
        key !== RECORD && !key.startsWith(`c${separator}`) && !key.endsWith('/');
      await store.delete((await store.list(true)).filter(isStale));
    }
    await this.#store.delete((await this.#store.list(true)).filter((name) => name.startsWith(`.${RECORD}.partial`)));
  }

  /** Writes the chunks of the step after `last`, which stays whole. It counts once the result is committed. */
  async write(last: Saved, step: number, fields: Named, signal?: AbortSignal): Promise<Saved> {
    const separator = last.step && last.separator === '/' ? '.' : '/';
    const saved = { ...last, step, separator, chunks: {} as Saved['chunks'], arrays: {} as Saved['arrays'] } as const;
    for (const [index, [, grid]] of fields.entries()) {
      const [name, { type, shape, tile: chunks }] = [this.#names[index], grid];
      saved.arrays[name] = {
        ...newArray({ type, shape, chunks, compression: 'none', attributes: { step } }),
        chunk_key_encoding: { name: 'default', configuration: { separator } },
      };
      await writeChunks(grid, within(this.place, name), saved.arrays[name], { signal });
      saved.chunks[name] = await this.#countChunks(name, saved);
    }
    return saved;
  }

  /** The array of field `index`, to be read. */
  async open(device: Device, saved: Saved, index: number): Promise<Grid> {
    const name = this.#names[index];
    const count = await this.#countChunks(name, saved);
    if (count !== saved.chunks[name])
      throw new Error(`its array '${name}' has ${count} chunks, and was saved with ${saved.chunks[name]}`);
    const opening = { isWritable: false, name: `${name}, in the checkpoint` };
    return openArray(device, within(this.place, name), saved.arrays[name], opening);
  }

  async #countChunks(name: string, { separator }: Saved): Promise<number> {
    const keys = await storeAt(within(this.place, name)).list();
    return keys.filter((key) => key[1] === separator && /^c([./]\d+)+$/.test(key)).length;
  }
}
