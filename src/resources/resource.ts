import { Access, Goal, Kind, Mode, type Role, Status } from '../../assembly/abi.js';
import { type Bytes, toBytes } from '../copy/copy.js';
import { checkInteger, checkObject } from '../errors/checks.js';
import { invalidArgument } from '../errors/memory-error.js';
import type { Identity } from '../objects/device-object.js';
import { type TypedArray, type TypedArrayClass, checkTypedArrayClass } from '../objects/typed-arrays.js';
import { Pageable } from '../residency/pageable.js';
import { addMember, complete, completeAsync, openRequest, tidy } from '../residency/requests.js';
import { transfer, transferAsync } from '../residency/transfer.js';
import type { ResolvedResourceDesc } from '../texture/desc.js';
import { type WaitOptions, checkWaitOptions } from '../threads/waiting.js';
import { Trait } from './heap-types.js';

/** Bytes [begin, end) of a subresource. If `end` is not above `begin`, it is empty. */
export interface Range {
  begin: number;
  end: number;
}

/** A buffer. */
export class Resource extends Pageable {
  /** Its description, with every default filled in. */
  readonly desc: ResolvedResourceDesc;

  /** @internal */
  constructor(identity: Identity, role: Role, size: number, traits: number, desc: ResolvedResourceDesc) {
    super(identity, role, size, traits);
    this.desc = desc;
  }

  /** @internal */
  get kind(): Kind {
    return Kind.Buffer;
  }

  /** Its GPU virtual address, which is fixed for its life. */
  get gpuAddress(): number {
    return this.address;
  }

  /**
   * Pins the resource in memory, paging it in if need be, and returns its bytes with no copy. Maps nest, from any thread:
   * the view stays valid until the last matching `unmap`. `readRange` says what will be read (by default, all); it never
   * shifts or shortens the view. A map may pass the budget, and never waits for a queue.
   */
  map(subresource = 0, readRange?: Range | null): Uint8Array {
    return this.viewAt(this.pin(subresource, readRange, 'map'), Uint8Array);
  }

  /** As `map`, with a view of this type. */
  mapAs<T extends TypedArray>(Type: TypedArrayClass<T>, subresource = 0, readRange?: Range | null): T {
    if (Type !== this.viewType || Type === undefined) checkTypedArrayClass(Type);
    return this.viewAt(this.pin(subresource, readRange, 'map'), Type);
  }

  /** As `map`, without a pointer. It too needs an `unmap`. */
  mapOpaque(subresource = 0, readRange?: Range | null): void {
    this.pin(subresource, readRange, 'map');
  }

  /** As `map`, without blocking. Unlike WebGPU's, it waits only for paging: use a fence to wait for a queue. */
  async mapAsync(subresource = 0, readRange?: Range | null, options?: WaitOptions): Promise<Uint8Array> {
    const { connection } = this;
    this.checkMap(subresource, readRange, 'mapAsync');
    checkWaitOptions(options);
    const [request, member] = this.requestMap(Mode.Async, 'mapAsync');
    return completeAsync(connection, request, 'mapAsync', [this], options, () => this.viewAt(this.endMapRequest(request, member), Uint8Array));
  }

  /** Ends one map. `writtenRange` is only a hint for the debug layer: whatever was written is kept. */
  unmap(subresource = 0, writtenRange?: Range | null): void {
    if (subresource !== 0) this.checkSubresource(subresource);
    void writtenRange;
    const status: Status = this.connection.core.unmapBuffer(this.record, this.generation);
    if (status !== Status.Done) this.afterUnmap(status);
  }

  /** Copies `source` to the bytes from `offset` on. It works on every heap type, and on a buffer larger than memory. */
  write(offset: number, source: Bytes): void {
    transfer(this, offset, this.checkTransfer(offset, source, Access.Write, 'write'), Access.Write, 'write');
  }

  /** Fills `target` with the bytes from `offset` on, and returns it. */
  read<T extends Bytes>(offset: number, target: T): T {
    transfer(this, offset, this.checkTransfer(offset, target, Access.Read, 'read'), Access.Read, 'read');
    return target;
  }

  /** As `write`, without blocking. `source` must stay as it is until the promise settles. */
  async writeAsync(offset: number, source: Bytes, options?: WaitOptions): Promise<void> {
    checkWaitOptions(options);
    await transferAsync(this, offset, this.checkTransfer(offset, source, Access.Write, 'writeAsync'), Access.Write, 'writeAsync', options);
  }

  /** As `read`, without blocking. */
  async readAsync<T extends Bytes>(offset: number, target: T, options?: WaitOptions): Promise<T> {
    checkWaitOptions(options);
    await transferAsync(this, offset, this.checkTransfer(offset, target, Access.Read, 'readAsync'), Access.Read, 'readAsync', options);
    return target;
  }

  private checkTransfer(offset: number, data: Bytes, access: Access, call: string): Uint8Array {
    const bytes = toBytes(access === Access.Write ? 'The source' : 'The target', data);
    if (access === Access.Write) this.checkWritable(call);
    if (checkInteger('offset', offset, 0) + bytes.length <= this.size) return bytes;
    throw invalidArgument(`${call} of ${bytes.length} bytes at offset ${offset} passes the end of ${this}, which has ${this.size}.`);
  }

  private checkSubresource(subresource: number): void {
    checkInteger(`The subresource of ${this}`, subresource, 0, 0);
  }

  private checkMap(subresource: number, readRange: Range | null | undefined, call: string): void {
    if (!(this.traits & Trait.CpuPage)) this.checkViewable(call);
    this.checkWritable(call);
    if (subresource !== 0) this.checkSubresource(subresource);
    if (readRange === undefined || readRange === null) return;
    const { begin, end } = checkObject('readRange', readRange);
    if (checkInteger('readRange.begin', begin, 0) < checkInteger('readRange.end', end, 0) && end > this.size) {
      throw invalidArgument(`${call} was given a read range that ends at ${end}, past the ${this.size} bytes of ${this}.`);
    }
  }

  /** Returns the signed pointer of its first byte. */
  private pin(subresource: number, readRange: Range | null | undefined, call: string): number {
    this.checkMap(subresource, readRange, call);
    return this.connection.core.mapBuffer(this.record, this.generation) || this.pinByRequest(call);
  }

  private pinByRequest(call: string): number {
    const [request, member] = this.requestMap(this.connection.mode, call);
    complete(this.connection, request, call, [this]);
    return this.endMapRequest(request, member);
  }

  private requestMap(mode: Mode, call: string): [request: number, member: number] {
    const request = openRequest(this.connection, Goal.Map, mode, call);
    return [request, addMember(request, this, Access.Write, call)];
  }

  private endMapRequest(request: number, member: number): number {
    const { core } = this.connection;
    const pointer = core.pointerOfMember(member);
    core.closeRequest(request);
    return pointer;
  }

  private afterUnmap(status: Status): void {
    if (status === Status.DoneOverBudget) return tidy(this.connection);
    this.checkAlive('unmap');
    throw invalidArgument(`unmap was called on ${this}, which is not mapped.`);
  }
}
