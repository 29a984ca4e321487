// WriteToSubresource and ReadFromSubresource. The texture is pinned as `read` and `write` pin a buffer, so it may be
// evicted, or larger than memory: a box that cannot be pinned at once is halved until it can.
import { Access, Goal, SCRATCH_BYTES, SCRATCH_TEXT_OFFSET } from '../../../assembly/base/abi.js';
import { SurfaceWord, TILE_BYTES } from '../../../assembly/d3d12/texels/abi.js';
import { type Bytes, copyIn, copyOut, toBytes } from '../../runtime/copy.js';
import type { Connection } from '../../runtime/connection.js';
import type { Pageable } from '../../memory/pageable.js';
import { type Ask, closeRequest, complete, completeAsync } from '../../memory/requests.js';
import { detached, transfer, transferAsync } from '../../memory/transfer.js';
import { type Triple, volumeOf } from '../texture/extent.js';
import { type Box, type Region, checkCpuCopyable, resolveBox, resolveLinearData } from '../texture/region.js';
import { type SubresourceLayout, linearLayout, subresourceLayoutOf } from '../texture/storage.js';
import { writeSurface } from '../texture/surface.js';
import type { WaitOptions } from '../../runtime/waiting.js';
import { type Described, checkMap } from './access-checks.js';

/** A checked copy between a box of a texture and the caller's bytes. */
interface TexelCopy {
  readonly connection: Connection;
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

/** Returns nothing for an empty box, which as in Direct3D is no fault even on a removed device. */
export function checkTexelCopy(
  texture: Described,
  subresource: number,
  texels: Box | null,
  data: Bytes,
  rowPitch: number | undefined,
  slicePitch: number | undefined,
  call: `${'writeTo' | 'readFrom'}Subresource${'' | 'Async'}`,
): TexelCopy | undefined {
  const { connection, desc } = texture;
  const access = call[0] === 'w' ? Access.Write : Access.Read;
  checkCpuCopyable(desc);
  checkMap(texture, subresource, null, false, call);
  const layout = subresourceLayoutOf(desc, subresource);
  const box = resolveBox(layout, texels);
  const bytes = toBytes(access === Access.Write ? 'The source' : 'The target', data);
  const linear = resolveLinearData(layout, box.extent, bytes.length, rowPitch, slicePitch);
  if (linear.size) return { connection, texture, layout, box, bytes, linear, access, call };
  if (!connection.removal) texture.checkAlive(call);
}

/** The offset of a block, or of the tile that holds it. */
function offsetOf(
  { offset, tiles, elementSize, rowPitch, slicePitch }: SubresourceLayout,
  x: number,
  y: number,
  z: number,
): number {
  if (!tiles) return offset + x * elementSize + y * rowPitch + z * slicePitch;
  const { shape } = tiles;
  return (
    offset +
    Math.floor(x / shape[0]) * TILE_BYTES +
    Math.floor(y / shape[1]) * rowPitch +
    Math.floor(z / shape[2]) * slicePitch
  );
}

function isUnpadded({ tiles, elementSize, rowPitch, slicePitch }: SubresourceLayout, extent: Triple): boolean {
  const rowBytes = extent[0] * elementSize;
  return (
    !tiles && (extent[1] === 1 || rowPitch === rowBytes) && (extent[2] === 1 || slicePitch === rowBytes * extent[1])
  );
}

/**
 * Cuts across the slowest axis, between tiles if there are several, and at the roundest coordinate: whole runs copy
 * fastest.
 */
function halve({ tiles }: SubresourceLayout, { origin, extent }: Region): [Region, Region] {
  const differences = origin.map((first, axis) => first ^ (first + extent[axis] - 1));
  let axis = tiles ? differences.findLastIndex((bits, at) => bits >= tiles.shape[at]) : -1;
  if (axis < 0) axis = differences.findLastIndex(Boolean);
  const end = origin[axis] + extent[axis];
  const middle = (end - 1) & (-1 << (31 - Math.clz32(differences[axis])));
  const along = (triple: Triple, value: number): Triple => [
    axis ? triple[0] : value,
    axis === 1 ? value : triple[1],
    axis > 1 ? value : triple[2],
  ];
  return [
    { origin, extent: along(extent, middle - origin[axis]) },
    { origin: along(origin, middle), extent: along(extent, end - middle) },
  ];
}

/** Copies row by row between the caller's bytes from `at` on and linear rows at `pointer`. */
function copyRows(
  { connection, bytes, linear, access }: TexelCopy,
  at: number,
  pointer: number,
  inner: SubresourceLayout,
  extent: Triple,
): void {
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

/**
 * Copies between the region and `other`, which starts at `pointer`. `base` is where the texture's first byte is, or
 * would be.
 */
function runKernel(
  copy: TexelCopy,
  { origin, extent }: Region,
  member: number,
  base: number,
  other: SubresourceLayout,
  pointer: number,
  slices: number,
): void {
  const { connection, layout } = copy;
  const writes = copy.access === Access.Write;
  const words = new Int32Array(connection.buffer, connection.core.scratch(), 2 * SurfaceWord.Count);
  writeSurface(words, writes ? 0 : SurfaceWord.Count, layout, origin, base);
  writeSurface(words, writes ? SurfaceWord.Count : 0, other, ZERO, pointer);
  connection.core.copyTexels(writes ? member : 0, extent[0] * layout.elementSize, extent[1], slices);
}

/** Short rows cost a call each, so they are staged a band at a time, padding and all. */
function writeInBands(copy: TexelCopy, { origin, extent }: Region, member: number, base: number, at: number): void {
  const { connection, linear, bytes } = copy;
  const stage = connection.core.scratch() + SCRATCH_TEXT_OFFSET;
  const bandRows = Math.floor(STAGE_BYTES / linear.rowPitch);
  for (let z = 0; z < extent[2]; z++) {
    for (let y = 0; y < extent[1]; y += bandRows) {
      const rows = Math.min(bandRows, extent[1] - y);
      const begin = at + y * linear.rowPitch + z * linear.slicePitch;
      copyIn(
        connection,
        stage,
        bytes.subarray(begin, begin + (rows - 1) * linear.rowPitch + extent[0] * linear.elementSize),
      );
      const band: Region = { origin: [origin[0], origin[1] + y, origin[2] + z], extent: [extent[0], rows, 1] };
      runKernel(copy, band, member, base, linear, stage, 1);
    }
  }
}

function copyPinned(copy: TexelCopy, region: Region, member: number, base: number): void {
  const { connection, layout, linear, bytes, box } = copy;
  const { origin, extent } = region;
  const rowBytes = extent[0] * layout.elementSize;
  const at = offsetOf(linear, origin[0] - box.origin[0], origin[1] - box.origin[1], origin[2] - box.origin[2]);
  if (bytes.buffer === connection.buffer) {
    runKernel(copy, region, member, base, linear, bytes.byteOffset + at, extent[2]);
  } else if (copy.access === Access.Write && extent[1] > 1 && linear.rowPitch <= LONG_ROW_BYTES) {
    writeInBands(copy, region, member, base, at);
  } else if (!layout.tiles && (rowBytes >= LONG_ROW_BYTES || !isUnpadded(linear, extent))) {
    // Copies nothing, but marks the pages.
    runKernel(copy, region, member, base, linear, 0, 0);
    copyRows(copy, at, base + beginOf(layout, region), layout, extent);
  } else if (rowBytes * extent[1] * extent[2] > STAGE_BYTES) {
    for (const half of halve(layout, region)) copyPinned(copy, half, member, base);
  } else {
    const stage = connection.core.scratch() + SCRATCH_TEXT_OFFSET;
    const staged = linearLayout(layout.format, extent, 0, rowBytes, rowBytes * extent[1]);
    if (copy.access === Access.Write) copyRows(copy, at, stage, staged, extent);
    runKernel(copy, region, member, base, staged, stage, extent[2]);
    if (copy.access === Access.Read) copyRows(copy, at, stage, staged, extent);
  }
}

const beginOf = (layout: SubresourceLayout, { origin }: Region): number =>
  offsetOf(layout, origin[0], origin[1], origin[2]);

function endOf(layout: SubresourceLayout, { origin, extent }: Region): number {
  const last = offsetOf(layout, origin[0] + extent[0] - 1, origin[1] + extent[1] - 1, origin[2] + extent[2] - 1);
  return last + (layout.tiles ? TILE_BYTES : layout.elementSize);
}

/** Asks for the bytes that a region spans. */
function ask(
  { connection, texture, layout, box, access, call }: TexelCopy,
  region: Region,
  options?: WaitOptions,
): Ask {
  const begin = beginOf(layout, region);
  const end = endOf(layout, region);
  if (region === box) connection.observer?.onTransfer(texture, begin, end, access, call, { layout, box });
  return { connection, goal: Goal.Transfer, objects: [texture], call, options, part: [Access.Read, 0, begin, end] };
}

/** Copies the region and ends its request. Returns false, having copied nothing, if only a part was granted. */
function finish(request: number, member: number, copy: TexelCopy, region: Region): boolean {
  const { connection, layout } = copy;
  const begin = beginOf(layout, region);
  const isIntact = copy.bytes.length >= copy.linear.size;
  const isWhole = connection.core.lengthOfMember(member) === endOf(layout, region) - begin;
  // The request asks only to read, so that the bytes around the box are kept.
  const after = copy.access === Access.Write ? connection.observer?.onUntrackedWrite() : undefined;
  try {
    if (isWhole && isIntact) copyPinned(copy, region, member, (connection.core.pointerOfMember(member) >>> 0) - begin);
  } finally {
    after?.([copy.texture]);
  }
  closeRequest(connection, request);
  if (!isIntact) throw detached(copy.call);
  return isWhole;
}

/**
 * A box that is one run of bytes on both sides needs no kernel, and the pages that it covers are not paged in to be
 * replaced.
 */
const isOneRun = ({ layout, linear, box }: TexelCopy): boolean =>
  isUnpadded(layout, box.extent) && isUnpadded(linear, box.extent);

const usedBytes = ({ bytes, linear }: TexelCopy): Uint8Array => bytes.subarray(0, linear.size);

export function copyTexels(copy: TexelCopy, region = copy.box): void {
  const { texture, layout, access, call } = copy;
  if (isOneRun(copy)) return transfer(texture, beginOf(layout, region), usedBytes(copy), access, call);
  if (complete(ask(copy, region), (request, member) => finish(request, member, copy, region))) return;
  for (const half of halve(layout, region)) copyTexels(copy, half);
}

export async function copyTexelsAsync(copy: TexelCopy, options?: WaitOptions, region = copy.box): Promise<void> {
  const { texture, layout, access, call } = copy;
  if (isOneRun(copy)) return transferAsync(texture, beginOf(layout, region), usedBytes(copy), access, call, options);
  if (await completeAsync(ask(copy, region, options), (request, member) => finish(request, member, copy, region)))
    return;
  for (const half of halve(layout, region)) await copyTexelsAsync(copy, options, half);
}
