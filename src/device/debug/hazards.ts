// Holds what the CPU does against the work that it has queued and not waited for.
import { Kind, PAGE_BYTES } from '../../../assembly/base/abi.js';
import { NO_CHECKSUM } from '../../../assembly/debug/abi.js';
import { VIEW_BYTES } from '../../../assembly/d3d12/queue/abi.js';
import type { ObservedObject } from '../../runtime/observer.js';
import type { DebugMessageId } from '../../base/debug-message.js';
import { type ListAccess, accessesOf } from '../../d3d12/queue/accesses.js';
import { Trait } from '../../memory/heap-types.js';
import type { Subject } from './reporter.js';
import type { State } from './state.js';
import type { Span } from './watches.js';
import {
  CHECKSUM_DUE,
  type Entry,
  Step,
  WorkLog,
  doneWith,
  entryOf,
  onSameQueue,
  provedBy,
  valueOf,
} from './work-log.js';

/** An entry that is in the way, and the signal that follows it. */
type Conflict = readonly [entry: Entry, signal: Entry | undefined];

const MAX_DESTROYED = 1024;

const isAccess = (step: Step): boolean => step <= Step.Write;

export class Hazards {
  private readonly log: WorkLog;
  /** What this thread has destroyed lately, to name it when a list still refers to it. */
  private readonly destroyed = new Map<string, Subject>();

  constructor(private readonly state: State) {
    this.log = new WorkLog(state);
  }

  // Submissions

  /**
   * Every range that the lists use, also through views and tiles.
   * What would fault is reported, unless a wait leaves time to mend it.
   */
  inspect(queue: ObservedObject, lists: readonly ObservedObject[], isManaged: boolean): ListAccess[] {
    const { state } = this;
    const { tables, reporter } = state;
    return lists.flatMap((list) => {
      const recorded = accessesOf(state.connection, list);
      const faults = new Map<number, [ListAccess, boolean]>();
      const accesses = state.locked(() => {
        const all = recorded
          .flatMap((access) => [access, ...this.throughViews(access)])
          .flatMap((access) => [access, ...this.throughTiles(access)]);
        const needsResidency = !isManaged && !tables.isGated(queue.record, queue.generation, Infinity);
        for (const access of all) {
          const { record, generation } = access;
          const exists = !!tables.exists(record, generation);
          const isFault = !exists || (needsResidency && !tables.isReserved(record) && !tables.residencyOf(record));
          if (isFault && !faults.has(record)) faults.set(record, [access, exists]);
        }
        return all.filter(({ record, generation }) => tables.exists(record, generation));
      });
      for (const [{ record, generation, begin: offset, command, commandIndex }, exists] of faults.values()) {
        const subject = exists ? state.subjectOf(record, generation) : this.destroyedSubject(record, generation);
        const use = `${command} (command ${commandIndex} of ${list}) uses ${subject} at offset ${offset}`;
        if (exists) {
          const text = `${use}, which is not resident. Call makeResident before submitting.`;
          reporter.error('not-resident-at-submit', subject, text, { offset });
        } else
          reporter.error('destroyed-at-submit', subject, `${use}, which has been destroyed. Record the list again.`, {
            offset,
          });
      }
      return accesses ?? [];
    });
  }

  /** Call just after the submission. */
  noteSubmission(queue: ObservedObject, submission: number, accesses: readonly ListAccess[], isManaged: boolean): void {
    const { tables } = this.state;
    this.state.locked(() => {
      const written = accesses.filter(({ writes }) => writes).map(({ record }) => tables.memoryOf(record));
      const [memories, writesTiles] = [new Set(written), written.some(tables.isReserved)];
      const isOverwritten = (record: number): boolean => writesTiles || memories.has(tables.memoryOf(record));
      if (
        this.log
          .read((step, record) => step === Step.Read && isOverwritten(record))
          .some(({ checksum }) => checksum >= 0)
      ) {
        this.log.replace(
          this.log
            .read()
            .map((entry) =>
              entry.checksum >= 0 && isOverwritten(entry.record) ? { ...entry, checksum: NO_CHECKSUM } : entry,
            ),
        );
      }
      this.log.append(
        accesses.map((access) => {
          const entry = entryOf(access.writes ? Step.Write : Step.Read, queue, access, access.begin, access.end);
          Object.assign(entry, { submission, isManaged: Number(isManaged) });
          if (!access.writes && access.begin < access.end && tables.traitsOf(access.record) & Trait.CpuPage)
            this.takeChecksum(entry);
          return entry;
        }),
      );
    });
  }

  noteFenceCommand(step: Step, queue: ObservedObject, fence: ObservedObject, value: bigint): void {
    this.state.locked(() =>
      this.log.append([entryOf(step, queue, fence, Number(value & 0xffffffffn), Number(value >> 32n))]),
    );
  }

  /** Call after the CPU has signalled a fence, which may have let work go. */
  noteOpenedGates(): void {
    this.update((entries) => {
      for (const entry of entries) if (entry.checksum === CHECKSUM_DUE) this.takeChecksum(entry);
      return entries;
    });
  }

  // Proof that work has finished

  noteReached(fence: ObservedObject, value: bigint): void {
    this.retire((entries) => provedBy(entries, fence, value, this.currentOf));
  }

  noteStepped({ record, generation }: ObservedObject): void {
    const { state } = this;
    const isOwn = (entry: Entry): boolean => entry.queue === record && entry.queueGeneration === generation;
    const hasFinished = (submission: number): boolean =>
      !!state.connection.core.hasFinished(record, generation, submission);
    const isIdle = hasFinished(Infinity);
    const finished = state
      .locked(() => this.log.read(isAccess))
      ?.findLast((entry) => isOwn(entry) && hasFinished(entry.submission));
    this.retire((entries) => {
      const last = entries.findLast((entry) => isOwn(entry) && (isIdle || entry.submission === finished?.submission));
      return last ? doneWith(entries, last, this.currentOf) : new Set();
    });
  }

  // What the CPU does

  checkRead(object: ObservedObject, span: Span, origin: number, call: string): void {
    const conflict = this.find(object, (entry) => entry.step === Step.Write && this.overlaps(entry, span));
    if (!conflict) return;
    const offset = this.firstShared(conflict[0], span) - origin;
    this.report(
      'read-before-fence',
      object,
      `${call} reads byte ${offset} of ${object}, which queued work writes`,
      conflict,
      offset,
    );
  }

  checkWrite(object: ObservedObject, span: Span, call: string): void {
    const conflict = this.find(
      object,
      (entry) => entry.step === Step.Read && this.overlaps(entry, span) && !this.isGated(entry),
    );
    if (!conflict) return;
    const offset = this.firstShared(conflict[0], span);
    const text = `${call} writes byte ${offset} of ${object}, which queued work reads`;
    this.report('write-under-queued-read', object, text, conflict, offset);
    // The checksums would only say so again.
    this.update((entries) =>
      entries.map((entry) =>
        entry.checksum >= 0 && this.overlaps(entry, span) ? { ...entry, checksum: NO_CHECKSUM } : entry,
      ),
    );
  }

  /** Looks for writes through views to what queued work reads: of one span, or everywhere. */
  checkViews(span?: Span): void {
    let conflicts: Conflict[] = [];
    this.update((entries) => {
      conflicts = this.changedAmong(
        entries.filter((entry) => entry.checksum >= 0 && (!span || this.overlaps(entry, span))),
        entries,
      );
      return conflicts.length ? entries : undefined;
    });
    this.reportChanged(conflicts);
  }

  checkEvict(object: ObservedObject, count: number): void {
    const { tables } = this.state;
    const conflict = this.find(object, (entry) => !entry.isManaged && tables.memoryOf(entry.record) === object.record);
    if (!conflict) return;
    const staysResident = tables.residencyOf(object.record) > count;
    const aside = staysResident ? ' (it stays resident, but Direct3D objects all the same)' : '';
    const text = `evict was given ${object}, which queued work uses${aside}`;
    this.report('evict-under-queued-work', object, text, conflict, conflict[0].begin, staysResident);
  }

  /** A heap outlasts its handle while resources are placed in it. A pool or an array takes all its parts along. */
  checkDestroy(object: ObservedObject): void {
    const { tables } = this.state;
    const takesParts = object.kind === Kind.Pool || object.kind === Kind.PagedArray;
    const isPart = (record: number): boolean =>
      record !== 0 && (record === object.record || isPart(tables.parentOf(record)));
    const conflict = this.find(object, ({ record }) =>
      takesParts ? isPart(record) : record === object.record && !tables.childCountOf(record),
    );
    if (!conflict) return;
    const text = `destroy was called on ${object}, which queued work uses`;
    this.report('destroy-under-queued-work', object, text, conflict, conflict[0].begin);
  }

  noteDestroyed(object: ObservedObject): void {
    this.destroyed.set(`${object.record} ${object.generation}`, object);
    if (this.destroyed.size > MAX_DESTROYED) this.destroyed.delete(this.destroyed.keys().next().value!);
  }

  private destroyedSubject(record: number, generation: number): Subject {
    return this.destroyed.get(`${record} ${generation}`) ?? { name: '', toString: () => 'an object' };
  }

  private throughViews(access: ListAccess): ListAccess[] {
    const { tables, connection } = this.state;
    const reached: ListAccess[] = [];
    for (let at = access.begin; access.throughViews && at < access.end; at += VIEW_BYTES) {
      if (!tables.exists(access.record, access.generation)) break;
      if (!tables.isAtHand(access.record, at)) continue;
      const words = new Int32Array(connection.buffer, (tables.pointerOf(access.record) >>> 0) + at, 6);
      const [begin, size] = [2, 4].map((index) => (words[index] >>> 0) + words[index + 1] * 2 ** 32);
      const writes = access.throughViews === 'write';
      if (words[0])
        reached.push({ ...access, record: words[0], generation: words[1], begin, end: begin + size, writes });
    }
    return reached;
  }

  /** An empty range in each heap that holds a tile, unless mappings are about to change. */
  private throughTiles(access: ListAccess): ListAccess[] {
    const { tables } = this.state;
    if (
      !tables.exists(access.record, access.generation) ||
      !tables.isReserved(access.record) ||
      tables.areTilesChanging()
    )
      return [];
    const heaps = new Map<number, number>();
    for (let tile = Math.floor(access.begin / PAGE_BYTES); tile * PAGE_BYTES < access.end; tile++) {
      const heap = tables.heapOfTile(access.record, tile);
      if (heap) heaps.set(heap, tables.generationOfTile(access.record, tile));
    }
    return Array.from(heaps, ([record, generation]) => ({ ...access, record, generation, begin: 0, end: 0 }));
  }

  private readonly currentOf = (fence: number): bigint =>
    BigInt.asUintN(64, this.state.connection.core.valueOfFence(fence));

  private isGated({ queue, queueGeneration, submission }: Entry): boolean {
    return !!this.state.tables.isGated(queue, queueGeneration, submission);
  }

  private checksumOf({ record, generation, begin, end }: Entry): number {
    const { tables } = this.state;
    return tables.exists(record, generation) && !tables.isOpenToQueues(record, begin, end)
      ? tables.checksumOf(record, begin, end)
      : NO_CHECKSUM;
  }

  private takeChecksum(entry: Entry): void {
    entry.checksum = this.isGated(entry) ? CHECKSUM_DUE : this.checksumOf(entry);
  }

  /** Each entry that has changed loses its checksum, and so is reported once. */
  private changedAmong(candidates: Iterable<Entry>, entries: readonly Entry[]): Conflict[] {
    const conflicts = new Map<number, Conflict>();
    for (const entry of candidates) {
      if (
        entry.checksum < 0 ||
        [NO_CHECKSUM, entry.checksum].includes(this.checksumOf(entry)) ||
        this.state.hasUntrackedWrites
      ) {
        continue;
      }
      entry.checksum = NO_CHECKSUM;
      if (!conflicts.has(entry.record)) conflicts.set(entry.record, this.conflictOf(entry, entries));
    }
    return [...conflicts.values()];
  }

  private reportChanged(conflicts: readonly Conflict[]): void {
    for (const conflict of conflicts) {
      const [{ record, generation, begin, end }] = conflict;
      const subject = this.state.subjectOf(record, generation);
      const text = `The CPU wrote within bytes ${begin} to ${end} of ${subject}, which queued work reads`;
      this.report('write-under-queued-read', subject, text, conflict, begin);
    }
  }

  private retire(select: (entries: readonly Entry[]) => Set<Entry>): void {
    let conflicts: Conflict[] = [];
    this.update((entries) => {
      const done = select(entries);
      conflicts = this.changedAmong(done, entries);
      return done.size ? entries.filter((entry) => !done.has(entry)) : undefined;
    });
    this.reportChanged(conflicts);
  }

  /** `change` returns the new log, or nothing to leave it as it is. */
  private update(change: (entries: Entry[]) => Entry[] | undefined): void {
    if (!this.log.length) return;
    this.state.locked(() => {
      const changed = change(this.log.read());
      if (changed) this.log.replace(changed);
    });
  }

  /** The last access that passes a test: waiting for that one is what clears the way. */
  private find(object: ObservedObject, test: (entry: Entry) => boolean): Conflict | undefined {
    const { tables } = this.state;
    if (!this.log.length) return undefined;
    return this.state.locked(() => {
      if (!tables.exists(object.record, object.generation)) return undefined;
      const entries = this.log.read();
      const entry = entries.findLast(
        (other) => isAccess(other.step) && tables.exists(other.record, other.generation) && test(other),
      );
      return entry && this.conflictOf(entry, entries);
    });
  }

  private conflictOf(entry: Entry, entries: readonly Entry[]): Conflict {
    return [
      entry,
      entries.slice(entries.indexOf(entry)).find((other) => other.step === Step.Signal && onSameQueue(other, entry)),
    ];
  }

  /** The offset, in the span's object, from which on the entry may lie over it. */
  private firstShared(entry: Entry, span: Span): number {
    const { tables } = this.state;
    return Math.max(span.begin, entry.begin + tables.startOf(entry.record) - tables.startOf(span.record));
  }

  private overlaps(entry: Entry, span: Span): boolean {
    const { tables } = this.state;
    if (tables.memoryOf(entry.record) !== tables.memoryOf(span.record)) return false;
    return (
      this.firstShared(entry, span) <
      Math.min(span.end, entry.end + tables.startOf(entry.record) - tables.startOf(span.record))
    );
  }

  private report(
    id: DebugMessageId,
    subject: Subject,
    what: string,
    [entry, signal]: Conflict,
    offset: number,
    isWarning = false,
  ): void {
    const { state } = this;
    const fenceValue = signal && valueOf(signal);
    const queue = state.subjectOf(entry.queue, entry.queueGeneration);
    const advice = signal
      ? `Wait for ${state.subjectOf(signal.record, signal.generation)} to reach ${fenceValue} first`
      : `Signal a fence on ${queue}, and wait for it first`;
    state.reporter[isWarning ? 'warn' : 'error'](id, subject, `${what}. ${advice}.`, { offset, fenceValue });
  }
}
