import { INDEX_BITS, Kind, ObjectField, Role } from '../../assembly/base/abi.js';
import { openPagedArray } from '../memory/arrays/create.js';
import type { Connection } from '../runtime/connection.js';
import { checkInteger, show } from '../base/checks.js';
import { invalidArgument } from '../base/memory-error.js';
import { nameOf } from '../memory/describe.js';
import type { DeviceObject } from '../memory/device-object.js';
import { deviceRemoved } from '../memory/failures.js';
import { openPool } from '../d3d12/pools/create.js';
import { CommandList } from '../d3d12/queue/command-list.js';
import { CommandQueue } from '../d3d12/queue/command-queue.js';
import { Fence } from '../d3d12/queue/fence.js';
import { DescriptorHeap, QueryHeap } from '../d3d12/queue/heaps.js';
import { openResource } from '../d3d12/resources/create.js';
import { PagedArray } from '../d3d12/resources/paged-array.js';
import { Heap } from '../d3d12/resources/heap.js';
import { Barrier } from '../memory/barrier.js';

/** Makes this thread's wrapper for a handle. */
export function openHandle(connection: Connection, handle: number): DeviceObject {
  const { core, results } = connection;
  if (typeof handle !== 'number') {
    throw invalidArgument(`open takes an object's handle, such as resource.handle, not ${show(handle)}.`);
  }
  const record = core.recordOfIndex(checkInteger('The handle', handle, 0) % 2 ** INDEX_BITS);
  const generation = Math.floor(handle / 2 ** INDEX_BITS) | 0;
  if (connection.removal) throw deviceRemoved(connection);
  // Live generations are odd.
  const label = record && generation % 2 === 1 ? connection.labelOf(record, generation) : undefined;
  const name = label?.name || (label && nameOf(connection, record, generation)) || '';
  if (!label || !core.identifyObject(record, generation)) {
    throw invalidArgument(
      `open was given the handle ${handle}, whose object has been destroyed or belongs to another device.`,
    );
  }
  const identity = { connection, record, generation, name, isOwned: false };
  const size = results[ObjectField.Size];
  switch (results[ObjectField.Kind] as Kind) {
    case Kind.PagedArray:
      return openPagedArray(PagedArray, identity, results, label.detail);
    case Kind.Barrier:
      return new Barrier(identity, size);
    case Kind.Pool:
      return openPool(identity, results, label.detail);
    case Kind.Heap:
      return new Heap(identity, size, results[ObjectField.Traits] | 0);
    case Kind.DescriptorHeap:
      return new DescriptorHeap(identity, Role.Pageable, size, results[ObjectField.Traits] | 0);
    case Kind.QueryHeap:
      return new QueryHeap(identity, Role.Pageable, size, results[ObjectField.Traits] | 0);
    case Kind.Fence:
      return new Fence(identity);
    case Kind.Queue:
      return new CommandQueue(identity, size);
    case Kind.CommandList:
      return new CommandList(identity, size);
    default:
      return openResource(identity, results, label.detail);
  }
}
