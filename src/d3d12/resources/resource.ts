import { Access, CacheTrait, Goal, Kind, Role, Status } from '../../../assembly/base/abi.js';
import { type Bytes, toBytes } from '../../runtime/copy.js';
import { invalidArgument } from '../../base/memory-error.js';
import type { Identity } from '../../memory/device-object.js';
import { type TypedArray, type TypedArrayClass, checkTypedArrayClass, makeView } from '../../base/typed-arrays.js';
import { Pageable } from '../../memory/pageable.js';
import { type Ask, complete, completeAsync, tidy } from '../../memory/requests.js';
import { transfer, transferAsync } from '../../memory/transfer.js';
import type { ResolvedResourceDesc } from '../texture/desc.js';
import { type Box, checkCpuCopyable, resolveBox, resolveLinearData } from '../texture/region.js';
import { subresourceLayoutOf } from '../texture/storage.js';
import { subresourceCountOf } from '../texture/subresource.js';
import { type WaitOptions, checkWaitOptions } from '../../runtime/waiting.js';
import { type TracedMapOptions, TracedMapping } from '../write-combine/traced-mapping.js';
import {
  type Range,
  checkDisclosed,
  checkReadRange,
  checkSubresource,
  checkTextureMap,
  checkTransfer,
  describeSubresource,
} from './access-checks.js';
import { Trait } from '../../memory/heap-types.js';
import { type TexelCopy, copyTexels, copyTexelsAsync } from './texels.js';

/** A buffer or a texture: committed, placed in a heap, or reserved. */
export class Resource extends Pageable {
  /** Its description, with every default filled in. */
  readonly desc: ResolvedResourceDesc;
  private readonly isBuffer: boolean;

  /** @internal */
  constructor(identity: Identity, role: Role, size: number, traits: number, desc: ResolvedResourceDesc) {
    super(identity, role, size, traits);
    this.desc = desc;
    this.isBuffer = desc.dimension === 'buffer';
  }

  /** @internal */
  get kind(): Kind {
    return this.isBuffer ? Kind.Buffer : Kind.Texture;
  }

  /**
   * A buffer's GPU virtual address. It changes only when a pool's `defragment` moves the buffer. As in Direct3D, a
   * texture reports 0.
   */
  get gpuAddress(): number {
    const { address } = this;
    return this.isBuffer ? address : 0;
  }

  /**
   * For keeping a copy of a buffer: a number that differs from its last value if any thread may have written to the
   * buffer in between. A map or a lease for writing counts as a write for as long as it is held. It never waits, and
   * is -1 once the resource is destroyed. A texture or a reserved resource reports 0.
   */
  get version(): number {
    return this.connection.core.versionOf(this.record, this.generation);
  }

  /** Whether it is a chunk of a read-only array. */
  get isReadOnly(): boolean {
    return (this.traits & Trait.ReadOnly) !== 0;
  }

  /** Mips times array slices times planes, or 1 for a buffer. */
  get subresourceCount(): number {
    return subresourceCountOf(this.desc);
  }

  /**
   * Pins the resource in memory, paging it in if need be, and returns a subresource's bytes with no copy. Maps nest,
   * from any thread: the view stays valid until the last matching `unmap`. `readRange` says what will be read (by
   * default, all); it never shifts or shortens the view. A map may pass the budget, and never waits for a queue. Of
   * textures, only those with the layout `'64kb-standard-swizzle'` show their bytes.
   */
  map(subresource = 0, readRange?: Range | null): Uint8Array {
    return this.viewOf(this.pin(subresource, readRange, 'map'), subresource, Uint8Array);
  }

  /** As `map`, with a view of this type. */
  mapAs<T extends TypedArray>(Type: TypedArrayClass<T>, subresource = 0, readRange?: Range | null): T {
    if (Type !== this.viewType || Type === undefined) checkTypedArrayClass(Type);
    const pointer = this.pin(subresource, readRange, 'mapAs');
    try {
      return this.viewOf(pointer, subresource, Type);
    } catch (error) {
      // A subclass's constructor is the user's code, and a caller that gets no view will not unmap.
      if (this.unpin(subresource) === Status.DoneOverBudget) tidy(this.connection);
      throw error;
    }
  }

  /** As `map`, without a pointer, so it serves textures of any layout. It too needs an `unmap`. */
  mapOpaque(subresource = 0, readRange?: Range | null): void {
    this.pin(subresource, readRange, 'mapOpaque');
  }

  /** As `map`, without blocking. Unlike WebGPU's, it waits only for paging: use a fence to wait for a queue. */
  async mapAsync(subresource = 0, readRange?: Range | null, options?: WaitOptions): Promise<Uint8Array> {
    const { connection } = this;
    this.checkMap(subresource, readRange, true, 'mapAsync');
    checkWaitOptions(options);
    const after = connection.observer?.onMap(this, describeSubresource(this, subresource), readRange, 'mapAsync');
    const show = (pointer: number): Uint8Array => {
      this.refresh(pointer, subresource, readRange);
      after?.();
      return this.viewOf(pointer, subresource, Uint8Array);
    };
    const pointer = this.pinAtOnce(subresource);
    if (pointer) return show(pointer);
    return completeAsync(this.askForMap(subresource, 'mapAsync', options), (request, member) =>
      show(this.endMapRequest(request, member)),
    );
  }

  /**
   * As `map`, with an accessor that takes every access through the write-combine model and reports what they would
   * cost.
   */
  mapTraced(subresource = 0, readRange?: Range | null, options: TracedMapOptions = {}): TracedMapping {
    const traced = this.trace(subresource, readRange, options, 'mapTraced');
    this.pin(subresource, readRange, 'mapTraced');
    return traced;
  }

  /** As `mapTraced`, without blocking. */
  async mapTracedAsync(
    subresource = 0,
    readRange?: Range | null,
    options: TracedMapOptions & WaitOptions = {},
  ): Promise<TracedMapping> {
    const traced = this.trace(subresource, readRange, options, 'mapTracedAsync');
    await this.mapAsync(subresource, readRange, options);
    return traced;
  }

  /** Ends one map. `writtenRange` is only a hint for the debug layer: whatever was written is kept. */
  unmap(subresource = 0, writtenRange?: Range | null): void {
    if (subresource !== 0) checkSubresource(this, subresource);
    if (this.connection.observer) return this.unmapObserved(subresource, writtenRange);
    const status = this.unpin(subresource);
    if (status !== Status.Done) this.afterUnmap(status);
  }

  /** Copies `source` to the bytes from `offset` on. It works on every heap type, and on a buffer larger than memory. */
  write(offset: number, source: Bytes): void {
    transfer(this, offset, checkTransfer(this, offset, source, Access.Write, 'write'), Access.Write, 'write');
  }

  /** Fills `target` with the bytes from `offset` on, and returns it. */
  read<T extends Bytes>(offset: number, target: T): T {
    transfer(this, offset, checkTransfer(this, offset, target, Access.Read, 'read'), Access.Read, 'read');
    return target;
  }

  /** As `write`, without blocking. `source` must stay as it is until the promise settles. */
  async writeAsync(offset: number, source: Bytes, options?: WaitOptions): Promise<void> {
    checkWaitOptions(options);
    const bytes = checkTransfer(this, offset, source, Access.Write, 'writeAsync');
    await transferAsync(this, offset, bytes, Access.Write, 'writeAsync', options);
  }

  /** As `read`, without blocking. */
  async readAsync<T extends Bytes>(offset: number, target: T, options?: WaitOptions): Promise<T> {
    checkWaitOptions(options);
    const bytes = checkTransfer(this, offset, target, Access.Read, 'readAsync');
    await transferAsync(this, offset, bytes, Access.Read, 'readAsync', options);
    return target;
  }

  /**
   * Copies texels from `source` into a box (null for all) of a subresource of a texture that the CPU can reach,
   * whatever its layout. `source` starts with the box's first texel; its pitches are in bytes, and by default leave no
   * padding. The texture need not be mapped or resident, and may be larger than memory.
   */
  writeToSubresource(
    subresource: number,
    box: Box | null,
    source: Bytes,
    rowPitch?: number,
    slicePitch?: number,
  ): void {
    const copy = this.checkTexelCopy(
      subresource,
      box,
      source,
      rowPitch,
      slicePitch,
      Access.Write,
      'writeToSubresource',
    );
    if (copy) copyTexels(copy);
  }

  /** The reverse of `writeToSubresource`. It leaves the padding of `target` alone, and returns it. */
  readFromSubresource<T extends Bytes>(
    subresource: number,
    box: Box | null,
    target: T,
    rowPitch?: number,
    slicePitch?: number,
  ): T {
    const copy = this.checkTexelCopy(
      subresource,
      box,
      target,
      rowPitch,
      slicePitch,
      Access.Read,
      'readFromSubresource',
    );
    if (copy) copyTexels(copy);
    return target;
  }

  /** As `writeToSubresource`, without blocking. `source` must stay as it is until the promise settles. */
  async writeToSubresourceAsync(
    subresource: number,
    box: Box | null,
    source: Bytes,
    rowPitch?: number,
    slicePitch?: number,
    options?: WaitOptions,
  ): Promise<void> {
    checkWaitOptions(options);
    const copy = this.checkTexelCopy(
      subresource,
      box,
      source,
      rowPitch,
      slicePitch,
      Access.Write,
      'writeToSubresourceAsync',
    );
    if (copy) await copyTexelsAsync(copy, options);
  }

  /** As `readFromSubresource`, without blocking. */
  async readFromSubresourceAsync<T extends Bytes>(
    subresource: number,
    box: Box | null,
    target: T,
    rowPitch?: number,
    slicePitch?: number,
    options?: WaitOptions,
  ): Promise<T> {
    checkWaitOptions(options);
    const copy = this.checkTexelCopy(
      subresource,
      box,
      target,
      rowPitch,
      slicePitch,
      Access.Read,
      'readFromSubresourceAsync',
    );
    if (copy) await copyTexelsAsync(copy, options);
    return target;
  }

  /** Returns nothing for an empty box, which as in Direct3D is no fault even on a removed device. */
  private checkTexelCopy(
    subresource: number,
    texels: Box | null,
    data: Bytes,
    rowPitch: number | undefined,
    slicePitch: number | undefined,
    access: Access,
    call: string,
  ): TexelCopy | undefined {
    checkCpuCopyable(this.desc);
    this.checkMap(subresource, null, false, call);
    const layout = subresourceLayoutOf(this.desc, subresource);
    const box = resolveBox(layout, texels);
    const bytes = toBytes(access === Access.Write ? 'The source' : 'The target', data);
    const linear = resolveLinearData(layout, box.extent, bytes.length, rowPitch, slicePitch);
    if (linear.size) return { texture: this, layout, box, bytes, linear, access, call };
    if (!this.connection.removal) this.checkAlive(call);
  }

  /** @internal */
  override checkViewable(call: string): void {
    super.checkViewable(call);
    if (!this.isBuffer) checkDisclosed(this, call);
  }

  private checkMap(subresource: number, readRange: Range | null | undefined, showsBytes: boolean, call: string): void {
    if (!(this.traits & Trait.CpuPage)) this.checkViewable(call);
    this.checkWritable(call);
    if (subresource !== 0) checkSubresource(this, subresource);
    if (!this.isBuffer) checkTextureMap(this, showsBytes, call);
    if (readRange !== undefined && readRange !== null && !this.isPlainRange(readRange)) {
      checkReadRange(this, subresource, readRange, call);
    }
  }

  /** Passes the usual valid range in few enough steps to be inlined. */
  private isPlainRange({ begin, end }: Range): boolean {
    return (
      this.isBuffer &&
      typeof begin === 'number' &&
      typeof end === 'number' &&
      begin >>> 0 === begin &&
      end >>> 0 === end &&
      end <= this.size
    );
  }

  /** Returns the signed pointer of the subresource's first byte. */
  private pin(subresource: number, readRange: Range | null | undefined, call: string): number {
    this.checkMap(subresource, readRange, call !== 'mapOpaque', 'map');
    if (this.connection.observer) return this.pinObserved(subresource, readRange, call);
    return this.refresh(this.pinAtOnce(subresource) || this.pinByRequest(subresource), subresource, readRange);
  }

  // These two stand apart so that `map` and `unmap` stay small enough to be inlined whole.

  private pinObserved(subresource: number, readRange: Range | null | undefined, call: string): number {
    const after = this.connection.observer!.onMap(this, describeSubresource(this, subresource), readRange, call);
    const pointer = this.refresh(this.pinAtOnce(subresource) || this.pinByRequest(subresource), subresource, readRange);
    after?.();
    return pointer;
  }

  private unmapObserved(subresource: number, writtenRange: Range | null | undefined): void {
    const after = this.connection.observer!.onUnmap(this, describeSubresource(this, subresource), writtenRange);
    const status = this.unpin(subresource);
    if (status !== Status.Done) this.afterUnmap(status);
    after?.();
  }

  /** With no lock. Returns 0 if it takes a request. */
  private pinAtOnce(subresource: number): number {
    const { core } = this.connection;
    try {
      if (!this.isBuffer) return this.pinTexture(subresource);
      return this.role === Role.Pageable
        ? core.mapBuffer(this.record, this.generation)
        : core.mapPart(this.record, this.generation, 0, 0, this.size);
    } catch (error) {
      core.interrupt();
      throw error;
    }
  }

  /**
   * The last step of every map. Where queues do not snoop the CPU's cache, it invalidates the read range. Returns
   * `pointer`.
   */
  private refresh(pointer: number, subresource: number, readRange: Range | null | undefined): number {
    if (this.traits & CacheTrait.NonCoherent) this.invalidate(subresource, readRange);
    return pointer;
  }

  private invalidate(subresource: number, readRange: Range | null | undefined): void {
    const { offset, size } = subresourceLayoutOf(this.desc, subresource);
    const { begin, end } = readRange ?? { begin: 0, end: size };
    this.connection.core.refreshMap(this.record, subresource, offset, size, Math.min(begin, size), Math.min(end, size));
  }

  private trace(
    subresource: number,
    readRange: Range | null | undefined,
    options: TracedMapOptions,
    call: string,
  ): TracedMapping {
    this.checkMap(subresource, readRange, true, call);
    return new TracedMapping(this, subresource, subresourceLayoutOf(this.desc, subresource), options);
  }

  private pinTexture(subresource: number): number {
    const { offset, size } = subresourceLayoutOf(this.desc, subresource);
    const pointer = this.connection.core.mapPart(this.record, this.generation, subresource, offset, offset + size);
    return pointer && (pointer + offset) | 0;
  }

  private unpin(subresource: number): Status {
    try {
      return this.isBuffer && this.role === Role.Pageable
        ? this.connection.core.unmapBuffer(this.record, this.generation)
        : this.unpinPart(subresource);
    } catch (error) {
      this.connection.core.interrupt();
      throw error;
    }
  }

  /** Only what the CPU can reach has a gate for each subresource. */
  private unpinPart(subresource: number): Status {
    return this.traits & Trait.CpuPage
      ? this.connection.core.unmapPart(this.record, this.generation, subresource)
      : Status.CountUnderflow;
  }

  private viewOf<T extends TypedArray>(pointer: number, subresource: number, Type: TypedArrayClass<T>): T {
    if (this.isBuffer) return this.viewAt(pointer, Type);
    return makeView(Type, this.connection.buffer, pointer >>> 0, subresourceLayoutOf(this.desc, subresource).size);
  }

  private pinByRequest(subresource: number): number {
    return complete(this.askForMap(subresource, 'map'), (request, member) => this.endMapRequest(request, member));
  }

  private askForMap(subresource: number, call: string, options?: WaitOptions): Ask {
    const { offset, size } = subresourceLayoutOf(this.desc, subresource);
    const part = [Access.Write, subresource, offset, offset + size] as const;
    return { connection: this.connection, goal: Goal.Map, objects: [this], call, options, part };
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
