// WriteToSubresource and ReadFromSubresource. The texture is pinned as `read` and `write` pin a buffer, so it may be
// evicted, or larger than memory: a box that cannot be pinned at once is halved until it can.
import { Access, Goal, Mode, SCRATCH_BYTES, SCRATCH_TEXT_OFFSET } from '../../assembly/abi.js';
import { copyIn, copyOut } from '../copy/copy.js';
import { invalidArgument } from '../errors/memory-error.js';
import type { Pageable } from '../residency/pageable.js';
import { addMember, closeRequest, complete, completeAsync, openRequest } from '../residency/requests.js';
import { transfer, transferAsync } from '../residency/transfer.js';
import { type Triple, volumeOf } from '../texture/extent.js';
import type { Region } from '../texture/region.js';
import type { SubresourceLayout } from '../texture/storage.js';
import { SURFACE_WORDS, writeSurface } from '../texture/surface.js';
import { TILE_BYTES } from '../texture/tile-shape.js';
import type { WaitOptions } from '../threads/waiting.js';

/** A checked copy between a box of a texture and the caller's bytes. */
export interface TexelCopy {
  readonly texture: Pageable;
  readonly layout: SubresourceLayout;
  readonly box: Region;
  readonly bytes: Uint8Array;
  readonly linear: SubresourceLayout;
  readonly access: Access;
  readonly call: string;
}

/** The kernels reach only the device's memory, so other bytes pass through the thread's scratch area. */
const STAGE_BYTES = SCRATCH_BYTES - SCRATCH_TEXT_OFFSET;
/** Rows this long are worth the fastest route each, and need no staging. */
const LONG_ROW_BYTES = 2048;
const ZERO: Triple = [0, 0, 0];

/** The offset of a block, or of the tile that holds it. */
function offsetOf({ offset, tiles, elementSize, rowPitch, slicePitch }: SubresourceLayout, x: number, y: number, z: number): number {
  if (!tiles) return offset + x * elementSize + y * rowPitch + z * slicePitch;
  const { shape } = tiles;
  return offset + Math.floor(x / shape[0]) * TILE_BYTES + Math.floor(y / shape[1]) * rowPitch + Math.floor(z / shape[2]) * slicePitch;
}

function isUnpadded({ tiles, elementSize, rowPitch, slicePitch }: SubresourceLayout, [columns, rows, slices]: Triple): boolean {
  return !tiles && (rows === 1 || rowPitch === columns * elementSize) && (slices === 1 || slicePitch === columns * elementSize * rows);
}

/** Cuts across the slowest axis, between tiles if there are several, and at the roundest coordinate: whole runs copy fastest. */
function halve({ tiles }: SubresourceLayout, { origin, extent }: Region): [Region, Region] {
  const differences = origin.map((first, axis) => first ^ (first + extent[axis] - 1));
  let axis = tiles ? differences.findLastIndex((bits, at) => bits >= tiles.shape[at]) : -1;
  if (axis < 0) axis = differences.findLastIndex(Boolean);
  const end = origin[axis] + extent[axis];
  const middle = (end - 1) & (-1 << (31 - Math.clz32(differences[axis])));
  const along = (triple: Triple, value: number): Triple => [axis ? triple[0] : value, axis === 1 ? value : triple[1], axis > 1 ? value : triple[2]];
  return [{ origin, extent: along(extent, middle - origin[axis]) }, { origin: along(origin, middle), extent: along(extent, end - middle) }];
}

/** Copies row by row between the caller's bytes from `at` on and linear rows at `pointer`. */
function copyRows({ texture: { connection }, bytes, linear, access }: TexelCopy, at: number, pointer: number, inner: SubresourceLayout, extent: Triple): void {
  const isOneRow = isUnpadded(linear, extent) && isUnpadded(inner, extent);
  const [columns, rows, slices] = isOneRow ? [volumeOf(extent), 1, 1] : extent;
  const length = columns * linear.elementSize;
  const { buffer, byteOffset } = bytes;
  for (let z = 0; z < slices; z++) {
    for (let y = 0; y < rows; y++) {
      const outside = at + y * linear.rowPitch + z * linear.slicePitch;
      const inside = pointer + y * inner.rowPitch + z * inner.slicePitch;
      if (length >= LONG_ROW_BYTES) {
        if (access === Access.Write) copyIn(connection, inside, bytes.subarray(outside, outside + length));
        else copyOut(connection, bytes.subarray(outside, outside + length), inside);
      } else if (access === Access.Write) {
        connection.bytes.set(new Uint8Array(buffer, byteOffset + outside, length), inside);
      } else {
        bytes.set(new Uint8Array(connection.buffer, inside, length), outside);
      }
    }
  }
}

/** `base` is where the texture's first byte is, or would be. */
function copyPinned(copy: TexelCopy, region: Region, member: number, base: number): void {
  const { texture: { connection }, layout, linear, bytes, box } = copy;
  const { core, results } = connection;
  const { origin, extent } = region;
  const writes = copy.access === Access.Write;
  const rowBytes = extent[0] * layout.elementSize;
  const at = offsetOf(linear, origin[0] - box.origin[0], origin[1] - box.origin[1], origin[2] - box.origin[2]);
  const runKernel = (other: SubresourceLayout, pointer: number, slices: number): void => {
    const words = new Int32Array(connection.buffer, results.byteOffset, 2 * SURFACE_WORDS);
    writeSurface(words, writes ? 0 : SURFACE_WORDS, layout, origin, base);
    writeSurface(words, writes ? SURFACE_WORDS : 0, other, ZERO, pointer);
    core.copyTexels(writes ? member : 0, rowBytes, extent[1], slices);
  };

  if (bytes.buffer === connection.buffer) {
    runKernel(linear, bytes.byteOffset + at, extent[2]);
  } else if (!layout.tiles && (rowBytes >= LONG_ROW_BYTES || !isUnpadded(linear, extent))) {
    // Copies nothing, but marks the pages.
    runKernel(linear, 0, 0);
    copyRows(copy, at, base + offsetOf(layout, ...origin), layout, extent);
  } else if (rowBytes * extent[1] * extent[2] > STAGE_BYTES) {
    for (const half of halve(layout, region)) copyPinned(copy, half, member, base);
  } else {
    const stage = results.byteOffset + SCRATCH_TEXT_OFFSET;
    const staged = { ...linear, rowPitch: rowBytes, slicePitch: rowBytes * extent[1] };
    if (writes) copyRows(copy, at, stage, staged, extent);
    runKernel(staged, stage, extent[2]);
    if (!writes) copyRows(copy, at, stage, staged, extent);
  }
}

/** Asks for the bytes of the last pending region. Once that is granted, `finish` copies it, or puts its halves back. */
function requestNext(copy: TexelCopy, pending: Region[], mode: Mode): [request: number, finish: () => void] {
  const { texture, layout, call } = copy;
  const { connection } = texture;
  const { core } = connection;
  const region = pending.pop()!;
  const { origin: [x, y, z], extent } = region;
  const begin = offsetOf(layout, x, y, z);
  const end = offsetOf(layout, x + extent[0] - 1, y + extent[1] - 1, z + extent[2] - 1) + (layout.tiles ? TILE_BYTES : layout.elementSize);
  const request = openRequest(connection, Goal.Transfer, mode, call);
  const member = addMember(request, texture, Access.Read, call);
  core.narrowRequest(request, 0, begin, end);
  return [request, () => {
    const isIntact = copy.bytes.length >= copy.linear.size;
    if (core.lengthOfMember(member) < end - begin) pending.push(...halve(layout, region).reverse());
    else if (isIntact) copyPinned(copy, region, member, (core.pointerOfMember(member) >>> 0) - begin);
    closeRequest(connection, request);
    if (!isIntact) throw invalidArgument(`The array given to ${call} was detached or resized while the call waited.`);
  }];
}

/** A box that is one run of bytes on both sides needs no kernel, and the pages that it covers are not paged in to be replaced. */
const isOneRun = ({ layout, linear, box }: TexelCopy): boolean => isUnpadded(layout, box.extent) && isUnpadded(linear, box.extent);

export function copyTexels(copy: TexelCopy): void {
  const { texture, layout, box, call } = copy;
  if (isOneRun(copy)) return transfer(texture, offsetOf(layout, ...box.origin), copy.bytes.subarray(0, copy.linear.size), copy.access, call);
  for (const pending = [box]; pending.length; ) {
    const [request, finish] = requestNext(copy, pending, texture.connection.mode);
    complete(texture.connection, request, call, [texture]);
    finish();
  }
}

export async function copyTexelsAsync(copy: TexelCopy, options: WaitOptions | undefined): Promise<void> {
  const { texture, layout, box, call } = copy;
  if (isOneRun(copy)) return transferAsync(texture, offsetOf(layout, ...box.origin), copy.bytes.subarray(0, copy.linear.size), copy.access, call, options);
  for (const pending = [box]; pending.length; ) {
    const [request, finish] = requestNext(copy, pending, Mode.Async);
    await completeAsync(texture.connection, request, call, [texture], options, finish);
  }
}
