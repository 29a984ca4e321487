// Moves tiles to and from a Zarr array. A tile is one chunk or a block of them, so each is decoded once.
import { type Box, isSameShape, offsetOf, product, stridesOf, unravel } from '../../box.js';
import { tileCountsOf } from '../../tiling.js';
import { type Strided, blockAt, copyCells, fillCells, isFilledWith, packed } from '../cells.js';
import { classOf, widen } from '../dtype.js';
import { naming } from '../errors.js';
import { inParallel, limiter } from '../in-parallel.js';
import { type KeyStore, REQUESTS_IN_FLIGHT, isRemote, nameOf } from '../keys/store.js';
import { Spares } from '../spares.js';
import type { TileFile } from '../tile-file.js';
import { type Edition, EditionWatch } from './edition.js';
import { type ZarrArray, keyOf } from './metadata.js';
import { compile } from './pipeline.js';
import { ShardReader, type UseChunk } from './shard-reader.js';
import { type Sharding, shardingOf } from './shards.js';
import type { Pipeline } from './step.js';

export interface ZarrTiles {
  readonly format: 'zarr';
  readonly array: ZarrArray;
  readonly isWritable: boolean;
  /** It has no chunks yet, so there are none to delete. */
  readonly isEmpty?: boolean;
  /** Of an array that has been published. */
  readonly edition?: Edition;
}

/** What is decoded at once. A shard is written whole, but read by its chunks. */
export interface Unit {
  readonly chunks: readonly number[];
  readonly chunk: Pipeline;
  readonly sharding?: Sharding;
}

export function unitOf({ array, isWritable }: Pick<ZarrTiles, 'array' | 'isWritable'>): Unit {
  const { codecs, chunks, dtype, fill, version } = array;
  const cells = { shape: chunks, dtype, fill };
  if (isWritable || codecs.length !== 1 || codecs[0].name !== 'sharding_indexed')
    return { chunks, chunk: compile(codecs, cells, version === 2) };
  const sharding = shardingOf(codecs[0].configuration, cells, compile);
  return { ...sharding, sharding };
}

export class ZarrFile implements TileFile {
  readonly #array: ZarrArray;
  readonly #unit: Unit;
  readonly #size: number;
  readonly #fill: Uint8Array;
  readonly #shards: ShardReader | undefined;
  readonly #spares = Spares.shared;
  /** Reads of a local disk never wait, so several at once would only take more memory. */
  readonly #inTurn: ReturnType<typeof limiter>;
  readonly #watch: EditionWatch | undefined;

  constructor(
    private readonly store: KeyStore,
    private readonly tile: readonly number[],
    private readonly tiles: ZarrTiles,
  ) {
    const { dtype, fill } = (this.#array = tiles.array);
    this.#unit = unitOf(tiles);
    this.#shards = this.#unit.sharding && new ShardReader(store, tiles.array, this.#unit.sharding);
    this.#inTurn = limiter(store.place.kind === 'folder' ? 1 : Infinity);
    this.#size = classOf(dtype).BYTES_PER_ELEMENT;
    this.#fill = widen(fill, dtype);
    this.#watch = tiles.edition && new EditionWatch(store, tiles.edition, tiles.isWritable);
  }

  read(index: number, target: Uint8Array, signal?: AbortSignal): Promise<void> {
    return this.#inTurn(() => this.#read(index, target, signal));
  }

  async #read(index: number, target: Uint8Array, signal?: AbortSignal): Promise<void> {
    const { chunks, chunk } = this.#unit;
    const [box, cells] = this.#chunksOf(index);
    const { dtype } = this.#array;
    let isVouchedFor = true;
    if (!isSameShape(box.shape, this.tile)) target.fill(0);
    const use: UseChunk = async (cell, found) => {
      isVouchedFor &&= Boolean(found && this.#watch?.vouchesFor(found));
      const part = blockAt(cell, chunks, this.#array.shape);
      const copy = (from: Strided): void => copyCells(this.#inTile(target, box, part), from, part.shape, this.#size);
      if (!found) return copy(this.#filledRow());
      await this.#withSpare(async (room) => copy(packed(widen(await chunk.decode(found.bytes, room), dtype), chunks)));
    };
    const reading = this.#shards
      ? this.#shards.read(cells, use, signal)
      : this.#each(cells, 'read', isRemote(this.store.place), async (key, cell, spare) => {
          await use(cell, await this.store.get(key, { limit: chunk.maxBytes, spare, signal }));
        });
    await reading.catch(async (error: unknown) => {
      // The chunks of an array that has taken this one's place would pass for damaged.
      throw (await this.#watch?.isCurrent(signal).catch(() => true)) === false ? this.#watch!.error() : error;
    });
    if (!isVouchedFor) await this.#watch?.check(signal);
  }

  async write(index: number, source: Uint8Array, signal?: AbortSignal): Promise<string[]> {
    const { chunks, chunk } = this.#unit;
    const [box, cells] = this.#chunksOf(index);
    await this.#watch?.check(signal);
    await this.#each(cells, 'written', true, async (key, cell, spare) => {
      const part = blockAt(cell, chunks, this.#array.shape);
      // The tile may be changing, and a checksum must be of the bytes that are stored.
      const bytes = spare.subarray(0, product(chunks) * this.#size);
      if (!isSameShape(part.shape, chunks)) fillCells(bytes, this.#fill);
      copyCells(packed(bytes, chunks), this.#inTile(source, box, part), part.shape, this.#size);
      if (!isFilledWith(bytes, this.#fill)) await this.store.put(key, await chunk.encode!(bytes, spare), signal);
      else if (!this.tiles.isEmpty) await this.store.delete([key], signal);
    });
    return cells.map((cell) => keyOf(this.#array, cell));
  }

  #filledRow(): Strided {
    const bytes = fillCells(
      new Uint8Array(Math.min(this.#unit.chunks.at(-1)!, this.tile.at(-1)!) * this.#size),
      this.#fill,
    );
    return { bytes, begin: 0, strides: this.tile.map(() => 0).with(-1, 1) };
  }

  #inTile(bytes: Uint8Array, tile: Box, part: Box): Strided {
    const strides = stridesOf(this.tile);
    return { bytes, strides, begin: offsetOf(part.origin, tile.origin, strides) };
  }

  #chunksOf(index: number): [Box, number[][]] {
    const [{ shape }, { chunks }] = [this.#array, this.#unit];
    const box = blockAt(unravel(index, tileCountsOf(shape, this.tile)), this.tile, shape);
    const counts = tileCountsOf(box.shape, chunks);
    const cellAt = (_: unknown, position: number): number[] =>
      unravel(position, counts).map((at, axis) => at + box.origin[axis] / chunks[axis]);
    return [box, Array.from({ length: product(counts) }, cellAt)];
  }

  #each(
    cells: readonly number[][],
    verb: string,
    isSlow: boolean,
    work: (key: string, cell: number[], spare: Uint8Array) => Promise<void>,
  ): Promise<void> {
    return inParallel(cells.length, isSlow ? REQUESTS_IN_FLIGHT : 1, (position) => {
      const key = keyOf(this.#array, cells[position]);
      return this.#withSpare((spare) => work(key, cells[position], spare)).catch((error: unknown) =>
        naming(`chunk ${nameOf(this.store.place, key)} cannot be ${verb}`)(error),
      );
    });
  }

  /** Lends memory for one chunk and its checksum. */
  #withSpare(use: (spare: Uint8Array) => Promise<void>): Promise<void> {
    return this.#spares.lend(product(this.#unit.chunks) * this.#size + 8, use);
  }
}
