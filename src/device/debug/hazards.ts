// Holds what the CPU does against the work that it has queued and not waited for.
import { Kind } from '../../../assembly/base/abi.js';
import { NO_CHECKSUM } from '../../../assembly/debug/abi.js';
import type { ObservedObject } from '../../runtime/observer.js';
import type { DebugMessageId } from '../../base/debug-message.js';
import { Trait } from '../../memory/heap-types.js';
import type { ListAccess } from './accesses.js';
import { isScattered, runsOf } from './boxes.js';
import { type Race, findRaces } from './races.js';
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
  isOfFence,
  onSameQueue,
  provedBy,
  valueOf,
} from './work-log.js';

/** An entry that is in the way, and the signal that follows it. */
type Conflict = readonly [entry: Entry, signal: Entry | undefined];

const isAccess = (step: Step): boolean => step <= Step.Write;

export class Hazards {
  private readonly log: WorkLog;

  constructor(private readonly state: State) {
    this.log = new WorkLog(state);
  }

  // Submissions

  /** Holds a submission against the work of other queues. Returns its entries, for `noteSubmission`. */
  checkSubmission(queue: ObservedObject, accesses: readonly ListAccess[], isManaged: boolean): Entry[] {
    const entries = accesses.map((access) => ({
      ...entryOf(access.writes ? Step.Write : Step.Read, queue, access, access.begin, access.end),
      box: access.box,
      isManaged: Number(isManaged),
      isViews: Number(!!access.throughViews),
    }));
    this.checkRaces(entries);
    return entries;
  }

  /** Call just after the submission. */
  noteSubmission(submission: number, entries: readonly Entry[]): void {
    const { tables } = this.state;
    this.state.locked(() => {
      const written = entries.filter(({ step }) => step === Step.Write).map(({ record }) => tables.memoryOf(record));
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
      for (const entry of entries) {
        entry.submission = submission;
        if (entry.step === Step.Read && entry.begin < entry.end && tables.traitsOf(entry.record) & Trait.CpuPage)
          this.takeChecksum(entry);
      }
      this.log.append(entries);
    });
  }

  /** A signal may free work that has waited for it. Returns the command's entry, for `noteFenceCommand`. */
  checkFenceCommand(step: Step, queue: ObservedObject, fence: ObservedObject, value: bigint): Entry {
    const entry = entryOf(step, queue, fence, Number(value & 0xffffffffn), Number(value >> 32n));
    if (step === Step.Wait) return entry;
    const last = this.state.locked(() => this.log.findLast((other) => other.step === step && isOfFence(other, fence)));
    entry.previous = Number(last ? valueOf(last) : this.currentOf(fence.record));
    this.checkRaces([entry]);
    return entry;
  }

  noteFenceCommand(entry: Entry): void {
    this.state.locked(() => this.log.append([entry]));
  }

  /** Call after the CPU has signalled a fence, which may have let work go. */
  noteOpenedGates(): void {
    this.update((entries) => {
      for (const entry of entries) if (entry.checksum === CHECKSUM_DUE) this.takeChecksum(entry);
      return entries;
    });
    this.checkRaces([]);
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
    const offset = this.state.firstShared(span, conflict[0]) - origin;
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
    const offset = this.state.firstShared(span, conflict[0]);
    const text = `${call} writes byte ${offset} of ${object}, which queued work reads`;
    this.report('write-under-queued-read', object, text, conflict, offset);
    // The checksums would only say so again.
    this.update((entries) =>
      entries.map((entry) =>
        entry.checksum >= 0 && this.overlaps(entry, span) ? { ...entry, checksum: NO_CHECKSUM } : entry,
      ),
    );
  }

  /** Only a list that goes through a view reads it. One that merely needs its heap does not. */
  checkSetView(heap: ObservedObject, span: Span, index: number): void {
    const conflict = this.find(heap, (entry) => !!entry.isViews && this.overlaps(entry, span) && !this.isGated(entry));
    if (!conflict) return;
    const text = `setView changes view ${index} of ${heap}, which queued work uses`;
    this.report('set-view-under-queued-work', heap, text, conflict, index);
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
    const [{ record, generation, begin }] = conflict;
    const part = record === object.record ? '' : ` and with it ${this.state.subjectOf(record, generation)}`;
    const text = `evict was given ${object}${part}${aside}, which queued work uses`;
    this.report('evict-under-queued-work', object, text, conflict, begin, staysResident);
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

  private readonly currentOf = (fence: number): bigint => this.state.valueOfFence(fence);

  /** `fresh` are entries that are about to be added. */
  private checkRaces(fresh: readonly Entry[]): void {
    const { state, log } = this;
    let [races, all]: [Race[], Entry[]] = [[], []];
    state.locked(() => {
      const isDue =
        fresh.some(({ step }) => isAccess(step)) || log.findLast((one) => isAccess(one.step) && !one.isJudged);
      if (!isDue || !log.hasSeveralQueues(fresh[0])) return;
      const entries = log.read();
      races = findRaces(state, (all = [...entries, ...fresh]));
      log.replace(entries);
    });
    for (const [entry, rival] of races) {
      const subject = state.subjectOf(entry.record, entry.generation);
      const [own, other] = [entry, rival].map(({ queue, queueGeneration }) => state.subjectOf(queue, queueGeneration));
      const [does, rivalDoes] = [entry, rival].map(({ step }) => (step === Step.Write ? 'writes' : 'reads'));
      const [, signal] = this.conflictOf(rival, all);
      const [offset, fenceValue] = [state.firstShared(entry, rival), signal && valueOf(signal)];
      const advice = signal
        ? `Have ${own} wait for ${state.subjectOf(signal.record, signal.generation)} to reach ${fenceValue} first`
        : `Signal a fence on ${other}, and have ${own} wait for it first`;
      const text = `Work on ${own} ${does} byte ${offset} of ${subject}, which work on ${other} ${rivalDoes}`;
      state.reporter.error('missing-queue-wait', subject, `${text}, and neither waits for the other. ${advice}.`, {
        offset,
        fenceValue,
      });
    }
  }

  private isGated({ queue, queueGeneration, submission }: Entry): boolean {
    return !!this.state.tables.isGated(queue, queueGeneration, submission);
  }

  private checksumOf(entry: Entry): number {
    const { tables } = this.state;
    const { record, generation, begin, end } = entry;
    if (isScattered(entry) || !tables.exists(record, generation) || tables.isOpenToQueues(record, begin, end))
      return NO_CHECKSUM;
    let sum = 0;
    for (const run of runsOf(entry)) if ((sum = tables.checksumOf(record, ...run, sum)) === NO_CHECKSUM) break;
    return sum;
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

  private overlaps(entry: Entry, span: Span): boolean {
    return this.state.firstShared(span, entry) >= 0;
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
      : 'Signal a fence on that queue, and wait for it first';
    state.reporter[isWarning ? 'warn' : 'error'](id, subject, `${what} on ${queue}. ${advice}.`, {
      offset,
      fenceValue,
    });
  }
}
