// Descriptor heaps and query heaps: pageable like any heap, and out of the CPU's sight.
import { Access, Kind, Role } from '../../../assembly/base/abi.js';
import { REFERENCE_BYTES, ReferenceWord, VIEW_BYTES } from '../../../assembly/d3d12/queue/abi.js';
import type { Connection } from '../../runtime/connection.js';
import { checkChoice, checkInteger, checkOptions } from '../../base/checks.js';
import { type Identity, checkOwn } from '../../memory/device-object.js';
import { Pageable, beginPageable } from '../../memory/pageable.js';
import { transfer } from '../../memory/transfer.js';
import { finishPageable } from '../resources/create.js';
import { traitsOf } from '../../memory/heap-types.js';
import { Resource } from '../resources/resource.js';
import { NO_BYTES, type Reference, rangeAt, rangeOf, writeReference } from './encode.js';

export interface DescriptorHeapDesc {
  /** How many views or queries it holds. */
  count: number;
  name?: string;
  /** False starts its residency count at 0. */
  resident?: boolean;
}

export interface QueryHeapDesc extends DescriptorHeapDesc {
  type?: 'timestamp';
}

/** A whole resource, `size` bytes of one from `offset` on (by default, the rest), or the bytes at a GPU address. */
export type ResourceView =
  Resource | { resource: Resource; offset?: number; size?: number } | { gpuAddress: number; size: number };

/** @internal */
export const QUERY_BYTES = 8;

/** @internal */
export function checkResource(
  connection: Connection,
  value: unknown,
  writes: boolean,
  call: string,
): asserts value is Resource {
  if (!(value instanceof Resource) || value.connection !== connection)
    checkOwn(connection, value, Resource, call, 'resources');
  if (writes) value.checkWritable(call);
  value.checkAlive(call);
}

/** @internal */
export function rangeOfView(connection: Connection, view: ResourceView, writes: boolean, call: string): Reference {
  const parts =
    view instanceof Pageable
      ? { resource: view }
      : checkOptions('A view', view, ['resource', 'offset', 'size', 'gpuAddress']);
  if ('gpuAddress' in parts) return rangeAt(connection, parts.gpuAddress, checkInteger('size', parts.size, 1), writes);
  const { resource, offset = 0 } = parts;
  checkResource(connection, resource, writes, call);
  return rangeOf(
    resource,
    offset,
    parts.size ?? Math.max(0, resource.size - checkInteger('offset', offset, 0)),
    'offset',
  );
}

/** An array of views, which start out null. A list can `use` resources through them. */
export class DescriptorHeap extends Pageable {
  /** How many views it holds. */
  readonly count = this.size / VIEW_BYTES;

  /** @internal */
  get kind(): Kind {
    return Kind.DescriptorHeap;
  }

  /** Sets a view, at once. It stays valid across eviction, and does not keep its resource alive or resident. */
  setView(index: number, view: ResourceView | null): void {
    checkInteger('index', index, 0, this.count - 1);
    const words = new Int32Array(VIEW_BYTES / 4);
    const reference = view === null ? NO_BYTES : rangeOfView(this.connection, view, false, 'setView');
    const [object, offset] = reference;
    writeReference(words, 0, reference);
    new Float64Array(words.buffer)[REFERENCE_BYTES / 8] =
      object instanceof Resource ? object.address + offset : ((view as Resource | null)?.gpuAddress ?? 0);
    transfer(this, index * VIEW_BYTES, new Uint8Array(words.buffer), Access.Write, 'setView');
  }

  /** The GPU address and size that a view holds, or null. */
  getView(index: number): { gpuAddress: number; size: number } | null {
    const data = new DataView(new ArrayBuffer(VIEW_BYTES));
    transfer(
      this,
      checkInteger('index', index, 0, this.count - 1) * VIEW_BYTES,
      new Uint8Array(data.buffer),
      Access.Read,
      'getView',
    );
    const size = Number(data.getBigUint64(ReferenceWord.Size * 4, true));
    return size ? { gpuAddress: data.getFloat64(REFERENCE_BYTES, true), size } : null;
  }
}

/** An array of timestamps, which lists write with `endQuery` and copy to a buffer with `resolveQueryData`. */
export class QueryHeap extends Pageable {
  /** How many queries it holds. */
  readonly count = this.size / QUERY_BYTES;

  /** @internal */
  get kind(): Kind {
    return Kind.QueryHeap;
  }
}

function createArrayHeap<T extends Pageable>(
  connection: Connection,
  Class: new (identity: Identity, role: Role, size: number, traits: number) => T,
  kind: Kind,
  itemBytes: number,
  desc: DescriptorHeapDesc,
  call: string,
): T {
  const {
    count,
    name = '',
    resident = true,
  } = checkOptions('The description', desc, ['count', 'name', 'resident', 'type']);
  const size = checkInteger('count', count, 1, 2 ** 32) * itemBytes;
  const traits = traitsOf(connection.settings.adapter, 'default');
  const identity = beginPageable(connection, kind, size, traits, resident, name, '', 0, call);
  return finishPageable(new Class(identity, Role.Pageable, size, traits), resident, call);
}

/** @internal */
export function createDescriptorHeap(connection: Connection, desc: DescriptorHeapDesc): DescriptorHeap {
  return createArrayHeap(connection, DescriptorHeap, Kind.DescriptorHeap, VIEW_BYTES, desc, 'createDescriptorHeap');
}

/** @internal */
export function createQueryHeap(connection: Connection, desc: QueryHeapDesc): QueryHeap {
  checkChoice('type', desc?.type ?? 'timestamp', ['timestamp']);
  return createArrayHeap(connection, QueryHeap, Kind.QueryHeap, QUERY_BYTES, desc, 'createQueryHeap');
}
