// One thread's debug layer for one device: which rules each hook runs. A call that hands something out, or that would
// do harm, delivers its findings first, so that a throw leaves it undone. One that gives something up delivers them
// last.
import { Access, Kind, ObjectField, PAGE_BYTES } from '../../../assembly/base/abi.js';
import { VIEW_BYTES } from '../../../assembly/d3d12/queue/abi.js';
import type {
  After,
  ObservedBox,
  ObservedMemory,
  ObservedObject,
  ObservedRange,
  ObservedSubresource,
  ObservedWait,
  Observer,
} from '../../runtime/observer.js';
import { Trait } from '../../memory/heap-types.js';
import { Births } from './births.js';
import { bytesOfBox } from './boxes.js';
import { Hazards } from './hazards.js';
import { reportLive } from './live-objects.js';
import { Stalls } from './stalls.js';
import type { State } from './state.js';
import { Submissions } from './submissions.js';
import { type Extent, Reason, type Span, Watches, wholeOf } from './watches.js';
import { Step } from './work-log.js';

/** A written range is needlessly wide if it passes what changed both by this factor and by a page. */
const WIDE_FACTOR = 16;
const MAX_POISONED = 1024;

const isOffset = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;
const isWriteCombined = ({ traits }: ObservedMemory): boolean => (traits & Trait.CpuPage) === Trait.WriteCombine;
const isReadback = ({ traits }: ObservedMemory): boolean => (traits & Trait.Type) === Trait.Readback;
const hasBytes = (object: ObservedObject): object is ObservedMemory => 'size' in object;

const spanOf = ({ record }: ObservedMemory, { offset, size }: ObservedSubresource): Span => ({
  record,
  begin: offset,
  end: offset + size,
});

/** The part of a subresource that a range names, or undefined if it is no valid range of it. */
function narrow(whole: Span, { size, isOpaque }: ObservedSubresource, range: ObservedRange): Span | undefined {
  if (range === undefined || range === null) return whole;
  const { begin, end } = range;
  if (!isOffset(begin) || !isOffset(end)) return undefined;
  if (end <= begin) return { ...whole, end: whole.begin };
  return isOpaque || end > size ? undefined : { ...whole, begin: whole.begin + begin, end: whole.begin + end };
}

function spanOfBox(record: number, { layout, box }: ObservedBox): Span {
  const { offset, size, elementSize, tiles, rowPitch, slicePitch } = layout;
  const [origin, extent] = [box.origin, box.extent].map(([x, y, z]) => [x * elementSize, y, z]);
  const pitches = tiles ? { rowPitch: 0, slicePitch: 0 } : { rowPitch, slicePitch };
  return { record, ...bytesOfBox({ begin: offset, end: offset + size }, { origin, extent, ...pitches }) };
}

export class Layer implements Observer {
  private readonly watches: Watches;
  private readonly hazards: Hazards;
  private readonly submissions: Submissions;
  private readonly births: Births;
  private readonly stalls: Stalls;
  private readonly viewed = new WeakMap<object, Set<ObservedMemory>>();
  /** What this thread has poisoned since it last created anything. */
  private readonly poisoned: Extent[] = [];

  constructor(readonly state: State) {
    this.watches = new Watches(state);
    this.hazards = new Hazards(state);
    this.submissions = new Submissions(state);
    this.births = new Births(state);
    this.stalls = new Stalls(state);
  }

  // Maps and leases

  onMap(resource: ObservedMemory, subresource: ObservedSubresource, readRange: ObservedRange, call: string): After {
    const { watches } = this;
    const whole = spanOf(resource, subresource);
    this.check(whole);
    if (readRange) {
      this.checkRead(resource, narrow(whole, subresource, readRange)!, whole.begin, call);
    } else if (call !== 'mapOpaque') {
      this.hazards.checkRead(resource, whole, whole.begin, call);
      if (isReadback(resource)) {
        const text =
          `${call} was given no read range for ${resource}, so all its ${subresource.size} bytes leave the CPU's cache. ` +
          'Name those that will be read.';
        this.state.reporter.warn('wide-read-range', resource, text, { offset: 0 });
      }
    }
    this.deliver(call);
    return () => {
      watches.end(watches.extentOf(whole), resource.record);
      watches.watch(resource, whole, Reason.Mapped);
    };
  }

  onUnmap(resource: ObservedMemory, subresource: ObservedSubresource, writtenRange: ObservedRange): After {
    const {
      watches,
      state: { tables, reporter },
    } = this;
    if (!this.exists(resource) || !(resource.traits & Trait.CpuPage) || !tables.mapsOf(resource.record))
      return undefined;
    const whole = spanOf(resource, subresource);
    const written = narrow(whole, subresource, writtenRange);
    const changed = watches.accept(written ?? whole);
    return () => {
      watches.checkEndedMap(whole);
      watches.watch(resource, whole, Reason.Unmapped);
      this.hazards.checkViews(whole);
      if (written) {
        this.checkWidth(resource, written.begin - whole.begin, written.end - written.begin, changed, !!writtenRange);
      } else {
        const { begin, end } = writtenRange!;
        const text =
          `unmap was given the written range [${String(begin)}, ${String(end)}) for ${resource}. ` +
          `It takes whole numbers up to ${subresource.size}, and for an opaque layout only an empty range or none.`;
        reporter.error('bad-written-range', resource, text, { offset: isOffset(begin) ? begin : 0 });
      }
      this.deliver('unmap');
    };
  }

  /** If the lease may write, the watch does not begin. */
  onView(lease: object, object: ObservedMemory): void {
    const { state } = this;
    const viewed = this.viewed.get(lease) ?? new Set();
    if (viewed.has(object)) return;
    this.viewed.set(lease, viewed.add(object));
    const span = wholeOf(object);
    this.watches.watch(object, span, Reason.ReadLease);
    if (!state.locked(() => state.tables.isOpenToThreads(span.record, span.begin, span.end, 0))) {
      this.checkRead(object, span, 0, 'A read lease');
    }
    this.deliver('view');
  }

  onRelease(lease: object): After {
    const viewed = this.viewed.get(lease) ?? [];
    for (const object of viewed) this.check(wholeOf(object));
    return () => {
      for (const object of viewed) {
        if (this.exists(object) && !this.state.tables.leasesOf(object.record))
          this.watches.watch(object, wholeOf(object), Reason.Released);
        this.hazards.checkViews(wholeOf(object));
      }
      this.deliver('release');
    };
  }

  // Reads and writes

  onTransfer(
    object: ObservedMemory,
    begin: number,
    end: number,
    access: Access,
    call: string,
    box?: ObservedBox,
  ): void {
    if (begin === end) return;
    const span = box ? spanOfBox(object.record, box) : { record: object.record, begin, end };
    if (object.kind === Kind.DescriptorHeap) {
      if (access !== Access.Read) this.hazards.checkSetView(object, span, begin / VIEW_BYTES);
    } else {
      this.check(span);
      if (access === Access.Read) this.checkRead(object, span, 0, call);
      else this.hazards.checkWrite(object, span, call);
    }
    this.deliver(call);
  }

  onWrite(object: ObservedMemory, begin: number, end: number): void {
    if (!this.exists(object)) return;
    const extent = this.watches.extentOf({ record: object.record, begin, end });
    this.watches.check(extent);
    this.watches.end(extent);
  }

  onUntrackedWrite(): ReturnType<Observer['onUntrackedWrite']> {
    const end = this.watches.beginUntrackedWrite();
    return (written) => end(written.map((object) => this.watches.extentOf(wholeOf(object))));
  }

  onUncachedRead(resource: ObservedMemory, offset: number): void {
    this.warnOfUncachedRead(resource, offset, 'A traced access');
    this.deliver('get\\w+');
  }

  // The life of objects

  onCreate(call: string): void {
    for (const extent of this.poisoned.splice(0)) this.watches.check(extent);
    this.deliver(call);
  }

  onBorn(record: number, call: string): void {
    this.births.note(record, call);
  }

  onInnerPart(record: number): void {
    this.births.noteInnerPart(record);
  }

  onCreated({ record, generation }: ObservedMemory): void {
    this.state.locked(() => this.state.tables.avoidQuarantine(record, generation));
  }

  onEvict(objects: readonly ObservedMemory[]): void {
    const counts = new Map<ObservedMemory, number>();
    for (const object of objects) counts.set(object, (counts.get(object) ?? 0) + 1);
    for (const [object, count] of counts) {
      this.check(wholeOf(object));
      this.hazards.checkEvict(object, count);
    }
    this.deliver('evict');
  }

  /** An object whose frames go with it is destroyed here already, as they must be poisoned under the same lock. */
  onDestroy(object: ObservedObject): After {
    const { watches, state } = this;
    const { tables, connection } = state;
    const { record, generation } = object;
    this.hazards.checkDestroy(object);
    this.deliver('destroy');
    if (!hasBytes(object) || connection.removal || !connection.core.identifyObject(record, generation))
      return undefined;
    const {
      [ObjectField.Offset]: begin,
      [ObjectField.ParentRecord]: heap,
      [ObjectField.ParentGeneration]: heapGeneration,
    } = connection.results;
    this.submissions.noteDestroyed(object);
    if (!(object.traits & Trait.CpuPage)) return undefined;
    const isPlaced = tables.memoryOf(record) !== record;
    this.check(wholeOf(object));
    state.locked(() => {
      const extent = watches.extentOf(wholeOf(object));
      if (tables.parentOf(record) || !tables.destroyAndPoison(record, generation)) return;
      watches.watchPoisoned(object, extent);
      if (this.poisoned.push(extent) > MAX_POISONED) this.poisoned.shift();
    });
    return () => {
      // Its bytes are still its heap's, so they are watched as they are.
      if (isPlaced)
        watches.watch(object, { record: heap | 0, begin, end: begin + object.size }, Reason.Destroyed, heapGeneration);
      this.deliver('destroy');
    };
  }

  onCheckAll(call: string): void {
    this.check();
    this.deliver(call);
  }

  onClose(): void {
    if (this.state.connection.removal) return;
    this.check();
    reportLive(this.state, this.births);
    this.deliver('close');
  }

  // Queues

  onSubmit(queue: ObservedObject, lists: readonly ObservedObject[], isManaged: boolean): After<[submission?: number]> {
    const { hazards, watches } = this;
    const accesses = this.submissions.inspect(queue, lists, isManaged);
    const entries = hazards.checkSubmission(queue, accesses, isManaged);
    const written = accesses.filter(({ writes }) => writes);
    const writesTiles = written.some(({ record }) => this.state.tables.isReserved(record));
    for (const access of accesses) this.check(access);
    if (writesTiles) this.check();
    this.deliver('executeCommandLists');
    const end = watches.beginUntrackedWrite();
    return (submission) => {
      try {
        if (submission !== undefined) hazards.noteSubmission(submission, entries);
      } finally {
        end(writesTiles ? [watches.everything] : written.map((access) => watches.extentOf(access)));
      }
    };
  }

  onFenceCommand(queue: ObservedObject, fence: ObservedObject, value: bigint, isWait: boolean): void {
    const entry = this.hazards.checkFenceCommand(isWait ? Step.Wait : Step.Signal, queue, fence, value);
    this.deliver(isWait ? 'wait' : 'signal');
    this.hazards.noteFenceCommand(entry);
  }

  onSignalled(): void {
    this.hazards.noteOpenedGates();
    this.deliver('signal');
  }

  onIdleWait(wait: ObservedWait): void {
    this.stalls.check(wait);
    this.deliver(wait.call);
  }

  explainEndlessWait(wait: ObservedWait): string {
    return this.stalls.explain(wait);
  }

  onReached(fence: ObservedObject, value: bigint, call: string): void {
    this.hazards.noteReached(fence, value);
    this.deliver(call);
  }

  onStepped(queue: ObservedObject, call: string): void {
    this.hazards.noteStepped(queue);
    this.deliver(call);
  }

  private exists({ record, generation }: ObservedObject): boolean {
    return !this.state.connection.removal && !!this.state.tables.exists(record, generation);
  }

  /** The calls of a removed device raise nothing. */
  private deliver(call: string): void {
    if (!this.state.connection.removal) this.state.reporter.deliver(call);
  }

  /** Looks for stray writes to a span, or anywhere. */
  private check(span?: Span): void {
    this.watches.check(span ? this.watches.extentOf(span) : this.watches.everything);
    if (!span) this.hazards.checkViews();
  }

  /** `origin` is where offsets in the message count from. */
  private checkRead(object: ObservedMemory, span: Span, origin: number, call: string): void {
    if (span.begin >= span.end) return;
    this.hazards.checkRead(object, span, origin, call);
    if (isWriteCombined(object)) this.warnOfUncachedRead(object, span.begin - origin, call);
  }

  private warnOfUncachedRead(object: ObservedMemory, offset: number, call: string): void {
    const advice =
      'which is write-combined: a read can take a thousand times as long as from the cache. ' +
      "Keep a copy in ordinary memory, or use a 'readback' heap";
    this.state.reporter.warn(
      'read-from-write-combined',
      object,
      `${call} reads byte ${offset} of ${object}, ${advice}.`,
      { offset },
    );
  }

  /** `changed` is how far apart the first and last of the bytes that did change lie, if that is known. */
  private checkWidth(
    resource: ObservedMemory,
    offset: number,
    declared: number,
    changed: number | undefined,
    hasRange: boolean,
  ): void {
    const isWide = changed
      ? hasRange && declared >= Math.max(changed * WIDE_FACTOR, changed + PAGE_BYTES)
      : declared > 0 && isReadback(resource);
    if (!isWide) return;
    const truth = changed
      ? `all that changed lies within ${changed}. Narrow the range`
      : 'it is for reading back. Pass { begin: 0, end: 0 }';
    const text = `unmap declares ${declared} bytes of ${resource} written, but ${truth}.`;
    this.state.reporter.warn('wide-written-range', resource, text, { offset });
  }
}
