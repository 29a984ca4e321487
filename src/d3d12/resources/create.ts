import {
  Goal,
  Kind,
  LARGE_ALIGNMENT,
  ObjectField,
  PAGE_BYTES,
  Result,
  Role,
  Status,
} from '../../../assembly/base/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { checkChoice, checkInteger, checkOptions } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { type Identity, checkOwn, created, stageLabel } from '../../memory/device-object.js';
import { type Pageable, beginPageable } from '../../memory/pageable.js';
import { perform } from '../../memory/requests.js';
import { HIGH_PRIORITY } from '../../memory/residency.js';
import {
  type ResolvedResourceDesc,
  type ResourceDesc,
  alignmentOf,
  checkDescKeys,
  resolveDesc,
} from '../texture/desc.js';
import { storageSizeOf } from '../texture/storage.js';
import { subresourceCountOf } from '../texture/subresource.js';
import { MiB } from '../../base/units.js';
import { descOf, detailOf } from './detail.js';
import { checkSupported } from './features.js';
import { HEAP_FLAGS, Heap, type HeapDesc, type HeapFlags, checkHolds, traitsOfFlags } from './heap.js';
import { type HeapType, Trait, traitsOf } from '../../memory/heap-types.js';
import { Resource } from './resource.js';

export type PlacedResourceDesc = ResourceDesc & {
  /** For errors and reports. */
  name?: string;
};

export type CommittedResourceDesc = PlacedResourceDesc & {
  heapType: HeapType;
  /** False starts its residency count at 0, so that it takes no memory until it is used. */
  resident?: boolean;
};

/** @internal `fields` are the results of `identifyObject`. */
export function openResource(identity: Identity, fields: Float64Array, detail: string): Resource {
  const size = fields[ObjectField.Size];
  const traits = fields[ObjectField.Traits] | 0;
  return new Resource(identity, fields[ObjectField.Role] | 0, size, traits, descOf(detail, size, traits));
}

/** @internal */
export const kindOf = (desc: ResolvedResourceDesc): Kind => (desc.dimension === 'buffer' ? Kind.Buffer : Kind.Texture);

/** @internal A texture that the CPU can reach counts the maps of each subresource. */
export function gateCountOf(desc: ResolvedResourceDesc, traits: number): number {
  return desc.dimension !== 'buffer' && traits & Trait.CpuPage ? subresourceCountOf(desc) : 0;
}

/**
 * @internal Pages a new object in, if it is to be resident and the core had no room at hand. If that fails, it is
 * destroyed.
 */
export function finishPageable<T extends Pageable>(object: T, resident: boolean, call: string): T {
  const { connection } = object;
  try {
    if (resident && !connection.results[Result.IsResident]) perform(connection, Goal.Resident, [object], call);
    connection.observer?.onCreated(object);
    return object;
  } catch (error) {
    object.destroy();
    throw error;
  }
}

/** Direct3D favours what the GPU is likely to write, and the larger of two such objects. */
function favour({ connection, record, generation, size }: Pageable): void {
  connection.core.setPriority(record, generation, HIGH_PRIORITY + Math.min(Math.floor(size / (10 * MiB)), 0xffff));
}

export function createCommittedResource(connection: Connection, options: CommittedResourceDesc): Resource {
  const call = 'createCommittedResource';
  const { heapType, name = '', resident = true } = checkDescKeys(options);
  const desc = resolveDesc(options);
  const size = storageSizeOf(desc);
  const traits =
    traitsOf(connection.settings.adapter, heapType) | (desc.alignment > PAGE_BYTES ? Trait.LargeAlignment : 0);
  checkSupported(connection.settings, traits);
  checkHolds(traits, desc, call);
  const identity = beginPageable(
    connection,
    kindOf(desc),
    size,
    traits,
    resident,
    name,
    detailOf(desc),
    gateCountOf(desc, traits),
    call,
  );
  const resource = finishPageable(new Resource(identity, Role.Pageable, size, traits, desc), resident, call);
  if (desc.allowRenderTarget || desc.allowDepthStencil || desc.allowUnorderedAccess) favour(resource);
  return resource;
}

/** @internal Checks a heap's type and flags against the adapter. */
export function traitsOfHeap({ settings }: Connection, options: Partial<HeapFlags> & { heapType: HeapType }): number {
  const denials = traitsOfFlags(options);
  const traits = traitsOf(settings.adapter, options.heapType) | denials;
  checkSupported(settings, traits);
  if (settings.resourceHeapTier > 1 || denials & (denials - 1)) return traits;
  throw invalidArgument(
    'At resource heap tier 1, a heap needs two of denyBuffers, denyRtDsTextures and denyNonRtDsTextures.',
  );
}

/** @internal */
export function makeHeap(
  connection: Connection,
  size: number,
  traits: number,
  resident: boolean,
  name: string,
  call: string,
): Heap {
  const identity = beginPageable(connection, Kind.Heap, size, traits, resident, name, '', 0, call);
  const heap = finishPageable(new Heap(identity, size, traits), resident, call);
  if (traits & Trait.DenyBuffers && traits & Trait.DenyNonRtDsTextures) favour(heap);
  return heap;
}

export function createHeap(connection: Connection, options: HeapDesc): Heap {
  checkOptions('The description', options, ['heapType', 'size', 'alignment', 'name', 'resident', ...HEAP_FLAGS]);
  const { size, alignment = 0, name = '', resident = true } = options;
  checkInteger("A heap's size", size, 1);
  const isLarge = checkChoice("A heap's alignment", alignment, [0, PAGE_BYTES, LARGE_ALIGNMENT]) === 2;
  const traits = traitsOfHeap(connection, options) | (isLarge ? Trait.LargeAlignment : 0);
  return makeHeap(connection, size, traits, resident, name, 'createHeap');
}

function checkPlace(heap: Heap, offset: number, size: number, alignment: number, call: string): void {
  if (heap.traits & Trait.Pooled) {
    throw invalidArgument(`${call} was given ${heap}, which belongs to a pool. Use the pool's allocate.`);
  }
  if (checkInteger('offset', offset, 0) % alignment) {
    throw invalidArgument(`${call} needs an offset that is a multiple of ${alignment}, not ${offset}.`);
  }
  if (offset + size > heap.size) {
    throw invalidArgument(
      `${call} of ${size} bytes at offset ${offset} passes the end of ${heap}, which has ${heap.size}.`,
    );
  }
  if (alignment > PAGE_BYTES && !(heap.traits & Trait.LargeAlignment)) {
    throw invalidArgument(
      `${call} needs ${heap} to have been created with the alignment ${alignment}, as this resource is multisampled.`,
    );
  }
}

export function createPlacedResource(
  connection: Connection,
  heap: Heap,
  offset: number,
  options: PlacedResourceDesc,
): Resource {
  const call = 'createPlacedResource';
  if (!(heap instanceof Heap) || heap.connection !== connection) checkOwn(connection, heap, Heap, call, 'a heap');
  const { name = '' } = checkDescKeys(options);
  const desc = resolveDesc(options);
  const { traits } = heap;
  const size = storageSizeOf(desc);
  const detail = detailOf(desc);
  checkHolds(traits, desc, call);
  checkPlace(heap, offset, size, alignmentOf(desc), call);
  stageLabel(connection, name, detail);
  const result = connection.core.createPlaced(
    heap.record,
    heap.generation,
    offset,
    kindOf(desc),
    size,
    gateCountOf(desc, traits),
    name.length,
    detail.length,
  );
  if (result === Status.Destroyed) throw heap.goneError(call);
  return new Resource(created(connection, result, name, call), Role.Placed, size, traits, desc);
}
