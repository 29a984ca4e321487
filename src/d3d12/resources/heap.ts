import { Kind, LARGE_ALIGNMENT, PAGE_BYTES, Role } from '../../../assembly/base/abi.js';
import { checkBoolean } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import type { Identity } from '../../memory/device-object.js';
import { Pageable } from '../../memory/pageable.js';
import { type ResolvedResourceDesc } from '../texture/desc.js';
import { type HeapType, Trait } from '../../memory/heap-types.js';

/** What may not be placed in a heap. RT/DS textures are those with `allowRenderTarget` or `allowDepthStencil`. */
export interface HeapFlags {
  denyBuffers: boolean;
  denyRtDsTextures: boolean;
  denyNonRtDsTextures: boolean;
}

/** @internal */
export const HEAP_FLAGS = ['denyBuffers', 'denyRtDsTextures', 'denyNonRtDsTextures'] as const;

export interface HeapDesc extends Partial<HeapFlags> {
  heapType: HeapType;
  /** In bytes. It need not be a multiple of the alignment. */
  size: number;
  /** 64 KiB, which 0 and the default also mean, or 4 MiB, which multisampled textures need. */
  alignment?: number;
  /** For errors and reports. */
  name?: string;
  /** False starts its residency count at 0, so that it takes no memory until it is used. */
  resident?: boolean;
}

/**
 * Memory to place resources in. It is resident or evicted as a whole, and its bytes last as long as any resource in it.
 */
export class Heap extends Pageable {
  /** @internal */
  constructor(identity: Identity, size: number, traits: number) {
    super(identity, Role.Pageable, size, traits);
  }

  /** @internal */
  get kind(): Kind {
    return Kind.Heap;
  }

  /** Its description, with every default filled in. See also `heapProperties`. */
  get desc(): HeapFlags & { size: number; alignment: number } {
    const { size, traits } = this;
    return {
      size,
      alignment: traits & Trait.LargeAlignment ? LARGE_ALIGNMENT : PAGE_BYTES,
      denyBuffers: !!(traits & Trait.DenyBuffers),
      denyRtDsTextures: !!(traits & Trait.DenyRtDsTextures),
      denyNonRtDsTextures: !!(traits & Trait.DenyNonRtDsTextures),
    };
  }
}

/** @internal */
export function traitsOfFlags({
  denyBuffers = false,
  denyRtDsTextures = false,
  denyNonRtDsTextures = false,
}: Partial<HeapFlags>): number {
  return (
    (checkBoolean('denyBuffers', denyBuffers) ? Trait.DenyBuffers : 0) |
    (checkBoolean('denyRtDsTextures', denyRtDsTextures) ? Trait.DenyRtDsTextures : 0) |
    (checkBoolean('denyNonRtDsTextures', denyNonRtDsTextures) ? Trait.DenyNonRtDsTextures : 0)
  );
}

/** @internal The flag that would keep this resource out of a heap. */
function denialOf(desc: ResolvedResourceDesc): Trait {
  if (desc.dimension === 'buffer') return Trait.DenyBuffers;
  return desc.allowRenderTarget || desc.allowDepthStencil ? Trait.DenyRtDsTextures : Trait.DenyNonRtDsTextures;
}

/** @internal Throws unless memory with these traits may hold the resource. */
export function checkHolds(traits: number, desc: ResolvedResourceDesc, call: string): void {
  const type = traits & Trait.Type;
  const denial = denialOf(desc);
  const isPlainBuffer = denial === Trait.DenyBuffers && !desc.allowRenderTarget && !desc.allowUnorderedAccess;
  if ((type === Trait.Upload || type === Trait.Readback) && !isPlainBuffer) {
    throw invalidArgument(
      `${call}: 'upload' and 'readback' heaps hold only buffers without allowRenderTarget or allowUnorderedAccess. ` +
        "Use 'host' or 'gpu-upload'.",
    );
  }
  if (traits & denial) {
    const flag =
      denial === Trait.DenyBuffers ? 'Buffers' : denial === Trait.DenyRtDsTextures ? 'RtDsTextures' : 'NonRtDsTextures';
    throw invalidArgument(`${call} cannot put this ${desc.dimension} in a heap that was created with deny${flag}.`);
  }
}
