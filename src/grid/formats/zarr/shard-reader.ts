// Reads single chunks out of shards, by ranges.
import { KiB, MiB } from '../../../base/units.js';
import { showShape } from '../../box.js';
import { naming } from '../errors.js';
import { inParallel } from '../in-parallel.js';
import { type Found, type KeyStore, REQUESTS_IN_FLIGHT, nameOf } from '../keys/store.js';
import { type ZarrArray, keyOf } from './metadata.js';
import { type Sharding, decodeIndex, entryOf } from './shards.js';

/** Takes a chunk's indices, and its bytes unless it is missing. */
export type UseChunk = (cell: readonly number[], found: Found | undefined) => Promise<void>;

interface Index extends Pick<Found, 'size' | 'version'> {
  readonly entries: DataView;
}

interface Entry {
  readonly cell: number[];
  readonly begin: number;
  readonly end: number;
}

/** Chunks of a shard that are no farther apart are read together. */
const MAX_GAP_BYTES = 16 * KiB;
const MAX_KEPT_BYTES = 8 * MiB;
const MAX_KEPT_INDEXES = 1024;

function runsOf(entries: Entry[]): Entry[][] {
  const runs: Entry[][] = [];
  for (const entry of entries.sort((a, b) => a.begin - b.begin)) {
    // Entries that share bytes are read apart, since decoding may spoil them.
    const gap = entry.begin - (runs.at(-1)?.at(-1)!.end ?? Infinity);
    if (gap >= 0 && gap <= MAX_GAP_BYTES) runs.at(-1)!.push(entry);
    else runs.push([entry]);
  }
  return runs;
}

export class ShardReader {
  readonly #indexes = new Map<string, Promise<Index | undefined>>();

  constructor(
    private readonly store: KeyStore,
    private readonly array: ZarrArray,
    private readonly sharding: Sharding,
  ) {}

  async read(cells: number[][], use: UseChunk, signal?: AbortSignal): Promise<void> {
    const shards = new Map<string, number[][]>();
    for (const cell of cells) {
      const shard = cell.map((at, axis) => Math.floor(at / this.sharding.counts[axis]));
      const key = keyOf(this.array, shard);
      if (!shards.get(key)?.push(cell)) shards.set(key, [cell]);
    }
    const keys = [...shards.keys()];
    await inParallel(keys.length, REQUESTS_IN_FLIGHT, (at) =>
      this.#readShard(keys[at], shards.get(keys[at])!, use, signal).catch((error: unknown) => {
        this.#indexes.delete(keys[at]);
        naming(`chunk ${nameOf(this.store.place, keys[at])}, a shard, cannot be read`)(error);
      }),
    );
  }

  #indexOf(key: string): Promise<Index | undefined> {
    const { sharding } = this;
    const { maxBytes } = sharding.index;
    if (!this.#indexes.has(key)) {
      if (this.#indexes.size > Math.min(MAX_KEPT_INDEXES, MAX_KEPT_BYTES / maxBytes))
        this.#indexes.delete(this.#indexes.keys().next().value!);
      // With no signal, since other tiles wait for it too.
      const reading = this.store.get(key, { range: [sharding.isIndexFirst ? 0 : -maxBytes, maxBytes] });
      this.#indexes.set(
        key,
        reading.then(async (found) => found && { ...found, entries: await decodeIndex(sharding, found.bytes) }),
      );
    }
    return this.#indexes.get(key)!;
  }

  async #readShard(key: string, cells: number[][], use: UseChunk, signal?: AbortSignal): Promise<void> {
    const { counts } = this.sharding;
    const index = await this.#indexOf(key);
    const present: Entry[] = [];
    for (const cell of cells) {
      const position = cell.reduce((sum, at, axis) => sum * counts[axis] + (at % counts[axis]), 0);
      const span = index && entryOf(this.sharding, index.entries, position, index.size);
      if (span) present.push({ cell, begin: span[0], end: span[1] });
      else await use(cell, undefined);
    }
    const runs = runsOf(present);
    await inParallel(runs.length, REQUESTS_IN_FLIGHT, async (at) => {
      const [first, last] = [runs[at][0].begin, runs[at].at(-1)!.end];
      const found = await this.store.get(key, { range: [first, last - first], signal });
      if (found?.version !== index!.version) throw new Error('it has changed since its index was read');
      for (const { cell, begin, end } of runs[at]) {
        const bytes = found.bytes.subarray(begin - first, end - first);
        await use(cell, { ...found, bytes }).catch(naming(`its chunk ${showShape(cell)}`));
      }
    });
  }
}
