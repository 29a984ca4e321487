import { checkInteger } from '../../base/checks.js';
import { alignmentOf, resolveDesc, type ResourceDesc } from './desc.js';
import { alignUp } from './extent.js';
import { storageSizeOf } from './storage.js';

/** The room that one or more resources need in a heap. */
export interface ResourceAllocationInfo {
  /** A multiple of `alignment`. */
  sizeInBytes: number;
  /** The largest alignment of any of the resources, or 1 if there are none. */
  alignment: number;
  /** Where to place each resource, in the order given. */
  resources: { offset: number; sizeInBytes: number; alignment: number }[];
}

/** Returns the size and alignment of a resource, or of several packed in order, each at its own alignment. */
export function getResourceAllocationInfo(descs: ResourceDesc | readonly ResourceDesc[]): ResourceAllocationInfo {
  let end = 0,
    largest = 1;
  const resources = Array.from(Array.isArray(descs) ? descs : [descs], (desc: ResourceDesc) => {
    const resolved = resolveDesc(desc),
      alignment = alignmentOf(resolved);
    const offset = alignUp(end, alignment),
      sizeInBytes = alignUp(storageSizeOf(resolved), alignment);
    end = offset + sizeInBytes;
    largest = Math.max(largest, alignment);
    return { offset, sizeInBytes, alignment };
  });
  return { sizeInBytes: checkInteger('The total size', alignUp(end, largest), 0), alignment: largest, resources };
}
