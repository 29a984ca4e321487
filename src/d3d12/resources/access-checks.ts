// What a map, a read or a write may ask of a resource.
import { Access } from '../../../assembly/base/abi.js';
import { type Bytes, toBytes } from '../../runtime/copy.js';
import type { ObservedSubresource } from '../../runtime/observer.js';
import { checkInteger, checkObject } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { Trait } from '../../memory/heap-types.js';
import type { Pageable } from '../../memory/pageable.js';
import type { ResolvedResourceDesc } from '../texture/desc.js';
import { subresourceLayoutOf } from '../texture/storage.js';
import { subresourceCountOf } from '../texture/subresource.js';

/** Bytes [begin, end) of a subresource. If `end` is not above `begin`, it is empty. */
export interface Range {
  begin: number;
  end: number;
}

/** All that the files behind `Resource` need of it. */
export type Described = Pageable & { readonly desc: ResolvedResourceDesc; readonly isBuffer: boolean };

function isOpaque({ isBuffer, desc }: Described): boolean {
  return !isBuffer && desc.layout !== '64kb-standard-swizzle';
}

export function describeSubresource(resource: Described, subresource: number): ObservedSubresource {
  const { offset, size } = subresourceLayoutOf(resource.desc, subresource);
  return { offset, size, isOpaque: isOpaque(resource) };
}

export function checkDisclosed(resource: Described, call: string): void {
  if (!isOpaque(resource)) return;
  throw invalidArgument(
    `${call} cannot show the bytes of ${resource}: its layout '${resource.desc.layout}' is opaque. ` +
      "Use writeToSubresource and readFromSubresource, a queue's copies, or the layout '64kb-standard-swizzle'.",
  );
}

export function checkTransfer(
  resource: Described,
  offset: number,
  data: Bytes,
  access: Access,
  call: string,
): Uint8Array {
  resource.checkBacked(call);
  checkDisclosed(resource, call);
  const bytes = toBytes(access === Access.Write ? 'The source' : 'The target', data);
  if (access === Access.Write) resource.checkWritable(call);
  if (checkInteger('offset', offset, 0) + bytes.length <= resource.size) return bytes;
  throw invalidArgument(
    `${call} of ${bytes.length} bytes at offset ${offset} passes the end of ${resource}, which has ${resource.size}.`,
  );
}

export function checkSubresource(resource: Described, subresource: number): void {
  const last = subresourceCountOf(resource.desc) - 1;
  if (!(Number.isInteger(subresource) && subresource >= 0 && subresource <= last)) {
    checkInteger(`The subresource of ${resource}`, subresource, 0, last);
  }
}

export function checkMap(
  resource: Described,
  subresource: number,
  readRange: Range | null | undefined,
  showsBytes: boolean,
  call: string,
): void {
  if (!(resource.traits & Trait.CpuPage)) resource.checkViewable(call);
  resource.checkWritable(call);
  if (subresource !== 0) checkSubresource(resource, subresource);
  if (!resource.isBuffer) checkTextureMap(resource, showsBytes, call);
  if (readRange !== undefined && readRange !== null) checkReadRange(resource, subresource, readRange, call);
}

function checkTextureMap(resource: Described, showsBytes: boolean, call: string): void {
  const { dimension, layout, mipLevels } = resource.desc;
  if (dimension === 'texture3d' && layout === 'unknown' && mipLevels > 1) {
    throw invalidArgument(
      `${call} does not apply to ${resource}: a 3D texture with layout 'unknown' must have one mip, not ${mipLevels}.`,
    );
  }
  if (showsBytes) checkDisclosed(resource, call);
}

function checkReadRange(resource: Described, subresource: number, readRange: Range, call: string): void {
  const { begin, end } = checkObject('readRange', readRange);
  if (checkInteger('readRange.begin', begin, 0) >= checkInteger('readRange.end', end, 0)) return;
  if (isOpaque(resource)) {
    throw invalidArgument(`${call} takes no read range, or an empty one, for ${resource}, whose layout is opaque.`);
  }
  const { size } = subresourceLayoutOf(resource.desc, subresource);
  if (end > size)
    throw invalidArgument(`${call} was given a read range that ends at ${end}, past the ${size} bytes of ${resource}.`);
}
