import type { Device, Source, TypedArray, TypedArrayClass } from 'resheap';
import { canTravel } from '../../base/blobs.js';
import { checkChoice, checkInteger, checkOptions, show } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { checkTypedArrayClass } from '../../base/typed-arrays.js';
import { checkAxes, isSameShape, product, showShape } from '../box.js';
import { checkShape } from '../create.js';
import type { Grid } from '../grid.js';
import { openDecoded } from './decoded.js';
import type { DenseLayout } from './dense.js';
import { checkWritable, classOf, dtypeOf } from './dtype.js';
import { reporting, unsupported } from './errors.js';
import { checkSize, clipTile, denseTile, gridOver, isInPlace } from './fitting.js';
import { describeForeign } from './foreign.js';
import { storeAt } from './keys/open.js';
import { type GridLocation, LOCATION_OPTIONS, type LocationOptions, placeOf } from './keys/place.js';
import { type Found, type KeyStore, type Place, isRemote, nameOf, recognizerOf, within } from './keys/store.js';
import { MAX_HEADER_BYTES, NPY_MAGIC, latin1, parseNpy } from './npy.js';
import { type OpenedGrid, type Opening, changedInPlace } from './opened.js';
import { openArray } from './zarr/arrays.js';
import { findNode, mayMeanMissing, readNode, refuseGroup } from './zarr/nodes.js';

export interface OpenGridOptions<T extends TypedArray = TypedArray> extends LocationOptions {
  /** By default `'read'`. With `'read-write'`, changes are in the file after `flush` or `close`. */
  access?: 'read' | 'read-write';
  /** The path of an array below the location, as within a Zarr group. */
  array?: string;
  /** A raw file needs both. Another file is refused unless it has them. */
  type?: TypedArrayClass<T>;
  shape?: readonly number[];
  /** Bytes to skip at the start of a raw file. With this, any file is taken as raw. */
  offset?: number;
  /** Of a raw file. By default `'little'`. */
  byteOrder?: 'little' | 'big';
  /** By default the file's. */
  name?: string;
  /** By default it follows the file. For Zarr it must be a whole number of chunks. */
  tile?: readonly number[];
  /** The most that decode at once. By default one for each core, up to 8. */
  threads?: number;
  signal?: AbortSignal;
}

const MAX_NAME_LENGTH = 64;

function layoutOf(head: Uint8Array, { type, shape, offset, byteOrder }: OpenGridOptions): [DenseLayout, 'npy' | 'raw'] {
  const start = offset === undefined ? latin1(head.subarray(0, 8)) : '';
  if (start.startsWith(NPY_MAGIC)) return [parseNpy(head), 'npy'];
  const foreign = describeForeign(start);
  if (foreign) throw unsupported(foreign + (type && shape ? '. If it is raw after all, give offset: 0' : ''));
  const dtype = type && { ...dtypeOf(type), isBigEndian: byteOrder === 'big' && type.BYTES_PER_ELEMENT > 1 };
  if (dtype && shape) return [{ dtype, shape, isFortran: false, offset: offset ?? 0 }, 'raw'];
  if (/^\s*\{/.test(start)) throw invalidArgument("it looks like JSON. For a Zarr array, give the array's folder");
  throw invalidArgument('it is not a .npy file or a Zarr array. To open it as a raw file, give its type and shape');
}

async function openDense(
  device: Device,
  place: Place,
  layout: DenseLayout,
  head: Found,
  opening: Opening,
): Promise<Grid> {
  const { dtype, shape, offset } = layout;
  const { isWritable, name } = opening;
  const Type = classOf(dtype);
  checkSize(shape, Type.BYTES_PER_ELEMENT);
  const end = offset + product(shape) * dtype.size;
  if (head.size! < end)
    throw invalidArgument(`it has ${head.size} bytes, and ${showShape(shape)} cells of ${dtype.name} need ${end}`);
  if (isWritable) checkWritable(dtype);
  const tile = opening.tile
    ? clipTile(checkAxes('tile', opening.tile, shape.length, 1), shape)
    : denseTile(device, layout, Type.BYTES_PER_ELEMENT, !isRemote(place));
  const access = isWritable ? 'read-write' : 'read';
  const isOwnForm = !layout.isFortran && !dtype.isBigEndian && dtype.size === Type.BYTES_PER_ELEMENT;
  if (isOwnForm && isInPlace(tile, shape) && 'root' in place && !(place.kind === 'handle' && place.path.length)) {
    const where = place.kind === 'folder' ? { file: nameOf(place) } : { source: place.root as Source };
    return gridOver(device, Type, shape, tile, { ...where, name, access, offset }, product(shape));
  }
  if (isWritable && place.kind !== 'folder')
    throw unsupported('it cannot be changed in place there. Open it to read, and save a copy, or use Zarr');
  if (place.kind === 'handle' && 'size' in place.root && !canTravel(place.root))
    throw unsupported('it must be converted on another thread, where Node cannot send it. Give its path instead');
  const file = { place, tile, layout: { ...layout, format: 'dense', version: head.version } } as const;
  return openDecoded(device, Type, shape, file, opening, [offset, end - offset]);
}

async function openAt(
  device: Device,
  store: KeyStore,
  options: OpenGridOptions,
  opening: Opening,
): Promise<OpenedGrid> {
  const { place } = store;
  const { signal } = options;
  async function asFile(): Promise<OpenedGrid | undefined> {
    const head = await store.get('', { range: [0, MAX_HEADER_BYTES], signal });
    if (!head) return undefined;
    const [found, format] = layoutOf(head.bytes, options);
    // Such a file is in both orders.
    const layout = { ...found, isFortran: found.isFortran && found.shape.filter((size) => size > 1).length > 1 };
    const labels = { attributes: {}, dimensionNames: undefined, fillValue: undefined };
    const grid = await openDense(device, place, layout, head, opening);
    const isOwn = recognizerOf(store);
    if (opening.isWritable && format === 'npy') changedInPlace.set(grid, async (other) => isOwn(other));
    return Object.assign(grid, { format, dataType: layout.dtype.name, ...labels });
  }
  async function asZarr(): Promise<OpenedGrid | undefined> {
    const node = await findNode(store, signal);
    if (!node) return undefined;
    if (!node.isArray) return refuseGroup(store, node, signal);
    const labels = node.key === '.zarray' ? await readNode(store, '.zattrs', signal) : undefined;
    return openArray(device, place, node.document, opening, { ...node, attributes: labels?.document });
  }
  // A server may answer for a folder with a page, so there the name says what to try first.
  const isFileFirst = !isRemote(place) || /\.npy$/i.test(nameOf(place)) || options.offset !== undefined;
  let refusal: unknown;
  for (const attempt of isFileFirst ? [asFile, asZarr] : [asZarr, asFile]) {
    const grid = await attempt().catch((error: unknown) => {
      // A signed URL is good for one key alone.
      if (!mayMeanMissing(error)) throw refusal ?? error;
      refusal ??= error;
    });
    if (grid) return grid;
  }
  throw refusal ?? invalidArgument('there is no such file, and no Zarr array with a zarr.json or a .zarray');
}

/**
 * Opens a .npy file, a Zarr array or a raw file as a grid that pages from it. Only the metadata is read here.
 */
export async function openGrid<T extends TypedArray = TypedArray>(
  device: Device,
  location: GridLocation,
  options: OpenGridOptions<T> = {},
): Promise<OpenedGrid<T>> {
  if (typeof device?.createPagedArray !== 'function')
    throw invalidArgument(`openGrid takes a device first, not ${show(device)}.`);
  const own = ['access', 'array', 'type', 'shape', 'offset', 'byteOrder', 'name', 'tile', 'threads', 'signal'] as const;
  const known = checkOptions('options', options, [...own, ...LOCATION_OPTIONS]);
  const { access = 'read', array = '', type, shape, offset, tile, threads, signal } = known;
  const isWritable = checkChoice('access', access, ['read', 'read-write']) === 1;
  if (type !== undefined) checkTypedArrayClass(type);
  if (shape !== undefined) checkShape(shape);
  if (offset !== undefined) checkInteger('offset', offset, 0);
  checkChoice('byteOrder', known.byteOrder ?? 'little', ['little', 'big']);
  if (threads !== undefined) checkInteger('threads', threads, 1, 256);
  const place = within(placeOf(location, options), array);
  const { name = /[^/\\]*$/.exec(nameOf(place))![0].slice(-MAX_NAME_LENGTH) } = options;
  // With `await`, the debug layer can see the line that opened the grid.
  return await reporting(`openGrid cannot open ${nameOf(place)}`, signal, async () => {
    if (isWritable && place.kind === 'http') throw invalidArgument('a web server can only be read');
    const grid = await openAt(device, storeAt(place), options, { isWritable, name, tile, threads, signal });
    const isAsAsked =
      (!type || dtypeOf(type).name === dtypeOf(grid.type).name) && isSameShape(shape ?? grid.shape, grid.shape);
    if (isAsAsked) return grid as OpenedGrid<T>;
    await grid.close();
    throw invalidArgument(`it holds ${showShape(grid.shape)} cells of ${grid.dataType}, not the type and shape given`);
  });
}
