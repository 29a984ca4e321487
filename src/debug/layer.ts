// One thread's debug layer for one device: the rules about maps, leases and the life of objects.
import { Kind, ObjectField, PAGE_BYTES } from '../../assembly/abi.js';
import type { Core } from '../core/binding.js';
import type { DeviceObject } from '../objects/device-object.js';
import type { Lease } from '../residency/lease.js';
import type { Pageable } from '../residency/pageable.js';
import { Trait } from '../resources/heap-types.js';
import type { Range } from '../resources/access-checks.js';
import type { Resource } from '../resources/resource.js';
import { subresourceLayoutOf } from '../texture/storage.js';
import { Hazards } from './hazards.js';
import type { State } from './state.js';
import { type Extent, Reason, type Span, Watches, wholeOf } from './watches.js';

/** A written range is needlessly wide if it passes what changed both by this factor and by a page. */
const WIDE_FACTOR = 16;
const MAX_POISONED = 1024;

const isOffset = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;
const isWriteCombined = ({ traits }: Pageable): boolean => (traits & Trait.CpuPage) === Trait.WriteCombine;
const isReadback = ({ traits }: Pageable): boolean => (traits & Trait.Type) === Trait.Readback;

/** Undefined if the CPU cannot reach it or there is no such subresource, which the call itself will say. */
export function subresourceSpan(resource: Resource, subresource: number): Span | undefined {
  if (!(resource.traits & Trait.CpuPage) || !isOffset(subresource) || subresource >= resource.subresourceCount) return undefined;
  const { offset, size } = subresourceLayoutOf(resource.desc, subresource);
  return { record: resource.record, begin: offset, end: offset + size };
}

/** The part of a subresource that a range names, or undefined if it is no valid range of it. */
function narrow({ desc }: Resource, whole: Span, range: Range | null | undefined): Span | undefined {
  if (range === undefined || range === null) return whole;
  const { begin, end } = range;
  if (!isOffset(begin) || !isOffset(end)) return undefined;
  if (end <= begin) return { ...whole, end: whole.begin };
  const isOpaque = desc.dimension !== 'buffer' && desc.layout !== '64kb-standard-swizzle';
  return isOpaque || whole.begin + end > whole.end
    ? undefined
    : { record: whole.record, begin: whole.begin + begin, end: whole.begin + end };
}

export class Layer {
  readonly watches: Watches;
  readonly hazards: Hazards;
  private readonly viewed = new WeakMap<Lease, Set<Pageable>>();
  /** What this thread has poisoned since it last created anything. */
  private poisoned: Extent[] = [];

  constructor(readonly state: State) {
    this.watches = new Watches(state);
    this.hazards = new Hazards(state);
  }

  /** The core as this thread calls it from now on: every write that it allows first ends the watches on those bytes. */
  interpose(core: Core): Core {
    const { watches, state: { probe } } = this;
    const byRequest = (): number => 0;
    return {
      ...core,
      mapBuffer: byRequest,
      mapPart: byRequest,
      beginTransferHit: byRequest,
      advanceRequest(request) {
        for (let member = probe.nextWriter(request); member; member = probe.nextWriter(member)) {
          const record = probe.resourceOfMember(member);
          const extent = watches.extentOf({ record, begin: probe.beginOfMember(member), end: probe.endOfMember(member) });
          watches.check(extent);
          watches.end(extent, probe.isMapRequest(request) ? record : 0);
        }
        return core.advanceRequest(request);
      },
    };
  }

  /** Runs a call that writes to bytes by a way of its own. `where` gives them afterwards, from its result unless it has failed. */
  writeUnannounced<T>(call: () => T, where: (result?: Awaited<T>) => Extent[]): T {
    const end = this.state.beginUnannouncedWrites();
    const finish = (result?: Awaited<T>): void => {
      try {
        for (const extent of where(result)) this.watches.end(extent);
      } finally {
        end();
      }
    };
    let result: T | undefined;
    try {
      return (result = call());
    } finally {
      if (result instanceof Promise) result.then(finish, () => finish());
      else finish(result as Awaited<T>);
    }
  }

  /** Looks for stray writes to a span, or anywhere. */
  check(span?: Span): void {
    this.watches.check(span ? this.watches.extentOf(span) : this.watches.everything);
    if (!span) this.hazards.checkViews();
  }

  /** `origin` is where offsets in the message count from. */
  beforeRead(object: Pageable, span: Span, origin: number, call: string): void {
    this.check(span);
    if (span.begin >= span.end) return;
    this.hazards.checkRead(object, span, origin, call);
    if (isWriteCombined(object)) this.noteUncachedRead(object, span.begin - origin, call);
  }

  noteUncachedRead(object: Pageable, offset: number, call: string): void {
    const advice = 'which is write-combined: a read can take a thousand times as long as from the cache. ' +
      "Keep a copy in ordinary memory, or use a 'readback' heap";
    this.state.reporter.warn('read-from-write-combined', object, `${call} reads byte ${offset} of ${object}, ${advice}.`, { offset });
  }

  beforeMap(resource: Resource, subresource: number, readRange: Range | null | undefined, call: string): void {
    const whole = subresourceSpan(resource, subresource);
    const span = whole && narrow(resource, whole, readRange);
    if (!span) return;
    this.check(whole);
    if (readRange) return this.beforeRead(resource, span, whole.begin, call);
    if (call === 'mapOpaque') return;
    this.hazards.checkRead(resource, span, whole.begin, call);
    if (!isReadback(resource)) return;
    const text = `${call} was given no read range for ${resource}, so all its ${whole.end - whole.begin} bytes leave the CPU's cache. ` +
      'Name those that will be read.';
    this.state.reporter.warn('wide-read-range', resource, text, { offset: 0 });
  }

  afterMap(resource: Resource, subresource: number): void {
    this.watches.watch(resource, subresourceSpan(resource, subresource)!, Reason.Mapped);
  }

  unmap(resource: Resource, subresource: number, writtenRange: Range | null | undefined, proceed: () => void): void {
    const { watches, state: { probe, reporter } } = this;
    const whole = subresourceSpan(resource, subresource);
    if (!whole || !probe.exists(resource.record, resource.generation) || !probe.mapsOf(resource.record)) return proceed();
    const written = narrow(resource, whole, writtenRange);
    const changed = watches.accept(written ?? whole);
    proceed();
    watches.checkEndedMap(whole);
    watches.watch(resource, whole, Reason.Unmapped);
    this.hazards.checkViews(whole);
    if (!written) {
      const { begin, end } = writtenRange!;
      const text = `unmap was given the written range [${String(begin)}, ${String(end)}) for ${resource}. ` +
        `It takes whole numbers up to ${whole.end - whole.begin}, and for an opaque layout only an empty range or none.`;
      return reporter.error('bad-written-range', resource, text, { offset: isOffset(begin) ? begin : 0 });
    }
    const declared = written.end - written.begin;
    const isWide = changed
      ? !!writtenRange && declared >= Math.max(changed * WIDE_FACTOR, changed + PAGE_BYTES)
      : declared > 0 && isReadback(resource);
    if (!isWide) return;
    const truth = changed
      ? `all that changed lies within ${changed}. Narrow the range`
      : 'it is for reading back. Pass { begin: 0, end: 0 }';
    reporter.warn(
      'wide-written-range',
      resource,
      `unmap declares ${declared} bytes of ${resource} written, but ${truth}.`,
      { offset: written.begin - whole.begin },
    );
  }

  /** If the lease may write, the watch does not begin. */
  afterView(lease: Lease, object: Pageable): void {
    const viewed = this.viewed.get(lease) ?? new Set();
    if (viewed.has(object)) return;
    this.viewed.set(lease, viewed.add(object));
    const span = wholeOf(object);
    this.watches.watch(object, span, Reason.ReadLease);
    if (!this.state.locked(() => this.state.probe.isOpenToThreads(span.record, span.begin, span.end, 0))) {
      this.beforeRead(object, span, 0, 'A read lease');
    }
  }

  release(lease: Lease, proceed: () => void): void {
    const viewed = this.viewed.get(lease) ?? [];
    this.viewed.delete(lease);
    for (const object of viewed) this.check(wholeOf(object));
    proceed();
    for (const object of viewed) {
      if (!this.state.probe.leasesOf(object.record)) this.watches.watch(object, wholeOf(object), Reason.Released);
      this.hazards.checkViews(wholeOf(object));
    }
  }

  beforeCreate(): void {
    for (const extent of this.poisoned.splice(0)) this.watches.check(extent);
  }

  afterCreate(object: Pageable): void {
    this.state.locked(() => this.state.probe.avoidQuarantine(object.record, object.generation));
  }

  destroy(object: Pageable, proceed: () => void): void {
    const { watches, state } = this;
    const { probe, connection } = state;
    const { record, generation, size } = object;
    if (!connection.core.identifyObject(record, generation)) return proceed();
    const [start, heap, heapGeneration] = connection.results.subarray(ObjectField.Offset);
    this.hazards.noteDestroyed(object);
    if (!(object.traits & Trait.CpuPage)) return proceed();
    const isPlaced = probe.memoryOf(record) !== record;
    this.check(wholeOf(object));
    state.locked(() => {
      const extent = watches.extentOf(wholeOf(object));
      if (probe.parentOf(record) || !probe.destroyAndPoison(record, generation)) return;
      watches.watchPoisoned(object, extent);
      if (this.poisoned.push(extent) > MAX_POISONED) this.poisoned.shift();
    });
    proceed();
    // Its bytes are still its heap's, so they are watched as they are.
    if (isPlaced) watches.watch(object, { record: heap | 0, begin: start, end: start + size }, Reason.Destroyed, heapGeneration);
  }

  beforeDestroy(object: DeviceObject): void {
    this.hazards.checkDestroy(object, object.kind === Kind.Pool || object.kind === Kind.PagedArray);
  }

  /** The chunks of an array and the heaps of a pool are not the user's to destroy. */
  reportLive(): void {
    const { state } = this;
    const { connection: { core, results }, probe, reporter } = state;
    state.connection.checkThreads();
    for (let record = 0; (record = core.nextObject(record, -1)); ) {
      const generation = results[0];
      if (!core.identifyObject(record, generation) || generation % 2 === 0) continue;
      const kind: Kind = results[ObjectField.Kind];
      const hasOwnMemory = probe.memoryOf(record) === record;
      const isPart = hasOwnMemory && (probe.parentOf(record) !== 0 || (kind === Kind.Heap && probe.traitsOf(record) & Trait.Pooled));
      const countPins = (): number[] => [kind <= Kind.Texture ? probe.mapsOf(record) : 0, hasOwnMemory ? probe.leasesOf(record) : 0];
      const [maps, leases] = state.locked(countPins) ?? [];
      if (isPart && !maps && !leases) continue;
      const subject = state.subjectOf(record, generation);
      const closed = `The device was closed while ${subject} had`;
      if (maps) reporter.warn('live-map', subject, `${closed} a map count of ${maps}. Pair each map with an unmap.`);
      if (leases) reporter.warn('live-lease', subject, `${closed} a lease count of ${leases}. Release each lease.`);
      if (!isPart) reporter.warn('live-object', subject, `The device was closed while ${subject} was alive. Destroy it first.`);
    }
  }
}
