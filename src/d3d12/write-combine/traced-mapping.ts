import { Count, METER_COUNT } from '../../../assembly/d3d12/write-combine/abi.js';
import { type Bytes, copyIn, copyOut, toBytes } from '../../runtime/copy.js';
import type { Connection } from '../../runtime/connection.js';
import { checkInteger, checkOptions } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { type TypedArray, type TypedArrayClass, checkTypedArrayClass } from '../../base/typed-arrays.js';
import type { Pageable } from '../../memory/pageable.js';
import { Trait } from '../../memory/heap-types.js';
import { type WriteCombineProfile, resolveProfile } from './profile.js';
import { type WriteCombineReport, reportOf } from './report.js';
import { type TracedView, tracedView } from './typed-view.js';

export interface TracedMapOptions {
  /** The machine to estimate for. What is left out keeps its measured value. */
  profile?: Partial<WriteCombineProfile>;
}

/** A thread's accessors take its meters in turn. */
interface Tracer {
  readonly memory: DataView;
  readonly holders: TracedMapping[];
  turn: number;
}

const tracers = /* @__PURE__ */ new WeakMap<Connection, Tracer>();

/**
 * A map whose every access goes through the write-combine model. It belongs to the thread that made it, and ends with
 * the resource's `unmap`. The getters and setters are DataView's, so they are big-endian unless told otherwise.
 */
export class TracedMapping {
  private readonly connection: Connection;
  private readonly tracer: Tracer;
  private readonly memory: DataView;
  /** Looking it up among the core's exports each time would cost as much as the call. */
  private readonly traceStore: Connection['core']['traceStore'];
  private readonly profile: WriteCombineProfile;
  /** 0 while it has none, and `counts` is a copy. */
  private meter = 0;
  private counts: BigUint64Array = new BigUint64Array(Count.Length);
  /** Whether the pages are write-combined. If not, accesses go straight through. */
  readonly writeCombined: boolean;
  /** The length of the subresource. */
  readonly byteLength: number;

  /** @internal Does all that can fail, so that the caller maps last. */
  constructor(
    private readonly resource: Pageable,
    private readonly subresource: number,
    private readonly layout: { offset: number; size: number },
    options: TracedMapOptions,
  ) {
    const connection = (this.connection = resource.connection);
    this.profile = resolveProfile(checkOptions('options', options, ['profile']).profile);
    this.writeCombined = (resource.traits & Trait.CpuPage) === Trait.WriteCombine;
    this.byteLength = layout.size;
    if (!tracers.has(connection)) {
      resource.check(connection.core.openCombiner(), 'mapTraced');
      tracers.set(connection, { memory: new DataView(connection.buffer), holders: [], turn: 0 });
    }
    this.tracer = tracers.get(connection)!;
    this.memory = this.tracer.memory;
    this.traceStore = connection.core.traceStore;
  }

  /** Stores `source` in ascending order, 16 bytes at a time. */
  write(offset: number, source: Bytes): void {
    const bytes = toBytes('The source', source);
    copyIn(this.connection, this.store(offset, bytes.length), bytes);
  }

  /** Fills `target`, 16 bytes at a time, and returns it. */
  read<T extends Bytes>(offset: number, target: T): T {
    const bytes = toBytes('The target', target);
    copyOut(this.connection, bytes, this.load(offset, bytes.length));
    return target;
  }

  /** A store fence: drains this thread's buffers, so that queues see what it has written. */
  fence(): void {
    this.connection.core.fenceWrites();
  }

  /** Stands in for a typed array, so that existing fill code runs unchanged. It is much slower than the setters. */
  view(): TracedView<Uint8Array>;
  view<T extends TypedArray>(Type: TypedArrayClass<T>): TracedView<T>;
  view(Type: TypedArrayClass = Uint8Array): unknown {
    checkTypedArrayClass(Type);
    return tracedView(this, Type, 0, Math.floor(this.byteLength / Type.BYTES_PER_ELEMENT));
  }

  /** What this accessor has done so far. It drains nothing, and still works after `unmap`. */
  report(): WriteCombineReport {
    this.connection.core.catchUpWrites();
    const subject = `${this.subresource ? `subresource ${this.subresource} of ` : ''}${this.resource}`;
    return reportOf(Array.from(this.counts, Number), this.profile, this.writeCombined, subject);
  }

  /** As DataView's. */
  getInt8(offset: number): number {
    return this.memory.getInt8(this.load(offset, 1));
  }

  /** As DataView's. */
  setInt8(offset: number, value: number): void {
    this.memory.setInt8(this.store(offset, 1), value);
  }

  /** As DataView's. */
  getUint8(offset: number): number {
    return this.memory.getUint8(this.load(offset, 1));
  }

  /** As DataView's. */
  setUint8(offset: number, value: number): void {
    this.memory.setUint8(this.store(offset, 1), value);
  }

  /** As DataView's. */
  getInt16(offset: number, littleEndian?: boolean): number {
    return this.memory.getInt16(this.load(offset, 2), littleEndian);
  }

  /** As DataView's. */
  setInt16(offset: number, value: number, littleEndian?: boolean): void {
    this.memory.setInt16(this.store(offset, 2), value, littleEndian);
  }

  /** As DataView's. */
  getUint16(offset: number, littleEndian?: boolean): number {
    return this.memory.getUint16(this.load(offset, 2), littleEndian);
  }

  /** As DataView's. */
  setUint16(offset: number, value: number, littleEndian?: boolean): void {
    this.memory.setUint16(this.store(offset, 2), value, littleEndian);
  }

  /** As DataView's. */
  getInt32(offset: number, littleEndian?: boolean): number {
    return this.memory.getInt32(this.load(offset, 4), littleEndian);
  }

  /** As DataView's. */
  setInt32(offset: number, value: number, littleEndian?: boolean): void {
    this.memory.setInt32(this.store(offset, 4), value, littleEndian);
  }

  /** As DataView's. */
  getUint32(offset: number, littleEndian?: boolean): number {
    return this.memory.getUint32(this.load(offset, 4), littleEndian);
  }

  /** As DataView's. */
  setUint32(offset: number, value: number, littleEndian?: boolean): void {
    this.memory.setUint32(this.store(offset, 4), value, littleEndian);
  }

  /** As DataView's. */
  getFloat32(offset: number, littleEndian?: boolean): number {
    return this.memory.getFloat32(this.load(offset, 4), littleEndian);
  }

  /** As DataView's. */
  setFloat32(offset: number, value: number, littleEndian?: boolean): void {
    this.memory.setFloat32(this.store(offset, 4), value, littleEndian);
  }

  /** As DataView's. */
  getFloat64(offset: number, littleEndian?: boolean): number {
    return this.memory.getFloat64(this.load(offset, 8), littleEndian);
  }

  /** As DataView's. */
  setFloat64(offset: number, value: number, littleEndian?: boolean): void {
    this.memory.setFloat64(this.store(offset, 8), value, littleEndian);
  }

  /** As DataView's. */
  getBigInt64(offset: number, littleEndian?: boolean): bigint {
    return this.memory.getBigInt64(this.load(offset, 8), littleEndian);
  }

  /** As DataView's. */
  setBigInt64(offset: number, value: bigint, littleEndian?: boolean): void {
    this.memory.setBigInt64(this.store(offset, 8), value, littleEndian);
  }

  /** As DataView's. */
  getBigUint64(offset: number, littleEndian?: boolean): bigint {
    return this.memory.getBigUint64(this.load(offset, 8), littleEndian);
  }

  /** As DataView's. */
  setBigUint64(offset: number, value: bigint, littleEndian?: boolean): void {
    this.memory.setBigUint64(this.store(offset, 8), value, littleEndian);
  }

  /** Returns the pointer to store at. */
  private store(offset: number, size: number): number {
    const isInside = typeof offset === 'number' && offset >>> 0 === offset && offset + size <= this.byteLength;
    if (!isInside || !this.connection.isOpen) this.refuse(offset, size);
    return this.traceStore(this.meter || this.takeMeter(), offset, size) >>> 0 || this.refuse(offset, size);
  }

  private load(offset: number, size: number): number {
    const { connection } = this;
    if (checkInteger('offset', offset, 0) + size > this.byteLength) this.refuse(offset, size);
    const pointer =
      connection.core.traceLoad(this.meter || this.takeMeter(), offset, size) >>> 0 || this.refuse(offset, size);
    if (!this.writeCombined || !size || !connection.observer) return pointer;
    connection.observer.onUncachedRead(this.resource, offset);
    // That may have run a user's code, which may have ended the map.
    return (
      (connection.core.traceLoad(this.meter || this.takeMeter(), 0, 0) >>> 0 || this.refuse(offset, size)) + offset
    );
  }

  private refuse(offset: number, size: number): never {
    const { resource, byteLength } = this;
    const isOutside = checkInteger('offset', offset, 0) + size > byteLength;
    resource.checkAlive('A traced access');
    throw invalidArgument(
      `A traced access of ${size} bytes at offset ${offset} ${
        isOutside
          ? `passes the end of ${resource}, which has ${byteLength}`
          : `came after the last unmap of ${resource}`
      }.`,
    );
  }

  private takeMeter(): number {
    const { connection, resource, tracer } = this;
    const index = (tracer.turn = (tracer.turn + 1) % METER_COUNT);
    const buffers = this.writeCombined ? this.profile.buffers : 0;
    const meter = connection.core.assignMeter(
      index,
      resource.record,
      resource.generation,
      this.subresource,
      this.layout.offset,
      buffers,
    );
    const previous = tracer.holders[index] as TracedMapping | undefined;
    if (previous) {
      previous.counts = previous.counts.slice();
      previous.meter = 0;
    }
    const counts = new BigUint64Array(connection.buffer, meter - Count.Length * 8, Count.Length);
    counts.set(this.counts);
    this.counts = counts;
    tracer.holders[index] = this;
    return (this.meter = meter);
  }
}
