// Queued work that the program has no proof of having finished, in the order of submission. Whether it has in fact
// finished does not matter, so a missing fence shows however fast the queue is. Needs the device's lock.
import { NO_CHECKSUM } from '../../../assembly/debug/abi.js';
import { BOX_NUMBERS, type Box, boxAt, numbersOfBox } from './boxes.js';
import { Header, LOG_BYTES, LOG_START, type State } from './state.js';

export const enum Step {
  Read,
  Write,
  Signal,
  Wait,
}

/** A range that a command uses, or a fence that a queue signals or waits for. */
export interface Entry {
  step: Step;
  queue: number;
  queueGeneration: number;
  record: number;
  generation: number;
  /** For a fence, the low and high halves of the value. */
  begin: number;
  end: number;
  submission: number;
  /** 1 if its submission sees to residency itself. */
  isManaged: number;
  /** Of the bytes read, as they were when nothing held the work back any more. */
  checksum: number;
  /** 1 if the range holds views that the work goes through. */
  isViews: number;
  /** 1 once it has been held against the work of other queues. */
  isJudged: number;
  /** For a signal: the value that the fence has just before it. */
  previous: number;
  box?: Box;
}

/** The checksum of a read that a wait still holds back: until then the CPU may write. */
export const CHECKSUM_DUE = -2;

const BOX_AT = 13;
const FIELDS = BOX_AT + BOX_NUMBERS;
const CAPACITY = Math.floor(LOG_BYTES / 8 / FIELDS);
const MAX_OLD_WAITS = 256;

export const valueOf = ({ begin, end }: Entry): bigint => (BigInt(end) << 32n) | BigInt(begin);
export const onSameQueue = (a: Entry, b: Entry): boolean =>
  a.queue === b.queue && a.queueGeneration === b.queueGeneration;

interface Identity {
  readonly record: number;
  readonly generation: number;
}

export const isOfFence = (entry: Entry, { record, generation }: Identity): boolean =>
  entry.record === record && entry.generation === generation;

export function entryOf(
  step: Step,
  queue: Identity,
  { record, generation }: Identity,
  begin: number,
  end: number,
): Entry {
  return {
    step,
    queue: queue.record,
    queueGeneration: queue.generation,
    record,
    generation,
    begin,
    end,
    submission: 0,
    isManaged: 0,
    checksum: NO_CHECKSUM,
    isViews: 0,
    isJudged: 0,
    previous: 0,
  };
}

export class WorkLog {
  private readonly numbers: Float64Array;

  constructor(private readonly state: State) {
    this.numbers = new Float64Array(state.buffer, LOG_START, CAPACITY * FIELDS);
  }

  /** Needs no lock. */
  get length(): number {
    return Atomics.load(this.state.header, Header.LogLength);
  }

  /** Copies of the entries, or of those whose step and record pass a test. */
  read(test?: (step: Step, record: number) => boolean): Entry[] {
    const { numbers: n } = this;
    const entries: Entry[] = [];
    for (let at = 0, end = this.length * FIELDS; at < end; at += FIELDS) {
      if (!test || test(n[at], n[at + 3])) entries.push(this.entryAt(at));
    }
    return entries;
  }

  findLast(test: (entry: Entry) => boolean): Entry | undefined {
    for (let at = (this.length - 1) * FIELDS; at >= 0; at -= FIELDS) {
      const entry = this.entryAt(at);
      if (test(entry)) return entry;
    }
    return undefined;
  }

  /** Counting that of `next`. */
  hasSeveralQueues(next?: Entry): boolean {
    const { numbers: n } = this;
    const [queue, generation] = next ? [next.queue, next.queueGeneration] : [n[1], n[2]];
    for (let at = 0, end = this.length * FIELDS; at < end; at += FIELDS)
      if (n[at + 1] !== queue || n[at + 2] !== generation) return true;
    return false;
  }

  /** When the log is full, its older half is forgotten, but for the last waits, which later work still lies behind. */
  append(entries: readonly Entry[]): void {
    if (this.length + entries.length <= CAPACITY) return this.write(this.length, entries);
    const older = [...this.read(), ...entries];
    const newer = older.splice(-(CAPACITY >> 1));
    this.replace([...older.filter(({ step }) => step === Step.Wait).slice(-MAX_OLD_WAITS), ...newer]);
  }

  replace(entries: readonly Entry[]): void {
    this.write(0, entries);
  }

  private entryAt(at: number): Entry {
    const { numbers: n } = this;
    return {
      step: n[at],
      queue: n[at + 1],
      queueGeneration: n[at + 2],
      record: n[at + 3],
      generation: n[at + 4],
      begin: n[at + 5],
      end: n[at + 6],
      submission: n[at + 7],
      isManaged: n[at + 8],
      checksum: n[at + 9],
      isViews: n[at + 10],
      isJudged: n[at + 11],
      previous: n[at + 12],
      box: boxAt(n, at + BOX_AT),
    };
  }

  private write(index: number, entries: readonly Entry[]): void {
    for (const e of entries) {
      const at = index++ * FIELDS;
      this.numbers.set([e.step, e.queue, e.queueGeneration, e.record, e.generation, e.begin, e.end], at);
      this.numbers.set([e.submission, e.isManaged, e.checksum, e.isViews, e.isJudged, e.previous], at + 7);
      this.numbers.set(numbersOfBox(e.box), at + BOX_AT);
    }
    Atomics.store(this.state.header, Header.LogLength, index);
  }
}

/** The entries that are known to be done once a fence has been seen to reach `value`; added to `done`. */
export function provedBy(
  entries: readonly Entry[],
  fence: Identity,
  value: bigint,
  currentOf: (record: number) => bigint,
  done = new Set<Entry>(),
): Set<Entry> {
  const signals = entries.filter((entry) => entry.step === Step.Signal && isOfFence(entry, fence));
  const passed = signals.filter((signal) => valueOf(signal) <= value);
  // A wait for a value that nobody signals ends at the first higher one.
  const higher = signals.find((signal) => valueOf(signal) > value && valueOf(signal) <= currentOf(fence.record));
  if (value && higher && !passed.some((signal) => valueOf(signal) === value)) passed.push(higher);
  for (const signal of passed.reverse()) if (!done.has(signal)) doneWith(entries, signal, currentOf, done);
  return done;
}

/** The entries that are done once `last` is: those before it on its queue, and whatever their waits prove. */
export function doneWith(
  entries: readonly Entry[],
  last: Entry,
  currentOf: (record: number) => bigint,
  done = new Set<Entry>(),
): Set<Entry> {
  const earlier = entries
    .slice(0, entries.indexOf(last) + 1)
    .filter((entry) => onSameQueue(entry, last) && !done.has(entry));
  for (const entry of earlier) done.add(entry);
  for (const entry of earlier.reverse())
    if (entry.step === Step.Wait) provedBy(entries, entry, valueOf(entry), currentOf, done);
  return done;
}
