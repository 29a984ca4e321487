// An array's metadata, of Zarr v2 or v3, as one form. Nothing in it is trusted.
import { invalidArgument } from '../../../base/memory-error.js';
import { dataOf } from '../cells.js';
import { type Dtype, halfOf, parseDtype } from '../dtype.js';
import { unsupported } from '../errors.js';
import { jsonText } from '../json.js';

export type Json = Record<string, unknown>;

export interface Codec {
  readonly name: string;
  readonly configuration: Json;
}

/** Plain data. */
export interface ZarrArray {
  readonly version: 2 | 3;
  readonly shape: readonly number[];
  /** Of what has a key: a shard, if there are shards. */
  readonly chunks: readonly number[];
  readonly dtype: Dtype;
  /** One cell, little-endian. */
  readonly fill: Uint8Array;
  /** A key is these parts and then the chunk's indices, with the separator between all. */
  readonly keyParts: readonly string[];
  readonly separator: string;
  /** It has no axes, and is shown as one cell on one. */
  readonly isScalar: boolean;
  /** In the order of writing. */
  readonly codecs: readonly Codec[];
}

export interface Labels {
  readonly attributes: Json;
  readonly dimensionNames: readonly (string | null)[] | undefined;
}

const V3_FIELDS = [
  'zarr_format',
  'node_type',
  'shape',
  'data_type',
  'chunk_grid',
  'chunk_key_encoding',
  'fill_value',
  'codecs',
  'attributes',
  'dimension_names',
  'storage_transformers',
];
const MAX_CODECS = 32;

export const isJsonObject = (value: unknown): value is Json =>
  typeof value === 'object' && !!value && !Array.isArray(value);

export function malformed(field: string, value: unknown): never {
  const shown = value === undefined ? 'missing' : jsonText(value).replace(/\s+/g, ' ').slice(0, 100);
  throw invalidArgument(`its metadata is not valid: ${field} is ${shown}`);
}

export function sizesOf(field: string, value: unknown, min: number, rank?: number): number[] {
  const isValid = Array.isArray(value) && value.every((size) => Number.isSafeInteger(size) && size >= min);
  return isValid && value.length === (rank ?? value.length) ? value : malformed(field, value);
}

function namedOf(field: string, value: unknown): Codec {
  const { name, configuration = {} } = isJsonObject(value) ? value : ({ name: value } as Json);
  return typeof name === 'string' && isJsonObject(configuration) ? { name, configuration } : malformed(field, value);
}

export const codecsOf = (field: string, value: unknown): Codec[] =>
  Array.isArray(value) && value.length <= MAX_CODECS
    ? value.map((one) => namedOf(field, one))
    : malformed(field, value);

export function fillOf(value: unknown, { name, size }: Dtype): Uint8Array {
  const cell = new Uint8Array(8);
  const data = dataOf(cell);
  if (!name.startsWith('float')) {
    const isWhole = Number.isInteger(value) || typeof value === 'bigint' || typeof value === 'boolean';
    const whole = isWhole ? BigInt(value as number) : malformed('fill_value', value);
    const kept = name.startsWith('int') ? BigInt.asIntN(8 * size, whole) : BigInt.asUintN(8 * size, whole);
    data.setBigInt64(0, kept === whole ? whole : malformed('fill_value', value), true);
  } else if (typeof value === 'string' && new RegExp(`^0x[\\da-f]{${2 * size}}$`, 'i').test(value)) {
    data.setBigUint64(0, BigInt(value), true);
  } else {
    const isNumber =
      typeof value === 'string' ? /^(NaN|[+-]?Infinity)$/.test(value) : /number|bigint/.test(typeof value);
    const number = isNumber ? Number(value) : malformed('fill_value', value);
    // The engine may give a NaN any bits, and Zarr means these.
    if (Number.isNaN(number) && size > 2) data.setUint16(size - 2, size === 4 ? 0x7fc0 : 0x7ff8, true);
    else if (size === 2) data.setUint16(0, halfOf(number), true);
    else data[size === 4 ? 'setFloat32' : 'setFloat64'](0, number, true);
  }
  return cell.slice(0, size);
}

type Parsed = Omit<ZarrArray, 'isScalar'>;

function parseV2(document: Json): Parsed {
  const { order, compressor, filters, fill_value: fill, dimension_separator: separator } = document;
  const dtype = parseDtype(document.dtype ?? malformed('dtype', undefined));
  const shape = sizesOf('shape', document.shape, 0);
  if (order !== 'C' && order !== 'F') malformed('order', order);
  if (filters && !Array.isArray(filters)) malformed('filters', filters);
  const others = [...((filters ?? []) as unknown[]), ...(compressor ? [compressor] : [])];
  const reversal = { name: 'transpose', configuration: { order: [...shape.keys()].reverse() } };
  const codecs = codecsOf('a codec', [
    ...(order === 'F' && shape.length > 1 ? [reversal] : []),
    { name: 'bytes', configuration: { endian: dtype.isBigEndian ? 'big' : 'little' } },
    ...others.map((one) => ({ name: (one as Json | null)?.id, configuration: one })),
  ]);
  return {
    version: 2,
    shape,
    chunks: sizesOf('chunks', document.chunks, 0, shape.length),
    dtype,
    fill: fillOf(fill ?? 0, dtype),
    keyParts: [],
    separator: (separator ?? '.') as string,
    codecs,
  };
}

function parseV3(document: Json): Parsed {
  const { data_type: type, storage_transformers: transformers = [] } = document;
  for (const [field, value] of Object.entries(document)) {
    if (!V3_FIELDS.includes(field) && (value as Json | null)?.must_understand !== false)
      throw unsupported(`the field '${field}' of its metadata is not supported`);
  }
  for (const { name } of codecsOf('storage_transformers', transformers))
    throw unsupported(`the storage transformer '${name}' is not supported`);
  const dtype = parseDtype(namedOf('data_type', type).name);
  const shape = sizesOf('shape', document.shape, 0);
  const grid = namedOf('chunk_grid', document.chunk_grid);
  if (grid.name !== 'regular') throw unsupported(`the chunk grid '${grid.name}' is not supported`);
  const keys = namedOf('chunk_key_encoding', document.chunk_key_encoding);
  if (keys.name !== 'default' && keys.name !== 'v2')
    throw unsupported(`the chunk key encoding '${keys.name}' is not supported`);
  return {
    version: 3,
    shape,
    chunks: sizesOf('chunk_shape', grid.configuration.chunk_shape, 0, shape.length),
    dtype,
    fill: fillOf(document.fill_value, dtype),
    keyParts: keys.name === 'v2' ? [] : ['c'],
    separator: (keys.configuration.separator ?? (keys.name === 'v2' ? '.' : '/')) as string,
    codecs: codecsOf('codecs', document.codecs),
  };
}

export function parseArray(document: Json): ZarrArray {
  const { zarr_format: version } = document;
  if (version !== 2 && version !== 3) throw unsupported(`Zarr format ${jsonText(version ?? null)} is not supported`);
  const array = version === 2 ? parseV2(document) : parseV3(document);
  const { shape, separator } = array;
  // With any other, a key could leave the array's folder.
  if (separator !== '.' && separator !== '/') malformed("the keys' separator", separator);
  if (!shape.length) return { ...array, isScalar: true, shape: [1], chunks: [1] };
  const chunks = array.chunks.map((size, axis) => size || (shape[axis] ? malformed('a chunk', array.chunks) : 1));
  return { ...array, isScalar: false, chunks };
}

/** In v2, xarray keeps the names among the attributes. */
export function labelsOf(document: Json, attributes: unknown = document.attributes ?? {}): Labels {
  if (!isJsonObject(attributes)) malformed('attributes', attributes);
  const names = document.dimension_names ?? attributes._ARRAY_DIMENSIONS;
  const isValid = Array.isArray(names) && names.length && names.length === (document.shape as unknown[]).length;
  return { attributes, dimensionNames: isValid ? names : undefined };
}

export const keyOf = ({ keyParts, separator, isScalar }: ZarrArray, cell: readonly number[]): string =>
  [...keyParts, ...(isScalar && keyParts.length ? [] : cell)].join(separator);
