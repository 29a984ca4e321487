// Zarr arrays as grids, and the metadata of new ones.
import type { Device, TypedArrayClass } from 'resheap';
import { checkArray, checkBoolean, checkChoice, checkInteger, checkObject, show } from '../../../base/checks.js';
import { invalidArgument } from '../../../base/memory-error.js';
import { checkAxes, product } from '../../box.js';
import { openDecoded } from '../decoded.js';
import { checkWritable, classOf, dtypeOf, valuesOf } from '../dtype.js';
import { unsupported } from '../errors.js';
import { checkSize, chunkTile } from '../fitting.js';
import { jsonBytes, parseJson } from '../json.js';
import { storeAt } from '../keys/open.js';
import { type Place, recognizerOf } from '../keys/store.js';
import { type OpenedGrid, type Opening, changedInPlace } from '../opened.js';
import { type ZarrTiles, unitOf } from './chunks.js';
import { EditionWatch, editionOf } from './edition.js';
import { type Json, fillOf, labelsOf, parseArray } from './metadata.js';
import type { ZarrNode } from './nodes.js';

export interface ZarrOptions {
  /** By default the grid's tiles. */
  chunks?: readonly number[];
  /** By default `'zstd'`. `'blosc'` shuffles the bytes before zstd, which suits smooth fields. */
  compression?: 'zstd' | 'blosc' | 'gzip' | 'none';
  /** By default 1, the quickest. */
  level?: number;
  /** Whether each chunk ends in a CRC-32C. By default true. */
  checksum?: boolean;
  /** Chunks that hold nothing else are not written. By default that of an opened grid, or 0. */
  fillValue?: number | bigint;
  /** By default those of an opened grid. */
  attributes?: Record<string, unknown>;
  dimensionNames?: readonly (string | null)[];
}

/** @internal */
export const ZARR_OPTIONS = [
  'chunks',
  'compression',
  'level',
  'checksum',
  'fillValue',
  'attributes',
  'dimensionNames',
] as const;

function codecsFor({ compression = 'zstd', level = 1, checksum = true }: ZarrOptions, typesize: number): Json[] {
  checkChoice('compression', compression, ['zstd', 'blosc', 'gzip', 'none']);
  checkInteger('level', level, 1, compression === 'zstd' ? 22 : 9);
  const configuration = {
    zstd: { level, checksum: false },
    blosc: { cname: 'zstd', clevel: level, shuffle: 'shuffle', typesize, blocksize: 0 },
    gzip: { level },
    none: undefined,
  }[compression];
  return [
    { name: 'bytes', configuration: { endian: 'little' } },
    ...(configuration ? [{ name: compression, configuration }] : []),
    ...(checkBoolean('checksum', checksum) ? [{ name: 'crc32c' }] : []),
  ];
}

function checkAttributes(attributes: Json): Json {
  try {
    return parseJson(jsonBytes({ ...checkObject('attributes', attributes) })) as Json;
  } catch (cause) {
    throw invalidArgument('attributes must be an object that can be written as JSON', { cause });
  }
}

/** @internal The metadata of a v3 array. */
export function newArray(
  options: ZarrOptions & { type: TypedArrayClass; shape: readonly number[]; chunks: readonly number[] },
): Json {
  const { shape, fillValue = 0, attributes = {}, dimensionNames: names } = options;
  const dtype = dtypeOf(options.type);
  const isName = (name: unknown): boolean => typeof name === 'string' || name === null;
  if (names && (checkArray('dimensionNames', names).length !== shape.length || !names.every(isName)))
    throw invalidArgument(`dimensionNames must have a string or null for each of the ${shape.length} axes`);
  let fill: number | bigint;
  try {
    fill = valuesOf(fillOf(fillValue, dtype), dtype)[0];
  } catch {
    throw invalidArgument(`fillValue must be a value of ${dtype.name}, not ${show(fillValue)}`);
  }
  return {
    zarr_format: 3,
    node_type: 'array',
    shape: [...shape],
    data_type: dtype.name,
    chunk_grid: {
      name: 'regular',
      configuration: { chunk_shape: checkAxes('chunks', options.chunks, shape.length, 1) },
    },
    chunk_key_encoding: { name: 'default', configuration: { separator: '/' } },
    fill_value: typeof fill === 'bigint' || Number.isFinite(fill) ? fill : String(fill),
    codecs: codecsFor(options, dtype.size),
    attributes: checkAttributes(attributes),
    ...(names && { dimension_names: [...names] }),
  };
}

/** @internal Writes the metadata of an array or a group. */
export async function publishArray(place: Place, document: Json): Promise<void> {
  const store = storeAt(place);
  await store.put('zarr.json', jsonBytes(document));
  await store.sync(['zarr.json']);
}

/** @internal `node` is where the document was read, if it has been published. It reads nothing itself. */
export async function openArray(
  device: Device,
  place: Place,
  document: Json,
  opening: Opening,
  node?: ZarrNode & { attributes?: Json },
): Promise<OpenedGrid> {
  const { isWritable } = opening;
  const store = storeAt(place);
  const array = parseArray(document);
  const { shape, dtype, fill } = array;
  const Type = classOf(dtype);
  checkSize(shape, Type.BYTES_PER_ELEMENT);
  const edition = node && editionOf(store, node);
  const layout: ZarrTiles = { format: 'zarr', array, isWritable, edition };
  const { chunks, chunk, sharding } = unitOf(layout);
  if (isWritable) checkWritable(dtype);
  if (isWritable && !chunk.encode)
    throw unsupported(`its codec '${chunk.name}' would not keep every value, so it can only be read. Save a copy`);
  // A tile is written whole, so a change to one chunk would have all those that share its tile written again.
  const sharing = isWritable ? 0 : product(sharding?.counts ?? []);
  const tile = chunkTile(device, { shape, chunks, cellBytes: Type.BYTES_PER_ELEMENT, sharing }, opening.tile);
  const labels = labelsOf(document, node?.attributes);
  const grid = await openDecoded(device, Type, shape, { place, tile, layout }, opening);
  if (isWritable && edition) {
    const [isOwn, watch] = [recognizerOf(store), new EditionWatch(store, edition, true)];
    changedInPlace.set(grid, async (other) => isOwn(other) && watch.isCurrent());
  }
  return Object.assign(grid, {
    format: 'zarr' as const,
    dataType: dtype.name,
    fillValue: valuesOf(fill, dtype)[0],
    ...labels,
  });
}
