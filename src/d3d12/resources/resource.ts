import { Access, CacheTrait, Kind, Role, Status } from '../../../assembly/base/abi.js';
import { checkOptions } from '../../base/checks.js';
import { invalidArgument } from '../../base/memory-error.js';
import { type TypedArray, type TypedArrayClass, checkTypedArrayClass, makeView } from '../../base/typed-arrays.js';
import type { Identity } from '../../memory/device-object.js';
import { Trait } from '../../memory/heap-types.js';
import { Pageable } from '../../memory/pageable.js';
import { transfer, transferAsync } from '../../memory/transfer.js';
import type { Bytes } from '../../runtime/copy.js';
import { type WaitOptions, checkWaitOptions } from '../../runtime/waiting.js';
import type { ResolvedResourceDesc } from '../texture/desc.js';
import type { Box } from '../texture/region.js';
import { subresourceLayoutOf } from '../texture/storage.js';
import { subresourceCountOf } from '../texture/subresource.js';
import { type TracedMapOptions, TracedMapping } from '../write-combine/traced-mapping.js';
import { type Range, checkDisclosed, checkMap, checkTransfer } from './access-checks.js';
import { afterUnmap, pin, pinAsync, unmap } from './mapping.js';
import { checkTexelCopy, copyTexels, copyTexelsAsync } from './texels.js';

/** Loops start among these. The proxy that refuses a paged array's every index would slow each creation and lease. */
const REFUSED_INDEXES = 256;
let isGuarded = false;

/** Runs before the first resource is made. At load, it would defeat tree-shaking. */
function refuseIndexes(): void {
  isGuarded = true;
  function refuse(this: Resource): never {
    throw invalidArgument(`${this} has no indexes. Its bytes are reached by map, acquire, read and write.`);
  }
  for (let index = 0; index < REFUSED_INDEXES; index++)
    Object.defineProperty(Resource.prototype, index, { get: refuse, set: refuse });
}

/** A buffer or a texture: committed, placed in a heap, or reserved. */
export class Resource extends Pageable {
  /** Its description, with every default filled in. */
  readonly desc: ResolvedResourceDesc;
  /** @internal */
  readonly isBuffer: boolean;
  /** A buffer that may be mapped, with no CPU cache to invalidate. */
  private readonly isPlain: boolean;

  /** @internal */
  constructor(identity: Identity, role: Role, size: number, traits: number, desc: ResolvedResourceDesc) {
    super(identity, role, size, traits);
    this.desc = desc;
    this.isBuffer = desc.dimension === 'buffer';
    this.isPlain = this.isBuffer && !!(traits & Trait.CpuPage) && !(traits & (Trait.ReadOnly | CacheTrait.NonCoherent));
    if (!isGuarded) refuseIndexes();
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
    const pointer = this.pin(subresource, readRange, 'map');
    try {
      return this.viewOf(pointer, subresource, Uint8Array);
    } catch (error) {
      this.connection.core.undoMap(this.record, this.generation, subresource);
      throw error;
    }
  }

  /** As `map`, with a view of this type. */
  mapAs<T extends TypedArray>(Type: TypedArrayClass<T>, subresource = 0, readRange?: Range | null): T {
    if (Type !== this.viewType || Type === undefined) checkTypedArrayClass(Type);
    const pointer = this.pin(subresource, readRange, 'mapAs');
    try {
      return this.viewOf(pointer, subresource, Type);
    } catch (error) {
      // A subclass's constructor is the user's code, and a caller that gets no view will not unmap.
      this.connection.core.undoMap(this.record, this.generation, subresource);
      throw error;
    }
  }

  /** As `map`, without a pointer, so it serves textures of any layout. It too needs an `unmap`. */
  mapOpaque(subresource = 0, readRange?: Range | null): void {
    this.pin(subresource, readRange, 'mapOpaque');
  }

  /** As `map`, without blocking. Unlike WebGPU's, it waits only for paging: use a fence to wait for a queue. */
  async mapAsync(subresource = 0, readRange?: Range | null, options?: WaitOptions): Promise<Uint8Array> {
    return pinAsync(this, subresource, readRange, options, (pointer) => this.viewOf(pointer, subresource, Uint8Array));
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
    const { profile, ...wait } = checkOptions('options', options, ['profile', 'timeout', 'signal']);
    const traced = this.trace(subresource, readRange, { profile }, 'mapTracedAsync');
    await this.mapAsync(subresource, readRange, wait);
    return traced;
  }

  /** Ends one map. `writtenRange` is only a hint for the debug layer: whatever was written is kept. */
  unmap(subresource = 0, writtenRange?: Range | null): void {
    if (subresource !== 0 || !this.isPlain || this.connection.observer) return unmap(this, subresource, writtenRange);
    const status = this.unpin(0);
    if (status !== Status.Done) afterUnmap(this, status);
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
    const copy = checkTexelCopy(this, subresource, box, source, rowPitch, slicePitch, 'writeToSubresource');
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
    const copy = checkTexelCopy(this, subresource, box, target, rowPitch, slicePitch, 'readFromSubresource');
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
    const copy = checkTexelCopy(this, subresource, box, source, rowPitch, slicePitch, 'writeToSubresourceAsync');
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
    const copy = checkTexelCopy(this, subresource, box, target, rowPitch, slicePitch, 'readFromSubresourceAsync');
    if (copy) await copyTexelsAsync(copy, options);
    return target;
  }

  /** @internal */
  override checkViewable(call: string): void {
    super.checkViewable(call);
    if (!this.isBuffer) checkDisclosed(this, call);
  }

  /** Returns the signed pointer of the subresource's first byte. */
  private pin(subresource: number, readRange: Range | null | undefined, call: string): number {
    const isUsual =
      subresource === 0 &&
      this.isPlain &&
      !this.connection.observer &&
      (readRange === undefined || readRange === null || this.isPlainRange(readRange));
    return (isUsual && this.pinAtOnce(0)) || pin(this, subresource, readRange, call);
  }

  private isPlainRange({ begin, end }: Range): boolean {
    return (
      typeof begin === 'number' &&
      typeof end === 'number' &&
      begin >>> 0 === begin &&
      end >>> 0 === end &&
      end <= this.size
    );
  }

  /** @internal With no lock. Returns 0 if it takes a request. */
  pinAtOnce(subresource: number): number {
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

  private pinTexture(subresource: number): number {
    const { offset, size } = subresourceLayoutOf(this.desc, subresource);
    const pointer = this.connection.core.mapPart(this.record, this.generation, subresource, offset, offset + size);
    return pointer && (pointer + offset) | 0;
  }

  /** @internal */
  unpin(subresource: number): Status {
    const { core } = this.connection;
    try {
      if (this.isBuffer && this.role === Role.Pageable) return core.unmapBuffer(this.record, this.generation);
      // Only what the CPU can reach has a gate for each subresource.
      return this.traits & Trait.CpuPage
        ? core.unmapPart(this.record, this.generation, subresource)
        : Status.CountUnderflow;
    } catch (error) {
      core.interrupt();
      throw error;
    }
  }

  private trace(
    subresource: number,
    readRange: Range | null | undefined,
    options: TracedMapOptions,
    call: string,
  ): TracedMapping {
    checkMap(this, subresource, readRange, true, call);
    return new TracedMapping(this, subresource, subresourceLayoutOf(this.desc, subresource), options);
  }

  private viewOf<T extends TypedArray>(pointer: number, subresource: number, Type: TypedArrayClass<T>): T {
    if (this.isBuffer) return this.viewAt(pointer, Type);
    return makeView(Type, this.connection.buffer, pointer >>> 0, subresourceLayoutOf(this.desc, subresource).size);
  }
}
